package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

const (
	earlierRecords = "/commandrunner/Example-CloudFormation-CommandRunner/records/"
	movedID        = "k3x9"
)

// earlierStores gives a way to put each stored sample, and each record of a frozen life, into an account. It returns the resource's id.
func earlierStores(t *testing.T) map[string]func(*testing.T) (*world, string) {
	t.Helper()
	read := func(name string) []byte {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	const samples = "../../internal/record/testdata/"
	heads := map[string]string{"v1": string(read(samples + "v1.txt")), "v2": string(read(samples + "v2.txt"))}
	if err := json.Unmarshal(read(samples+"v1-states.json"), &heads); err != nil {
		t.Fatal(err)
	}
	stores := map[string]func(*testing.T) (*world, string){
		"the original's": func(t *testing.T) (*world, string) { return originalWorld(t), originalID },
	}
	for name, head := range heads {
		stores[name] = func(t *testing.T) (*world, string) {
			w := newWorld(t)
			w.Cloud.AddKey("alias/k")
			w.Cloud.AddParameter(cloud.Parameter{Name: earlierRecords + movedID, Value: strings.TrimSpace(head), KeyID: "alias/aws/ssm"})
			return w, movedID
		}
	}
	for _, name := range []string{"v2/record-in-parts", "v2/key-and-tags", "v2/server-update-misses-a-query"} {
		var life frozenLife
		if err := json.Unmarshal(read("testdata/"+name+".json"), &life); err != nil {
			t.Fatal(err)
		}
		last := slices.IndexFunc(life.Handovers, func(h handover) bool { return h.Operation == len(life.Operations)-1 })
		stores[name] = func(t *testing.T) (*world, string) { return replayUpTo(t, life, life.Handovers[last]).world, life.ID }
	}
	return stores
}

// moved makes a delete's first invocation, which is the first write, until it has answered. It returns the bucket's record as it was first written.
func (w *world) moved(id string, hook cloud.Hook) (first map[string]any, calls int) {
	w.Cloud.Hook = func(ctx context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		defer func() {
			for _, b := range w.Cloud.Buckets() {
				if objects := b.Objects("records/"); first == nil && len(objects) > 0 {
					_ = json.Unmarshal(objects[0].Content, &first) // a tombstone leaves it nil, which the caller notices
				}
			}
		}()
		if calls++; hook != nil {
			return hook(ctx, call, next)
		}
		return next()
	}
	w.Cloud.Script = nil // so that DeleteCommand succeeds
	request := w.request("DELETE", props{"Id": id}, nil)
	response, err := w.Invoke(request)
	inFirst := calls
	if err == nil && response.Status == engine.InProgress {
		request = request.Callback(response)
	}
	if response.Status != engine.Success {
		w.drive(request)
	}
	delete(first, "owner")
	return first, inFirst
}

func TestEveryEarlierRecordMovesWholeWhateverFails(t *testing.T) {
	stores := earlierStores(t)
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clean, id := stores[name](t)
			shown := clean.read(id)
			want, calls := clean.moved(id, nil)
			if want["format"] != 3.0 || shown.Status == engine.Success && shown.Model["Output"] != "" && shown.Model["Output"] != want["output"] {
				t.Fatalf("READ gave %.200v, and the record is %.200v", shown, want)
			}
			for i := range calls {
				for _, f := range []fault{killedBefore, killedAfter, failedAfter, throttled} {
					w, _ := stores[name](t)
					got, _ := w.moved(id, once(i, f))
					if diff := cmp.Diff(want, got); diff != "" {
						t.Fatalf("call %d %s: %s", i, f, diff)
					}
					if left := fmt.Sprint(w.Cloud.Parameters(), w.Cloud.Leftovers()); left != "[] []" || len(w.Cloud.Runs) != len(clean.Cloud.Runs) {
						t.Fatalf("call %d %s: %d commands ran, and this is left: %s", i, f, len(w.Cloud.Runs), left)
					}
					w.Close()
				}
			}
		})
	}
}

// once has a fault hit the nth call, from 0.
func once(n int, f fault) cloud.Hook {
	return func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if n--; n != -1 {
			return next()
		}
		if f == killedAfter || f == failedAfter {
			_, _ = next()
		}
		switch f {
		case killedBefore, killedAfter:
			return nil, call.Kill()
		case throttled:
			return nil, cloud.Throttled(call.Action)
		}
		return nil, cloud.Unavailable(call.Action)
	}
}

func TestAnUpdateMovesTheRecordAndChangesNothingThatUsersSee(t *testing.T) {
	w, id := earlierStores(t)["v2/record-in-parts"](t)
	before := w.read(id).Model
	declared := maps.Clone(before)
	maps.DeleteFunc(declared, func(name string, _ any) bool { return !strings.HasSuffix(name, "Command") && name != "Timeout" })
	w.succeeds(w.update(id, declared, declared), "No command needed")
	if diff := cmp.Diff(before, w.read(id).Model); diff != "" || len(w.Cloud.Parameters()) > 0 || !slices.Equal(w.listed(), []string{id}) {
		t.Errorf("%d parameters are left. %s", len(w.Cloud.Parameters()), diff)
	}
}

func TestAReadFindsARecordThatMovesUnderIt(t *testing.T) {
	w, id := earlierStores(t)["created token exitCode"](t)
	w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if call.Action == "ssm:GetParameter" {
			w.Cloud.Hook = nil
			_, _ = w.Invoke(w.request("DELETE", props{"Id": id}, nil))
		}
		return next()
	}
	w.outputIs(id, "one")
}

func TestAStoredKeyThatS3CannotUseStopsNoDelete(t *testing.T) {
	w, id := earlierStores(t)["v2/key-and-tags"](t)
	w.Cloud.DisabledKeys = []string{"alias/records"}
	w.succeeds(w.delete(id), "S3 could not use KeyId alias/records")
	if left := w.Cloud.Leftovers(); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestAnEarlierRecordThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	for value, says := range map[string]string{
		"v3 inline abcd":              "newer version",
		"v1 inline abcd":              "damaged",
		"v1 parts 0123456789abcdef 2": "parts is missing",
	} {
		w := newWorld(t)
		w.Cloud.AddParameter(cloud.Parameter{Name: earlierRecords + movedID, Value: value, KeyID: "alias/aws/ssm"})
		for _, response := range []engine.Response{w.read(movedID), w.update(movedID, props{"Command": "a"}, props{"Command": "b"}), w.delete(movedID)} {
			w.fails(response, "InternalFailure", says, earlierRecords+movedID)
		}
		if got := w.Cloud.Parameter(earlierRecords + movedID); got == nil || got.Value != value || len(w.Cloud.Buckets()) > 0 {
			t.Errorf("%q became %+v", value, got)
		}
	}
}

func TestAnUpdateLeavesNoParameterWhateverFails(t *testing.T) {
	update := func(hook cloud.Hook) (*world, engine.Response) {
		w, id := earlierStores(t)["v2/record-in-parts"](t)
		declared := maps.Clone(w.read(id).Model)
		maps.DeleteFunc(declared, func(name string, _ any) bool { return !strings.HasSuffix(name, "Command") && name != "Timeout" })
		w.Cloud.Hook = hook
		return w, w.update(id, declared, declared)
	}
	for i := range 15 {
		for _, f := range []fault{killedAfter, failedAfter, throttled} {
			w, response := update(once(i, f))
			if w.succeeds(response); len(w.Cloud.Parameters()) > 0 {
				t.Errorf("call %d %s: %d parameters are left", i, f, len(w.Cloud.Parameters()))
			}
		}
	}
	w, response := update(func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if call.Action == "ssm:DeleteParameter" {
			return nil, cloud.Error(http.StatusBadRequest, "AccessDeniedException", "no")
		}
		return next()
	})
	w.succeeds(response, "still in Parameter Store")
}

func TestAnEarlierReleasesCommandsGoOnAfterAFailingLineUntilTheNextUpdate(t *testing.T) {
	old, next := props{"Command": "say:1", "DeleteCommand": "remove"}, props{"Command": "say:2", "DeleteCommand": "remove"}
	for name, c := range map[string]struct {
		before  func(w *world)
		lenient []bool
	}{
		"a delete":  {func(*world) {}, nil},
		"an update": {func(w *world) { w.succeeds(w.update(originalID, old, next)) }, []bool{false, false}},
		"a rollback": {func(w *world) {
			w.succeeds(w.update(originalID, old, next))
			w.witness("", "", "UPDATE_ROLLBACK_IN_PROGRESS")
			w.succeeds(w.update(originalID, next, old))
		}, []bool{false, true, true}},
	} {
		w := originalWorld(t)
		id := originalID
		if c.lenient == nil {
			w, id = earlierStores(t)["v2/record-in-parts"](t)
			c.lenient = []bool{true}
		}
		var got []bool
		w.Cloud.Script = func(j job.Job) cloud.Outcome { got = append(got, j.Lenient); return cloud.Outcome{} }
		c.before(w)
		if w.succeeds(w.delete(id)); !slices.Equal(got, c.lenient) {
			t.Errorf("%s: the runs were lenient: %v", name, got)
		}
	}
}

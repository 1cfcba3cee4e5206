package scenario

import (
	"context"
	"encoding/json"
	"flag"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

var waitModes = []string{"Default", "NoWait", "FullWait"}

const readsPrevious = "say:bye $COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"

// wholeLife is create, update, replace and delete.
func wholeLife(mode string) history {
	first := props{"Command": "say:one", "UpdateCommand": "say:patched", "DeleteCommand": "say:bye", "WaitMode": mode, "ReplaceOn": []any{"a"}}
	return history{versions: []props{first, with(first, "UpdateCommand", "say:two"), with(first, "Command", "say:three", "ReplaceOn", []any{"b"})}}
}

// hardLife has no capacity at first, a long output, a failed update and a failed delete.
func hardLife() history {
	first := props{"Command": "noise:5000", "DeleteCommand": "say:bye"}
	return history{noCapacity: 1, failedDeletes: 1, versions: []props{first, with(first, "Command", "exit:37")}}
}

func sweptLives() map[string]history {
	cleaned := props{"Command": "say:one", "DeleteCommand": "say:bye"}
	queried := with(cleaned, "Command", "say:ID=one", "UpdateCommand", "quiet", "Queries", map[string]any{"Value1": "ID"})
	undoable := with(cleaned, "Command", "say:two", "RollbackCommand", "undo:two")
	lives := map[string]history{
		"hard":                 hardLife(),
		"plain":                {versions: []props{{"Command": "say:one"}, {"Command": "say:one", "Timeout": "9"}}},
		"failed create":        {versions: []props{with(cleaned, "Command", "exit:37")}},
		"delete after failure": {versions: []props{with(cleaned, "Command", "exit:37", "DeleteAfterFailure", "true")}},
		"refused create":       {versions: []props{with(cleaned, "Command", "say:one binary")}},
		"refused update":       {versions: []props{cleaned, with(cleaned, "UpdateCommand", "say:two huge")}},
		"undone update":        {versions: []props{cleaned, undoable, undoable}, siblingFails: map[int]bool{1: true}, failedUndos: 1},
		"missed query, undone": {versions: []props{queried, with(queried, "UpdateCommand", "say:X=1", "RollbackCommand", "undo:x")}},
		"missed query":         {versions: []props{queried, with(queried, "UpdateCommand", "say:X=1")}},
	}
	for _, mode := range waitModes {
		lives[mode] = wholeLife(mode)
	}
	for name, life := range maps.Clone(lives) {
		if name != "FullWait" { // which is the same as Default there
			lives[name+" on an existing instance"] = life.onServer()
		}
	}
	for _, name := range []string{"Default", "NoWait", "undone update"} {
		lives[name+" in a fleet that changes"] = lives[name].onFleet()
	}
	return lives
}

// onServer is the same life on an existing instance.
func (h history) onServer() history {
	h.noCapacity, h.versions = 0, slices.Clone(h.versions)
	for i, version := range h.versions {
		h.versions[i] = with(version, "InstanceId", serverID, "KeepOnFailure", "false")
	}
	return h
}

// onFleet is the same life with InstanceTags.
func (h history) onFleet() history {
	h = h.onServer()
	for _, version := range h.versions {
		delete(version, "InstanceId")
		version["InstanceTags"] = onOrders["InstanceTags"]
	}
	return h
}

// everySingleFault yields the history once for each fault at each call and at each invocation.
func everySingleFault(h history, callFaults, writeFaults, invocationFaults []fault) iter.Seq[history] {
	return func(yield func(history) bool) {
		clean := h.play()
		for i := range clean.calls {
			for _, f := range callFaults {
				if h.faults = (faults{calls: map[int]fault{i: f}}); !yield(h) {
					return
				}
			}
		}
		for i := range clean.writes {
			for _, f := range writeFaults {
				if h.faults = (faults{writes: map[int]fault{i: f}}); !yield(h) {
					return
				}
			}
		}
		for i := range clean.Cloud.Commands {
			for _, f := range commandFaults {
				if h.faults = (faults{commands: map[int]fault{i: f}}); !yield(h) {
					return
				}
			}
		}
		for i := range clean.invocations {
			for _, f := range invocationFaults {
				if h.faults = (faults{invocations: map[int]fault{i: f}}); !yield(h) {
					return
				}
			}
		}
	}
}

var sweepOneIn = flag.Int("sweep-one-in", 50, "play a seeded sample of the sweep; 1 plays it all")

func TestEveryFaultAtEveryStep(t *testing.T) {
	for name, life := range sweptLives() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			played, sample := 0, rand.New(rand.NewPCG(*firstSeed, 0))
			for h := range everySingleFault(life, callFaults, writeFaults, invocationFaults) {
				if sample.IntN(*sweepOneIn) != 0 {
					continue
				}
				if p := h.play(); len(p.broken) > 0 {
					t.Fatal(p.report())
				}
				played++
			}
			t.Logf("%d histories", played)
		})
	}
}

// TestTheChecksBite takes a safeguard away from the provider, and wants the walk to notice.
func TestTheChecksBite(t *testing.T) {
	dropOpenAttempt := func(handler string) cloud.Hook {
		return func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
			if in, _ := call.Input.(*s3.PutObjectInput); actionOf(call) == putRecord && call.Handler == handler {
				var fields map[string]any
				_ = json.NewDecoder(in.Body).Decode(&fields) // a tombstone has none
				delete(fields, "open")
				in.Body = strings.NewReader(asJSON(fields))
			}
			return next()
		}
	}
	dropCondition := func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if in, isPut := call.Input.(*s3.PutObjectInput); isPut {
			in.IfMatch, in.IfNoneMatch = nil, nil
		}
		return next()
	}
	for name, c := range map[string]struct {
		sabotage          cloud.Hook
		write, invocation []fault
		breaks            string
	}{
		"no sign of an earlier launch": {dropOpenAttempt("CREATE"), nil, []fault{deletedByHand}, "started its command 2 times"},
		"no open attempt on update":    {dropOpenAttempt("UPDATE"), nil, []fault{cancelled}, "not the last that took effect"},
		"no open attempt on create":    {dropOpenAttempt("CREATE"), nil, []fault{cancelled}, "never undid"},
		"no condition on a write":      {dropCondition, []fault{landsLate}, nil, "no leaks"},
	} {
		t.Run(name, func(t *testing.T) {
			life := wholeLife("Default")
			life.sabotage = c.sabotage
			for h := range everySingleFault(life, nil, c.write, c.invocation) {
				if slices.ContainsFunc(h.play().broken, func(broken string) bool { return strings.Contains(broken, c.breaks) }) {
					return
				}
			}
			t.Errorf("no history showed %q", c.breaks)
		})
	}
}

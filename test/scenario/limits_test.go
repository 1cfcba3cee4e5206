package scenario

import (
	"encoding/json"
	"sort"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

func TestEachCommandIsMeasuredAtCreate(t *testing.T) {
	for _, property := range []string{"Command", "UpdateCommand", "DeleteCommand"} {
		w := newWorld(t)
		sized := func(n int) props { return with(props{"Command": "say:x"}, property, "say:x "+noise(n)) }
		tooLarge := sort.Search(10000, func(n int) bool {
			response, err := w.Invoke(w.request("CREATE", sized(n), nil))
			return err != nil || response.Status == engine.Failed
		})
		if id := w.fails(w.create(sized(tooLarge)), "InvalidRequest", property+" is too large", "8000"); id != "" || tooLarge < 7500 {
			t.Errorf("%s is refused from %d bytes, with the Id %q", property, tooLarge, id)
		}
		largest := sized(tooLarge - 1)
		id := w.succeeds(w.create(largest))
		w.succeeds(w.update(id, largest, with(largest, "Triggers", []any{"again"})))
		w.deletesCleanly(id)
	}
}

func TestTheLargestOutputIsRecordedInParts(t *testing.T) {
	w, one := newWorld(t), props{"Command": "noise:16384", "DeleteCommand": "remove"}
	id := w.succeeds(w.create(one))
	w.outputIs(id, noise(16384))
	parts := len(w.Cloud.Parameters())
	w.succeeds(w.update(id, one, with(one, "Timeout", "5")))
	if w.outputIs(id, noise(16384)); len(w.Cloud.Parameters()) != parts {
		t.Errorf("%d parameters became %d", parts, len(w.Cloud.Parameters()))
	}
	w.deletesCleanly(id)
	if previous := w.Cloud.Runs[1].Job.Previous; previous != nil {
		t.Errorf("a previous output that doesn't fit must be left out, not cut to %d bytes", len(*previous))
	}
}

func TestAnOutputThatALaterCommandCannotBeGivenFailsItsRun(t *testing.T) {
	const reader = "cat $" + job.PreviousOutputVariable
	w := newWorld(t)
	w.deletesCleanly(w.fails(w.create(props{"Command": "noise:8000", "DeleteCommand": reader}), "InvalidRequest", "DeleteCommand names", "never cut"))

	fits := props{"Command": "noise:7000", "DeleteCommand": reader}
	id := w.succeeds(w.create(fits))
	w.fails(w.update(id, fits, with(fits, "DeleteCommand", reader+" # "+strings.ToLower(noise(2000)))), "InvalidRequest", "never cut")
	w.deletesCleanly(id)
	w.hasRun("noise:8000", reader, "noise:7000", reader)
	w.previousOutputsAre("", noise(7000))
}

func TestARecordThatCannotBeReadIsNeverOverwritten(t *testing.T) {
	for value, says := range map[string]string{
		"v3 inline abcd":              "newer version",
		"v1 inline abcd":              "damaged",
		"v1 parts 0123456789abcdef 2": "parts is missing",
	} {
		w := newWorld(t)
		w.Cloud.AddParameter(cloud.Parameter{Name: records + "abc", Value: value, KeyID: "alias/aws/ssm"})
		for _, response := range []engine.Response{w.read("abc"), w.update("abc", props{"Command": "a"}, props{"Command": "b"}), w.delete("abc")} {
			w.fails(response, "InternalFailure", says, records+"abc")
		}
		if got := w.Cloud.Parameter(records + "abc"); got == nil || got.Value != value {
			t.Errorf("%q became %+v", value, got)
		}
	}
}

func TestUsersTextIsNotInTheChildTemplate(t *testing.T) {
	const text = "{{resolve:ssm:/x}} ${AWS::Region} 'MARK' \"$(x)\""
	w := newWorld(t)
	w.succeeds(w.create(props{"Command": text, "Environment": map[string]any{"A": text}}))
	if body := w.Cloud.Stacks[0].Template; strings.Contains(body, "'MARK'") || strings.Contains(body, "{{resolve") {
		t.Error(body)
	}
	if j := w.Cloud.Runs[0].Job; j.Command != text || j.Environment["A"] != text {
		t.Errorf("%+v", j)
	}
}

// FuzzCallbackContext wants an answer within the contract, whatever the context holds.
func FuzzCallbackContext(f *testing.F) {
	p := props{"Command": "exit:1", "DeleteCommand": "remove"}
	w := newWorld(f)
	w.Around = func(_ engine.Request, invoke func() (engine.Response, error)) (engine.Response, error) {
		response, err := invoke()
		var context struct{ State string }
		if json.Unmarshal(response.CallbackContext, &context) == nil {
			f.Add(context.State)
		}
		return response, err
	}
	w.delete(idOf(w.create(p).Model))
	f.Add(`{"version":3,"stage":[]}`)
	f.Add(`{"version":1,"id":"a","stage":"launch","token":"t","watch":[]}`)
	f.Add(strings.Repeat("[", 100000))
	f.Fuzz(func(t *testing.T, state string) {
		for _, action := range []string{"CREATE", "UPDATE", "DELETE"} {
			w := newWorld(t)
			request := w.request(action, p, p)
			request.CallbackContext, _ = json.Marshal(map[string]string{"state": state})
			response, err := w.Invoke(request)
			if err != nil || len(response.Message) > 1024 || strings.Contains(response.Message, "runtime error") {
				t.Errorf("%s: %+v, %v", action, response, err)
			}
		}
	})
}

func TestAContextFromElsewhereIsRefused(t *testing.T) {
	w := newWorld(t)
	for context, says := range map[string]string{
		`{"stackName":"the Java provider's"}`:               "can't be read",
		`{"state":"{\"version\":3}"}`:                       "newer provider",
		`{"state":"{\"version\":1,\"id\":\"../x\"}"}`:       "Id",
		`{"state":"` + strings.Repeat(" ", 64<<10+1) + `"}`: "65537 bytes",
	} {
		request := w.request("CREATE", props{"Command": "say:x"}, nil)
		request.CallbackContext = json.RawMessage(context)
		w.fails(w.drive(request), "InternalFailure", says)
	}
	if w.Cloud.CallCount() > 0 {
		t.Error(w.Cloud.Calls)
	}
}

func TestALargeOutputBesideASource(t *testing.T) {
	for name, host := range map[string]props{"new instance": {"Role": "role"}, "existing instance": {"InstanceId": serverID}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			furnish(w.Cloud)
			addServer(w.Cloud)
			alone := with(host, "Source", "s3://bucket/key", "Command", "noise:16384")
			id := w.succeeds(w.create(alone))
			w.outputIs(id, noise(16384))
			w.succeeds(w.update(id, alone, with(alone, "Triggers", []any{"again"})))
			w.deletesCleanly(id)
			for _, later := range []string{"UpdateCommand", "DeleteCommand"} {
				w.deletesCleanly(w.fails(w.create(with(alone, later, "./later.sh")), "InvalidRequest", later+" has a Source, whose files may read", "16384 bytes"))
			}
		})
	}
}

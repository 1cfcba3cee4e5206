package scenario

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal/engine"
)

var hosts = map[string]props{"new instance": {"Role": "role"}, "existing instance": {"InstanceId": serverID}}

// onEachHost runs a test with the properties that send a command to a new instance, and again for an existing one.
func onEachHost(t *testing.T, test func(w *world, host props)) {
	for name, host := range hosts {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			furnish(w.Cloud)
			addServer(w.Cloud)
			test(w, host)
		})
	}
}

func TestLargeScriptsGetTheLargestOutput(t *testing.T) {
	onEachHost(t, func(w *world, host props) {
		padding := " " + noise(150_000)
		one := with(host, "Source", "s3://bucket/key", "Command", "noise:16384"+padding, "UpdateCommand", "noise:16383"+padding, "DeleteCommand", "remove"+padding)
		id := w.succeeds(w.create(one))
		w.outputIs(id, noise(16384))
		w.succeeds(w.update(id, one, with(one, "Triggers", []any{"again"})))
		w.deletesCleanly(id)
		w.hasRun("noise:16384"+padding, "noise:16383"+padding, "remove"+padding)
		w.previousOutputsAre(noise(16384), noise(16383))
	})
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
		`{"state":"{\"version\":4}"}`:                       "newer provider",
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

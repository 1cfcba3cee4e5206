package rehearsal

import (
	"fmt"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

const maxLog = 64 << 10

// A journal tells of what happens to a stack as it happens, and sums each step up.
type journal struct {
	stack   *engine.Stack
	onEvent func(Event)
	noted   map[string]bool
	steps   []Step // those that have ended

	// What has happened since the step began.
	reason    string
	failures  []Failure
	entries   map[string]*entry
	instances int
	calls     int
}

// An entry is one resource's part in a step.
type entry struct {
	status, reason string
	failure        string // of a NoWait run
	exitCode       *int   // of a command that failed
	progress       string // the last message shown
	runs           int
	log            []byte
}

func newJournal(stack *engine.Stack, onEvent func(Event)) *journal {
	return &journal{stack: stack, onEvent: onEvent, noted: map[string]bool{}, entries: map[string]*entry{}}
}

func (j *journal) emit(event Event) {
	if j.onEvent != nil {
		event.At = j.stack.Clock.Elapsed()
		j.onEvent(event)
	}
}

// Note says each thing once in a rehearsal.
func (j *journal) Note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !j.noted[text] {
		j.noted[text] = true
		j.emit(Event{Kind: Note, Text: text})
	}
}

func (j *journal) NoteAt(at template.Position, format string, args ...any) {
	j.Note("%v: %s", at, fmt.Sprintf(format, args...))
}

func (j *journal) Say(text string) { j.emit(Event{Kind: Account, Text: text}) }

func (j *journal) Launched() { j.instances++ }

func (j *journal) Ran(resource string) { j.entry(resource).runs++ }

// Output keeps the end of one command's output, and cuts it into lines for events.
func (j *journal) Output(resource string) (write func(string), end func()) {
	partial := ""
	end = func() {
		if partial != "" {
			j.emit(Event{Kind: Output, Resource: resource, Text: strings.TrimSuffix(partial, "\n")})
			partial = ""
		}
	}
	return func(text string) {
		e := j.entry(resource)
		e.log = append(e.log, text...)
		if len(e.log) > 2*maxLog {
			e.log = append(e.log[:0], e.log[len(e.log)-maxLog:]...)
		}
		for line := range strings.Lines(text) {
			partial += line
			if strings.HasSuffix(line, "\n") || len(partial) > maxLog {
				end()
			}
		}
	}, end
}

func (j *journal) placeholderPut(r *engine.Resource, _ template.Value) {
	properties, _ := r.Properties.Only(template.Result).Shown().(map[string]any)
	j.emit(Event{Kind: Placeholder, Resource: r.Path(), Type: r.Type, Properties: properties})
}

func (j *journal) runFailed(resource, cause string) {
	j.entry(resource).failure = cause
	j.failures = append(j.failures, Failure{resource, RunFailedStatus, cause})
	j.emit(Event{Kind: RunFailed, Resource: resource, Text: cause})
}

func (j *journal) entry(resource string) *entry {
	if j.entries[resource] == nil {
		j.entries[resource] = &entry{}
	}
	return j.entries[resource]
}

func (j *journal) progress(resource, message string) {
	if e := j.entry(resource); message != e.progress {
		e.progress = message
		j.emit(Event{Kind: Progress, Resource: resource, Text: message})
	}
}

func (j *journal) stackEvent(event engine.Event) {
	r := event.Resource
	if r == nil {
		if j.reason == "" && event.Reason != engine.UserInitiated {
			j.reason = event.Reason
		}
		j.emit(Event{Kind: StackEvent, Type: "AWS::CloudFormation::Stack", Status: event.Status, Text: event.Reason})
		return
	}
	failed := strings.HasSuffix(event.Status, "_FAILED")
	if failed {
		j.failures = append(j.failures, Failure{r.Path(), event.Status, event.Reason})
	}
	if r.IsCommand() || r.IsNested() || failed {
		j.emit(Event{Kind: StackEvent, Resource: r.Path(), Type: r.Type, Status: event.Status, Text: event.Reason})
	}
	if j.isOwnOperation(r.Path()) {
		e := j.entry(r.Path())
		e.status, e.reason = event.Status, event.Reason
	}
}

// isOwnOperation is false for a rollback, and for the clean-up of what a resource replaced.
func (j *journal) isOwnOperation(resource string) bool {
	if j.stack.Status == "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS" {
		return j.stack.Resource(resource) == nil
	}
	return !strings.Contains(j.stack.Status, "ROLLBACK")
}

// end sums a step up.
func (j *journal) end(action, status string, took time.Duration) Step {
	if len(j.failures) == 0 && status != action+"_COMPLETE" { // as when an output fails
		j.failures = []Failure{{StackLabel, status, j.reason}}
	}
	step := Step{
		Action: action, Status: status, Reason: j.reason, Failures: j.failures, Instances: j.instances, AWSCalls: j.calls,
		Seconds: float64(took/time.Millisecond) / 1000,
		Outputs: map[string]string{}, Resources: map[string]Resource{},
	}
	for name, value := range j.stack.Outputs {
		step.Outputs[name] = value.Text
	}
	for name, e := range j.entries {
		step.Resources[name] = e.summary(j.stack.Resource(name))
	}
	j.steps = append(j.steps, step)
	j.emit(Event{Kind: StepEnded, Step: &step})
	return step
}

// begin gives an entry to each resource of the plan and of earlier steps.
func (j *journal) begin(action string, p plan) {
	j.reason, j.failures, j.instances, j.calls = "", nil, 0, 0
	for name := range j.entries {
		j.entries[name] = &entry{}
		if r := j.stack.Resource(name); r != nil {
			j.entries[name].status = r.Status // stands if the step leaves it alone
		}
	}
	started := Event{Kind: StepStarted, Status: action}
	if p.stack != nil {
		started.Text = p.stack.Name
	}
	for _, r := range p.resources {
		j.entry(r.Path())
	}
	j.emit(started)
}

func (e *entry) summary(r *engine.Resource) Resource {
	log := strings.ToValidUTF8(string(e.log[max(0, len(e.log)-maxLog):]), "?")
	summary := Resource{Status: e.status, Reason: e.reason, Failure: e.failure, ExitCode: e.exitCode, Runs: e.runs, Log: log, Attributes: map[string]any{}}
	switch {
	case r == nil:
	case r.IsCommand():
		for name, value := range r.Attributes {
			summary.Attributes[name] = value.Plain()
		}
	default:
		summary.Properties, _ = r.Properties.Shown().(map[string]any)
	}
	return summary
}

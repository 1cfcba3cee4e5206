package rehearsal

import (
	"slices"

	"github.com/example/commandrunner/internal/template"
)

// Report is the outcome of a rehearsal. Its JSON form is what `try --json` prints.
type Report struct {
	Steps []Step `json:"steps"`
	// Leftovers describes, one a line, whatever still exists at the end.
	Leftovers []string `json:"leftovers"`
	// Declared lets a scenario tell a name that is absent from one that is misspelt.
	Declared Names `json:"-"`
}

// Names are what the templates of a rehearsal declare, whatever its condition.
type Names struct{ Resources, Outputs map[string]bool }

// add takes the names of a stack, whose path is "" unless it is nested.
func (n Names) add(stack *template.Stack, path string) {
	for name := range stack.Names("Resources") {
		n.Resources[path+name] = true
	}
	if path == "" {
		for name := range stack.Names("Outputs") {
			n.Outputs[name] = true
		}
	}
}

// OK reports whether every step succeeded and nothing is left.
func (r Report) OK() bool {
	return len(r.Leftovers) == 0 && !slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.OK() })
}

// Step is one stack operation, with its rollback or clean-up.
type Step struct {
	// Action is CREATE, UPDATE or DELETE.
	Action string `json:"action"`
	// Status is the stack's status at the step's end.
	Status string `json:"status"`
	// Reason is the first that the stack gave for a failure, which may be an output's and no resource's.
	Reason string `json:"reason,omitempty"`
	// Seconds is simulated time, unless Options.AWS is set. It leaves out the wait for NoWait runs.
	Seconds float64 `json:"seconds"`
	// Instances counts those launched.
	Instances int `json:"instances"`
	// AWSCalls counts the calls that handlers made.
	AWSCalls int               `json:"awsCalls"`
	Outputs  map[string]string `json:"outputs"`
	// Resources names those of a nested stack as Parent/Child.
	Resources map[string]Resource `json:"resources"`
	// Failures lists all that failed, in a rollback or a clean-up too, for people to read.
	Failures []Failure `json:"-"`
}

// Failure is why a resource, a NoWait run or the stack itself failed.
type Failure struct{ Resource, Status, Reason string }

const (
	// StackLabel stands where a resource's name would, for the stack itself.
	StackLabel = "(stack)"
	// RunFailedStatus stands where a status would, for a NoWait run that failed.
	RunFailedStatus = "NOWAIT_RUN_FAILED"
)

func (f Failure) String() string { return f.Resource + " " + f.Status + ": " + f.Reason }

// OK reports whether the step did what it set out to do, its NoWait runs included.
func (s Step) OK() bool {
	for _, r := range s.Resources {
		if r.Failure != "" {
			return false
		}
	}
	return s.Status == s.Action+"_COMPLETE"
}

// Resource is what became of one resource in one step.
type Resource struct {
	// Status and Reason, the handler's last message, are those of the step's own operation, not of its rollback.
	// A resource that the step left alone keeps its status, and one that does not exist has none.
	Status string `json:"status"`
	Reason string `json:"reason"`
	// Failure is why a NoWait run failed, which fails neither the resource nor the stack.
	Failure string `json:"failure,omitempty"`
	// ExitCode is that of a command that failed by it.
	ExitCode *int `json:"exitCode,omitempty"`
	// Runs counts the commands of this resource that started during the step. Retries don't count.
	Runs int `json:"runs"`
	// Log is the last 64 KiB that those commands printed.
	Log string `json:"log"`
	// Attributes are those at the step's end: strings, and a list of strings for OutputLines.
	Attributes map[string]any `json:"attributes"`
	// Properties are the resolved properties of a placeholder.
	Properties map[string]any `json:"properties,omitempty"`
}

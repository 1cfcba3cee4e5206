package runner

import (
	"strings"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// Run is one start of one of a resource's commands.
type Run struct {
	// Token names the run. It is empty in an operation that runs nothing.
	Token string
	// Since is when the run was decided on. It is zero for one that the first release recorded.
	Since time.Time
	// Offered says that its job is in the bucket unless its command has started.
	Offered bool
	// IsNew says that no invocation can have started it before this one.
	IsNew bool
	// Earlier says that another operation started it.
	Earlier bool
	// Detached says that nobody waits for the run.
	Detached bool
	// Rollback says that it runs because its stack is rolling back.
	Rollback bool
	// Lenient lets its script go on after a failing line.
	Lenient bool

	Origin   Origin
	Action   spec.Action
	Script   spec.Script
	Spec     spec.Spec
	Previous *string // the previous output; nil on create
}

// DeletePrefix starts the token of a run of DeleteCommand, which so can be told without the record.
const DeletePrefix = "delete-"

// IsDeleteToken reports whether a token names a run of DeleteCommand.
func IsDeleteToken(token string) bool { return strings.HasPrefix(token, DeletePrefix) }

// Origin is the resource that a job belongs to.
type Origin struct {
	ID, Account, Region string
	StackID, LogicalID  string // empty under Cloud Control
}

// NeverRuns reports whether no command runs, now or on delete, so that there is nothing to prepare for.
func (r Run) NeverRuns() bool { return r.Token == "" && r.Spec.OnDelete.Text == "" }

// Job is the run as the instance gets it. A new instance without a role can't write a log. An existing one may have a role without a profile.
func (r Run) Job() job.Job {
	s := r.Spec
	j := job.Job{
		ID: r.Origin.ID, StackID: r.Origin.StackID, Action: string(r.Action), Account: r.Origin.Account, Region: r.Origin.Region,
		Command: r.Script.Text, Lenient: r.Lenient, Source: s.Source, Environment: s.Environment, Secrets: s.Secrets, Previous: r.Previous,
		Timeout: s.Timeout, Retries: s.Retries, SuccessCodes: s.SuccessCodes,
		Rollback: r.Rollback, IgnoresOutput: r.Script.Kind == spec.RollbackCommand,
		SecretOutputs: s.SecretOutputs, SecretsRequired: r.Script.Kind == spec.Command,
		ContainerImage: s.ContainerImage,
	}
	if s.Role != "" || s.UsesServer {
		j.LogGroup, j.LogStream = s.LogGroup, LogStream(r.Origin.ID, r.Action)
	}
	return j
}

// LogStream is the name of the stream that a resource's runs of one action write to.
func LogStream(id string, action spec.Action) string {
	return id + "/" + strings.ToLower(string(action))
}

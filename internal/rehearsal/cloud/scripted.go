package cloud

import (
	"context"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// Script stands in for the agent. It is asked once for each instance that gets as far as its command.
type Script func(j job.Job) Outcome

// Outcome is what a scripted command does. As on a real instance, one that takes longer
// than the job's Timeout, or ends with a code that is not among its SuccessCodes, fails.
type Outcome struct {
	Takes  time.Duration
	Result job.Result
	// Failure, if set, is reported in place of Result.
	Failure *job.Failure
	// Signals, if set, are sent as they are in place of either, by a new instance.
	Signals []job.Signal
	// Dies ends a new instance, or reboots an existing one, once the command has taken its time. Silent leaves it up, saying nothing.
	Dies, Silent bool
	// Console is a line for the instance's console.
	Console string
}

// Run is the start of a command.
type Run struct {
	Instance *Instance
	// Command is what brought it to an existing instance. It is nil on a new one.
	Command *Command
	// Owner is the logical id of the resource whose handler started it.
	Owner   string
	Job     job.Job
	Started time.Time

	// These are known of scripted commands alone.
	Outcome Outcome
	// Finished says that the command ran to its end, and Succeeded that its end was a success, whatever became of its output.
	Finished, Succeeded bool
}

// StartRun records that the instance's command has started.
func (i *Instance) StartRun(j job.Job) *Run {
	return i.cloud.startRun(&Run{Instance: i, Owner: i.Stack.Owner, Job: j})
}

func (c *Cloud) startRun(run *Run) *Run {
	run.Started = c.Clock.Now()
	if c.Runs = append(c.Runs, run); c.OnRun != nil {
		c.OnRun(run)
	}
	if c.Faults.InstanceDies {
		run.Instance.Die()
	}
	return run
}

// Play does what the stub and the agent do, with the Script in place of the command.
func (i *Instance) Play(ctx context.Context) {
	c := i.cloud
	data, err := job.ParseUserData(i.UserData)
	if err != nil {
		i.WriteConsole("cloud-init: " + err.Error())
		return
	}
	if !i.Boot(ctx, data) {
		return
	}
	j, failure := c.fetchJob(ctx, data.Links)
	if failure == nil {
		failure = c.deleteJob(ctx, data.Links)
	}
	if failure != nil {
		i.giveUp(data, failure)
		return
	}
	if ctx.Err() != nil || !i.Signal(data.StartedURL, job.Started().Body()) {
		return
	}
	run := i.StartRun(j)
	report := run.play(ctx)
	if report == nil {
		return
	}
	signals := report.Signals()
	if run.Outcome.Signals != nil {
		signals = run.Outcome.Signals
	}
	for _, signal := range signals {
		i.Signal(data.ResultURL, signal.Body())
	}
	if report.Failure != nil {
		i.ShutDownIn(data.AfterFailure)
	} else {
		i.ShutDownIn(job.Linger)
	}
}

// Boot does what the stub does, and reports whether the instance then has the agent.
func (i *Instance) Boot(ctx context.Context, data job.UserData) bool {
	i.ShutDownIn(data.Lifetime)
	failure := timedOut(data.AMD64.URL)
	if i.ReachesS3() {
		failure = i.InstallAgent(ctx, data.Links)
	} else if i.cloud.Clock.Sleep(ctx, data.Patience) != nil {
		return false
	}
	if failure != nil {
		i.giveUp(data, failure)
	}
	return failure == nil
}

// giveUp reports a hand-over that has failed.
func (i *Instance) giveUp(data job.UserData, failure *job.Failure) {
	i.WriteConsole(failure.Reason())
	signal := job.Report{Failure: failure}.Signals()[0]
	i.Signal(data.StartedURL, signal.Body())
	i.Signal(data.ResultURL, signal.Body())
	i.ShutDownIn(data.AfterFailure)
}

// play lets the command take its time, and returns what the instance then reports, if anything.
func (r *Run) play(ctx context.Context) *job.Report {
	i := r.Instance
	r.Outcome = Outcome{Takes: time.Second}
	if i.cloud.Script != nil {
		r.Outcome = i.cloud.Script(r.Job)
	}
	if i.cloud.Clock.Sleep(ctx, min(r.Outcome.Takes, r.Job.Timeout)) != nil {
		return nil
	}
	if r.Outcome.Console != "" {
		i.WriteConsole(r.Outcome.Console)
	}
	switch {
	case r.Outcome.Dies && r.Command != nil:
		r.Command.Server.Reboot()
		return nil
	case r.Outcome.Dies:
		i.Die()
		return nil
	}
	failure := r.failure()
	r.Finished, r.Succeeded = true, failure == nil || failure.Effect() == job.Applied
	if r.Outcome.Silent {
		return nil
	}
	return &job.Report{Result: r.Outcome.Result, Failure: failure}
}

func (r *Run) failure() *job.Failure {
	code := r.Outcome.Result.ExitCode
	switch {
	case r.Outcome.Takes > r.Job.Timeout:
		return &job.Failure{Kind: job.TimedOut, Attempts: 1, Notes: r.Outcome.Result.Notes}
	case r.Outcome.Failure != nil:
		return r.Outcome.Failure
	case !r.Job.Succeeds(code):
		return &job.Failure{Kind: job.Exited, ExitCode: code, Attempts: r.Job.Retries + 1, Notes: r.Outcome.Result.Notes}
	}
	return nil
}

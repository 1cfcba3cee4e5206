package agent

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/agent/logs"
	"github.com/example/commandrunner/internal/agent/mask"
	"github.com/example/commandrunner/internal/agent/secrets"
	"github.com/example/commandrunner/internal/agent/source"
	"github.com/example/commandrunner/internal/agent/spool"
	"github.com/example/commandrunner/internal/agent/supervisor"
	"github.com/example/commandrunner/internal/job"
)

// host is what differs between a new and an existing instance while a job runs.
type host struct {
	environment []string
	// isShared says that the instance has an owner, and other users.
	isShared bool
	// logAnswer is how long the report waits for a log of which no call has succeeded.
	logAnswer time.Duration
	// beforeAttempt may keep an attempt from starting, and afterEnd may fail a command that has ended.
	beforeAttempt, afterEnd func() error
	onAttempt               func(command.Session)
}

// run is one job, from its preparation to its report. It knows neither how the job came nor where the report goes.
type run struct {
	Machine
	host
	job     job.Job
	secrets secrets.Store
	fetched secrets.Fetched
	printed *spool.Spool
	log     *logs.Stream // nil if there is none
	outcome supervisor.Outcome
	notes   job.Notes

	// written are the SecretOutputs that the last attempt left.
	written map[string]string
	// withheld says that a value could not be masked, so that no output may be shown.
	withheld bool
}

func newRun(m Machine, h host, j job.Job) *run {
	r := &run{Machine: m, host: h, job: j, secrets: secrets.Store{Job: j, Account: m.Account(j.Region), Masks: &mask.Set{}}}
	r.printed = spool.New(r.hide)
	return r
}

func (r *run) hide(data []byte, from, to int) []byte {
	if r.withheld {
		return []byte(job.ConsoleLine("output withheld, as a secret could not be masked\n"))
	}
	return r.secrets.Masks.Hide(data, from, to)
}

// report runs the job.
func (r *run) report() job.Report {
	result, err := r.execute()
	if r.OnNotes != nil {
		r.OnNotes(r.notes)
	}
	if err == nil {
		result.ExitCode, result.Notes = r.outcome.ExitCode, r.notes
		return job.Report{Result: result}
	}
	failure := job.FailureOf(err)
	failure.Attempts, failure.ExitCode, failure.Notes = r.outcome.Attempts, r.outcome.ExitCode, r.notes
	if failure.Tail == "" {
		failure.Tail = r.printed.LastWords()
	}
	return job.Report{Failure: failure}
}

func (r *run) execute() (job.Result, error) {
	var err error
	if r.fetched, err = r.secrets.Fetch(); err != nil {
		return job.Result{}, err
	}
	if ref, hasSource := job.ParseSource(r.job.Source); hasSource {
		defer command.Remove(job.SourceFolder)
		if err := r.prepareSource(ref); err != nil {
			return job.Result{}, err
		}
	}
	supervise := r.onInstance
	if r.job.ContainerImage != "" {
		supervise = r.inContainer
	}
	if err := r.runCommand(supervise); err != nil {
		return job.Result{}, err
	}
	switch {
	case r.outcome.TimedOut:
		return job.Result{}, &job.Failure{Kind: job.TimedOut}
	case !r.outcome.Succeeded:
		return job.Result{}, &job.Failure{Kind: job.Exited}
	case !r.job.WantsOutput():
		return job.Result{}, nil
	}
	return r.collect()
}

func (r *run) prepareSource(ref job.SourceRef) error {
	command.Remove(job.SourceFolder)
	return source.Prepare(r.secrets.Account.S3(), ref, job.SourceFolder, ref.MayBeZipArchive() || r.job.Lenient)
}

func (r *run) onInstance() supervisor.Outcome {
	inherited := slices.Concat(r.environment, command.Root.Variables())
	c := command.New(r.job, command.NewEnvironment(inherited, r.job, r.fetched.Values))
	c.Printed, c.BeforeAttempt, c.OnAttempt, c.MakesOutput = r.printed, r.beforeAttempt, r.onAttempt, r.isShared
	if r.job.Source != "" {
		c.Folder = job.SourceFolder
	}
	if r.Adjust != nil {
		r.Adjust(c)
	}
	return supervisor.Run(c)
}

func (r *run) inContainer() supervisor.Outcome {
	engine := r.Engine
	if engine == nil {
		engine = container.Docker{Account: r.secrets.Account, MayStart: !r.isShared}
	}
	defer engine.Remove()
	image, err := engine.Pull(r.job.ContainerImage)
	if err != nil {
		return supervisor.Outcome{Broken: job.FailureOf(err)}
	}
	if image.PullProblem != "" {
		r.notes.NotPulled = true
		line := job.ConsoleLine("running the instance's own copy of the image: " + image.PullProblem)
		_, _ = fmt.Fprintln(r.printed, line)
	}
	request := container.Request{
		Job: r.job, Image: image, Secrets: r.fetched.Values, Inherited: container.Inherited(r.environment),
	}
	return container.Run(engine, request, r.printed, r.beforeAttempt)
}

// runCommand returns once the command and its jobs have ended, and the log has had its time.
func (r *run) runCommand(supervise func() supervisor.Outcome) error {
	// The values of SecretOutputs are known only once the command has ended, so until then nothing reads what it prints.
	shown := make(chan struct{})
	show := sync.OnceFunc(func() { close(shown) })
	if len(r.job.SecretOutputs) == 0 {
		show()
	}
	echoed := r.startReaders(shown)

	r.outcome = supervise()
	r.notes.Line = r.outcome.Line
	if len(r.job.SecretOutputs) > 0 {
		r.written, r.withheld = r.secrets.Mask(r.outcome.Secrets), r.outcome.Secrets.Missed
	}
	r.printed.Close(r.noteKilled())
	show()
	err := r.afterEnd()
	if r.outcome.Broken != nil {
		err = r.outcome.Broken
	}
	if r.log != nil {
		r.notes.LogProblem = r.log.Wait(r.logAnswer)
	}
	echoed.Wait()
	return err
}

func (r *run) startReaders(shown <-chan struct{}) (echoed *sync.WaitGroup) {
	if r.job.LogGroup != "" {
		r.log = logs.Start(r.secrets.Account.Logs(), r.job.LogGroup, r.job.LogStream, r.printed, shown)
	}
	echoed = new(sync.WaitGroup)
	if r.Echo != nil {
		echoed.Go(func() {
			<-shown
			r.printed.Follow(nil, func(text []byte) { _, _ = r.Echo.Write(text) })
		})
	}
	return echoed
}

// noteKilled notes the background jobs that did not finish, and returns a line for the log. It
// names their programs alone, because an argument that is cut or split might get past the masks.
func (r *run) noteKilled() string {
	var names []string
	for _, process := range r.outcome.Killed {
		if name := strings.ReplaceAll(process.Name, " ", "_"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	r.notes.Killed = strings.Join(names, " ")
	return job.ConsoleLine("killed a background job that had not finished: " + strings.Join(names, ", "))
}

// collect stores the secrets of a command that has succeeded, and checks its output.
func (r *run) collect() (result job.Result, err error) {
	if err := r.secrets.Put(r.written); err != nil || r.job.IgnoresOutput {
		return result, err
	}
	if r.outcome.BadOutput != nil {
		return result, r.outcome.BadOutput
	}
	result.Output, result.Wrote = string(r.outcome.Output), r.outcome.Wrote
	return result, r.secrets.CheckOutput(result.Output, r.written, r.fetched)
}

// finishLog lets a log go on that the report has not waited for.
func (r *run) finishLog() {
	const limit = time.Minute
	if r.log != nil {
		select {
		case <-r.log.Done():
		case <-time.After(limit):
		}
	}
}

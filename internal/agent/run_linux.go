package agent

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/logs"
	"github.com/example/commandrunner/internal/agent/mask"
	"github.com/example/commandrunner/internal/agent/secrets"
	"github.com/example/commandrunner/internal/agent/source"
	"github.com/example/commandrunner/internal/agent/spool"
	"github.com/example/commandrunner/internal/job"
)

// host is what differs between a new and an existing instance while a job runs.
type host struct {
	environment []string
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
	ending  command.Ending
	notes   job.Notes

	// folder is where the attempt under way writes SecretOutputs, and written is what the last one left there.
	folder  *secrets.Folder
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
		result.ExitCode, result.Notes = r.ending.ExitCode, r.notes
		return job.Report{Result: result}
	}
	failure := failureOf(err)
	failure.Attempts, failure.ExitCode, failure.Notes = r.ending.Attempts, r.ending.ExitCode, r.notes
	if failure.Tail == "" {
		failure.Tail = r.printed.LastWords()
	}
	return job.Report{Failure: failure}
}

func failureOf(err error) *job.Failure {
	if failure, known := errors.AsType[*job.Failure](err); known {
		return failure
	}
	return &job.Failure{Kind: job.AgentBroken, Tail: err.Error()}
}

func (r *run) execute() (job.Result, error) {
	var err error
	if r.fetched, err = r.secrets.Fetch(); err != nil {
		return job.Result{}, err
	}
	c := command.New(r.job, command.NewEnvironment(r.environment, r.job, r.fetched.Values))
	if ref, hasSource := job.ParseSource(r.job.Source); hasSource {
		// The folder stays until the output has been read, since that may be a link into it.
		defer command.Remove(job.SourceFolder)
		if err := r.prepareSource(ref); err != nil {
			return job.Result{}, err
		}
		c.Folder = job.SourceFolder
	}
	if err := r.runCommand(c); err != nil {
		return job.Result{}, err
	}
	switch {
	case r.ending.TimedOut:
		return job.Result{}, &job.Failure{Kind: job.TimedOut}
	case !r.ending.Succeeded:
		return job.Result{}, &job.Failure{Kind: job.Exited}
	case !r.job.WantsOutput():
		return job.Result{}, nil
	}
	return r.collect()
}

// misplacedOutput is where a command writes that has left out the slash.
const misplacedOutput = job.SourceFolder + job.OutputFile

func (r *run) prepareSource(ref job.SourceRef) error {
	command.Remove(job.SourceFolder)
	if err := source.Prepare(r.secrets.Account.S3(), ref, job.SourceFolder, ref.MayBeZipArchive() || r.job.Lenient); err != nil {
		return err
	}
	markUnwritten(misplacedOutput) // one may come with the Source
	return nil
}

// markUnwritten dates a file 1970, which lasts until anything writes to it or truncates it.
func markUnwritten(path string) { _ = unix.Lutimes(path, make([]unix.Timeval, 2)) }

func isWritten(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Unix() != 0
}

// runCommand returns once the command and its jobs have ended, and the log has had its time.
func (r *run) runCommand(c *command.Command) (err error) {
	c.Printed, c.BeforeAttempt, c.OnAttempt = r.printed, r.startAttempt, r.onAttempt
	if r.Adjust != nil {
		r.Adjust(c)
	}
	// The values of SecretOutputs are known only once the command has ended, so until then nothing reads what it prints.
	shown := make(chan struct{})
	show := sync.OnceFunc(func() { close(shown) })
	if len(r.job.SecretOutputs) == 0 {
		show()
	}
	echoed := r.startReaders(shown)

	r.ending, err = c.Run()
	r.notes.Line = r.ending.Line
	r.takeSecretOutputs()
	r.printed.Close(r.noteKilled())
	show()
	err = cmp.Or(err, r.afterEnd())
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

func (r *run) startAttempt() (err error) {
	if len(r.job.SecretOutputs) > 0 {
		r.takeSecretOutputs()
		command.Remove(job.SecretsFolder)
		if r.folder, err = secrets.OpenFolder(job.SecretsFolder); err != nil {
			return err
		}
	}
	return r.beforeAttempt()
}

func (r *run) takeSecretOutputs() {
	if r.folder == nil {
		return
	}
	written, allMasked := r.folder.Close(r.secrets)
	r.folder, r.written, r.withheld = nil, written, r.withheld || !allMasked
	command.Remove(job.SecretsFolder)
}

// noteKilled notes the background jobs that did not finish, and returns a line for the log. It
// names their programs alone, because an argument that is cut or split might get past the masks.
func (r *run) noteKilled() string {
	var names []string
	for _, process := range r.ending.Killed {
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

// collect stores the secrets of a command that has succeeded, and reads its output.
func (r *run) collect() (result job.Result, err error) {
	if err := r.secrets.Put(r.written); err != nil || r.job.IgnoresOutput {
		return result, err
	}
	if result.Output, result.Wrote, err = command.ReadOutput(); err != nil {
		return result, err
	}
	if r.job.Source != "" && isWritten(misplacedOutput) {
		return result, &job.Failure{Kind: job.OutputMisplaced}
	}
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

// Package supervisor runs a command, and collects what it leaves in files: its output and its SecretOutputs.
// It runs where the command does, so that both see the same files: in the agent, or in the command's container.
package supervisor

import (
	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/secrets"
	"github.com/example/commandrunner/internal/job"
)

// misplacedOutput is where a command writes that has left out the slash.
const misplacedOutput = job.SourceFolder + job.OutputFile

// Outcome is all that a command has left. It survives JSON unchanged.
type Outcome struct {
	command.Ending
	// Broken says why the attempts could not be made, or not be followed to their end.
	Broken *job.Failure

	Secrets secrets.Written

	// The output is read only after a success, and if the job has a use for it.
	Output    []byte
	Wrote     bool
	BadOutput *job.Failure
}

// Run returns once the command and its background jobs have ended.
func Run(c *command.Command) (o Outcome) {
	if c.Source != "" {
		command.MarkUnwritten(misplacedOutput) // one may come with the Source
	}
	watch := secretsWatch{Command: c, path: c.Environment[job.SecretsVariable]}
	beforeAttempt := c.BeforeAttempt
	c.BeforeAttempt = func() error {
		err := watch.restart()
		if err != nil {
			return err
		}
		return beforeAttempt()
	}
	ending, err := c.Run()
	watch.stop()
	o = Outcome{Ending: ending, Broken: job.FailureOf(err), Secrets: watch.written}
	if err == nil && ending.Succeeded && c.WantsOutput() && !c.IgnoresOutput {
		o.readOutput(c.Job)
	}
	return o
}

func (o *Outcome) readOutput(j job.Job) {
	output, wrote, err := command.ReadOutput()
	o.Output, o.Wrote, o.BadOutput = []byte(output), wrote, job.FailureOf(err)
	if err == nil && j.Source != "" && command.IsWritten(misplacedOutput) {
		o.BadOutput = &job.Failure{Kind: job.OutputMisplaced}
	}
}

// secretsWatch gives each attempt an empty folder for its SecretOutputs.
type secretsWatch struct {
	*command.Command
	path    string
	folder  *secrets.Folder // of the attempt under way
	written secrets.Written
}

func (w *secretsWatch) restart() (err error) {
	if len(w.SecretOutputs) == 0 {
		return nil
	}
	w.stop()
	w.Remove(w.path)
	w.folder, err = secrets.OpenFolder(w.path)
	if err != nil {
		return err
	}
	return w.User.Give(w.path)
}

func (w *secretsWatch) stop() {
	if w.folder == nil {
		return
	}
	w.folder.Close(w.SecretOutputs, &w.written)
	w.folder = nil
	w.Remove(w.path)
}

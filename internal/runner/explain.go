package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/script"
)

// CheckFirst is the advice after a run whose effect is Unknown.
const CheckFirst = "Check what the command did before you deploy again."

// Explainer turns what the agent reported into an outcome, in the same words for every runner.
type Explainer struct {
	Run Run
	// Place is that of the Status.
	Place string
	// Role names whose permissions the command has, as in "Role migrations". It is empty if it has none.
	Role string
	// Needs is the advice for an agent that could not do its work.
	Needs string
	// Bucket is the provider's.
	Bucket string

	notes job.Notes // of the report that is being explained
}

// Failure returns the error of a run that did not end well.
func Failure(format string, args ...any) *failure.Error {
	return failure.New(failure.NotStabilized, format, args...)
}

// Result explains what came of decoding a success.
func (e Explainer) Result(result job.Result, err error) *Outcome {
	switch script := e.Run.Script.Kind; {
	case errors.Is(err, job.ErrNotText):
		return &Outcome{Effect: job.Applied, Failure: Failure("%s wrote something other than UTF-8 text to %s %s:", script, job.OutputFile, e.Place).
			Showing(err.Error() + ".").WithAdvice("Encode it, for example with base64 -w0.")}
	case err != nil:
		return &Outcome{Effect: job.Unknown, Failure: Failure("%s ran %s, but its result arrived damaged:", script, e.Place).
			Showing(err.Error() + ".").WithAdvice(CheckFirst)}
	}
	return &Outcome{Effect: job.Applied, Result: result, Warning: e.warning(result.Notes)}
}

// Reported explains a failure that the agent itself reported.
func (e Explainer) Reported(f job.Failure) *Outcome {
	e.notes = f.Notes
	err := e.describe(f)
	if f.Killed != "" {
		err = err.WithAdvice("Also, %s", f.AboutKilled())
	}
	if f.NotPulled {
		err = err.WithAdvice("Also, %s", notPulled)
	}
	if f.LogProblem != "" {
		err = err.WithAdvice("Also, %s", e.lostLog(f.Notes))
	}
	return &Outcome{Effect: f.Effect(), Failure: err, Report: &f}
}

func (e Explainer) describe(f job.Failure) *failure.Error {
	script, attempts := e.Run.Script.Kind, ""
	if f.Attempts > 1 {
		attempts = fmt.Sprintf(", after %d attempts", f.Attempts)
	}
	switch f.Kind {
	case job.AgentUnavailable, job.JobUnavailable:
		if f.Effect() == job.Unknown {
			return e.Handover(f, string(script)+" may have run already").WithAdvice(CheckFirst)
		}
		return e.Handover(f, string(script)+" did not start")
	case job.Exited:
		err := lastWords(Failure("%s exited with code %d%s %s%s.", script, f.ExitCode, e.failedLine(f.Line), e.Place, attempts), f.Tail)
		return e.WithLog(e.withHints(err, f))
	case job.TimedOut:
		err := Failure("%s timed out, and was stopped at its Timeout of %.0f s %s%s.", script, e.Run.Spec.Timeout.Seconds(), e.Place, attempts)
		return e.WithLog(lastWords(err, f.Tail).WithAdvice("Raise Timeout if it needs longer."))
	case job.OutputTooLong:
		return Failure("%s wrote %d bytes to %s %s. That is too long: Output holds %d (16 KiB), and is never cut.", script, f.Size, job.OutputFile, e.Place, job.MaxOutput).
			WithAdvice("Put the data in S3, and return its key.")
	case job.OutputNotFile:
		return Failure("%s left %s as something other than a regular file, such as a folder or a FIFO, %s.", script, job.OutputFile, e.Place).
			WithAdvice("Write to it with > %s.", job.OutputFile)
	case job.SecretUnavailable:
		return e.secretUnavailable(f)
	case job.SecretNotStored:
		return e.secretNotStored(f)
	case job.OutputHoldsSecret:
		if f.Tail == job.SecretFetched {
			return Failure("%s succeeded %s, but wrote the value of %s in Secrets, or a credential from it, to %s. The output was refused, because Output is not secret.",
				script, e.Place, f.Secret, job.OutputFile).WithAdvice("Leave the value out of the output, or return it through SecretOutputs.")
		}
		return Failure("%s succeeded %s, but wrote the value of %s in SecretOutputs, or a credential from it, to %s. The secret was stored. The output was refused, because Output is not secret.",
			script, e.Place, f.Secret, job.OutputFile).WithAdvice("Leave the value out of the output, and let its readers fetch it from the secret.")
	case job.SourceUnavailable:
		return e.sourceUnavailable(f)
	case job.SourceUnusable:
		return e.sourceUnusable(f)
	case job.ImageUnavailable:
		return e.imageUnavailable(f)
	case job.ImageUnusable:
		return e.imageUnusable(f)
	case job.OutputMisplaced:
		return Failure("%s succeeded %s, but left a command-output.txt in the folder of its Source, where it is not read.", script, e.Place).
			WithAdvice("Write to %s, with the leading slash.", job.OutputFile)
	}
	if f.Restarted() {
		return e.WithLog(Failure("%s gave no result %s, because the instance restarted. It may have done all, part or none of its work.", script, e.Place).
			WithAdvice("%s A command must not reboot its instance.", CheckFirst))
	}
	err := Failure("The agent could not do its work %s:", e.Place).Showing(f.Tail)
	if f.Effect() == job.Unknown {
		return e.WithLog(err.WithAdvice("%s had started, and its outcome is unknown. %s", script, CheckFirst))
	}
	return err.WithAdvice("%s", e.Needs)
}

// failedLine shows the start of the command that ended a script.
func (e Explainer) failedLine(line int) string {
	const longest = 80
	command, first, _ := script.CommandAt(e.Run.Script.Text, line)
	if command == "" {
		return ""
	}
	if shown := []rune(command); len(shown) > longest {
		command = string(shown[:longest]) + "..."
	}
	return fmt.Sprintf(" at line %d, `%s`,", first, command)
}

func lastWords(err *failure.Error, tail string) *failure.Error {
	if tail = strings.TrimSpace(tail); tail == "" {
		err.What += " It printed nothing."
		return err
	}
	err.What += " It ended with:"
	return err.Showing(tail)
}

// The shell's exit codes for a program that it could not start.
const cannotRun, notFound = 126, 127

// withHints adds the causes of an exit that its code and last words would hide.
func (e Explainer) withHints(err *failure.Error, f job.Failure) *failure.Error {
	if codes := e.Run.Spec.SuccessCodes; !slices.Equal(codes, []string{"0"}) {
		err = err.WithAdvice("SuccessExitCodes allows only %s.", strings.Join(codes, ", "))
	}
	if f.Line > 0 && says(f, "Broken pipe") { // Python and the AWS CLI then exit as if they had failed
		err = err.WithAdvice("A program was cut off by its reader, such as head. Save its output first, or read it all, as sed -n 1p does.")
	}
	if f.Attempts <= e.Run.Spec.Retries {
		err = err.WithAdvice("Timeout left no time for the rest of the Retries.")
	}
	if line, _, _ := strings.Cut(strings.TrimSpace(e.Run.Script.Text), "\n"); strings.HasPrefix(line, "#!") && (f.ExitCode == cannotRun || f.ExitCode == notFound) {
		err = err.WithAdvice("Check that %s has the interpreter of %s.", e.programsHome(), strings.TrimSpace(line))
	}
	if e.Run.Spec.Source != "" {
		err = e.withSourceHints(err, f)
	}
	return err
}

// programsHome names where a command's programs come from.
func (e Explainer) programsHome() string {
	if e.Run.Spec.ContainerImage != "" {
		return "the ContainerImage"
	}
	return "the instance"
}

// WithLog adds how to read the run's whole log.
func (e Explainer) WithLog(err *failure.Error) *failure.Error {
	switch {
	case e.Role == "":
		return err.WithAdvice("Set Role to keep the full log in CloudWatch Logs.")
	case e.notes.LogProblem != "" && e.notes.LogProblem != job.LogLate:
		return err
	}
	group, stream := e.Run.Spec.LogGroup, LogStream(e.Run.Origin.ID, e.Run.Action)
	words := []string{"logs", "tail", group, "--log-stream-names", stream, "--since", "1d"}
	if strings.HasPrefix(group, "-") { // tail would take it for an option
		words = []string{"logs", "get-log-events", "--log-group-name=" + group, "--log-stream-name", stream}
	}
	return err.WithAdvice("Full log: %s", failure.Command(e.Run.Origin.Region, words...))
}

func (e Explainer) secretUnavailable(f job.Failure) *failure.Error {
	reference := e.Run.Spec.Secrets[f.Secret]
	service := job.ParseSecretRef(reference).Service()
	action := map[string]string{"ssm": "ssm:GetParameter", "secretsmanager": "secretsmanager:GetSecretValue"}[service]
	return Failure("The secret %s (%s) could not be fetched %s, so %s did not start.", f.Secret, reference, e.Place, e.Run.Script.Kind).
		Showing(strings.TrimSpace(f.Tail)).
		WithAdvice("Check that it exists, that %s is allowed %s on it (and kms:Decrypt on its key), and that the subnet has NAT or a VPC endpoint for %s.",
			e.Role, action, service)
}

package job

import (
	"cmp"
	"fmt"
)

// Effect is what a run did to the world. Its values are stored.
type Effect string

// The effects.
const (
	// NotStarted is certain: the command did not start, and never will.
	NotStarted Effect = "not-started"
	// Failed is a command that started and did not succeed. It may have done part of its work.
	Failed Effect = "failed"
	// Applied is a command that succeeded, whatever became of its output.
	Applied Effect = "applied"
	// Unknown is a command that may have done all, part or none of its work.
	Unknown Effect = "unknown"
)

// Effect is the one reading of what a reported failure means.
func (f Failure) Effect() Effect {
	switch f.Kind {
	case Exited, TimedOut:
		return Failed
	case OutputTooLong, OutputNotFile, OutputMisplaced, OutputHoldsSecret, SecretNotStored:
		return Applied
	case JobUnavailable:
		if f.Cause == Missing { // an agent deletes the job as its command starts
			return Unknown
		}
	case AgentBroken:
		if f.Attempts > 0 || f.Restarted() {
			return Unknown
		}
	}
	return NotStarted
}

// CommandsExit returns the code with which the command itself failed, or nil.
func (f Failure) CommandsExit() *int {
	if f.Kind != Exited {
		return nil
	}
	return &f.ExitCode
}

// Summary says in a few words what went wrong. It has nothing that the command printed.
func (f Failure) Summary() string {
	attempts := ""
	if f.Attempts > 1 {
		attempts = fmt.Sprintf(", after %d attempts", f.Attempts)
	}
	return cmp.Or(map[Kind]string{
		Exited:            fmt.Sprintf("exit code %d%s", f.ExitCode, attempts),
		TimedOut:          "stopped at its Timeout" + attempts,
		OutputTooLong:     fmt.Sprintf("the output has %d bytes, which is too long", f.Size),
		OutputNotFile:     "the output is not a regular file",
		OutputMisplaced:   "the output was written in the folder of the Source",
		OutputHoldsSecret: "the output holds the secret " + f.Secret,
		SecretUnavailable: "the secret " + f.Secret + " could not be fetched",
		SecretNotStored:   "the secret " + f.Secret + " was not stored: " + f.Tail,
		SourceUnavailable: "the Source could not be fetched: " + f.Tail,
		SourceUnusable:    "the Source could not be unpacked: " + f.Tail,
		ImageUnavailable:  "the ContainerImage could not be pulled: " + f.Tail,
		ImageUnusable:     "the ContainerImage could not be run: " + f.Tail,
		AgentBroken:       "the agent could not do its work: " + f.Tail,
	}[f.Kind], string(f.Kind)+": "+f.Tail)
}

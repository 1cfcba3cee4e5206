package history

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner/runcommand"
)

// quietFor is how long a run may have nothing to show and still go on: a new command may be missing
// from reads, one that found its instance busy is sent again, and one that gave no answer is asked about.
const quietFor = 2 * time.Minute

// readAnswers works out how a run on an existing instance ended. The instance repeats a final answer to
// every order, so one is enough. The newest order to run is asked first, since its end is the run's.
func (r *Reader) readAnswers(ctx context.Context, run *Run) error {
	var toRun, toAsk []order
	for _, o := range slices.Backward(run.orders) {
		if o.kind == job.Run {
			toRun = append(toRun, o)
		} else {
			toAsk = append(toAsk, o)
		}
	}
	var open []Ending
	for _, o := range slices.Concat(toRun, toAsk) {
		ending, final, err := r.endingOfOrder(ctx, o)
		if failure.IsDenied(err) {
			r.note("The outcomes of runs on existing instances could not be read: " + Explain(err))
			ending, final, err = Ending{Outcome: Unknown, Detail: "you are not allowed to read its outcome"}, true, nil
		}
		if err != nil {
			return err
		}
		if o.kind != job.Run {
			ending.Ended = time.Time{} // it may have asked days later
		}
		if final {
			run.Ending, run.CommandID = ending, o.commandID
			return nil
		}
		if o.kind == job.Run || ending.Outcome == Running {
			open = append(open, ending)
		}
	}
	// With no final answer, the run did not start only if none of its orders can have started it.
	precedence := []Outcome{Running, Unknown, NotStarted}
	run.Ending = slices.MinFunc(open, func(a, b Ending) int {
		return slices.Index(precedence, a.Outcome) - slices.Index(precedence, b.Outcome)
	})
	return nil
}

// endingOfOrder returns what one order shows of its run, and whether that is the instance's final answer.
func (r *Reader) endingOfOrder(ctx context.Context, o order) (ending Ending, final bool, err error) {
	out, err := r.ssm.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &o.commandID, InstanceId: &o.instanceID})
	switch unseen := failure.Is(err, "InvocationDoesNotExist", "InvalidCommandId", "InvalidInstanceId"); {
	case unseen && r.clock.Now().Sub(o.sent) < quietFor:
		return Ending{Outcome: Running}, false, nil
	case unseen:
		return Ending{Outcome: Unknown, Detail: "Run Command no longer shows the result"}, false, nil
	case err != nil:
		return Ending{}, false, err
	}
	ended, _ := time.Parse(time.RFC3339, aws.ToString(out.ExecutionEndDateTime)) // it is empty if the script never ran
	answer, answered := job.ParseAnswer(aws.ToString(out.StandardOutputContent), o.token)
	if !answered {
		return endingOfSilence(string(out.Status), aws.ToString(out.StatusDetails), ended), false, nil
	}
	if answer.Kind == job.Busy && r.clock.Now().Sub(ended) < quietFor {
		return Ending{Outcome: Running, Detail: "waiting for its turn"}, false, nil
	}
	ending, final = endingOfAnswer(answer)
	return ending.at(ended), final, nil
}

// endingOfSilence reads an order without an answer. Few of Run Command's statuses prove that nothing ran.
func endingOfSilence(status, details string, ended time.Time) Ending {
	switch over, refused := runcommand.ReadStatus(status, details); {
	case !over:
		return Ending{Outcome: Running}
	case refused:
		return Ending{Outcome: NotStarted, Ended: ended, Detail: "Run Command refused it: " + details}
	}
	return Ending{Outcome: Unknown, Ended: ended, Detail: "the instance gave no answer, and Run Command says: " + details, silent: true}
}

func endingOfAnswer(answer job.Answer) (ending Ending, final bool) {
	switch answer.Kind {
	case job.HasResult:
		return endingOfResult(answer.Result()), true
	case job.HasFailure:
		if reported, ok := job.ParseFailure(answer.Text); ok {
			return endingOfFailure(reported), true
		}
	case job.Unstarted:
		if reported, ok := job.ParseFailure(answer.Text); ok {
			return endingOfFailure(reported), true
		}
		return Ending{Outcome: NotStarted, Detail: "it was called off, or came too late"}, true
	case job.Lost:
		return Ending{Outcome: Unknown, Detail: "it was stopped or cancelled, or its instance restarted"}, true
	case job.Forgotten:
		return Ending{Outcome: Unknown, Detail: "its resource was deleted before there was a result"}, false
	case job.Busy:
		return Ending{Outcome: NotStarted, Detail: "it never got its turn on the instance"}, false
	case job.Broken:
		if reported, ok := job.ParseFailure(answer.Text); ok {
			return endingOfFailure(reported), false
		}
		return endingOfFailure(job.Failure{Kind: job.AgentBroken, Tail: answer.Text}), false
	}
	return Ending{Outcome: Unknown, Detail: "the instance's answer can't be read"}, false
}

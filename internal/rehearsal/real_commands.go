package rehearsal

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

// invocationLag is how long a new command may be missing from reads.
const invocationLag = time.Minute

// A sentRun is an order to run that a handler sent to a real instance.
type sentRun struct {
	account                       *realAccount
	resource, id, instance, token string
	at                            time.Time
}

// learnSent follows an order to run, and remembers which tokens any other order has called off.
func (a *realAccount) learnSent(resource string, command *ssmtypes.Command) {
	if command == nil || len(command.InstanceIds) == 0 {
		return
	}
	switch kind, token := job.ParseOrderComment(aws.ToString(command.Comment)); kind {
	case job.Run:
		a.started = append(a.started, sentRun{a, resource, aws.ToString(command.CommandId), command.InstanceIds[0], token, time.Now()})
	case job.Stop, job.Forget:
		a.calledOff[token] = true
	case job.Join:
	}
}

// learnAnswer counts a run once an instance has said that its command started.
func (a *realAccount) learnAnswer(resource string, out *ssm.GetCommandInvocationOutput) {
	_, token := job.ParseOrderComment(aws.ToString(out.Comment))
	answer, _ := job.ParseAnswer(aws.ToString(out.StandardOutputContent), token)
	failed, _ := job.ParseFailure(answer.Text)
	if answer.Kind == job.HasResult || answer.Kind == job.Lost || answer.Kind == job.HasFailure && failed.Effect() != job.NotStarted {
		a.countRun(resource, token)
	}
}

func (s sentRun) Resource() string { return s.resource }

func (s sentRun) Outcome() (over bool, cause string) {
	ctx, cancel := context.WithTimeout(context.Background(), ownCallLimit)
	defer cancel()
	out, err := ssm.NewFromConfig(*s.account.options.AWS).GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &s.id, InstanceId: &s.instance})
	switch {
	case failure.Is(err, "InvocationDoesNotExist") && time.Since(s.at) < invocationLag:
		return false, ""
	case err != nil:
		return true, fmt.Sprintf("The outcome of the command %s could not be read: %v", s.id, err)
	case slices.Contains([]ssmtypes.CommandInvocationStatus{"Pending", "Delayed", "InProgress", "Cancelling"}, out.Status):
		return false, ""
	}
	s.account.learnAnswer(s.resource, out)
	return true, cloud.FailureOfOrder(string(out.Status), aws.ToString(out.StandardOutputContent), s.token, s.account.calledOff[s.token])
}

package runcommand

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const (
	// Document is the one of AWS's that runs a shell script.
	Document = "AWS-RunShellScript"

	maxComment = 100
	// tagReachesIAM is how long a denial is tried again. EC2 may show a new tag before a policy's condition sees it.
	tagReachesIAM = time.Minute
)

// Start implements runner.Runner. A run that has waited past its deadline has its token claimed instead, so that no copy of it can start.
func (r *Runner) Start(ctx context.Context, run runner.Run) error {
	if r.since(deadline(run)) > 0 {
		return r.send(ctx, job.Join, run)
	}
	return r.send(ctx, job.Run, run)
}

// Release implements runner.Runner. A run holds nothing once it has ended; its result stays until Forget.
func (*Runner) Release(context.Context) (bool, error) { return true, nil }

// order gives an order without its links.
func (r *Runner) order(kind job.OrderKind, run runner.Run) job.Order {
	return job.Order{
		Kind: kind, Resource: r.resource, Token: run.Token, Label: run.Label().String(),
		Deadline: deadline(run), Patient: kind != job.Run || run.Detached, Patience: job.OrderPatience,
	}
}

func (r *Runner) links(ctx context.Context, kind job.OrderKind, run runner.Run) (job.Links, error) {
	if kind != job.Run {
		return r.bucket.AgentLinks(ctx)
	}
	return r.bucket.JobLinks(ctx, run.Token, run.Job())
}

func deadline(run runner.Run) time.Time { return run.Since.Add(job.TurnLimit) }

// longest is the most that any order for the job takes, since each may wait for the run itself.
func longest(run runner.Run) time.Duration {
	return job.TurnLimit + run.Job().ResultTimeout()
}

func comment(kind job.OrderKind, run runner.Run) string {
	label := run.Label()
	text := fmt.Sprintf("%s %s %s", job.OrderComment(kind, run.Token), label.Action, cmp.Or(label.LogicalID, label.ID))
	if stack := label.StackName(); stack != "" {
		text += " in " + stack
	}
	return text[:min(len(text), maxComment)]
}

// send sends an order, and follows it.
func (r *Runner) send(ctx context.Context, kind job.OrderKind, run runner.Run) error {
	id, err := r.deliver(ctx, r.order(kind, run), run)
	if err == nil {
		r.follow(sent{CommandID: id, Kind: kind, Token: run.Token, At: r.api.Clock.Now()})
	}
	return err
}

// deliver gives an order fresh links, and hands it to Run Command.
func (r *Runner) deliver(ctx context.Context, order job.Order, run runner.Run) (commandID string, err error) {
	if order.Links, err = r.links(ctx, order.Kind, run); err != nil {
		return "", err
	}
	script, err := order.Script()
	if err != nil {
		return "", err
	}
	out, err := r.api.SSM().SendCommand(ctx, &ssm.SendCommandInput{
		DocumentName: aws.String(Document), InstanceIds: []string{r.instance}, Comment: aws.String(comment(order.Kind, run)),
		TimeoutSeconds: aws.Int32(int32(job.TurnLimit.Seconds())),
		Parameters:     map[string][]string{"commands": {script}, "executionTimeout": {strconv.Itoa(int(longest(run).Seconds()))}},
	})
	switch {
	case failure.Is(err, "InvalidInstanceId"): // it doesn't say why
		return "", r.explainRefusal(ctx)
	case failure.IsDenied(err):
		r.Denied = true
		return "", r.explainDenial(ctx, err)
	case err != nil:
		r.Unanswered = true
		return "", err
	}
	return aws.ToString(out.Command.CommandId), nil
}

func (r *Runner) follow(order sent) {
	if order.Token != r.Sent.Token {
		r.cursor = cursor{Runs: r.Runs}
		if order.Kind == job.Run {
			r.Runs++
		}
	}
	r.Sent, r.AgainAt, r.CheckedAt = order, time.Time{}, r.api.Clock.Now()
}

func (r *Runner) explainRefusal(ctx context.Context) error {
	s, err := r.describe(ctx)
	if err != nil {
		return err
	}
	s.offline = true
	return cmp.Or(r.checkConsent(s), r.checkUp(s))
}

// explainDenial looks at the instance before it blames the role, which may be allowed only instances that have the tag.
func (r *Runner) explainDenial(ctx context.Context, denial error) error {
	var cause error
	if s, err := r.describe(ctx); err == nil {
		cause = r.checkConsent(s)
	}
	return cmp.Or(cause, error(failure.From(denial).After(tagReachesIAM)))
}

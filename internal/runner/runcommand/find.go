package runcommand

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

// historyLag is how long a command is searched for before it counts as never sent. AWS states no lag.
const historyLag = 30 * time.Second

// Find implements runner.Runner. Runs take turns on the instance, so none waits to be released.
func (r *Runner) Find(ctx context.Context, run runner.Run) (token string, found bool, err error) {
	if run.Token != "" {
		found, err = r.wasSent(ctx, run)
	}
	return run.Token, found, err
}

// wasSent is called when nothing could be sent, so the instance can't be asked, and the history must do.
func (r *Runner) wasSent(ctx context.Context, run runner.Run) (bool, error) {
	if r.SearchedSince.IsZero() {
		r.SearchedSince = r.api.Clock.Now()
	}
	since := run.Since.Add(-awsapi.MaxClockSkew).UTC().Format(time.RFC3339)
	// Not by instance: AWS may refuse that for one that is gone or offline, and leave out what has yet to arrive there.
	input := &ssm.ListCommandsInput{Filters: []types.CommandFilter{
		{Key: types.CommandFilterKeyDocumentName, Value: aws.String(Document)}, {Key: types.CommandFilterKeyInvokedAfter, Value: &since},
	}}
	for pages := ssm.NewListCommandsPaginator(r.api.SSM(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if failure.IsDenied(err) && r.Denied && !r.Unanswered {
			return false, nil // the role can't use Run Command at all, so it has sent nothing
		}
		if err != nil {
			return false, err
		}
		for _, command := range page.Commands {
			if strings.HasPrefix(aws.ToString(command.Comment), job.OrderComment(job.Run, run.Token)+" ") {
				r.follow(sent{CommandID: aws.ToString(command.CommandId), Kind: job.Run, Token: run.Token, At: r.api.Clock.Now()})
				return true, nil
			}
		}
	}
	if r.since(r.SearchedSince) < historyLag {
		return false, runner.Failure("Run Command's history may not show yet whether %s was sent.", run.Script.Kind).After(4 * historyLag)
	}
	return false, nil
}

// Stop implements runner.Runner.
func (r *Runner) Stop(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	return r.ask(ctx, job.Stop, run)
}

// ask learns a run's outcome from the instance, which knows it long after Run Command's history has gone.
func (r *Runner) ask(ctx context.Context, kind job.OrderKind, run runner.Run) (outcome *runner.Outcome, err error) {
	if run.Earlier && r.Sent.Token != run.Token {
		err = r.sendIfUp(ctx, kind, run)
	} else {
		outcome, err = r.observe(ctx, run)
	}
	if gone, ok := errors.AsType[runner.TargetGone](err); ok {
		return r.unknown(run, gone.Cause.What), nil
	}
	return outcome, err
}

// sendIfUp is send for an order that no Prepare has come before.
func (r *Runner) sendIfUp(ctx context.Context, kind job.OrderKind, run runner.Run) error {
	s, err := r.inspect(ctx)
	if err == nil {
		err = r.checkConsent(s)
	}
	if err == nil {
		err = r.checkUp(s)
	}
	if err != nil {
		return err
	}
	return r.send(ctx, kind, run)
}

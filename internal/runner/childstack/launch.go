package childstack

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/runner"
)

// Start implements runner.Runner.
func (r *Runner) Start(ctx context.Context, run runner.Run) error {
	if len(r.Placement.Disks) == 0 {
		return failure.New(failure.InternalFailure, "The callback context doesn't say where to launch.").WithAdvice("Deploy again.")
	}
	// The stack's name stops a second launch only while the first stack exists.
	if !run.IsNew {
		if deleted, _, err := r.findDeleted(ctx, run); err != nil || deleted != "" {
			r.followNew(deleted, run.Token)
			return err
		}
	}
	links, err := r.bucket.JobLinks(ctx, run.Token, run.Job())
	if err != nil {
		return err
	}
	created, err := r.create(ctx, Plan{Run: run, Placement: r.Placement, Links: links})
	switch {
	case failure.Is(err, "AlreadyExistsException", "TokenAlreadyExistsException"):
		return r.followExisting(ctx, run.Token)
	case failure.Is(err, "LimitExceededException"): // other runs' stacks may go meanwhile
		return failure.From(err).After(quotaPatience)
	case err != nil:
		return err
	}
	r.followNew(created, run.Token)
	r.launched = true
	return nil
}

func (r *Runner) create(ctx context.Context, plan Plan) (stackID string, err error) {
	body, err := plan.Template()
	if err != nil {
		return "", err
	}
	input := &cloudformation.CreateStackInput{
		StackName: &r.name, TemplateBody: &body, Parameters: plan.parameters(), ClientRequestToken: &plan.Token,
		NotificationARNs: plan.Spec.Topics, Tags: plan.stackTags(),
		// A rollback would destroy the evidence, with credentials that may have expired by then.
		OnFailure: types.OnFailureDoNothing,
		// Validation costs seconds, and the preflight has checked all that differs from run to run.
		DisableValidation: aws.Bool(true),
	}
	out, err := r.api.CloudFormation().CreateStack(ctx, input)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.StackId), nil
}

// followExisting follows the stack that has the name, which is this very run's when the step is being repeated.
func (r *Runner) followExisting(ctx context.Context, token string) error {
	found, err := r.look(ctx, r.name)
	switch {
	case err != nil:
		return err
	case !found.exists():
		r.Unseen = true
		return r.unseen().After(time.Minute)
	case found.token != token:
		r.follow(found)
		return runner.ErrOccupied
	}
	r.followNew(found.id, token)
	return nil
}

func (r *Runner) unseen() *failure.Error {
	return runner.Failure("CloudFormation says that the stack %s has been created already, but doesn't show it.", r.name).WithAdvice(runner.CheckFirst)
}

package childstack

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/runner"
)

const (
	maxDeletions = 3
	// oldStatusFor is how long the status from before a DeleteStack may still show.
	oldStatusFor = 10 * time.Second
)

// teardown is the progress of one stack's deletion.
type teardown struct {
	StackID string    `json:"stack,omitempty"`
	Asked   int       `json:"asked,omitempty"`
	AskedAt time.Time `json:"askedAt,omitzero"`
}

// held is the id of the stack that Release has to delete, if there is one.
func (r *Runner) held() string { return cmp.Or(r.Teardown.StackID, r.Watch.StackID) }

// Release implements runner.Runner. Its first call returns once the deletion has been accepted.
func (r *Runner) Release(ctx context.Context) (bool, error) {
	switch {
	case r.held() == "":
		return true, nil
	case r.Teardown.Asked == 0:
		return false, r.ask(ctx)
	}
	found, err := r.look(ctx, r.held())
	switch {
	case err != nil:
		return false, err
	case found.phase == gone:
		r.Watch, r.Teardown = watch{}, teardown{}
		return true, nil
	case found.phase == deleting || r.api.Clock.Now().Sub(r.Teardown.AskedAt) < oldStatusFor:
		return false, nil
	case found.phase == blocked && r.Teardown.Asked >= maxDeletions:
		return false, r.blocked(ctx, found)
	case found.status == types.StackStatusDeleteFailed && r.blockedByNothing(ctx, found):
		return false, r.ask(ctx, InstancePart)
	}
	return false, r.ask(ctx)
}

// blockedByNothing reports whether the deletion failed on an instance that has already ended. EC2
// forgets such an instance's tags, and then refuses a role that may end only instances with certain tags.
func (r *Runner) blockedByNothing(ctx context.Context, found seen) bool {
	all, _ := r.parts(ctx, found.id) // without them nothing is known, and nothing is retained
	return all.named(InstancePart).status == types.ResourceStatusDeleteFailed && r.inspect(ctx, all.instance()).state == terminated
}

func (r *Runner) ask(ctx context.Context, retain ...string) error {
	if err := r.delete(ctx, r.held(), retain...); err != nil {
		return err
	}
	r.Teardown = teardown{StackID: r.held(), Asked: r.Teardown.Asked + 1, AskedAt: r.api.Clock.Now()}
	return nil
}

// Forget implements runner.Runner. It deletes whatever stack has the name, in case a read was wrong to say that none has.
func (r *Runner) Forget(ctx context.Context, _ runner.Run) (bool, error) {
	if err := r.delete(ctx, r.name); err != nil && !failure.IsDenied(err) {
		return false, err
	}
	return true, nil
}

func (r *Runner) delete(ctx context.Context, nameOrID string, retain ...string) error {
	_, err := r.api.CloudFormation().DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &nameOrID, RetainResources: retain})
	switch {
	case failure.IsMissingStack(err):
		return nil
	case refusal(err, "IN_PROGRESS"):
		return runner.Failure("Someone is changing the stack %s, so it can't be deleted.", r.name).
			Showing(failure.From(err).Evidence).WithAdvice("When that has ended: %s", r.deleteHint(nameOrID)).After(20 * time.Minute)
	case len(retain) > 0 && refusal(err, "DELETE_FAILED"):
		return nil // a lost invocation has asked already, and the stack has moved on
	case refusal(err, "TerminationProtection"):
		return runner.Failure("The stack %s has termination protection, so it can't be deleted.", r.name).
			WithAdvice("Switch it off, then try again: %s",
				r.command("cloudformation", "update-termination-protection", "--no-enable-termination-protection", "--stack-name", r.name))
	}
	return err
}

// blocked names the resource that could not be deleted, and the command that clears it.
func (r *Runner) blocked(ctx context.Context, found seen) *failure.Error {
	all, _ := r.parts(ctx, found.id) // without them, the stack's own reason names the resource
	blocker, known := all.failed(types.ResourceStatusDeleteFailed)
	if !known {
		return runner.Failure("The stack %s is %s.", r.name, found.status).Showing(found.reason).
			WithAdvice("Remove what blocks it, then: %s", r.deleteHint(found.id))
	}
	err := runner.Failure("The stack %s is %s, because its %s could not be deleted:",
		r.name, found.status, blocker.describe()).Showing(cmp.Or(blocker.reason, found.reason))
	switch {
	case blocker.logicalID == GroupPart && blocker.physicalID != "":
		err = err.WithAdvice("See what still uses the group: %s", r.command("ec2", "describe-network-interfaces", "--filters", "Name=group-id,Values="+blocker.physicalID))
	case blocker.logicalID == InstancePart && blocker.physicalID != "":
		err = err.WithAdvice("End the instance: %s", r.command("ec2", "terminate-instances", "--instance-ids", blocker.physicalID))
	}
	return err.WithAdvice("Then clear the stack, and try again: %s", r.deleteHint(found.id))
}

func (p part) describe() string {
	if p.physicalID == "" {
		return p.logicalID
	}
	return p.logicalID + " " + p.physicalID
}

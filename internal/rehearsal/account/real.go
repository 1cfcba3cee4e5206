package account

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/runner"
)

const ownCallLimit = 30 * time.Second

// Real is an account of AWS's, in which the provider makes real child stacks and records.
type Real struct {
	Stack
	config       *aws.Config
	realTime     *sim.Work // holds the clock to real time
	bucket       bucket.Options
	children     []string        // the names of child stacks
	started, ran map[string]bool // by token
}

// NewReal makes no call yet.
func NewReal(stack Stack, config *aws.Config) *Real {
	stack.Locate(awsapi.Partition(config.Region), config.Region, cloud.AccountID)
	return &Real{Stack: stack, config: config, realTime: stack.Clock.StartWork(), started: map[string]bool{}, ran: map[string]bool{}}
}

// Ready implements Account.
func (a *Real) Ready(ctx context.Context, hasCommands bool) error {
	caller, userID, err := identify(ctx, *a.config)
	if err != nil {
		return fmt.Errorf("find out which AWS account the credentials are for: %w", err)
	}
	a.Locate(caller.Partition, a.config.Region, caller.AccountID)
	a.Say(fmt.Sprintf("Using account %s in %s, as %s.", caller.AccountID, a.config.Region, caller))
	a.bucket = bucket.Options{Account: caller.AccountID, UserID: userID, Agents: agentsForAWS}
	if !hasCommands {
		return nil
	}
	return a.prepareBucket(ctx)
}

// Close implements Account.
func (a *Real) Close() { a.realTime.End() }

// identify returns the id of a user or a role, which is the same in all its sessions.
func identify(ctx context.Context, config aws.Config) (caller arn.ARN, userID string, err error) {
	ctx, cancel := context.WithTimeout(ctx, ownCallLimit)
	defer cancel()
	identity, err := sts.NewFromConfig(config).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return caller, "", err
	}
	userID, _, _ = strings.Cut(aws.ToString(identity.UserId), ":")
	caller, err = arn.Parse(aws.ToString(identity.Arn))
	return caller, userID, err
}

// Use implements Account, on the real clock. Like CloudFormation, it lets an invocation finish even if the step is stopped.
func (a *Real) Use(_ string, request engine.Request, use func(context.Context, Access) error) (int, error) {
	var calls atomic.Int64
	config := a.config.Copy()
	config.APIOptions = append(slices.Clone(config.APIOptions), func(*middleware.Stack) error { calls.Add(1); return nil })
	var err error
	if closed := a.Clock.Await(func() {
		ctx, cancel := context.WithTimeout(context.Background(), engine.InvocationLimit(request.Action))
		defer cancel()
		err = use(ctx, Access{AWS: config, Clock: clock.Real{}, Bucket: a.bucket})
	}); closed != nil {
		return 0, closed
	}
	return int(calls.Load()), err
}

// Hear implements Account. It counts an instance for each child stack, and a run once it is known to have started.
func (a *Real) Hear(resource string, news runner.News) {
	token, child := news.Run.Token, news.Status.StackName
	if news.Outcome == nil && child != "" && !a.started[token] {
		a.started[token], a.children = true, append(a.children, child)
		a.Launched()
	}
	if news.Outcome != nil && news.Outcome.Effect != job.NotStarted && !a.ran[token] {
		a.ran[token] = true
		a.Ran(resource)
	}
}

// Leftovers implements Account.
func (a *Real) Leftovers() []string {
	left := []string{}
	for _, r := range a.Engine.Remaining() {
		if r.IsCommand() {
			left = append(left, fmt.Sprintf("resource %s (%s), whose record is in the bucket", r.PhysicalID, r.Path()))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), ownCallLimit)
	defer cancel()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(a.children))) {
		switch out, err := cfn.NewFromConfig(*a.config).DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: &name}); {
		case failure.IsMissingStack(err):
		case err != nil:
			left = append(left, fmt.Sprintf("stack %s (its status could not be read: %v)", name, err))
		case len(out.Stacks) > 0 && out.Stacks[0].StackStatus != cfntypes.StackStatusDeleteComplete:
			left = append(left, fmt.Sprintf("stack %s (%s)", name, out.Stacks[0].StackStatus))
		}
	}
	return left
}

package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

const ownCallLimit = 30 * time.Second

// In a realAccount, the provider makes real child stacks and records.
// The rehearsal learns what happens there from the answers that handlers get.
type realAccount struct {
	*Rehearsal
	realTime  *sim.Work // holds the clock to real time
	children  []child
	started   []cloud.Launch  // the children, and the orders to run
	ran       map[string]bool // by the ids of child stacks, and the tokens of orders
	calledOff map[string]bool // by token
	bucket    bucket.Options
}

func newRealAccount(r *Rehearsal) *realAccount {
	region := r.options.AWS.Region
	r.locate(awsapi.Partition(region), region, cloud.AccountID)
	return &realAccount{Rehearsal: r, realTime: r.Clock.StartWork(), ran: map[string]bool{}, calledOff: map[string]bool{}}
}

func (a *realAccount) ready(ctx context.Context, hasCommands bool) error {
	caller, userID, err := identify(ctx, *a.options.AWS)
	if err != nil {
		return fmt.Errorf("find out which AWS account the credentials are for: %w", err)
	}
	a.locate(caller.Partition, a.options.AWS.Region, caller.AccountID)
	a.emit(Event{Kind: Account, Text: fmt.Sprintf("Using account %s in %s, as %s.", caller.AccountID, a.options.AWS.Region, caller)})
	a.bucket = bucket.Options{Account: caller.AccountID, UserID: userID, Agents: agentsForAWS}
	if !hasCommands {
		return nil
	}
	return a.prepareBucket(ctx)
}

func (a *realAccount) close() { a.realTime.End() }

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

// invoke runs a handler on the real clock. Like CloudFormation, it lets an invocation finish even if the step is stopped.
func (a *realAccount) invoke(resource string, host Host, request engine.Request) (engine.Response, error) {
	var seen answers
	var response engine.Response
	var err error
	config := a.options.AWS.Copy()
	config.APIOptions = append(slices.Clone(config.APIOptions), seen.attach)
	host.AWS, host.Clock, host.Bucket = config, clock.Real{}, a.bucket
	if closed := a.Clock.Await(func() {
		ctx, cancel := context.WithTimeout(context.Background(), engine.InvocationLimit(request.Action))
		defer cancel()
		response, err = a.options.Provider.invoke(ctx, host, request)
	}); closed != nil {
		return engine.Response{}, closed
	}
	for _, answer := range seen.all {
		a.calls++
		a.learn(resource, answer)
	}
	return response, err
}

// answers collects the outputs of one invocation's calls, with nil for each that failed.
type answers struct {
	mu  sync.Mutex
	all []any
}

func (a *answers) attach(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("RehearsalAnswers", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleInitialize(ctx, in)
		answer := out.Result
		if err != nil {
			answer = nil
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.all = append(a.all, answer)
		return out, metadata, err
	}), middleware.After)
}

// learn counts an instance for each child stack, and a run once its start is known.
func (a *realAccount) learn(resource string, answer any) {
	switch out := answer.(type) {
	case *ssm.SendCommandOutput:
		a.learnSent(resource, out.Command)
	case *ssm.GetCommandInvocationOutput:
		a.learnAnswer(resource, out)
	case *cfn.CreateStackOutput:
		created := child{a, resource, aws.ToString(out.StackId)}
		a.children, a.started = append(a.children, created), append(a.started, created)
		a.instances++
	case *cfn.DescribeStacksOutput:
		if len(out.Stacks) == 1 && out.Stacks[0].StackStatus == cfntypes.StackStatusCreateComplete {
			a.countRun(resource, aws.ToString(out.Stacks[0].StackId))
		}
	case *cfn.DescribeStackResourcesOutput:
		for _, r := range out.StackResources {
			if strings.HasSuffix(aws.ToString(r.ResourceType), "::WaitCondition") && r.ResourceStatus == cfntypes.ResourceStatusCreateComplete {
				a.countRun(resource, aws.ToString(r.StackId))
			}
		}
	}
}

func (a *realAccount) countRun(resource, name string) {
	if !a.ran[name] {
		a.ran[name] = true
		a.entry(resource).runs++
	}
}

// leftovers lists the resources that were not deleted, and the child stacks that are not known to be gone.
func (a *realAccount) leftovers() []string {
	left := []string{}
	for _, r := range a.Engine.Remaining() {
		if isCommand(r) {
			left = append(left, fmt.Sprintf("resource %s (%s), whose record is in the bucket", r.PhysicalID, r.Path()))
		}
	}
	for _, c := range a.children {
		switch status, err := c.status(); {
		case err != nil:
			left = append(left, fmt.Sprintf("stack %s (its status could not be read: %v)", c.id, err))
		case status != cfntypes.StackStatusDeleteComplete:
			left = append(left, fmt.Sprintf("stack %s (%s)", c.id, status))
		}
	}
	return left
}

func (a *realAccount) launches(from int) []cloud.Launch { return a.started[from:] }

// A child is a child stack that a handler created.
type child struct {
	account      *realAccount
	resource, id string
}

func (c child) Resource() string { return c.resource }

// Outcome looks at the stack's resources too, because one wait condition's failure leaves the stack in progress.
func (c child) Outcome() (over bool, failure string) {
	ctx, cancel := context.WithTimeout(context.Background(), ownCallLimit)
	defer cancel()
	status, err := c.status()
	if err == nil && strings.HasPrefix(string(status), "DELETE") {
		return true, ""
	}
	parts, unread := cfn.NewFromConfig(*c.account.options.AWS).DescribeStackResources(ctx, &cfn.DescribeStackResourcesInput{StackName: &c.id})
	if err := cmp.Or(err, unread); err != nil {
		return true, fmt.Sprintf("The outcome of the stack %s could not be read: %v", c.id, err)
	}
	c.account.learn(c.resource, parts)
	for _, part := range parts.StackResources {
		if part.ResourceStatus == cfntypes.ResourceStatusCreateFailed {
			return true, cmp.Or(aws.ToString(part.ResourceStatusReason), aws.ToString(part.LogicalResourceId)+" failed.")
		}
	}
	if status == cfntypes.StackStatusCreateInProgress || status == cfntypes.StackStatusCreateComplete {
		return status == cfntypes.StackStatusCreateComplete, ""
	}
	return true, fmt.Sprintf("The stack %s is %s.", c.id, status)
}

func (c child) status() (cfntypes.StackStatus, error) {
	ctx, cancel := context.WithTimeout(context.Background(), ownCallLimit)
	defer cancel()
	out, err := cfn.NewFromConfig(*c.account.options.AWS).DescribeStacks(ctx, &cfn.DescribeStacksInput{StackName: &c.id})
	if err != nil {
		return "", err
	}
	if len(out.Stacks) == 0 {
		return "", errors.New("AWS lists no such stack")
	}
	return out.Stacks[0].StackStatus, nil
}

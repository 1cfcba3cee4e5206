package childstack

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const (
	// maxRelaunches is how often a launch is tried again for lack of capacity, for a new profile, or after its links have expired.
	maxRelaunches = 3
	// quotaPatience is how long a launch waits for other instances to make room under a quota.
	quotaPatience = 20 * time.Minute
	// quotaPause is about the time that one of them takes to end.
	quotaPause = 20 * time.Second
)

// says reports whether the reason holds any of these lower-case words. A stack's events have no error codes of EC2's.
func (p part) says(words ...string) bool {
	for _, word := range words {
		if strings.Contains(strings.ToLower(p.reason), word) {
			return true
		}
	}
	return false
}

// notLaunched explains a failure of the instance, or of something that it needs, and decides whether to launch again.
func (d diagnosis) notLaunched(ctx context.Context, cause part) *runner.Outcome {
	machine := d.inspect(ctx, d.Watch.Instance)
	outcome := &runner.Outcome{Effect: job.NotStarted}
	// An instance that CloudFormation has given up on still boots, runs the command and ends itself.
	if machine.id != "" && (!machine.dead || machine.endedItself) {
		outcome.Effect = job.Unknown
	}
	instanceType := d.plan.instanceType()
	switch {
	case cause.says("not authorized", "unauthorizedoperation", "accessdenied"):
		outcome.Failure = failure.Denied(actionFor(cause), cause.reason)
		outcome.Failure.What = "The stack " + d.name + " could not create its " + cause.logicalID + ". " + outcome.Failure.What
	case machine.id != "":
		outcome.Failure = runner.Failure("The instance %s in stack %s did not come up, and is %s.", machine.id, d.name, machine.state).Showing(cause.reason).
			WithAdvice("If the account encrypts disks with a key of its own, check that the key's policy lets the execution role use it.")
	case cause.says("insufficientinstancecapacity", "do not have sufficient", "insufficient capacity"):
		outcome.Retry = d.relaunchElsewhere()
		outcome.Failure = runner.Failure("EC2 has no capacity for InstanceType %s in %s, so stack %s launched nothing.", instanceType, d.zone(), d.name).
			Showing(cause.reason).WithAdvice("Choose another InstanceType or a SubnetId in another zone, or try again later.")
	case cause.says("not supported in your requested availability zone"):
		outcome.Retry = d.plan.Spec.SubnetID == "" && d.relaunchElsewhere()
		outcome.Failure = runner.Failure("InstanceType %s is not offered in %s, so stack %s launched nothing.", instanceType, d.zone(), d.name).
			Showing(cause.reason).WithAdvice("Change InstanceType or SubnetId.")
	case cause.says("iam instance profile", "iaminstanceprofile"):
		outcome.Retry = d.relaunchElsewhere()
		outcome.Failure = runner.Failure("EC2 does not know the instance profile of Role %s, so stack %s launched nothing.", d.plan.Spec.Role, d.name).
			Showing(cause.reason).WithAdvice("Check that it exists and holds a role; a new one can take a while to reach EC2. " +
			"For Role to name a role, the execution role needs iam:GetInstanceProfile and iam:ListInstanceProfilesForRole.")
	case cause.says("not eligible for free tier"):
		return d.onFreePlan(instanceType)
	case cause.says("limitexceeded", "vcpu", "maximum number of"):
		return d.atQuota(cause)
	default:
		outcome.Failure = runner.Failure("The stack %s could not create its %s, so %s did not start:", d.name, cause.logicalID, d.plan.Script.Kind).
			Showing(cause.reason).WithAdvice("Its events: %s", d.eventsHint())
	}
	return outcome
}

func actionFor(cause part) string {
	if cause.logicalID == GroupPart {
		return "ec2:CreateSecurityGroup"
	}
	return "ec2:RunInstances"
}

// zone is unknown for a run that another operation launched.
func (r *Runner) zone() string {
	if r.Placement.Zone == "" {
		return "its zone"
	}
	return r.Placement.Zone
}

// relaunch counts a relaunch, once for each run, and reports whether it is still allowed.
func (r *Runner) relaunch() bool {
	if r.Counted != r.Watch.Token {
		r.Counted, r.Relaunches = r.Watch.Token, r.Relaunches+1
	}
	return r.Relaunches <= maxRelaunches
}

// relaunchElsewhere is relaunch in another zone, if there is one.
func (r *Runner) relaunchElsewhere() bool {
	if r.Counted != r.Watch.Token {
		r.AvoidZones = append(r.AvoidZones, r.Placement.Zone)
	}
	return r.relaunch()
}

// onFreePlan goes on to the next Free Tier type, unless the user has chosen the type.
func (d diagnosis) onFreePlan(refused string) *runner.Outcome {
	if d.plan.Spec.InstanceType == "" && len(d.RefusedTypes) < len(freeTierTypes) && !slices.Contains(d.RefusedTypes, refused) {
		d.RefusedTypes = append(d.RefusedTypes, refused)
	}
	next := d.typesToTry(d.plan.Run)[0]
	return &runner.Outcome{
		Effect: job.NotStarted, Retry: next != refused,
		Failure: runner.Failure("This account is on AWS's Free plan, which refuses InstanceType %s as not eligible for Free Tier, so stack %s launched nothing.", refused, d.name).
			WithAdvice("Set InstanceType to t3.micro, t3.small, c7i-flex.large or m7i-flex.large, or upgrade the plan. The eligible types of this region: %s",
				d.command("ec2", "describe-instance-types", "--filters", "Name=free-tier-eligible,Values=true", "--query", "InstanceTypes[].InstanceType")),
	}
}

var vCPULimit = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`vCPU limit of (\d+)`) })

// atQuota waits for other instances to end, unless the launch could not fit even alone.
func (d diagnosis) atQuota(cause part) *runner.Outcome {
	err := failure.New(failure.ServiceLimitExceeded, "The stack %s could not create its %s, because the account is at a quota.", d.name, cause.logicalID).Showing(cause.reason)
	outcome := &runner.Outcome{Effect: job.NotStarted, Failure: err}
	if cause.says("per interface", "per instance") {
		outcome.Failure = err.WithAdvice("Name fewer groups in SecurityGroupId, or ask for a higher quota.")
		return outcome
	}
	if match := vCPULimit().FindStringSubmatch(cause.reason); match != nil {
		if limit, _ := strconv.Atoi(match[1]); limit < max(d.Placement.VCPUs, 1) {
			outcome.Failure = err.WithAdvice("One %s has more vCPUs than the whole quota of %d. Choose a smaller InstanceType, or ask for a higher quota.", d.plan.instanceType(), limit)
			return outcome
		}
	}
	if d.AtQuotaSince.IsZero() {
		d.AtQuotaSince = d.api.Clock.Now()
	}
	if outcome.Retry = d.api.Clock.Now().Sub(d.AtQuotaSince) < quotaPatience; outcome.Retry {
		outcome.RetryAfter = d.api.Jitter(quotaPause)
		return outcome
	}
	outcome.Failure = err.WithAdvice("It waited %.0f minutes for its turn. Run fewer commands at once with DependsOn, or ask for a higher quota.", quotaPatience.Minutes())
	return outcome
}

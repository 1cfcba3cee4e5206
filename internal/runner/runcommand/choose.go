package runcommand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// choose finds the instance for a run of InstanceTags. The oldest that fits is the likeliest to have finished booting.
func (r *Runner) choose(ctx context.Context, tags map[string]string, checks runner.Checks) error {
	fleet, err := r.tagged(ctx, tags)
	if err != nil {
		return err
	}
	var lacks []string
	patience := reconnectsWithin
	for _, s := range fleet {
		lack, err := lackOf(ctx, s, checks)
		if err != nil {
			return err
		}
		if lack == "" {
			offline, err := r.isOffline(ctx, s.id)
			if err != nil && failure.CodeOf(err).Transient() {
				return err
			}
			if s.state == types.InstanceStateNameRunning && !offline {
				r.instance = s.id
				return nil
			}
			lack = "has no SSM Agent that is online"
			if r.since(s.started) < registersWithin {
				patience = registersWithin
			}
		}
		lacks = append(lacks, s.id+" "+lack)
	}
	return r.noneFits(tags, lacks).After(patience)
}

// lackOf says what keeps an instance from taking the run, but for its SSM Agent.
func lackOf(ctx context.Context, s server, checks runner.Checks) (string, error) {
	consents, err := s.consent.Covers(ctx, checks.Stack)
	switch {
	case err != nil:
		return "", err
	case s.consent.IsNone():
		return "lacks the tag " + spec.ConsentTag, nil
	case !consents:
		return "names only other stacks in its tag " + spec.ConsentTag, nil
	case !s.linux:
		return "doesn't run Linux", nil
	case s.stopped():
		return "is stopped", nil
	case s.profile != "" && !checks.Allows(s.profile):
		return "has a profile that is not in AllowedRoles", nil
	}
	return "", nil
}

func (r *Runner) noneFits(tags map[string]string, lacks []string) *failure.Error {
	const mostShown = 6
	var written []string
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		written = append(written, key+"="+tags[key])
	}
	if len(lacks) == 0 {
		return failure.Invalid("No instance in %s has all of InstanceTags (%s), so nothing was sent.", r.api.Region, strings.Join(written, ", ")).
			WithAdvice("Check the tags, whose case matters, and that the group has an instance.")
	}
	if len(lacks) > mostShown {
		lacks = append(lacks[:mostShown], fmt.Sprintf("and %d more", len(lacks)-mostShown))
	}
	return runner.Failure("No instance with InstanceTags (%s) can take the command, so nothing was sent:", strings.Join(written, ", ")).
		Showing(strings.Join(lacks, "; ")+".").
		WithAdvice("One must be running, answer SSM, and have the tag %s with the value true or the stack's name.", spec.ConsentTag)
}

// tagged lists the instances that have all the tags and are not terminated, oldest first.
func (r *Runner) tagged(ctx context.Context, tags map[string]string) (fleet []server, err error) {
	if len(tags) == 0 {
		return nil, errors.New("the run has neither an instance nor InstanceTags")
	}
	input := &ec2.DescribeInstancesInput{MaxResults: aws.Int32(1000)}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		input.Filters = append(input.Filters, types.Filter{Name: new("tag:" + key), Values: []string{literal.Replace(tags[key])}})
	}
	for pages := ec2.NewDescribeInstancesPaginator(r.api.EC2(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				if s := serverOf(instance); !s.gone() && hasAll(instance, tags) {
					fleet = append(fleet, s)
				}
			}
		}
	}
	slices.SortFunc(fleet, func(a, b server) int { return cmp.Or(a.started.Compare(b.started), strings.Compare(a.id, b.id)) })
	return fleet, nil
}

// hasAll doesn't rely on how EC2's filters read a value, since the command runs as root wherever this says.
func hasAll(instance types.Instance, tags map[string]string) bool {
	matched := 0
	for _, tag := range instance.Tags {
		if value, isWanted := tags[aws.ToString(tag.Key)]; isWanted && value == aws.ToString(tag.Value) {
			matched++
		}
	}
	return matched == len(tags)
}

package history

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/spec"
)

// groupName leaves out what events show in place of a NoEcho value or a dynamic reference.
var groupName = regexp.MustCompile(`^[A-Za-z0-9_/.#-]+$`)

// search finds the group that a run logged to. A run's label says which it was, but an earlier release's doesn't.
// A stream has the resource's id in its name, so any group that has lines of it from the run's time is the one.
type search struct {
	groups []string
	// more name further groups. They need more permissions, so they are asked only when the known groups have nothing.
	more []func(context.Context) (string, error)

	// withStream are the groups that have the stream, though none of the run's lines.
	withStream []string
	// denials are from groups that could not be read, and unasked from those of more that gave no answer.
	denials, unasked []error
}

func (r *Reader) newSearch(declared *declaration, run Run) search {
	var s search
	if s.add(run.logGroup); len(s.groups) > 0 {
		return s
	}
	if declared != nil {
		for _, group := range declared.logGroups {
			s.add(group)
		}
		s.more = append(s.more, func(ctx context.Context) (string, error) { return r.configuredGroup(ctx, declared.typeName) })
	}
	s.add(spec.MergeSettings(spec.Properties{}, spec.Config{}, nil).LogGroup)
	return s
}

func (s *search) add(nameOrARN string) {
	name := spec.Resolve(spec.Properties{}, spec.Settings{LogGroup: nameOrARN}).LogGroup
	if groupName.MatchString(name) && !slices.Contains(s.groups, name) {
		s.groups = append(s.groups, name)
	}
}

// try reads one group after another, until one has lines. A denial is an error only if
// every group gives one, since a reader may be allowed just the group that matters.
func (s *search) try(ctx context.Context, read func(group string) (found bool, err error)) error {
	s.withStream, s.denials = nil, nil
	for i := 0; s.has(ctx, i); i++ {
		switch found, err := read(s.groups[i]); {
		case found:
			return err
		case err == nil:
			s.withStream = append(s.withStream, s.groups[i])
		case failure.IsDenied(err):
			s.denials = append(s.denials, err)
		case !failure.Is(err, "ResourceNotFoundException"):
			return err
		}
	}
	if len(s.denials) == len(s.groups) {
		return s.denials[0]
	}
	return nil
}

// has reports whether there is a group of this index, and looks further for one if it must.
func (s *search) has(ctx context.Context, i int) bool {
	for i == len(s.groups) && len(s.more) > 0 {
		group, err := s.more[0](ctx)
		if s.more = s.more[1:]; err != nil {
			s.unasked = append(s.unasked, err)
		}
		s.add(group)
	}
	return i < len(s.groups)
}

// configuredGroup is the default in the type configuration, as it is today.
func (r *Reader) configuredGroup(ctx context.Context, typeName string) (string, error) {
	out, err := r.stacks.BatchDescribeTypeConfigurations(ctx, &cloudformation.BatchDescribeTypeConfigurationsInput{
		TypeConfigurationIdentifiers: []types.TypeConfigurationIdentifier{{Type: types.ThirdPartyTypeResource, TypeName: &typeName}},
	})
	if failure.Is(err, "TypeConfigurationNotFoundException", "TypeNotFoundException") {
		return "", nil
	}
	if err != nil || len(out.TypeConfigurations) == 0 {
		return "", err
	}
	var config struct{ LogGroup string }
	_ = json.Unmarshal([]byte(aws.ToString(out.TypeConfigurations[0].Configuration)), &config) // one that is empty names no group
	return config.LogGroup, nil
}

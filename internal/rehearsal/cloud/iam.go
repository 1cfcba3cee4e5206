package cloud

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
)

var iamName = regexp.MustCompile(`^[\w+=,.@-]+$`)

func checkIAMName(field, name string, limit int) error {
	if !iamName.MatchString(name) || len(name) > limit {
		return refuse("ValidationError", "The specified value for %s is invalid. It must contain at most %d alphanumeric characters and/or the following: +=,.@_-", field, limit)
	}
	return nil
}

func noSuchEntity(format string, args ...any) error {
	return response(http.StatusNotFound, &types.NoSuchEntityException{Message: new(fmt.Sprintf(format, args...))})
}

func (c *Cloud) getInstanceProfile(_ *Call, in *iam.GetInstanceProfileInput) (*iam.GetInstanceProfileOutput, error) {
	name := *in.InstanceProfileName
	if err := checkIAMName("instanceProfileName", name, 128); err != nil {
		return nil, err
	}
	p, ok := c.profiles[name]
	if !ok || c.Clock.Now().Before(p.VisibleAt) {
		return nil, noSuchEntity("Instance Profile %s cannot be found.", name)
	}
	return &iam.GetInstanceProfileOutput{InstanceProfile: new(c.describeProfile(p))}, nil
}

func (c *Cloud) listInstanceProfilesForRole(_ *Call, in *iam.ListInstanceProfilesForRoleInput) (*iam.ListInstanceProfilesForRoleOutput, error) {
	role := *in.RoleName
	if err := checkIAMName("roleName", role, 64); err != nil {
		return nil, err
	}
	if !c.isRole(role) {
		return nil, noSuchEntity("The role with name %s cannot be found.", role)
	}
	out := &iam.ListInstanceProfilesForRoleOutput{}
	for _, name := range slices.Sorted(maps.Keys(c.profiles)) {
		if p := c.profiles[name]; p.Role == role && !c.Clock.Now().Before(p.VisibleAt) {
			out.InstanceProfiles = append(out.InstanceProfiles, c.describeProfile(p))
		}
	}
	return out, nil
}

func (c *Cloud) describeProfile(p Profile) types.InstanceProfile {
	described := types.InstanceProfile{InstanceProfileName: &p.Name, Path: &p.Path, Arn: new(c.ARN("iam", "instance-profile"+p.Path+p.Name))}
	if p.Role != "" {
		described.Roles = []types.Role{{RoleName: &p.Role, Arn: new(c.ARN("iam", "role/"+p.Role))}}
	}
	return described
}

// HasRole reports whether there is a role or an instance profile of that name.
func (c *Cloud) HasRole(name string) bool { return c.isRole(name) || c.profiles[name].Name != "" }

// RoleOf returns the role in the instance profile of that name, or else the role of that name, or else "".
func (c *Cloud) RoleOf(name string) string {
	if p, found := c.profiles[name]; found || !c.isRole(name) {
		return p.Role
	}
	return name
}

func (c *Cloud) listRoleTags(call *Call, in *iam.ListRoleTagsInput) (*iam.ListRoleTagsOutput, error) {
	tags := c.roles[*in.RoleName]
	if *in.RoleName == ExecutionRole {
		tags = call.Tags
	} else if !c.isRole(*in.RoleName) {
		return nil, noSuchEntity("The role with name %s cannot be found.", *in.RoleName)
	}
	out := &iam.ListRoleTagsOutput{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		out.Tags = append(out.Tags, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return out, nil
}

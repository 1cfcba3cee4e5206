package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// ConsentTag says which stacks may use a role or an existing instance. Without it, anyone who can deploy could use them all.
const ConsentTag = "commandrunner:allow"

const defaultLogGroup = "cloudformation-commandrunner-log-group"

// Config is the type configuration: an account's defaults and restrictions.
type Config struct {
	SubnetID, SecurityGroupID, InstanceType, ImageID, LogGroup, KeyID string
	// ContainerHostImageID takes the place of ImageID, which may have no Docker, beside a ContainerImage.
	ContainerHostImageID string

	Tags         []Tag
	AllowedRoles []string // nil leaves it to each role, and empty allows none
}

// Settings are what the properties, the type configuration and the stack's tags
// add up to. They are recorded, so that DeleteCommand runs where the resource
// was last deployed even if the defaults have changed since.
type Settings struct {
	SubnetID       string            `json:"subnetId,omitempty"`
	SecurityGroups []string          `json:"securityGroups,omitempty"`
	InstanceType   string            `json:"instanceType,omitempty"` // empty leaves the choice to the runner
	ImageID        string            `json:"imageId,omitempty"`
	LogGroup       string            `json:"logGroup"`
	KeyID          string            `json:"keyId,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`
}

// MergeSettings works out the settings in effect.
func MergeSettings(p Properties, config Config, stackTags map[string]string) Settings {
	if valueOf(p.ContainerImage) != "" {
		config.ImageID = config.ContainerHostImageID
	}
	if p.UsesServer() { // nothing is launched, so the account's defaults for a launch don't apply
		config.SubnetID, config.SecurityGroupID, config.InstanceType, config.ImageID = "", "", "", ""
	}
	return Settings{
		SubnetID:       cmp.Or(valueOf(p.SubnetID), config.SubnetID),
		SecurityGroups: splitGroups(cmp.Or(valueOf(p.SecurityGroupID), config.SecurityGroupID)),
		InstanceType:   cmp.Or(valueOf(p.InstanceType), config.InstanceType),
		ImageID:        cmp.Or(valueOf(p.ImageID), config.ImageID),
		LogGroup:       cmp.Or(valueOf(p.LogGroup), config.LogGroup, defaultLogGroup),
		KeyID:          cmp.Or(valueOf(p.KeyID), config.KeyID),
		Tags:           mergeTags(config.Tags, stackTags, p.Tags),
	}
}

func splitGroups(list string) []string {
	var groups []string
	for group := range strings.SplitSeq(list, ",") {
		if group = strings.TrimSpace(group); group != "" && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

func mergeTags(defaults []Tag, stack map[string]string, own []Tag) map[string]string {
	merged := map[string]string{}
	for _, tag := range defaults {
		merged[tag.Key] = tag.Value
	}
	maps.Copy(merged, stack)
	for _, tag := range own {
		merged[tag.Key] = tag.Value
	}
	maps.DeleteFunc(merged, func(key, _ string) bool {
		return strings.HasPrefix(strings.ToLower(key), "aws:") || strings.EqualFold(key, ConsentTag) // a stack may have it for its servers
	})
	if len(merged) == 0 {
		return nil
	}
	return merged
}

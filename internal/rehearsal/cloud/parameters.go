package cloud

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

const (
	defaultKey = "alias/aws/ssm"
	maxPerCall = 10 // names in a call, and parameters on a page
)

// Parameter is one version of a parameter in Parameter Store.
type Parameter struct {
	Name, Value string
	// KeyID is set for a SecureString, and only then.
	KeyID string
	// Version may be left out of a parameter that is added, which is then taken to have every version and label.
	Version int64

	seeded, anyVersion bool
	earlier            *Parameter // the version that this one replaced
}

// A parameterSlot is a name's present and previous state, either of which may be nil.
type parameterSlot struct {
	current, previous *Parameter
	changed           time.Time
}

// AddParameter puts a parameter in place, unchecked. It is no leftover.
func (c *Cloud) AddParameter(p Parameter) {
	p.seeded, p.anyVersion = true, p.Version == 0
	p.Version = max(p.Version, 1)
	c.parameters[pathOf(p.Name)] = &parameterSlot{current: &p}
}

// WriteParameter is AddParameter for a version that an earlier release has written, which so counts as a leftover.
func (c *Cloud) WriteParameter(p Parameter) {
	p.KeyID, p.Version, p.earlier = cmp.Or(p.KeyID, defaultKey), 1, c.Parameter(p.Name)
	if p.earlier != nil {
		p.Version = p.earlier.Version + 1
	}
	c.store(p.Name, &p)
}

// pathOf gives a parameter's names one spelling: outside a hierarchy, the leading slash is optional.
func pathOf(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	return "/" + name
}

// RemoveParameter deletes a parameter, and reports whether there was one.
func (c *Cloud) RemoveParameter(name string) bool {
	found := c.Parameter(name) != nil
	if found {
		c.store(name, nil)
	}
	return found
}

// Parameter returns the parameter of that name, or nil.
func (c *Cloud) Parameter(name string) *Parameter {
	if slot := c.parameters[pathOf(name)]; slot != nil {
		return slot.current
	}
	return nil
}

// Parameters lists the account's own parameters by name.
func (c *Cloud) Parameters() (all []*Parameter) {
	for name, slot := range c.parameters {
		if slot.current != nil && !strings.HasPrefix(name, "/aws/") {
			all = append(all, slot.current)
		}
	}
	slices.SortFunc(all, func(a, b *Parameter) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (c *Cloud) store(name string, p *Parameter) {
	c.parameters[pathOf(name)] = &parameterSlot{current: p, previous: c.Parameter(name), changed: c.Clock.Now()}
}

// keyARN gives all the names of a key or alias one spelling.
func (c *Cloud) keyARN(name string) string {
	switch {
	case strings.HasPrefix(name, "arn:"):
		return name
	case strings.HasPrefix(name, "alias/"):
		return c.ARN("kms", name)
	default:
		return c.ARN("kms", "key/"+name)
	}
}

// useKey checks a use of a parameter's key. Anyone in the account may use the default one.
func (c *Cloud) useKey(call *Call, key, action string) error {
	if key == "" || key == defaultKey {
		return nil
	}
	if !c.named[c.keyARN(key)] {
		return refuseAs(&types.InvalidKeyId{Message: new("Key '" + c.keyARN(key) + "' does not exist (Service: AWSKMS; Status Code: 400; Error Code: NotFoundException)")})
	}
	return call.need(action)
}

var parameterName = regexp.MustCompile(`^([\w.-]+|(/[\w.-]+)+)$`)

func (c *Cloud) checkName(name string) error {
	switch {
	case !parameterName.MatchString(name):
		return refuse("ValidationException", `Parameter name: can't be prefixed with "ssm" (case-insensitive). If formed as a path, `+
			"it can consist of sub-paths divided by slash symbol; each sub-path can be formed as a mix of letters, numbers and the following 3 symbols .-_")
	case len(c.parameterARN(name)) > 1011:
		return refuse("ValidationException", "Parameter name: with its ARN, it can have at most 1011 characters")
	case strings.Count(name, "/") > 15:
		return refuseAs(&types.HierarchyLevelLimitExceededException{Message: new("A hierarchy can have a maximum of 15 levels.")})
	}
	return nil
}

func (c *Cloud) parameterARN(name string) string {
	return c.ARN("ssm", "parameter/"+strings.TrimPrefix(name, "/"))
}

func (c *Cloud) deleteParameter(_ *Call, in *ssm.DeleteParameterInput) (*ssm.DeleteParameterOutput, error) {
	if err := c.checkName(*in.Name); err != nil {
		return nil, err
	}
	if !c.RemoveParameter(*in.Name) {
		return nil, refuseAs(&types.ParameterNotFound{})
	}
	return &ssm.DeleteParameterOutput{}, nil
}

func (c *Cloud) deleteParameters(_ *Call, in *ssm.DeleteParametersInput) (*ssm.DeleteParametersOutput, error) {
	if err := checkCount("names", len(in.Names)); err != nil {
		return nil, err
	}
	out := &ssm.DeleteParametersOutput{}
	for _, name := range in.Names {
		if c.RemoveParameter(name) {
			out.DeletedParameters = append(out.DeletedParameters, name)
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}

func checkCount(field string, count int) error {
	if count < 1 || count > maxPerCall {
		return refuse("ValidationException", "1 validation error detected: Value at '%s' failed to satisfy constraint: Member must be from 1 to %d", field, maxPerCall)
	}
	return nil
}

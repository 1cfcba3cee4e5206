package cloud

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"unicode/utf8"
)

const maxTags = 50

var plainTag = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`)

// tagRules are where services differ about tags.
type tagRules struct {
	code          string // of the error
	anyCharacters bool
	needsValue    bool
}

var (
	ec2Tags   = tagRules{code: "InvalidParameterValue", anyCharacters: true}
	stackTags = tagRules{code: "ValidationError", needsValue: true}
)

type tag struct{ Key, Value string }

// merge returns the existing tags with those added, or the service's refusal.
func (r tagRules) merge(existing map[string]string, added []tag) (map[string]string, error) {
	tags, seen := map[string]string{}, map[string]bool{}
	maps.Copy(tags, existing)
	for _, t := range added {
		if problem := r.problem(t); problem != "" {
			return nil, refuse(r.code, "Tag [%s] %s", t.Key, problem)
		}
		if seen[t.Key] {
			return nil, refuse(r.code, "Duplicate tag key [%s]", t.Key)
		}
		tags[t.Key], seen[t.Key] = t.Value, true
	}
	if len(tags) > maxTags {
		return nil, refuse(r.code, "A resource can have at most %d tags, and this one would have %d", maxTags, len(tags))
	}
	return tags, nil
}

func (r tagRules) problem(t tag) string {
	switch key, value := utf8.RuneCountInString(t.Key), utf8.RuneCountInString(t.Value); {
	case key < 1 || key > 128:
		return fmt.Sprintf("has a key of %d characters, not 1 to 128", key)
	case value > 256:
		return fmt.Sprintf("has a value of %d characters, over 256", value)
	case value == 0 && r.needsValue:
		return "has an empty value"
	case strings.HasPrefix(strings.ToLower(t.Key), "aws:"):
		return "starts with aws:, which is reserved"
	case !r.anyCharacters && !plainTag.MatchString(t.Key+t.Value):
		return "contained invalid characters"
	}
	return ""
}

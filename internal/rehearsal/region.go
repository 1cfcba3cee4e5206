package rehearsal

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

var (
	setsDefaultRegion = regexp.MustCompile(`(?:\bAWS_DEFAULT_REGION=|\baws configure set (?:default\.)?region )["']?(.*)`)
	setsRegion        = regexp.MustCompile(`\bAWS_REGION=|\b(unset|env -u)\b.*\bAWS_REGION\b`)
	// ownRegion matches the ways in which a script asks for the region that it is in.
	ownRegion = regexp.MustCompile(`^\$\{?AWS_(DEFAULT_)?REGION\b|169\.254\.169\.254|ec2-metadata`)
	// variable matches $NAME, ${NAME} or ${NAME:-DEFAULT} at the start of a text.
	variable = regexp.MustCompile(`^\$\{?(\w+)(?::?[-=](.*))?`)
)

// regionProblem returns the end of a sentence about a script that chooses a region which AWS_REGION overrules, or "".
func (r *Rehearsal) regionProblem(command *engine.Resource, script template.Value) string {
	s := regionSearch{code: codeOf(script.Text), environment: command.Properties.Get("Environment"), followed: map[string]bool{}}
	s.region = cmp.Or(s.environment.Get("AWS_REGION").Text, s.environment.Get("AWS_DEFAULT_REGION").Text)
	if script.Uses(template.OwnRegion) || s.environment.Uses(template.OwnRegion) {
		s.region = cmp.Or(s.region, r.inputs.Region)
	}
	for _, set := range setsDefaultRegion.FindAllStringSubmatch(s.code, -1) {
		if s.isSame(set[1]) || setsRegion.MatchString(s.code) {
			continue
		}
		what, fix := "AWS_DEFAULT_REGION", `export AWS_REGION="$AWS_DEFAULT_REGION"`
		if strings.HasPrefix(set[0], "aws") {
			what, fix = "a region with aws configure", "unset AWS_REGION AWS_DEFAULT_REGION"
		}
		return "sets " + what + ", but AWS_REGION is already set, by default to the stack's region, and the AWS CLI and most SDKs prefer that. Add after it: " + fix
	}
	return ""
}

// A regionSearch follows a value through the variables of a script and of its Environment.
type regionSearch struct {
	code        string
	environment template.Value
	// region is what AWS_REGION holds. It is "" unless the template refers to that, since a region that is spelt out matches only by chance.
	region   string
	followed map[string]bool
}

// isSame reports whether the value at the start of a text is the region that AWS_REGION holds.
func (s regionSearch) isSame(text string) bool {
	if ownRegion.MatchString(text) || s.region != "" && strings.HasPrefix(text, s.region) {
		return true
	}
	match := variable.FindStringSubmatch(text)
	if match == nil {
		return false
	}
	name, fallback := match[1], match[2]
	if s.followed[name] { // its other values are judged where it was first met
		return fallback == "" || s.environment.Get(name).Text != "" || s.isSame(fallback)
	}
	s.followed[name] = true
	assignments := regexp.MustCompile(`\b`+name+`=["']?(.*)`).FindAllStringSubmatch(s.code, -1)
	for _, assignment := range assignments {
		if !s.isSame(assignment[1]) {
			return false
		}
	}
	first := cmp.Or(s.environment.Get(name).Text, fallback)
	return first == "" && len(assignments) > 0 || s.isSame(first)
}

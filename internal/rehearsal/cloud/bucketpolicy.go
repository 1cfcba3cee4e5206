package cloud

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A statement of a bucket's policy. The cloud knows only those that deny everyone, under the conditions that it can judge.
type statement struct {
	Sid, Effect, Principal string
	Action, Resource       []string
	Condition              map[string]map[string][]string
}

// operators judge a request's value, which may be absent, against a condition's.
var operators = map[string]func(value string, isPresent bool, wanted []string) bool{
	"Bool": func(value string, isPresent bool, wanted []string) bool {
		return isPresent && slices.Contains(wanted, value)
	},
	"StringNotEquals": func(value string, isPresent bool, wanted []string) bool {
		return !isPresent || !slices.Contains(wanted, value)
	},
	"StringNotLike": func(value string, isPresent bool, wanted []string) bool { return !isPresent || !likeAny(wanted, value) },
}

// likeAny knows a * only at a pattern's end.
func likeAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, isOpen := strings.CutSuffix(pattern, "*")
		return text == pattern || isOpen && strings.HasPrefix(text, start)
	})
}

func (b *Bucket) arn() string { return "arn:" + b.cloud.Partition + ":s3:::" + b.Name }

func (b *Bucket) readPolicy(text string) ([]statement, error) {
	var policy struct {
		Version   string
		Statement []statement
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&policy); err != nil {
		return nil, unsupported("this policy: %v", err)
	}
	for _, s := range policy.Statement {
		if s.Effect != "Deny" || s.Principal != "*" {
			return nil, unsupported("a statement other than a Deny for *")
		}
		for operator := range s.Condition {
			if operators[operator] == nil {
				return nil, unsupported("the condition %s", operator)
			}
		}
		if slices.ContainsFunc(s.Resource, func(arn string) bool { return !strings.HasPrefix(arn+"/", b.arn()+"/") }) {
			return nil, refuse("MalformedPolicy", "Policy has invalid resource")
		}
	}
	return policy.Statement, nil
}

// checkPolicy refuses what the bucket's policy denies. An empty key means the bucket itself.
func (b *Bucket) checkPolicy(caller *Session, action, key string) error {
	if b.Policy != b.parsedFrom {
		b.statements, _ = b.readPolicy(b.Policy) // it was read when it was put, and none has no statements
		b.parsedFrom = b.Policy
	}
	resource := strings.TrimSuffix(b.arn()+"/"+key, "/")
	context := map[string]string{"aws:securetransport": fmt.Sprint(!caller.PlainHTTP), "aws:userid": callerID}
	for name, value := range caller.Tags {
		context[strings.ToLower("aws:PrincipalTag/"+name)] = value
	}
	for _, s := range b.statements {
		if likeAny(s.Action, action) && likeAny(s.Resource, resource) && s.holds(context) {
			return accessDenied(fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %q with an explicit deny in a resource-based policy",
				b.cloud.callerARN(), action, resource))
		}
	}
	return nil
}

func (s statement) holds(context map[string]string) bool {
	for operator, keys := range s.Condition {
		for key, wanted := range keys {
			if value, isPresent := context[strings.ToLower(key)]; !operators[operator](value, isPresent, wanted) {
				return false
			}
		}
	}
	return true
}

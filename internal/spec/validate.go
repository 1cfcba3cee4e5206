package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/output"
)

const (
	defaultTimeout = 600
	maxTimeout     = 43200

	maxRetries    = 10
	maxVolumeSize = 16384
	maxTopics     = 5
	maxGroups     = 16
	maxLogGroup   = 512
	maxReference  = 2048
)

// form compiles its pattern when first needed, to keep it out of the cold start.
func form(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") })
	return func(text string) bool { return len(text) <= maxReference && compiled().MatchString(text) }
}

var (
	isVariable     = form(`[A-Za-z_]\w*`)
	isSubnet       = form(`subnet-[0-9a-z]+`)
	isInstance     = form(`i-([0-9a-f]{8}|[0-9a-f]{17})`)
	isGroup        = form(`sg-[0-9a-z]+`)
	isInstanceType = form(`[a-z][a-z0-9-]*\.[a-z0-9-]+`)
	isImage        = form(`[\w./:-]+`)
	isLogGroup     = form(`[\w/.#-]+`)
	isKey          = form(`[\w:/-]+`)
	isRole         = form(`(arn:[a-z-]+:iam::\d{12}:(role|instance-profile)/(\S*/)?)?[\w+=,.@-]+`)
	isTopic        = form(`arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+`)
	isSecret       = form(`(arn:[a-z-]+:ssm:[a-z0-9-]+:\d{12}:parameter/)?[\w./][\w./-]*(:[\w.-]+)?` +
		`|arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@!-]+(:[^:\x00-\x1f]*:[\w.-]*:[\w-]*)?`)
)

// Home is the account and the region that a resource is deployed in.
type Home struct{ Account, Region string }

// Validate checks the properties of a request, and their settings.
func Validate(p Properties, settings Settings, home Home) error {
	s := Resolve(p, settings)
	_, badTimeout := parseTimeout(valueOf(p.Timeout))
	_, badCodes := parseExitCodes(p.SuccessExitCodes)
	_, badSwitch := parseSwitch(valueOf(p.DisableTerminateInstancesCheck))
	return cmp.Or(badTimeout, badCodes, badSwitch, checkCommands(p), checkRanges(p), checkInstanceTags(p), checkNothingToLaunch(p), s.checkForms(p),
		parseLogGroup(settings.LogGroup).checkIsIn(home), s.checkVariables(), s.checkSource(), s.checkSecretOutputs(),
		s.checkContainerImage(), output.CheckQueries(p.Queries), checkTags(p.Tags, s.Tags))
}

func parseTimeout(text string) (time.Duration, error) {
	if text == "" {
		return defaultTimeout * time.Second, nil
	}
	seconds, err := strconv.ParseUint(text, 10, 32)
	if err != nil || seconds < 1 || seconds > maxTimeout {
		return job.MaxTimeout, failure.Invalid("Timeout must be a whole number of seconds from 1 to %d, not %q.", maxTimeout, text)
	}
	return min(time.Duration(seconds)*time.Second, job.MaxTimeout), nil
}

func parseExitCodes(declared []string) ([]string, error) {
	if len(declared) == 0 {
		return []string{"0"}, nil
	}
	var codes []string
	for _, text := range declared {
		if text != "*" {
			code, err := strconv.ParseUint(text, 10, 8)
			if err != nil {
				return codes, failure.Invalid("SuccessExitCodes takes numbers from 0 to 255, or *, not %q.", text)
			}
			text = strconv.FormatUint(code, 10)
		}
		if !slices.Contains(codes, text) {
			codes = append(codes, text)
		}
	}
	return codes, nil
}

func parseSwitch(text string) (bool, error) {
	on := strings.EqualFold(text, "true")
	if !on && text != "" && !strings.EqualFold(text, "false") {
		return false, failure.Invalid("DisableTerminateInstancesCheck must be true or false, not %q.", text)
	}
	return on, nil
}

func checkCommands(p Properties) error {
	if !p.Given() {
		return failure.Invalid("Command is required, unless DeleteCommand is set.")
	}
	if strings.ContainsRune(valueOf(p.Command)+valueOf(p.UpdateCommand)+valueOf(p.DeleteCommand)+valueOf(p.RollbackCommand), 0) {
		return failure.Invalid("Command, UpdateCommand, DeleteCommand or RollbackCommand holds a NUL character, which bash can't run.")
	}
	return nil
}

func checkRanges(p Properties) error {
	switch {
	case valueOf(p.Retries) < 0 || valueOf(p.Retries) > maxRetries:
		return failure.Invalid("Retries must be from 0 to %d, not %d.", maxRetries, *p.Retries)
	case p.VolumeSize != nil && (*p.VolumeSize < 1 || *p.VolumeSize > maxVolumeSize):
		return failure.Invalid("VolumeSize must be from 1 to %d GiB, not %d.", maxVolumeSize, *p.VolumeSize)
	case len(p.NotificationARNs) > maxTopics:
		return failure.Invalid("NotificationARNs takes up to %d topics, not %d.", maxTopics, len(p.NotificationARNs))
	}
	return nil
}

func checkInstanceTags(p Properties) error {
	const mostTags = 50
	_, hasBlankKey := p.InstanceTags[""]
	switch {
	case p.InstanceTags != nil && !p.UsesServer(): // a new instance is surely not what was meant
		return failure.Invalid("InstanceTags is empty.").WithAdvice("Give it a tag, or remove it to run on a new instance.")
	case p.ByTags() && p.Instance() != "":
		return failure.Invalid("InstanceTags can't be used with InstanceId.").WithAdvice("Remove one or the other.")
	case hasBlankKey || len(p.InstanceTags) > mostTags:
		return failure.Invalid("InstanceTags takes up to %d tags, each with a key.", mostTags)
	}
	return nil
}

// checkNothingToLaunch refuses what describes a new instance beside the id of an existing one.
func checkNothingToLaunch(p Properties) error {
	var set []string
	for name, isSet := range map[string]bool{
		"Role": valueOf(p.Role) != "", "SubnetId": valueOf(p.SubnetID) != "", "SecurityGroupId": valueOf(p.SecurityGroupID) != "",
		"InstanceType": valueOf(p.InstanceType) != "", "ImageId": valueOf(p.ImageID) != "", "VolumeSize": p.VolumeSize != nil,
		"AssociatePublicIpAddress": p.AssociatePublicIPAddress != nil, "KeepOnFailure": valueOf(p.KeepOnFailure), "NotificationARNs": len(p.NotificationARNs) > 0,
	} {
		if isSet {
			set = append(set, name)
		}
	}
	if !p.UsesServer() || len(set) == 0 {
		return nil
	}
	property := "InstanceId"
	if p.ByTags() {
		property = "InstanceTags"
	}
	slices.Sort(set)
	return failure.Invalid("%s can't be used with %s. Nothing is launched: the command runs with the existing instance's own role and network.", property, strings.Join(set, ", ")).
		WithAdvice("Remove one or the other.")
}

// hasRole reports whether the command may have AWS permissions. An existing instance brings its own.
func (s Spec) hasRole() bool { return s.Role != "" || s.UsesServer }

func (s Spec) checkForms(p Properties) error {
	for _, rule := range []struct {
		property string
		values   []string
		valid    func(string) bool
		want     string
	}{
		{"Role", ifSet(s.Role), isRole, "the name or ARN of an instance profile or a role"},
		{"InstanceId", ifSet(s.InstanceID), isInstance, "an instance id such as i-0123456789abcdef0"},
		{"SubnetId", ifSet(s.SubnetID), isSubnet, "a subnet id such as subnet-0abc1234"},
		{"SecurityGroupId", s.SecurityGroups, isGroup, "ids such as sg-0abc1234, separated by commas"},
		{"InstanceType", ifSet(s.InstanceType), isInstanceType, "an instance type such as t3.medium"},
		{"ImageId", ifSet(s.ImageID), isImage, "an AMI id or the name of an SSM parameter"},
		{"LogGroup", ifSet(s.LogGroup), validLogGroup, "a log group's ARN, or its name: up to 512 letters, digits and _/.#- that don't start with aws/"},
		{"KeyId", ifSet(s.KeyID), isKey, "the id, ARN or alias of a KMS key"},
		{"NotificationARNs", s.Topics, isTopic, "ARNs of SNS topics"},
		{"WaitMode", ifSet(string(s.WaitMode)), validWaitMode, "Default, NoWait or FullWait"},
		{"RerunOn", ifSet(valueOf(p.RerunOn)), validRerunOn, "Changes or Triggers"},
	} {
		for _, value := range rule.values {
			if !rule.valid(value) {
				return failure.Invalid("%s must be %s, not %q.", rule.property, rule.want, value)
			}
		}
	}
	if len(s.SecurityGroups) > maxGroups {
		return failure.Invalid("SecurityGroupId takes up to %d groups, not %d.", maxGroups, len(s.SecurityGroups))
	}
	return nil
}

func ifSet(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func validLogGroup(name string) bool {
	return len(name) <= maxLogGroup && isLogGroup(name) && !strings.HasPrefix(name, "aws/")
}

func validWaitMode(mode string) bool {
	return slices.Contains([]WaitMode{NoWait, DefaultWait, FullWait}, WaitMode(mode))
}

// checkVariables never quotes a value: one in the wrong place may be the secret itself.
func (s Spec) checkVariables() error {
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		if err := checkName("Environment", name); err != nil {
			return err
		}
		if strings.ContainsRune(s.Environment[name], 0) {
			return failure.Invalid("%s in Environment holds a NUL character, which no variable can.", name)
		}
		if size := len(name + "=" + s.Environment[name]); size > job.MaxVariable {
			return failure.Invalid("%s in Environment is too large: it has %d bytes with its name, and Linux gives a process %d at most.", name, size, job.MaxVariable).
				WithAdvice("Keep the value in S3, and let the command fetch it.")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Secrets)) {
		if err := checkName("Secrets", name); err != nil {
			return err
		}
		if _, twice := s.Environment[name]; twice {
			return failure.Invalid("%s is in both Environment and Secrets.", name).WithAdvice("Keep one of them.")
		}
		if !isSecret(s.Secrets[name]) {
			return failure.Invalid("%s in Secrets must be the name or ARN of an SSM parameter, or the ARN of a Secrets Manager secret "+
				"with an optional :json-key:: ending. It takes a reference, never the value.", name)
		}
	}
	if len(s.Secrets) > 0 && !s.hasRole() {
		return failure.Invalid("Secrets needs a Role, with which the instance fetches them.").
			WithAdvice("Set Role to an instance profile that may read them.")
	}
	return nil
}

func checkName(property, name string) error {
	switch {
	case !isVariable(name):
		return failure.Invalid("%s has the name %q. A variable's name is letters, digits and _, and doesn't start with a digit.", property, name)
	case strings.HasPrefix(name, "COMMANDRUNNER_"):
		return failure.Invalid("%s has the name %s. Names that start with COMMANDRUNNER_ are reserved.", property, name)
	}
	return nil
}

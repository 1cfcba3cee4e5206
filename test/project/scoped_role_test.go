package project_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner"
	"github.com/example/commandrunner/internal/template"
)

const (
	stackTag = "aws:ResourceTag/aws:cloudformation:stack-name"
	original = "AWSUtility::CloudFormation::CommandRunner"
)

// place is a region with what differs there.
type place struct{ partition, region, ec2 string }

var places = []place{
	{"aws", "eu-west-1", "ec2.amazonaws.com"},
	{"aws-cn", "cn-north-1", "ec2.amazonaws.com.cn"},
	{"aws-us-gov", "us-gov-west-1", "ec2.amazonaws.com"},
}

// fill completes text in which P stands for the partition, R for the region and A for the account.
func (p place) fill(text string) string {
	text = strings.NewReplacer("arn:P:", "arn:"+p.partition+":", ":R:", ":"+p.region+":", ".R.", "."+p.region+".").Replace(text)
	return strings.ReplaceAll(text, ":A:", ":123456789012:")
}

var everyOption = map[string]string{
	"TypeName":           original,
	"InstanceRoleArns":   "arn:P:iam::A:role/migrate,arn:P:iam::A:role/runners/*",
	"ImageParameterArns": "arn:P:ssm:R:A:parameter/images/golden",
	"TopicArns":          "arn:P:sns:R:A:events",
}

func TestScopedRoleHasTheSchemasActions(t *testing.T) {
	var want, got []string
	for _, handler := range decode[schema](t, commandrunner.Schema).Handlers {
		want = append(want, handler.Permissions...)
	}
	for _, s := range scopedPolicy(t, places[0], everyOption) {
		got = append(got, s.Action...)
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(slices.Compact(want), slices.Compact(got)); diff != "" {
		t.Errorf("actions (-schema +scoped-role.yaml):\n%s", diff)
	}
}

func TestScopedRoleAllowsOnlyWhatIsItsOwn(t *testing.T) {
	const never, withOptions, byDefault, always = 0, 1, 2, 3
	for _, p := range places {
		plain, full := scopedPolicy(t, p, nil), scopedPolicy(t, p, everyOption)
		for _, c := range []struct {
			when                         int
			action, resource, key, value string
		}{
			{always, "cloudformation:DeleteStack", "arn:P:cloudformation:R:A:stack/commandrunner-k3x9/1", "", ""},
			{never, "cloudformation:DeleteStack", "arn:P:cloudformation:R:A:stack/production/1", "", ""},
			{always, "ec2:RunInstances", "arn:P:ec2:R::image/ami-1", "", ""},
			{always, "ec2:RunInstances", "arn:P:ec2:R:210987654321:subnet/subnet-shared", "", ""},
			{always, "ec2:CreateTags", "arn:P:ec2:R:A:instance/*", "", ""},
			{never, "ec2:CreateTags", "arn:P:ec2:R:A:instance/i-1", stackTag, "production"},
			{always, "ec2:TerminateInstances", "arn:P:ec2:R:A:instance/i-1", stackTag, "commandrunner-k3x9"},
			{never, "ec2:TerminateInstances", "arn:P:ec2:R:A:instance/i-1", stackTag, "production"},
			{never, "ec2:TerminateInstances", "arn:P:ec2:R:A:instance/i-1", "", ""},
			{never, "ec2:DeleteSecurityGroup", "arn:P:ec2:R:A:security-group/sg-1", "", ""},
			// InstanceTags looks among all instances, whose tags may name stacks.
			{always, "ec2:DescribeInstances", "*", "", ""},
			{always, "ssm:GetConnectionStatus", "arn:P:ec2:R:A:instance/i-1", "", ""},
			{always, "cloudformation:DescribeStacks", "arn:P:cloudformation:R:A:stack/production/1", "", ""},
			{always, "ssm:SendCommand", "arn:P:ec2:R:A:instance/i-1", "ssm:resourceTag/commandrunner:allow", "orders billing"},
			{always, "ssm:SendCommand", "arn:P:ssm:R::document/AWS-RunShellScript", "", ""},
			{never, "ssm:SendCommand", "arn:P:ssm:R::document/AWS-RunPowerShellScript", "", ""},
			{always, "ssm:SendCommand", "arn:P:ec2:R:A:instance/i-1", "ssm:resourceTag/commandrunner:allow", "true"},
			{never, "ssm:SendCommand", "arn:P:ec2:R:A:instance/i-1", "ssm:resourceTag/commandrunner:allow", "false"},
			{never, "ssm:SendCommand", "arn:P:ec2:R:A:instance/i-1", "", ""},
			{never, "ec2:CreateTags", "arn:P:ec2:R:A:instance/i-1", "aws:TagKeys", "commandrunner:allow"},
			{withOptions, "iam:PassRole", "arn:P:iam::A:role/runners/one", "iam:PassedToService", p.ec2},
			{always, "iam:PassRole", "arn:P:iam::A:role/commandrunner/App-RunRole-1", "iam:PassedToService", p.ec2},
			{never, "iam:PassRole", "arn:P:iam::A:role/commandrunner/App-RunRole-1", "iam:PassedToService", "lambda.amazonaws.com"},
			{never, "iam:PassRole", "arn:P:iam::A:role/commandrunner-admin", "iam:PassedToService", p.ec2},
			{never, "iam:PassRole", "arn:P:iam::A:role/admin", "iam:PassedToService", p.ec2},
			{never, "iam:PassRole", "arn:P:iam::A:role/migrate", "iam:PassedToService", "cloudformation.amazonaws.com"},
			{always, "iam:SimulatePrincipalPolicy", "ExecutionRole.Arn", "", ""},
			{byDefault, "ssm:PutParameter", "arn:P:ssm:R:A:parameter/commandrunner/Example-CloudFormation-CommandRunner/records/k3x9", "", ""},
			{withOptions, "ssm:GetParametersByPath", "arn:P:ssm:R:A:parameter/commandrunner/AWSUtility-CloudFormation-CommandRunner/records", "", ""},
			{withOptions, "ssm:DeleteParameter", "arn:P:ssm:R:A:parameter/abcdefghij", "", ""},
			{never, "ssm:PutParameter", "arn:P:ssm:R:A:parameter/abcdefghij", "", ""},
			{never, "ssm:GetParameter", "arn:P:ssm:R:A:parameter/database/password", "", ""},
			{always, "ssm:GetParameter", "arn:P:ssm:R::parameter/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-arm64", "", ""},
			{withOptions, "ssm:GetParameter", "arn:P:ssm:R:A:parameter/images/golden", "", ""},
			{always, "kms:Decrypt", "arn:P:kms:R:A:key/1", "kms:ViaService", "ssm.R.amazonaws.com"},
			{always, "kms:GenerateDataKey", "arn:P:kms:R:A:key/1", "kms:ViaService", "s3.R.amazonaws.com"},
			{always, "kms:CreateGrant", "arn:P:kms:R:A:key/1", "kms:ViaService", "ec2.R.amazonaws.com"},
			{never, "kms:Decrypt", "arn:P:kms:R:A:key/1", "", ""},
			{always, "s3:PutObject", "arn:P:s3:::commandrunner-123456789012-" + p.region + "-an/jobs/k3x9/a", "", ""},
			{never, "s3:PutBucketPolicy", "arn:P:s3:::commandrunner-artifacts", "", ""},
			{withOptions, "sns:Publish", "arn:P:sns:R:A:events", "", ""},
			{never, "sns:Publish", "arn:P:sns:R:A:pager", "", ""},
		} {
			r := request{c.action, p.fill(c.resource), c.key, p.fill(c.value)}
			if got, want := r.allowedBy(plain), c.when&byDefault != 0; got != want {
				t.Errorf("by default, %v is allowed: %t, want %t", r, got, want)
			}
			if got, want := r.allowedBy(full), c.when&withOptions != 0; got != want {
				t.Errorf("with every option, %v is allowed: %t, want %t", r, got, want)
			}
		}
	}
}

func TestScopedRolePassesNoRoleWithAnEmptyPath(t *testing.T) {
	for _, s := range scopedPolicy(t, places[0], map[string]string{"InstanceRolePath": ""}) {
		if s.Action.match("iam:PassRole") {
			t.Errorf("it may pass %v", s.Resource)
		}
	}
}

// scopedPolicy returns the statements that a stack of scoped-role.yaml gives its role.
func scopedPolicy(t *testing.T, p place, parameters map[string]string) []statement {
	t.Helper()
	inputs := template.Inputs{Parameters: map[string]string{}, AccountID: "123456789012", Region: p.region, Partition: p.partition}
	for name, value := range parameters {
		inputs.Parameters[name] = p.fill(value)
	}
	parsed, err := template.Parse("scoped-role.yaml", read(t, "scoped-role.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	stack, err := parsed.Bind(inputs)
	if err != nil {
		t.Fatal(err)
	}
	properties, err := stack.Resource("ExecutionPolicy").Properties(names{})
	if err != nil {
		t.Fatal(err)
	}
	data, _ := json.Marshal(properties.Get("PolicyDocument").Get("Statement").Plain()) // strings, lists and maps
	return decode[[]statement](t, data)
}

// names resolves a reference to its own text.
type names struct{}

func (names) Ref(resource string) (template.Value, error) { return template.Text(resource), nil }

func (names) GetAtt(resource, attribute string) (template.Value, error) {
	return template.Text(resource + "." + attribute), nil
}

type statement struct {
	Effect           string
	Action, Resource patterns
	Condition        map[string]map[string]patterns
}

// request is a call, with at most one condition key.
type request struct{ action, resource, key, value string }

func (r request) allowedBy(policy []statement) bool {
	has := func(effect string) bool {
		return slices.ContainsFunc(policy, func(s statement) bool { return s.Effect == effect && r.matches(s) })
	}
	return has("Allow") && !has("Deny")
}

func (r request) matches(s statement) bool {
	for operator, keys := range s.Condition {
		for key, values := range keys {
			if key == r.key && values.match(r.value) == strings.Contains(operator, "Not") || key != r.key && !strings.HasSuffix(operator, "IfExists") {
				return false
			}
		}
	}
	return s.Action.match(r.action) && s.Resource.match(r.resource)
}

// patterns is one string or a list of them, with IAM's wildcards.
type patterns []string

func (p *patterns) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(p))
}

func (p patterns) match(text string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
	})
}

package cloud_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

// The rule about types of ARN is recorded in iam/simulation_inputs.json.
func TestThePolicySimulatorDeniesAnActionOnAnARNThatItDoesNotTake(t *testing.T) {
	const instance, stack = "arn:aws:ec2:us-east-1:123456789012:instance/i-0", "arn:aws:cloudformation:us-east-1:123456789012:stack/a/b"
	for _, c := range []struct {
		options   cloud.Options
		action    string
		resources []string
		want      string // the decision as a whole, then for each resource
	}{
		{cloud.Options{}, "ec2:DescribeInstances", nil, "allowed"},
		{cloud.Options{}, "ec2:DescribeInstances", []string{instance}, "implicitDeny implicitDeny"},
		{cloud.Options{}, "ec2:TerminateInstances", []string{instance}, "allowed allowed"},
		{cloud.Options{}, "ec2:TerminateInstances", []string{instance, stack}, "implicitDeny allowed implicitDeny"},
		{cloud.Options{}, "sqs:SendMessage", nil, "implicitDeny"},
		{cloud.Options{Deny: []string{"EC2:Terminate*"}}, "ec2:TerminateInstances", []string{instance}, "implicitDeny implicitDeny"},
		{cloud.Options{Scoped: true}, "ec2:TerminateInstances", nil, "implicitDeny"},
		{cloud.Options{Scoped: true}, "ec2:TerminateInstances", []string{instance}, "allowed allowed"},
	} {
		a := newAccount(t, c.options)
		out, err := iam.NewFromConfig(a.config).SimulatePrincipalPolicy(a.ctx, &iam.SimulatePrincipalPolicyInput{
			PolicySourceArn: new(a.ARN("iam", "role/"+cloud.ExecutionRole)), ActionNames: []string{c.action}, ResourceArns: c.resources,
		})
		if err != nil {
			t.Fatal(err)
		}
		got := []string{string(out.EvaluationResults[0].EvalDecision)}
		for _, one := range out.EvaluationResults[0].ResourceSpecificResults {
			got = append(got, string(one.EvalResourceDecision))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s on %q: got %s, want %s", c.action, c.resources, got, c.want)
		}
	}
}

func TestThePolicySimulatorFindsARoleByItsName(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	caller, _ := sts.NewFromConfig(a.config).GetCallerIdentity(a.ctx, nil)
	for source, want := range map[string]string{
		a.ARN("iam", "role/any/path/"+cloud.ExecutionRole): "",
		a.ARN("iam", "role/other"):                         "NoSuchEntity",
		*caller.Arn:                                        "InvalidInput",
	} {
		_, err := iam.NewFromConfig(a.config).SimulatePrincipalPolicy(a.ctx, &iam.SimulatePrincipalPolicyInput{
			PolicySourceArn: &source, ActionNames: []string{"ec2:RunInstances"},
		})
		a.expect(err, want)
	}
}

package cloud_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// account is a cloud with the clients of a CREATE handler. Its instances do nothing by themselves.
type account struct {
	*cloud.Cloud
	t      *testing.T
	ctx    context.Context
	config aws.Config
	ssm    *ssm.Client
	cfn    *cfn.Client
	ec2    *ec2.Client
}

func newAccount(t *testing.T, options cloud.Options) *account {
	t.Helper()
	schema, err := engine.ParseSchema(commandrunner.Schema)
	if err != nil {
		t.Fatal(err)
	}
	options.Permissions, options.Machine = schema.Permissions, func(context.Context, *cloud.Instance) {}
	a := &account{Cloud: cloud.New(sim.New(), options), t: t}
	t.Cleanup(a.Clock.Close)
	return a.as("CREATE")
}

func (a account) as(handler string) *account {
	ctx, session := a.Begin(handler, "R", 48*time.Hour)
	a.ctx, a.config = ctx, session.Config()
	a.ssm, a.cfn, a.ec2 = ssm.NewFromConfig(a.config), cfn.NewFromConfig(a.config), ec2.NewFromConfig(a.config)
	return &a
}

func (a *account) wait(d time.Duration) { _ = a.Clock.Sleep(a.ctx, d) }

// expect checks that err has the text or, if that is empty, that there is none.
func (a *account) expect(err error, text string) {
	a.t.Helper()
	if text == "" && err != nil || text != "" && (err == nil || !strings.Contains(err.Error(), text)) {
		a.t.Errorf("got the error %v, want %q", err, text)
	}
}

type object = map[string]any

// stackInput describes a stack named s: a group, an instance with these properties too, and a wait for two signals.
func stackInput(properties object) *cfn.CreateStackInput {
	instance := object{
		"ImageId": cloud.ImageX86, "InstanceType": "t3.medium", "SubnetId": cloud.DefaultSubnet('a'),
		"SecurityGroupIds": []any{object{"Fn::GetAtt": "Group.GroupId"}}, "InstanceInitiatedShutdownBehavior": "terminate",
		"UserData": object{"Fn::Base64": object{"Ref": "Handle"}},
	}
	maps.Copy(instance, properties)
	body, _ := json.Marshal(object{
		"Resources": object{
			"Group":    object{"Type": "AWS::EC2::SecurityGroup", "Properties": object{"GroupDescription": "g"}},
			"Handle":   object{"Type": "AWS::CloudFormation::WaitConditionHandle"},
			"Instance": object{"Type": "AWS::EC2::Instance", "Properties": instance},
			"Wait": object{"Type": "AWS::CloudFormation::WaitCondition", "DependsOn": "Instance",
				"Properties": object{"Handle": object{"Ref": "Handle"}, "Count": 2, "Timeout": "300"}},
		},
		"Outputs": object{"Data": object{"Value": object{"Fn::GetAtt": "Wait.Data"}}},
	})
	return &cfn.CreateStackInput{StackName: new("s"), TemplateBody: new(string(body)), OnFailure: cfntypes.OnFailureDoNothing}
}

// launch creates the stack, and waits until its instance, if it gets one, has booted.
func (a *account) launch(properties object) *cloud.Stack {
	a.t.Helper()
	if _, err := a.cfn.CreateStack(a.ctx, stackInput(properties)); err != nil {
		a.t.Fatal(err)
	}
	a.wait(time.Minute)
	return a.Stack("s")
}

func (a *account) describe(nameOrID string) (cfntypes.Stack, error) {
	out, err := a.cfn.DescribeStacks(a.ctx, &cfn.DescribeStacksInput{StackName: &nameOrID})
	if err != nil {
		return cfntypes.Stack{}, err
	}
	return out.Stacks[0], nil
}

// failure returns the reasons of the stack's failed resources.
func (a *account) failure() (reasons string) {
	a.t.Helper()
	out, err := a.cfn.DescribeStackResources(a.ctx, &cfn.DescribeStackResourcesInput{StackName: new("s")})
	if err != nil {
		a.t.Fatal(err)
	}
	for _, r := range out.StackResources {
		if strings.HasSuffix(string(r.ResourceStatus), "_FAILED") {
			reasons += *r.ResourceStatusReason
		}
	}
	return reasons
}

func signal(status, id, data string) []byte {
	body, _ := json.Marshal(object{"Status": status, "UniqueId": id, "Reason": "why", "Data": data})
	return body
}

func userData(size int) string { return base64.StdEncoding.EncodeToString(make([]byte, size)) }

// remove adds a parameter, and has the handler delete it.
func (a *account) remove(name string) error {
	a.AddParameter(cloud.Parameter{Name: name, Value: "x"})
	_, err := a.ssm.DeleteParameter(a.ctx, &ssm.DeleteParameterInput{Name: &name})
	return err
}

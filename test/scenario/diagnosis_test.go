package scenario

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func deny(actions ...string) func(*cloud.Cloud) { return func(c *cloud.Cloud) { c.Deny = actions } }

func ends(outcome cloud.Outcome) func(*cloud.Cloud) {
	return func(c *cloud.Cloud) { c.Script = func(job.Job) cloud.Outcome { return outcome } }
}

func reports(f job.Failure) func(*cloud.Cloud) { return ends(cloud.Outcome{Failure: &f}) }

func furnish(c *cloud.Cloud) {
	c.AddSubnet(cloud.Subnet{ID: "subnet-0a", VPC: "vpc-0a"})
	c.AddGroup(cloud.Group{ID: "sg-0b", VPC: "vpc-0b"})
	c.AddRole("lonely", nil)
	c.AddProfile(cloud.Profile{Name: "hollow"})
	c.AddProfile(cloud.Profile{Name: "profile", Role: "role"})
	c.AddProfile(cloud.Profile{Name: "first", Role: "shared"})
	c.AddProfile(cloud.Profile{Name: "second", Role: "shared"})
	c.AddParameter(cloud.Parameter{Name: "/not-an-image", Value: "hunter2"})
}

func TestEveryFailureNamesItsCause(t *testing.T) {
	const invalid, denied, unstable = "InvalidRequest", "AccessDenied", "NotStabilized"
	const secret = "arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf"
	var damaged []job.Signal
	for _, signal := range jobtest.Succeeded(job.Result{Output: noise(9000), Wrote: true}) {
		signal.Data = strings.ToUpper(signal.Data)
		damaged = append(damaged, signal)
	}
	for name, c := range map[string]struct {
		props     props
		setUp     func(*cloud.Cloud)
		code      string
		instances int
		says      []string
	}{
		"can't terminate":        {nil, deny("ec2:TerminateInstances"), invalid, 0, []string{"ec2:TerminateInstances", cloud.ExecutionRole, "DisableTerminateInstancesCheck"}},
		"can't, and throttled":   {nil, func(c *cloud.Cloud) { c.Deny, c.Faults.Throttle = []string{"ec2:TerminateInstances"}, true }, invalid, 0, []string{"ec2:TerminateInstances"}},
		"can't record":           {nil, deny("s3:PutObject"), denied, 0, []string{"s3:PutObject", cloud.ExecutionRole}},
		"can't diagnose":         {nil, deny("cloudformation:DescribeStackResources"), denied, 0, []string{"cloudformation:DescribeStackResources"}},
		"can't diagnose or know": {props{"Command": "exit:1"}, deny("cloudformation:DescribeStackResources", "iam:Simulate*"), denied, 1, []string{"not allowed cloudformation:DescribeStackResources"}},
		"can't see instances":    {nil, deny("ec2:DescribeInstances"), denied, 0, []string{"ec2:DescribeInstances"}},

		"can't tear down":     {nil, deny("cloudformation:DeleteStack"), denied, 0, []string{"cloudformation:DeleteStack"}},
		"can't create stacks": {nil, deny("cloudformation:CreateStack"), denied, 0, []string{"not allowed cloudformation:CreateStack", cloud.ExecutionRole}},
		"can't launch":        {nil, deny("ec2:RunInstances", "iam:SimulatePrincipalPolicy"), denied, 0, []string{"not allowed ec2:RunInstances", cloud.ExecutionRole}},
		"can't pass the role": {props{"Role": "role"}, deny("iam:PassRole"), denied, 0, []string{"not allowed iam:PassRole"}},
		"can't use the key":   {props{"KeyId": "alias/k"}, func(c *cloud.Cloud) { c.AddKey("alias/k"); c.Deny = []string{"kms:Decrypt"} }, invalid, 0, []string{"kms:Decrypt"}},

		"no default VPC":              {nil, func(c *cloud.Cloud) { c.Faults.NoDefaultVPC = true }, invalid, 0, []string{"default VPC", "SubnetId"}},
		"unknown subnet":              {props{"SubnetId": "subnet-0bad"}, nil, invalid, 0, []string{"SubnetId subnet-0bad does not exist"}},
		"unknown group":               {props{"SecurityGroupId": "sg-0bad"}, nil, invalid, 0, []string{"sg-0bad", "does not exist"}},
		"unknown key":                 {props{"KeyId": "alias/bad"}, nil, invalid, 0, []string{"KeyId alias/bad"}},
		"unknown image":               {props{"ImageId": "ami-0bad"}, nil, invalid, 0, []string{"ImageId ami-0bad does not exist"}},
		"unknown parameter":           {props{"ImageId": "/bad"}, nil, invalid, 0, []string{"/bad", "ImageId"}},
		"not an image":                {props{"ImageId": "/not-an-image"}, nil, invalid, 0, []string{"does not hold an AMI id"}},
		"wrong architecture":          {props{"ImageId": cloud.ImageArm}, nil, invalid, 0, []string{"arm64", "x86_64"}},
		"disk too small":              {props{"VolumeSize": "7"}, nil, invalid, 0, []string{"at least 8"}},
		"group of another":            {props{"SubnetId": "subnet-0a", "SecurityGroupId": "sg-0b"}, nil, invalid, 0, []string{"vpc-0a", "vpc-0b"}},
		"group of another, unchecked": {props{"SubnetId": "subnet-0a", "SecurityGroupId": "sg-0b"}, deny("ec2:DescribeSecurityGroupVpcAssociations"), unstable, 0, []string{"different networks"}},
		"unknown type":                {props{"InstanceType": "z9.huge"}, nil, invalid, 0, []string{"InstanceType z9.huge is unknown"}},
		"bare metal":                  {props{"InstanceType": "m5.metal"}, nil, invalid, 0, []string{"bare metal"}},
		"type not offered":            {props{"SubnetId": cloud.DefaultSubnet('e')}, nil, invalid, 0, []string{"not offered in us-east-1e", "us-east-1a"}},

		"unknown role":         {props{"Role": "nobody"}, nil, invalid, 0, []string{"nobody", "instance profile"}},
		"role with no profile": {props{"Role": "lonely"}, nil, invalid, 0, []string{"in no instance profile"}},
		"profile with no role": {props{"Role": "hollow"}, nil, invalid, 0, []string{"holds no role"}},
		"role in two profiles": {props{"Role": "shared"}, nil, invalid, 0, []string{"first, second"}},
		"role of another":      {props{"Role": "arn:aws:iam::999999999999:role/role"}, nil, invalid, 0, []string{"another account"}},

		"no capacity":   {nil, func(c *cloud.Cloud) { c.Faults.NoCapacity = true }, unstable, 0, []string{"no capacity", "t3.medium"}},
		"no route":      {nil, func(c *cloud.Cloud) { c.Faults.NoRoute = true }, unstable, 1, []string{"S3", "rtb-", "no default route", "agent unavailable"}},
		"instance dies": {props{"Command": "die sleep:200"}, nil, unstable, 1, []string{"instance i-", "was terminated"}},
		"silence":       {props{"Command": "silent"}, nil, unstable, 1, []string{"sent no result"}},
		"timeout":       {props{"Command": "sleep:61", "Timeout": "60"}, nil, unstable, 1, []string{"Timeout of 60 s"}},
		"exit code": {props{"Role": "role"}, reports(job.Failure{Kind: job.Exited, ExitCode: 37, Attempts: 3, Tail: strings.Repeat("x", 5000) + `"locked"`}),
			unstable, 1, []string{"code 37 in stack commandrunner-", "3 attempts", `x"locked"`, "aws logs tail cloudformation-commandrunner-log-group --log-stream-names "}},
		"0 is no success":   {props{"SuccessExitCodes": []any{"1", "2"}}, nil, unstable, 1, []string{"code 0", "SuccessExitCodes allows only 1, 2"}},
		"no time to retry":  {props{"Retries": "3"}, reports(job.Failure{Kind: job.Exited, ExitCode: 5, Attempts: 2}), unstable, 1, []string{"Timeout left no time"}},
		"no interpreter":    {props{"Command": "\n#!/usr/bin/python\nexit:127"}, nil, unstable, 1, []string{"interpreter of #!/usr/bin/python"}},
		"output too long":   {nil, reports(job.Failure{Kind: job.OutputTooLong, Size: 16385}), unstable, 1, []string{"16385", "16384"}},
		"output not a file": {nil, reports(job.Failure{Kind: job.OutputNotFile}), unstable, 1, []string{"regular file"}},
		"output not text":   {nil, ends(cloud.Outcome{Result: job.Result{Output: "a\xff", Wrote: true}}), unstable, 1, []string{"UTF-8", "base64"}},
		"damaged result":    {nil, ends(cloud.Outcome{Signals: damaged}), unstable, 1, []string{"damaged"}},
		"broken image":      {nil, reports(job.Failure{Kind: job.AgentBroken, Tail: "sed: not found"}), unstable, 1, []string{"sed: not found", "ImageId"}},
		"broken agent":      {nil, reports(job.Failure{Kind: job.AgentBroken, Attempts: 1, Tail: "no memory"}), unstable, 1, []string{"no memory", "outcome is unknown"}},
		"nothing to download with": {nil, func(c *cloud.Cloud) {
			c.Machine = func(_ context.Context, i *cloud.Instance) {
				i.WriteConsole("commandrunner: agent unavailable, cause no-downloader: $'s3.amazonaws.com: no curl, wget or python3'")
			}
		}, unstable, 1, []string{"curl, wget or python3", "did not start", "Use an image"}},
		"secret": {props{"Role": "role", "Secrets": map[string]any{"DB": secret}}, reports(job.Failure{Kind: job.SecretUnavailable, Secret: "DB"}),
			unstable, 1, []string{secret, "secretsmanager:GetSecretValue", "endpoint"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if furnish(w.Cloud); c.setUp != nil {
				c.setUp(w.Cloud)
			}
			p := with(props{"Command": "say:x"})
			for key, value := range c.props {
				p[key] = value
			}
			response := w.create(p)
			id := w.fails(response, c.code, c.says...)
			t.Log(response.Message)
			if len(w.Cloud.Instances) != c.instances {
				t.Errorf("%d instances were launched", len(w.Cloud.Instances))
			}
			w.deletesCleanly(id)
			contains(t, w.log.String(), response.Message)
			if log := w.log.String(); strings.Contains(log, "X-Amz") || strings.Contains(log, "hunter2") {
				t.Errorf("the log leaks: %s", log)
			}
		})
	}
}

func TestACheckThatCannotBeMadeRefusesNothing(t *testing.T) {
	optional := []string{
		"iam:SimulatePrincipalPolicy", "ec2:DescribeInstanceTypes", "ec2:DescribeInstanceTypeOfferings",
		"ec2:DescribeImages", "cloudformation:ListStacks", "cloudformation:DescribeStackResources",
	}
	p := props{"Command": "say:x sleep:200", "Role": "profile", "InstanceType": "t4g.small", "VolumeSize": "20", "SubnetId": cloud.DefaultSubnet('a')}
	for _, action := range optional {
		w := newWorld(t)
		furnish(w.Cloud)
		w.refuse(action, cloud.Error(http.StatusForbidden, "AccessDenied", "no"))
		w.deletesCleanly(w.succeeds(w.create(p)))
	}
	t.Run("checks that stay unavailable", func(t *testing.T) {
		for _, action := range []string{"sts:GetCallerIdentity", "ec2:DescribeInstanceTypes", "ec2:DescribeInstanceTypeOfferings"} {
			for seed := range uint64(10) { // some first pick the zone that doesn't offer the type
				w := newWorldIn(t, cloud.Options{Seed: seed})
				w.refuse(action, cloud.Unavailable(action))
				w.succeeds(w.create(props{"Command": "say:x"}))
			}
		}
	})
	t.Run("a check that is switched off", func(t *testing.T) {
		w := newWorldIn(t, cloud.Options{Deny: []string{"ec2:TerminateInstances"}})
		id := w.succeeds(w.create(props{"Command": "say:x", "DisableTerminateInstancesCheck": "True"}))
		w.fails(w.delete(id), "NotStabilized", "ec2:TerminateInstances", "aws ec2 terminate-instances --instance-ids "+w.Cloud.Instances[0].ID)
		w.Cloud.Deny = nil
		w.deletesCleanly(id)
	})
}

func TestAScopedRoleIsJudgedOnItsOwnResources(t *testing.T) {
	p := props{"Command": "say:x", "Tags": tags("team", "data")}
	w := newWorldIn(t, cloud.Options{Scoped: true})
	w.deletesCleanly(w.succeeds(w.create(p)))
	for action, code := range map[string]string{"ec2:TerminateInstances": "InvalidRequest", "ec2:DescribeInstances": "AccessDenied", "cloudformation:DeleteStack": "AccessDenied"} {
		w.Cloud.Deny = []string{action}
		w.fails(w.create(p), code, "is not allowed "+action+",")
	}
	w.hasRun("say:x")
}

func TestALaunchWithNoInstanceIsTriedAgain(t *testing.T) {
	t.Run("in another zone", func(t *testing.T) {
		w := newWorldIn(t, cloud.Options{FullZones: []string{"us-east-1a", "us-east-1b", "us-east-1d"}})
		w.deletesCleanly(w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove"})))
		w.hasRun("say:x", "remove")
		if len(w.Cloud.Stacks) == 2 || slices.ContainsFunc(w.Cloud.Instances, func(i *cloud.Instance) bool { return i.Subnet.Zone != "us-east-1c" }) {
			t.Errorf("%d stacks, and %+v", len(w.Cloud.Stacks), w.Cloud.Instances)
		}
	})
	t.Run("however often its failure is seen", func(t *testing.T) {
		w := newWorld(t)
		id := w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove"}))
		w.Cloud.CapacityFailures = 3
		refusals := 0
		w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
			if actionOf(call) == putRecord && w.Cloud.CapacityFailures < 3 && refusals < 9 { // so that the new token can't be recorded
				refusals++
				return nil, cloud.Unavailable(call.Action)
			}
			return next()
		}
		w.deletesCleanly(id)
		w.hasRun("say:x", "remove")
	})
	t.Run("for a fresh profile", func(t *testing.T) {
		w := newWorld(t)
		w.Cloud.AddProfile(cloud.Profile{Name: "fresh", Role: "role", VisibleAt: w.Clock.Now().Add(10 * time.Second), UsableAt: w.Clock.Now().Add(45 * time.Second)})
		w.succeeds(w.create(props{"Command": "say:x", "Role": "fresh"}))
		if w.hasRun("say:x"); len(w.Cloud.Stacks) < 2 {
			t.Error("the first launch should have failed")
		}
	})
}

func TestTroubleHasADeadline(t *testing.T) {
	t.Run("before the launch", func(t *testing.T) {
		w := newWorld(t)
		w.refuse("cloudformation:CreateStack", cloud.Throttled("cloudformation:CreateStack"))
		w.deletesCleanly(w.fails(w.create(props{"Command": "say:x"}), "Throttling", "cloudformation:CreateStack kept failing"))
	})
	t.Run("after it, with a code that CloudFormation won't retry", func(t *testing.T) {
		w := newWorld(t)
		w.whenItRuns(func(*cloud.Run) { w.refuse(putRecord, cloud.Unavailable("s3:PutObject")) })
		id := w.fails(w.create(props{"Command": "say:x"}), "GeneralServiceException", "ran, but could not be recorded")
		w.Cloud.Hook = nil
		w.deletesCleanly(id)
		w.hasRun("say:x")
	})
	t.Run("even with a result too long to carry between callbacks", func(t *testing.T) {
		w := newWorld(t)
		w.whenItRuns(func(*cloud.Run) {
			w.refuse(putRecord, cloud.Error(http.StatusForbidden, "AccessDenied", "Access Denied"))
		})
		id := w.fails(w.create(props{"Command": "noise:3000"}), "AccessDenied", "could not be recorded")
		w.Cloud.Hook = nil
		w.deletesCleanly(id)
	})
	t.Run("and a DeleteCommand that could not be recorded is not run again", func(t *testing.T) {
		w := newWorld(t)
		id := w.succeeds(w.create(props{"DeleteCommand": "remove"}))
		w.whenItRuns(func(*cloud.Run) { w.refuse(putRecord, cloud.Unavailable("s3:PutObject")) })
		w.fails(w.delete(id), "GeneralServiceException", "could not be recorded")
		w.Cloud.Hook = nil
		w.deletesCleanly(id)
		w.hasRun("remove")
	})
	t.Run("and only a missing resource is NotFound", func(t *testing.T) {
		w := newWorld(t)
		id := w.succeeds(w.create(props{"Command": "say:x"}))
		w.refuse(getRecord, cloud.Throttled("s3:GetObject"))
		w.fails(w.read(id), "Throttling")
		w.Cloud.Hook, w.Cloud.Deny = nil, []string{"s3:GetObject"}
		w.fails(w.read(id), "AccessDenied", "s3:GetObject")
		w.fails(w.delete(id), "AccessDenied")
	})
}

func TestALogGroupThatLooksLikeAnOptionStaysText(t *testing.T) {
	w := newWorld(t)
	furnish(w.Cloud)
	w.fails(w.create(props{"Command": "exit:1", "Role": "role", "LogGroup": "--debug"}), "NotStabilized", "aws logs get-log-events --log-group-name=--debug ")
	w.fails(w.create(props{"Command": "exit:1", "Role": "role", "LogGroup": "#a"}), "NotStabilized", "aws logs tail '#a' ")
	w.fails(w.create(props{"Command": "exit:1", "Role": "role", "LogGroup": w.Cloud.ARN("logs", "log-group:/a/b:*")}), "NotStabilized", "aws logs tail /a/b ")
}

package rehearsal_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
)

// network has a public subnet, one behind NAT, one with an endpoint, one whose NAT gateway is in itself, and one with nothing.
const network = `  Vpc: {Type: AWS::EC2::VPC}
  Gateway: {Type: AWS::EC2::InternetGateway}
  Attached: {Type: AWS::EC2::VPCGatewayAttachment, Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway}}
  Fn::ForEach::Subnets:
    - Name
    - [Public, Private, Isolated, Circular]
    - ${Name}: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc, CidrBlock: 10.0.1.0/24}}
      ${Name}Table: {Type: AWS::EC2::RouteTable, Properties: {VpcId: !Ref Vpc}}
      ${Name}Link: {Type: AWS::EC2::SubnetRouteTableAssociation, Properties: {SubnetId: !Ref '${Name}', RouteTableId: !Ref '${Name}Table'}}
  Bare: {Type: AWS::EC2::Subnet, Properties: {VpcId: !Ref Vpc}}
  Foreign: {Type: AWS::EC2::Subnet, Properties: {VpcId: vpc-12345678}}
  PublicRoute: {Type: AWS::EC2::Route, Properties: {RouteTableId: !Ref PublicTable, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway}}
  Nat: {Type: AWS::EC2::NatGateway, Properties: {SubnetId: !Ref Public}}
  PrivateRoute: {Type: AWS::EC2::Route, Properties: {RouteTableId: !Ref PrivateTable, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref Nat}}
  OwnNat: {Type: AWS::EC2::NatGateway, Properties: {SubnetId: !Ref Circular}}
  CircularRoute: {Type: AWS::EC2::Route, Properties: {RouteTableId: !Ref CircularTable, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref OwnNat}}
  S3: {Type: AWS::EC2::VPCEndpoint, Properties: {VpcId: !Ref Vpc, ServiceName: com.amazonaws.us-east-1.s3, RouteTableIds: [!Ref IsolatedTable]}}
  Ssm: {Type: AWS::EC2::VPCEndpoint, Properties: {VpcId: !Ref Vpc, ServiceName: com.amazonaws.us-east-1.ssm, VpcEndpointType: Interface, PrivateDnsEnabled: true}}
  Client: {Type: AWS::EC2::SecurityGroup, Properties: {VpcId: !Ref Vpc}}
  Server: {Type: AWS::EC2::SecurityGroup, Properties: {VpcId: !Ref Vpc}}
  Db: {Type: AWS::RDS::DBInstance, Properties: {VPCSecurityGroups: [!Ref Server]}}
  ByGroup: {Type: AWS::EC2::SecurityGroupIngress, Properties: {GroupId: !Ref Server, SourceSecurityGroupId: !GetAtt Client.GroupId}}
  ByRange: {Type: AWS::EC2::SecurityGroupIngress, Properties: {GroupId: !Ref Server, CidrIp: 10.0.0.0/16}}
  Elsewhere: {Type: AWS::EC2::SecurityGroupIngress, Properties: {GroupId: !Ref Server, CidrIp: 192.168.0.0/16}}
  Plain: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [plain]}}
  Role: {Type: AWS::IAM::Role}
  Profile: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [!Ref Role]}}
  Inline: {Type: AWS::IAM::Policy, Properties: {Roles: [!Ref Role]}}
  Managed: {Type: AWS::IAM::ManagedPolicy, DependsOn: Inline, Properties: {Roles: [other, !Ref Role]}}
  Single: {Type: AWS::IAM::RolePolicy, Properties: {RoleName: !Ref Role}}
  Later: {Type: AWS::IAM::Policy, Properties: {Roles: [!Ref Role], PolicyDocument: !GetAtt R.Output}}
  Token: {Type: AWS::SSM::Parameter, Properties: {Name: /token, Value: x}}
Transform: AWS::LanguageExtensions
`

var dependsOn = regexp.MustCompile(`DependsOn: \[(.*)\]`)

func TestWhatNothingOrdersIsNotedWithTheLineThatMendsIt(t *testing.T) {
	const secretARN = "'arn:aws:secretsmanager:us-east-1:123456789012:secret:s-AbCdEf'"
	for _, test := range []struct{ properties, given, want, note string }{
		{"", "", "", ""},
		{"Role: !Ref Profile", "", "Inline, Managed, Single", ""},
		{"Role: !GetAtt Profile.Arn", "Managed", "Managed, Single", ""},
		{"Role: !Ref Role", "Managed, Single", "Managed, Single, Profile", ""},
		{"Role: !Ref Plain, Secrets: {T: /token}", "", "Token", ""},
		{"SubnetId: !Ref Private", "", "PrivateLink, PrivateRoute, Nat, PublicLink, PublicRoute, Attached", ""},
		{"SubnetId: !Ref Public, AssociatePublicIpAddress: true", "", "PublicLink, PublicRoute, Attached", ""},
		{"SubnetId: !Ref Isolated", "", "IsolatedLink, S3", ""},
		{"SubnetId: !Ref Isolated, Role: !Ref Plain, Secrets: {T: !Ref Token}", "IsolatedLink, S3", "IsolatedLink, S3, Ssm", ""},
		{"SubnetId: !Ref Isolated, SecurityGroupId: !Ref Client", "IsolatedLink, S3", "IsolatedLink, S3, ByGroup", ""},
		{"SubnetId: !Ref Isolated", "IsolatedLink, S3, Db", "IsolatedLink, S3, Db, ByRange", ""},
		{"SubnetId: !Ref Foreign", "", "", ""},
		{"SubnetId: !Ref Public", "", "", "AssociatePublicIpAddress: true"},
		{"SubnetId: !Ref Bare", "", "", "no route to S3"},
		{"SubnetId: !Ref Circular", "", "", "no route to S3"},
		{"SubnetId: !Ref Isolated, Role: !Ref Plain, Secrets: {T: " + secretARN + "}", "IsolatedLink, S3", "", "${AWS::Region}.secretsmanager"},
	} {
		t.Run(test.properties, func(t *testing.T) {
			notesWith := func(given string) string {
				got := script(t, rehearsal.Options{}, parsed(t,
					fmt.Sprintf("  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: [%s], Properties: {Command: x, %s}}\n", given, test.properties), network))
				// Only a real agent fetches secrets, so here only a gap before S3 fails.
				fails := test.note != "" && !strings.Contains(test.properties, "Secrets")
				if got.err != nil || got.OK() == fails {
					t.Fatalf("got %+v", got)
				}
				return got.notes
			}
			notes := notesWith(test.given)
			if test.want != "" {
				if line := dependsOn.FindStringSubmatch(notes); line == nil || line[1] != test.want {
					t.Fatalf("want DependsOn: [%s], got %s", test.want, notes)
				}
				notes = notesWith(test.want)
			}
			if test.note == "" {
				wantText(t, notes)
			} else if wantText(t, notes, test.note); strings.Count(notes, "\n") != 1 {
				t.Errorf("got %s", notes)
			}
		})
	}
}

func TestOrderIsFollowedAcrossNestedStacks(t *testing.T) {
	for order, want := range map[string][]string{"[]": {"app.yaml:5: nothing makes Jobs/R wait for Grants/Policy", "Give Jobs this line: DependsOn: [Grants]"}, "Grants": nil} {
		got := script(t, rehearsal.Options{}, onDisk(t, "app.yaml", `Resources:
  Role: {Type: AWS::IAM::Role}
  Profile: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [!Ref Role]}}
  Grants: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: grants.yaml, Parameters: {P: !Ref Role}}}
  Jobs: {Type: AWS::CloudFormation::Stack, DependsOn: `+order+`, Properties: {TemplateURL: jobs.yaml, Parameters: {P: !Ref Profile}}}
`, "grants.yaml", "Parameters: {P: {Type: String}}\nResources: {Policy: {Type: AWS::IAM::Policy, Properties: {Roles: [!Ref P]}}}",
			"jobs.yaml", "Parameters: {P: {Type: String}}\nResources: {R: {Type: RUNNER, Properties: {Command: x, Role: !Ref P}}}"))
		if wantText(t, got.notes, want...); got.err != nil || !got.OK() {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAnInterfaceEndpointCountsOnlyIfItsNameLeadsToIt(t *testing.T) {
	for zone, want := range map[string]string{"example.com": "PrivateDnsEnabled: true", "ssm.us-east-1.amazonaws.com": ""} {
		got := script(t, rehearsal.Options{}, parsed(t, other("Zone", "AWS::Route53::HostedZone", "Name: "+zone),
			"  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: [IsolatedLink, S3, Ssm], Properties: {Command: x, SubnetId: !Ref Isolated, Role: !Ref Plain, Secrets: {T: !Ref Token}}}\n",
			strings.Replace(network, ", PrivateDnsEnabled: true", "", 1)))
		if wantNote(t, got.notes, want); got.err != nil {
			t.Error(got.err)
		}
	}
}

func TestGroupsThatLetNoHTTPSOutFailTheCommand(t *testing.T) {
	const database, closed = "{IpProtocol: tcp, FromPort: 5432, ToPort: 5432}", "no rule of A lets HTTPS out"
	for _, test := range []struct{ inline, separate, groups, note string }{
		{"", "", "${A}", ""},
		{database, "", "${A}", closed},
		{"{IpProtocol: udp, FromPort: 443, ToPort: 443}", "", "${A}", closed},
		{"", "IpProtocol: 6, FromPort: 80, ToPort: 80", "${A}", closed},
		{database, "IpProtocol: tcp, FromPort: 443, ToPort: 443", "${A}", ""},
		{database + ", {IpProtocol: -1}", "", "${A}", ""},
		{"{IpProtocol: tcp, FromPort: 0, ToPort: 65535}", "", "${A}", ""},
		{"{IpProtocol: tcp, FromPort: !ImportValue p, ToPort: !ImportValue p}", "", "${A}", ""},
		{"{IpProtocol: -1, CidrIp: 127.0.0.1/32}", "", "${A}", closed},
		{"{IpProtocol: -1, CidrIp: 10.0.0.0/16}", "", "${A}", ""},
		{"{IpProtocol: -1, CidrIp: 0.0.0.0/0}", "", "${A}", ""},
		{database, "", "${A},${Open}", ""},
		{database, "", "${A},sg-12345678", ""},
	} {
		rule := other("Rule", "A::B::C", "")
		if test.separate != "" {
			rule = other("Rule", "AWS::EC2::SecurityGroupEgress", "GroupId: !Ref A, "+test.separate)
		}
		got := script(t, rehearsal.Options{}, parsed(t, runner("R", "Command: x, Triggers: [!Ref Rule], SecurityGroupId: !Sub '"+test.groups+"'"), rule,
			other("A", "AWS::EC2::SecurityGroup", "SecurityGroupEgress: ["+test.inline+"]"), other("Open", "AWS::EC2::SecurityGroup", "")))
		if wantNote(t, got.notes, test.note); got.err != nil || got.OK() != (test.note == "") {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestHTTPSToADeclaredVPCAloneDoesNotReachAGatewayEndpoint(t *testing.T) {
	got := script(t, rehearsal.Options{}, parsed(t,
		"  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: [IsolatedLink, S3], Properties: {Command: x, SubnetId: !Ref Isolated, SecurityGroupId: !Ref Inside}}\n",
		other("Inside", "AWS::EC2::SecurityGroup", "VpcId: !Ref Vpc, SecurityGroupEgress: [{IpProtocol: -1, CidrIp: 10.0.0.0/16}]"), network))
	if wantNote(t, got.notes, "no rule of Inside lets HTTPS out"); got.err != nil || got.OK() {
		t.Errorf("got %+v", got)
	}
}

func TestTheAdviceToWaitHoldsWhicheverWayAConditionGoes(t *testing.T) {
	const advice = `Metadata: {AfterExtra: !If [Wanted, !Ref Extra, ""]}`
	for _, test := range []struct{ keys, wanted, note string }{
		{"", "a", "Give R this line: DependsOn: [Grant] and this, for what has a Condition: " + advice + "\n"},
		{"Condition: Wanted,", "a", "DependsOn: [Extra, Grant]\n"},
		{"DependsOn: [Grant], " + advice + ",", "a", ""},
		{"DependsOn: [Grant], " + advice + ",", "b", ""},
	} {
		got := script(t, rehearsal.Options{}, parsed(t, "  R: {Type: Example::CloudFormation::CommandRunner, "+test.keys+" Properties: {Command: x, Role: !Ref Profile}}\n",
			other("Profile", "AWS::IAM::InstanceProfile", "Roles: [r]"), other("Grant", "AWS::IAM::Policy", "Roles: [r]"),
			"  Extra: {Type: AWS::IAM::Policy, Condition: Wanted, Properties: {Roles: [r]}}\nConditions: {Wanted: !Equals [a, "+test.wanted+"]}"))
		if wantNote(t, got.notes, test.note); got.err != nil || !got.OK() {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestAGroupThatIsAssociatedWithTheSubnetsVPC(t *testing.T) {
	const association = `  Other: {Type: AWS::EC2::VPC}
  Shared: {Type: AWS::EC2::SecurityGroup, Properties: {VpcId: !Ref Other}}
  Association: {Type: AWS::EC2::SecurityGroupVpcAssociation, Properties: {GroupId: !Ref Shared, VpcId: !Ref Vpc}}
`
	for after, note := range map[string]string{", Association": "", "": "DependsOn: [IsolatedLink, S3, Association]"} {
		command := "  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: [IsolatedLink, S3" + after + "], Properties: {Command: x, SubnetId: !Ref Isolated, SecurityGroupId: !Ref Shared}}\n"
		got := script(t, rehearsal.Options{}, parsed(t, command, association, network))
		if wantNote(t, got.notes, note); got.err != nil || !got.OK() {
			t.Errorf("got %+v", got)
		}
	}
}

func TestACommandThatReadsAnAttachedKeyWaitsForTheAttachment(t *testing.T) {
	for _, test := range []struct{ secret, command, key string }{
		{"${Secret}:dbInstanceIdentifier::", "x", "dbInstanceIdentifier"},
		{"${Secret}:password::", "jq .host other.json", ""},
		{"${Secret}", `echo "$S" | jq -r .host`, "host"},
		{"${Secret}", `PORT=$(jq '.["port"]' <<< "$S")`, "port"},
		{"${Secret}", `jq '{password, dbname}' <<< "$S"`, "dbname"},
		{"${Attached}", `jq -r .host <<< "$S"`, ""},
		{"${Secret}", "# not .host\njq .password,.hostname; psql --host ${host} \"port=$port\"; echo 'host is up'", ""},
	} {
		got := script(t, rehearsal.Options{}, parsed(t, runner("R", fmt.Sprintf("Role: !Ref Profile, Secrets: {S: !Sub %q}, Command: %q", test.secret, test.command)),
			other("Profile", "AWS::IAM::InstanceProfile", "Roles: [r]"), other("Secret", "AWS::SecretsManager::Secret", ""),
			other("Attached", "AWS::SecretsManager::SecretTargetAttachment", "SecretId: !Ref Secret, TargetId: db")))
		note := ""
		if test.key != "" {
			note = "wait for Attached (which adds the key " + test.key + " "
		}
		if wantNote(t, got.notes, note); got.err != nil || !got.OK() {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestAGatewayThatLeadsNowhereIsNoRoute(t *testing.T) {
	const attached, nat, route = "VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway", "{SubnetId: !Ref Public}", " GatewayId: !Ref Gateway"
	const privateNAT, unattached = "{SubnetId: !Ref Public, ConnectivityType: private}", "VpcId: !Ref Vpc, VpnGatewayId: vgw-1"
	for name, test := range map[string]struct {
		subnet  string
		changes []string
		note    string
	}{
		"never attached":             {"Public", []string{attached, unattached}, "Nothing attaches Gateway to Vpc"},
		"never attached, behind NAT": {"Private", []string{attached, unattached}, "Nothing attaches Gateway to Vpc"},
		"attached to another VPC":    {"Public", []string{attached, "VpcId: vpc-1, InternetGatewayId: !Ref Gateway"}, "Nothing attaches Gateway to Vpc"},
		"not the template's gateway": {"Public", []string{attached, unattached, route, " GatewayId: igw-12345678"}, ""},
		"not the template's VPC":     {"Public", []string{attached, unattached, "AWS::EC2::VPC}", "Custom::Vpc}"}, ""},

		"private NAT to the internet":      {"Private", []string{nat, privateNAT}, "no route to S3, so on AWS it would never start. Nat is a private NAT gateway"},
		"private NAT to a transit gateway": {"Private", []string{nat, privateNAT, route, " TransitGatewayId: tgw-1"}, ""},
		"private NAT to an endpoint":       {"Private", []string{nat, privateNAT, "[!Ref IsolatedTable]", "[!Ref PublicTable]"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := script(t, rehearsal.Options{}, parsed(t, "  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: [PrivateLink, PrivateRoute, PublicLink, PublicRoute, Attached, S3],"+
				" Properties: {Command: x, AssociatePublicIpAddress: true, SubnetId: !Ref "+test.subnet+"}}\n", strings.NewReplacer(test.changes...).Replace(network)))
			if wantNote(t, got.notes, test.note); got.err != nil || got.OK() != (test.note == "") {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestARollbackHasTheNetworkOfTheTemplateBefore(t *testing.T) {
	in := func(subnet string) rehearsal.Deployment {
		return parsed(t, runner("R", "DeleteCommand: bye, Command: "+subnet+", SubnetId: !Ref "+subnet), network)
	}
	got := script(t, rehearsal.Options{}, in("Isolated"), in("Bare"))
	if got.err != nil || got.Steps[1].Status != "UPDATE_ROLLBACK_COMPLETE" || got.Steps[2].Status != "DELETE_COMPLETE" {
		t.Fatalf("got %+v", got)
	}
	wantText(t, got.Steps[1].Resources["R"].Reason, "S3")
}

func TestANetworkThatAnUnreadStackMayCompleteIsOnlyNoted(t *testing.T) {
	got := script(t, rehearsal.Options{}, parsed(t, runner("R", "Command: x, Triggers: [!Ref Routes], SubnetId: !Ref Bare"),
		other("Routes", "AWS::CloudFormation::Stack", "TemplateURL: 'https://example.com/routes.yaml'"), network))
	if wantText(t, got.notes, "no route to S3"); got.err != nil || !got.OK() {
		t.Errorf("got %+v", got)
	}
}

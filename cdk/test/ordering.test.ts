import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Aspects, CfnCondition, CfnResource, Fn, NestedStack, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as ecs from 'aws-cdk-lib/aws-ecs';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as s3 from 'aws-cdk-lib/aws-s3';
import * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { Construct, DependencyGroup, type IConstruct, Node } from 'constructs';
import { CfnCommandRunner, CommandRunner, Secret, Source } from '../src';
import { idOf, newApp, newDatabase, newInstance, newStack, newVpc, resourceOf, warningsOf } from './support';

const command = 'true';

/** Returns the paths, within its stack, of the resources in a construct's DependsOn. */
function awaitedBy(construct: IConstruct): string[] {
  const stack = Stack.of(construct);
  const ids = resourceOf(construct).DependsOn ?? [];
  return stack.node
    .findAll()
    .filter((other) => CfnResource.isCfnResource(other) && other.stack === stack && ids.includes(idOf(other)))
    .map((other) => other.node.path.slice(stack.node.path.length + 1).replace(/\/Resource$/, ''));
}

function assertAwaits(construct: IConstruct, ...wanted: RegExp[]): void {
  const awaited = awaitedBy(construct);
  assert.deepEqual(wanted.filter((path) => !awaited.some((other) => path.test(other))), [], `it waits for ${awaited.join(', ')}`);
}

test("a command waits for its policy, its routes and its NAT gateway's, and no other subnet's", () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command, vpc: newVpc(stack) });
  assert.deepEqual(awaitedBy(runner).sort(), [
    'Run/InstanceProfile',
    'Run/Policy',
    'Vpc/PrivateSubnet1/DefaultRoute',
    'Vpc/PrivateSubnet1/RouteTableAssociation',
    'Vpc/PublicSubnet1/DefaultRoute',
    'Vpc/PublicSubnet1/RouteTableAssociation',
    'Vpc/VPCGW',
  ]);
});

test('it waits for policies that come later, from anywhere', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  const role = runner.role as iam.Role;
  const statements = [new iam.PolicyStatement({ actions: ['sqs:ListQueues'], resources: ['*'] })];
  for (let i = 0; i < 200; i++) {
    const resourceArns = [`arn:aws:sqs:us-east-1:123456789012:queue-${i}`];
    iam.Grant.addToPrincipal({ grantee: runner, actions: ['sqs:SendMessage'], resourceArns });
  }
  role.attachInlinePolicy(new iam.Policy(stack, 'Inline', { statements }));
  new iam.ManagedPolicy(stack, 'Managed', { statements, roles: [role] });
  new iam.CfnRolePolicy(stack, 'LowLevel', { roleName: role.roleName, policyName: 'a', policyDocument: new iam.PolicyDocument({ statements }) });
  new iam.Policy(stack, 'Unrelated', { statements, roles: [iam.Role.fromRoleName(stack, 'Other', 'other')] });
  const last = new iam.Policy(stack, 'FromAspect', { statements });
  Aspects.of(last).add({ visit: () => { last.attachToRole(role); } });

  assertAwaits(runner, /Role\/DefaultPolicy/, /Role\/OverflowPolicy1/, /Inline/, /Managed/, /LowLevel/, /FromAspect/);
  assert.ok(!awaitedBy(runner).includes('Unrelated'));
});

test('it waits for rules that come later, whichever side adds them', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const group = (id: string, props = {}) => new ec2.SecurityGroup(stack, id, { vpc, ...props });
  const runner = new CommandRunner(stack, 'Run', { command, vpc, securityGroups: [group('Own', { allowAllOutbound: false })] });
  runner.connections.allowTo(group('A'), ec2.Port.tcp(1));
  group('B').connections.allowFrom(runner, ec2.Port.tcp(2));
  group('C', { disableInlineRules: true }).addIngressRule(ec2.Peer.ipv4(vpc.vpcCidrBlock), ec2.Port.tcp(3));
  group('D').connections.allowFrom(group('E'), ec2.Port.tcp(4));
  assertAwaits(runner, /^A\/from/, /^Own\/to .*:1/, /^B\/from/, /^Own\/to .*:2/, /^C\/from/);
  assert.ok(!awaitedBy(runner).some((path) => path.startsWith('D/')));
});

test('it waits for endpoints, network ACLs and routes that come later', () => {
  const stack = newStack();
  const vpc = newVpc(stack, { natGateways: 0 });
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  vpc.addGatewayEndpoint('S3', { service: ec2.GatewayVpcEndpointAwsService.S3 });
  vpc.addInterfaceEndpoint('Logs', { service: ec2.InterfaceVpcEndpointAwsService.CLOUDWATCH_LOGS });
  const subnet = vpc.isolatedSubnets[0] as ec2.Subnet;
  new ec2.CfnTransitGatewayAttachment(stack, 'Transit', { transitGatewayId: 'tgw-1', vpcId: vpc.vpcId, subnetIds: [subnet.subnetId] });
  new ec2.CfnRoute(stack, 'Office', { routeTableId: subnet.routeTable.routeTableId, destinationCidrBlock: '10.9.0.0/16', transitGatewayId: 'tgw-1' });
  const acl = new ec2.NetworkAcl(stack, 'Acl', { vpc, subnetSelection: { subnets: [subnet] } });
  acl.addEntry('All', { cidr: ec2.AclCidr.anyIpv4(), ruleNumber: 1, traffic: ec2.AclTraffic.allTraffic() });
  assertAwaits(runner, /Vpc\/S3/, /Vpc\/Logs/, /IsolatedSubnet1\/RouteTableAssociation/, /Office/, /Transit/, /Acl\/All/, /Acl\/DefaultAssociation/);
});

test('it waits for the way out of a NAT instance', () => {
  const stack = newStack();
  const natGatewayProvider = ec2.NatProvider.instanceV2({ instanceType: new ec2.InstanceType('t3.nano'), defaultAllowedTraffic: ec2.NatTrafficDirection.OUTBOUND_ONLY });
  const runner = new CommandRunner(stack, 'Run', { command, vpc: newVpc(stack, { natGatewayProvider }) });
  assertAwaits(runner, /PrivateSubnet1\/DefaultRoute/, /PublicSubnet1\/DefaultRoute/, /PublicSubnet1\/RouteTableAssociation/, /VPCGW/);
});

test("on an instance, it waits for that instance's policies, network and rules", () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const instance = newInstance(stack, vpc);
  const runner = new CommandRunner(stack, 'Run', { command, instance });
  newDatabase(stack, vpc).connections.allowDefaultPortFrom(runner);
  new sqs.Queue(stack, 'Queue').grantPurge(runner);
  new ec2.CfnEIP(stack, 'Address', { instanceId: instance.instanceId });
  assertAwaits(runner, /^Server$/, /Run\/Policy/, /Run\/Grants/, /PrivateSubnet1\/DefaultRoute/, /PublicSubnet1\/DefaultRoute/, /Db\/SecurityGroup\/from/, /Address/);
});

test('it waits for the attachment that completes its secret', () => {
  const stack = newStack();
  const secret = new secretsmanager.Secret(stack, 'Secret');
  const runner = new CommandRunner(stack, 'Run', { command, secrets: { HOST: Secret.fromSecretsManager(secret, 'host') } });
  secret.attach(newDatabase(stack, newVpc(stack)));
  assertAwaits(runner, /^Secret\/Attachment/);
});

test('depending on a database that admits it makes no circle', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const db = newDatabase(stack, vpc);
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  runner.connections.allowToDefaultPort(db);
  runner.node.addDependency(db);
  assertAwaits(runner, /^Db$/, /Db\/SecurityGroup\/from/);
  assert.deepEqual(awaitedBy(runner.node.findChild('SecurityGroup')), []);
  assert.deepEqual(warningsOf(stack), []);
});

function newService(stack: Stack, vpc: ec2.IVpc): ecs.FargateService {
  const taskDefinition = new ecs.FargateTaskDefinition(stack, 'Task');
  taskDefinition.addContainer('Web', { image: ecs.ContainerImage.fromRegistry('web') });
  return new ecs.FargateService(stack, 'Service', { cluster: new ecs.Cluster(stack, 'Cluster', { vpc }), taskDefinition, minHealthyPercent: 100 });
}

for (const [kind, newClient] of [['a service', newService], ['an instance', newInstance]] as const) {
  test(`a migration runs after its database, and before ${kind} that the database admits`, () => {
    const stack = newStack();
    const vpc = newVpc(stack);
    const db = newDatabase(stack, vpc);
    const migrate = new CommandRunner(stack, 'Migrate', { command, vpc });
    migrate.connections.allowToDefaultPort(db);
    migrate.node.addDependency(db);
    const client = newClient(stack, vpc);
    client.connections.allowToDefaultPort(db);
    client.node.addDependency(migrate);
    assertAwaits(migrate, /^Db$/, /Db\/Secret\/Attachment/, /Db\/SecurityGroup\/from AppMigrate/);
    assertAwaits(client, /^Migrate$/);
    assert.deepEqual(warningsOf(stack), []);
  });
}

test("a dependency concerns the command alone when it is added as jsii does, through the node's prototype", () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const db = newDatabase(stack, vpc);
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  const unwanted = new s3.Bucket(stack, 'Unwanted');
  runner.connections.allowToDefaultPort(db);
  Node.prototype.addDependency.call(runner.node, db, unwanted);
  Node.prototype.removeDependency.call(runner.node, unwanted);
  assertAwaits(runner, /^Db$/, /Db\/SecurityGroup\/from/);
  assert.ok(!awaitedBy(runner).includes('Unwanted'));
  assert.deepEqual(['Role', 'SecurityGroup'].flatMap((id) => awaitedBy(runner.node.findChild(id))), []);
  assert.deepEqual(Object.entries(runner.node).filter(([, value]) => typeof value === 'function'), []);
});

test('it waits for a dependency that is no construct', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  runner.node.addDependency(new DependencyGroup(new s3.Bucket(stack, 'Bucket')));
  assertAwaits(runner, /^Bucket$/);
});

for (const kind of ['group', 'grant']) {
  test(`a ${kind} that would make a circle is refused, with advice that works`, () => {
    const waiting = (nodeOf: (runner: CommandRunner) => Node) => {
      const stack = newStack();
      const vpc = newVpc(stack);
      const db = newDatabase(stack, vpc);
      const runner = new CommandRunner(stack, 'Run', { command, vpc });
      runner.connections.allowToDefaultPort(db);
      nodeOf(runner).addDependency(kind === 'group' ? new DependencyGroup(db) : new sqs.Queue(stack, 'Queue').grantPurge(runner));
      return runner;
    };
    assert.throws(() => resourceOf(waiting((runner) => runner.node)), /App\/Run.* can't wait for .* Add that dependency to the CommandRunner's resource.node/);
    const advised = waiting((runner) => runner.resource.node);
    assertAwaits(advised, kind === 'group' ? /^Db$/ : /Role\/DefaultPolicy/);
    assert.deepEqual(awaitedBy(advised.node.findChild('Role')), []);
  });
}

test('a part of a dependency that waits for the command is left out with a warning', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  const bucket = new s3.Bucket(stack, 'Bucket');
  runner.node.addDependency(bucket);
  bucket.grantRead(new iam.AccountPrincipal('210987654321'), runner.output);
  assertAwaits(runner, /^Bucket$/);
  assert.match(warningsOf(stack).join('\n'), /^The command can't wait for App\/Bucket\/Policy\/Resource, a part of App\/Bucket, because it depends on the command.*$/);
});

test('a part of a dependency that has a condition is awaited, as the app asked', () => {
  const stack = newStack();
  const group = new Construct(stack, 'Group');
  new s3.CfnBucket(group, 'Bucket').cfnOptions.condition = new CfnCondition(stack, 'InIreland', { expression: Fn.conditionEquals(stack.region, 'eu-west-1') });
  const runner = new CommandRunner(stack, 'Run', { command });
  runner.node.addDependency(group);
  assertAwaits(runner, /^Group\/Bucket$/);
});

test('an order that contradicts itself stays an error', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  runner.node.addDependency(new s3.Bucket(stack, 'Bucket', { bucketName: runner.output }));
  assert.throws(() => resourceOf(runner), /dependency cycle/);
});

test("the app's order comes before a need of another command", () => {
  const stack = newStack();
  const group = new Construct(stack, 'Group');
  const role = new iam.Role(stack, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
  new CommandRunner(group, 'First', { command, role });
  const second = new CommandRunner(stack, 'Second', { command });
  second.node.addDependency(group);
  new s3.Bucket(stack, 'Bucket', { bucketName: second.output }).grantRead(role);
  assertAwaits(second, /^Group\/First$/);
  assert.match(warningsOf(stack).join('\n'), /^The command can't wait for App\/Role\/DefaultPolicy.*$/);
});

test("a dependency in another stack makes the command's stack wait", () => {
  const app = newApp();
  const [base, stack] = [new Stack(app, 'Base'), new Stack(app, 'App')];
  new s3.Bucket(base, 'Bucket');
  new CommandRunner(stack, 'Run', { command }).node.addDependency(base);
  app.synth();
  assert.deepEqual(stack.dependencies, [base]);
});

test('a command waits for the one that stores its secret, however each names it', () => {
  const stack = newStack();
  const arn = (name: string) => `arn:aws:secretsmanager:us-east-1:123456789012:secret:${name}-AbCdEf`;
  const byArn = (name: string) => secretsmanager.Secret.fromSecretCompleteArn(stack, `${name}ByArn`, arn(name));
  const byName = (name: string) => secretsmanager.Secret.fromSecretNameV2(stack, `${name}ByName`, name);
  const declared = (id: string, secretName?: string) => new secretsmanager.Secret(stack, id, { secretName });
  const [same, bare, imported] = [declared('Same'), declared('Bare'), byArn('imported')];
  const pairs = [
    [same, same],
    [bare, bare.attach(newDatabase(stack, newVpc(stack)))],
    [imported, imported],
    [byArn('db-reader'), byName('db-reader')],
    [byName('db-writer'), byArn('db-writer')],
    [declared('Named', 'named'), byName('named')],
  ] as const;
  const readers = pairs.map(([written, read], index) => {
    const reader = new CommandRunner(stack, `Read${index}`, { command, secrets: { A: Secret.fromSecretsManager(read, index % 2 ? undefined : 'a') } });
    new CfnCommandRunner(stack, `Write${index}`, { command, secretOutputs: { a: written.secretArn } });
    return reader;
  });
  assert.deepEqual(readers.map((reader) => awaitedBy(reader).filter((path) => path.startsWith('Write'))), pairs.map((_, index) => [`Write${index}`]));
});

test("a command that renews a secret doesn't wait for itself, and one that must read it first gets a warning", () => {
  const stack = newStack();
  const secret = new secretsmanager.Secret(stack, 'Secret');
  const secrets = { OLD: Secret.fromSecretsManager(secret) };
  const renew = new CommandRunner(stack, 'Renew', { command, secrets, secretOutputs: { a: secret } });
  renew.node.addDependency(new CommandRunner(stack, 'Before', { command, secrets }));
  assertAwaits(new CommandRunner(stack, 'After', { command, secrets }), /^Renew$/);
  assert.match(warningsOf(stack).join('\n'), /^The command can't wait for App\/Renew\/Resource, which stores one of its secrets, because it depends on the command.*$/);
});

test('it waits for the policies of resources that name its role', () => {
  const stack = newStack();
  const role = iam.Role.fromRoleName(stack, 'Role', 'fixed', { mutable: false, addGrantsToResources: true });
  const runner = new CommandRunner(stack, 'Run', {
    command,
    role,
    source: Source.fromBucket(new s3.Bucket(stack, 'Bucket'), 'a.zip'),
    secrets: { A: Secret.fromSecretsManager(new secretsmanager.Secret(stack, 'Secret')) },
  });
  new sqs.Queue(stack, 'Queue').grantPurge(runner);
  new s3.Bucket(stack, 'Unrelated', { enforceSSL: true });
  assert.deepEqual(awaitedBy(runner).sort(), ['Bucket/Policy', 'Queue/Policy', 'Run/InstanceProfile', 'Secret/Policy']);
});

test('a grant on what the command names is left out with a warning, and its own policy stays', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  new s3.Bucket(stack, 'Bucket', { bucketName: runner.value('Name') }).grantRead(runner);
  assert.deepEqual(awaitedBy(runner).sort(), ['Run/InstanceProfile', 'Run/Policy']);
  assert.match(warningsOf(stack).join(), /can't wait for App\/Run\/Role\/DefaultPolicy\/Resource, a policy of its role, because it depends on the command/);
});

test('a rule of a construct that waits for the command is left out with a warning', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  const server = newInstance(stack, vpc);
  server.connections.allowFrom(runner, ec2.Port.HTTP);
  server.node.addDependency(runner);
  assert.ok(awaitedBy(server).includes('Run'));
  assert.equal(warningsOf(stack).length, 1);
  assert.match(warningsOf(stack).join(), /can't wait for App\/Server\/InstanceSecurityGroup\/from .*, a rule that admits it/);
});

test('a policy with a condition is awaited only by a command with the same one', () => {
  const stack = newStack();
  const role = iam.Role.fromRoleName(stack, 'Role', 'shared');
  const policy = new iam.CfnRolePolicy(stack, 'Sometimes', { roleName: 'shared', policyName: 'sometimes' });
  const always = new CommandRunner(stack, 'Always', { command, role });
  const alike = new CommandRunner(stack, 'Alike', { command, role });
  const condition = new CfnCondition(stack, 'InIreland', { expression: Fn.conditionEquals(stack.region, 'eu-west-1') });
  policy.cfnOptions.condition = alike.resource.cfnOptions.condition = condition;
  assertAwaits(alike, /Sometimes/);
  assert.ok(!awaitedBy(always).includes('Sometimes'));
  assert.match(warningsOf(stack).join('\n'), /^The command can't wait for App\/Sometimes, .* it has a condition.*$/);
});

test('commands in a row on one instance make no circle and no warning', () => {
  const stack = newStack();
  const instance = newInstance(stack, newVpc(stack));
  const first = new CommandRunner(stack, 'First', { command, instance });
  const second = new CommandRunner(stack, 'Second', { command, instance });
  second.node.addDependency(first);
  new s3.Bucket(stack, 'Bucket', { bucketName: first.output }).grantRead(second);
  assertAwaits(second, /^First$/, /Second\/Policy/, /Second\/Grants/);
  assert.deepEqual(awaitedBy(second.node.findChild('Policy')), []);
  assert.deepEqual(warningsOf(stack), []);
});

test("of two commands that are granted each other's results, one waits and one warns", () => {
  const stack = newStack();
  const a = new CommandRunner(stack, 'A', { command });
  const b = new CommandRunner(stack, 'B', { command });
  new s3.Bucket(stack, 'OfA', { bucketName: a.output }).grantRead(b);
  new s3.Bucket(stack, 'OfB', { bucketName: b.output }).grantRead(a);
  assertAwaits(a, /A\/Role\/DefaultPolicy/);
  assert.match(warningsOf(stack).join('\n'), /^The command can't wait for App\/B\/Role\/DefaultPolicy.*$/);
});

test('a network, a database and an instance may be in an earlier stack', () => {
  const app = newApp();
  const [base, stack] = [new Stack(app, 'Base'), new Stack(app, 'App')];
  const vpc = newVpc(base);
  const db = newDatabase(base, vpc);
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  runner.connections.allowToDefaultPort(db);
  runner.node.addDependency(db);
  const onServer = new CommandRunner(stack, 'OnServer', { command, deleteCommand: command, instance: newInstance(base, vpc) });
  new sqs.Queue(stack, 'Queue').grantPurge(onServer);

  assertAwaits(runner, /Run\/SecurityGroup\/BaseDb.* to$|Run\/SecurityGroup\/BaseDb.* from$/);
  assertAwaits(onServer, /OnServer\/Policy/, /OnServer\/Grants/);
  assert.deepEqual([stack.dependencies, base.dependencies, warningsOf(stack)], [[base], [], []]);
});

test('a rule in a later stack gives a warning', () => {
  const app = newApp();
  const [stack, later] = [new Stack(app, 'App'), new Stack(app, 'Later')];
  const vpc = newVpc(stack);
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  newDatabase(later, vpc).connections.allowFrom(runner, ec2.Port.POSTGRES);
  assert.match(warningsOf(stack).join(), /can't wait for Later\/Db\/SecurityGroup\/from .* its stack depends on the command's/);
  assert.deepEqual(stack.dependencies, []);
});

test('a nested stack waits for the network around it, but not for a rule that waits for it', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const nested = new NestedStack(stack, 'Nested');
  const runner = new CommandRunner(nested, 'Run', { command, vpc });
  new ec2.SecurityGroup(stack, 'Outer', { vpc }).addIngressRule(runner.connections.securityGroups[0] as ec2.SecurityGroup, ec2.Port.HTTP);
  assert.ok(nested.nestedStackResource);
  assertAwaits(nested.nestedStackResource, /PrivateSubnet1\/DefaultRoute/, /PublicSubnet1\/DefaultRoute/);
  assertAwaits(runner, /Run\/Policy/);
  assert.match(warningsOf(stack).join(), /can't wait for App\/Outer\/from/);
});

test('a command waits for a nested stack that holds its network', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command, vpc: newVpc(new NestedStack(stack, 'Network')) });
  assertAwaits(runner, /Network.NestedStackResource/);
});

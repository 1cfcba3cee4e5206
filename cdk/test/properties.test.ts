import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CfnParameter, Duration, Size, type Stack, Tags } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as logs from 'aws-cdk-lib/aws-logs';
import * as s3 from 'aws-cdk-lib/aws-s3';
import * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import * as sns from 'aws-cdk-lib/aws-sns';
import { CfnCommandRunner, CommandRunner, type CommandRunnerProps, RerunOn, Secret, Source, WaitMode } from '../src';
import { idOf, newInstance, newStack, newVpc, resourceOf, resourcesOf, SCHEMA, TYPE } from './support';

const command = 'true';
const SECRET = 'arn:aws:secretsmanager:us-east-1:123456789012:secret:db-AbCdEf';

test('a bare command gets a role, a profile and the default log group', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  assert.deepEqual(resourceOf(runner).Properties, {
    Command: 'true',
    LogGroup: 'cloudformation-commandrunner-log-group',
    Role: { Ref: idOf(runner.node.findChild('InstanceProfile')) },
  });
  const types = Object.values(resourcesOf(stack)).map((resource) => resource.Type);
  assert.deepEqual(types.sort(), ['AWS::IAM::InstanceProfile', 'AWS::IAM::Policy', 'AWS::IAM::Role', TYPE]);
});

test('the construct can set every property of the schema', () => {
  const stack = newStack();
  const secret = secretsmanager.Secret.fromSecretCompleteArn(stack, 'Secret', SECRET);
  const runner = new CommandRunner(stack, 'Run', {
    command: 'create',
    updateCommand: 'update',
    rollbackCommand: 'undo',
    deleteCommand: 'delete',
    deleteAfterFailure: true,
    source: Source.fromBucket(s3.Bucket.fromBucketName(stack, 'Bucket', 'files'), 'app.zip', 'v1'),
    environment: { lower_case: 'a', EMPTY: '' },
    secrets: { PASSWORD: Secret.fromSecretsManager(secret, 'password') },
    secretOutputs: { 'key.pem': secret },
    triggers: ['t'],
    rerunOn: RerunOn.TRIGGERS,
    replaceOn: ['r'],
    timeout: Duration.hours(1),
    retries: 2,
    successExitCodes: ['0', '3'],
    waitMode: WaitMode.FULL_WAIT,
    logGroup: logs.LogGroup.fromLogGroupName(stack, 'Log', 'mine'),
    encryptionKey: kms.Key.fromKeyArn(stack, 'Key', 'arn:aws:kms:us-east-1:123456789012:key/k'),
    instanceProfile: iam.InstanceProfile.fromInstanceProfileName(stack, 'Profile', 'commands'),
    vpc: ec2.Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId: 'vpc-1', availabilityZones: ['a'], privateSubnetIds: ['subnet-1'] }),
    securityGroups: ['sg-1', 'sg-2'].map((id) => ec2.SecurityGroup.fromSecurityGroupId(stack, id, id)),
    associatePublicIpAddress: false,
    instanceType: new ec2.InstanceType('t4g.small'),
    machineImage: { getImage: () => ({ imageId: 'ami-1', osType: ec2.OperatingSystemType.LINUX, userData: ec2.UserData.forLinux() }) },
    volumeSize: Size.gibibytes(30),
    keepOnFailure: true,
    notificationTopics: [sns.Topic.fromTopicArn(stack, 'Topic', 'arn:aws:sns:us-east-1:123456789012:events')],
  });
  runner.value('Host');
  Tags.of(stack).add('team', 'data');

  const { Properties } = resourceOf(runner);
  assert.deepEqual(Properties, {
    Command: 'create',
    UpdateCommand: 'update',
    RollbackCommand: 'undo',
    DeleteCommand: 'delete',
    DeleteAfterFailure: true,
    Source: 's3://files/app.zip?versionId=v1',
    Environment: { lower_case: 'a', EMPTY: '' },
    Secrets: { PASSWORD: `${SECRET}:password::` },
    SecretOutputs: { 'key.pem': SECRET },
    Triggers: ['t'],
    RerunOn: 'Triggers',
    ReplaceOn: ['r'],
    Timeout: '3600',
    Retries: 2,
    SuccessExitCodes: ['0', '3'],
    WaitMode: 'FullWait',
    LogGroup: 'mine',
    KeyId: 'arn:aws:kms:us-east-1:123456789012:key/k',
    Role: 'commands',
    SubnetId: 'subnet-1',
    SecurityGroupId: 'sg-1,sg-2',
    AssociatePublicIpAddress: false,
    InstanceType: 't4g.small',
    ImageId: 'ami-1',
    VolumeSize: 30,
    KeepOnFailure: true,
    NotificationARNs: ['arn:aws:sns:us-east-1:123456789012:events'],
    Queries: { Value1: 'Host' },
    Tags: [{ Key: 'team', Value: 'data' }],
  });

  const unset = Object.keys(SCHEMA.properties).filter((name) => !(name in Properties) && !SCHEMA.readOnlyProperties.includes(`/properties/${name}`));
  // The first two exclude the others. The third is an account's workaround, which runner.resource can set.
  assert.deepEqual(unset, ['InstanceId', 'InstanceTags', 'DisableTerminateInstancesCheck']);
});

test('a timeout can come from a parameter', () => {
  const stack = newStack();
  const seconds = new CfnParameter(stack, 'Seconds', { type: 'Number' });
  const runner = new CommandRunner(stack, 'Run', { command, timeout: Duration.seconds(seconds.valueAsNumber) });
  assert.deepEqual(resourceOf(runner).Properties.Timeout, { Ref: 'Seconds' });
});

test('the instance goes to the first private subnet, and gets a public address only in a public one', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const inside = new CommandRunner(stack, 'Inside', { command, vpc });
  const outside = new CommandRunner(stack, 'Outside', { command, vpc, vpcSubnets: { subnetType: ec2.SubnetType.PUBLIC } });
  assert.deepEqual(resourceOf(inside).Properties.SubnetId, stack.resolve(vpc.privateSubnets[0]?.subnetId));
  assert.equal(resourceOf(inside).Properties.AssociatePublicIpAddress, undefined);
  assert.deepEqual(resourceOf(outside).Properties.SubnetId, stack.resolve(vpc.publicSubnets[0]?.subnetId));
  assert.equal(resourceOf(outside).Properties.AssociatePublicIpAddress, true);
});

test('a security group that is added later is attached, once', () => {
  const stack = newStack();
  const group = (id: string) => ec2.SecurityGroup.fromSecurityGroupId(stack, id, id);
  const first = group('sg-1');
  const runner = new CommandRunner(stack, 'Run', { command, securityGroups: [first] });
  runner.connections.addSecurityGroup(group('sg-2'), first);
  assert.equal(resourceOf(runner).Properties.SecurityGroupId, 'sg-1,sg-2');
});

test('too many security groups are refused when they are added later too', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const runner = new CommandRunner(stack, 'Run', { command, vpc });
  runner.connections.addSecurityGroup(...Array.from({ length: 16 }, (_, index) => new ec2.SecurityGroup(stack, `Group${index}`, { vpc })));
  assert.throws(() => resourceOf(runner), /App\/Run.*It has 17 security groups, and the limit is 16/);
});

test('the type name comes from the property, or else from the context', () => {
  const stack = newStack({ 'commandrunner:typeName': 'Acme::Tools::CommandRunner' });
  const usual = new CommandRunner(stack, 'Usual', { command });
  const lowLevel = new CfnCommandRunner(stack, 'LowLevel', { command });
  const named = new CommandRunner(stack, 'Named', { command, typeName: 'AWSUtility::CloudFormation::CommandRunner' });
  assert.equal(resourceOf(usual).Type, 'Acme::Tools::CommandRunner');
  assert.equal(resourceOf(lowLevel).Type, 'Acme::Tools::CommandRunner');
  assert.equal(resourceOf(named).Type, 'AWSUtility::CloudFormation::CommandRunner');
});

test('the low-level construct merges its tags with those of Tags.of', () => {
  const stack = newStack();
  const resource = new CfnCommandRunner(stack, 'Run', { command, tags: [{ key: 'a', value: '1' }] });
  Tags.of(stack).add('b', '2');
  assert.deepEqual(resourceOf(resource).Properties, { Command: 'true', Tags: [{ Key: 'a', Value: '1' }, { Key: 'b', Value: '2' }] });
});

test('each different value takes one numbered attribute', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  const values = [runner.value('Db.Host'), runner.value('Db.Port'), runner.value('Db.Host'), runner.output, runner.outputLines, runner.exitCode];
  const attributes = ['Value1', 'Value2', 'Value1', 'Output', 'OutputLines', 'ExitCode'];
  assert.deepEqual(stack.resolve(values), attributes.map((name) => ({ 'Fn::GetAtt': [idOf(runner), name] })));
  assert.deepEqual(resourceOf(runner).Properties.Queries, { Value1: 'Db.Host', Value2: 'Db.Port' });
});

test('an eleventh value is refused, and the ten stay usable', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command });
  'abcdefghij'.split('').forEach((query) => runner.value(query));
  assert.throws(() => runner.value('k'), /App\/Run: value\('k'\) is one too many: a command has 10 values, and they are a, b, c, .*j\. Pick/);
  assert.deepEqual(stack.resolve(runner.value('j')), { 'Fn::GetAtt': [idOf(runner), 'Value10'] });
});

test('what could only be empty is refused', () => {
  const stack = newStack();
  const detached = new CommandRunner(stack, 'Detached', { command, waitMode: WaitMode.NO_WAIT });
  assert.throws(() => detached.value('a'), /value\(\) would be empty/);
  assert.throws(() => detached.output, /output would be empty/);
  assert.throws(() => detached.connections, /no security group to connect/);
  assert.throws(() => new CommandRunner(stack, 'Run', { command }).value(' '), /needs a JMESPath expression/);
});

const role = (stack: Stack) => iam.Role.fromRoleName(stack, 'Role', 'given');
const secret = (stack: Stack) => new secretsmanager.Secret(stack, 'Secret');

const mistakes: [RegExp, (stack: Stack) => CommandRunnerProps][] = [
  [/give a command/, () => ({ command: '' })],
  [/with instance, nothing is launched. Remove vpc, keepOnFailure/, (s) => {
    const vpc = newVpc(s);
    return { instance: newInstance(s, vpc), vpc, keepOnFailure: false };
  }],
  [/with instanceId, nothing is launched. Remove volumeSize/, () => ({ instanceId: 'i-01234567', volumeSize: Size.gibibytes(9) })],
  [/instance or instanceId, not both/, (s) => ({ instance: newInstance(s, newVpc(s)), instanceId: 'i-01234567' })],
  [/instanceId is empty/, () => ({ instanceId: '' })],
  [/instance has a role already/, (s) => ({ instance: newInstance(s, newVpc(s)), role: role(s) })],
  [/instanceProfile has a role already/, (s) => ({ instanceProfile: new iam.InstanceProfile(s, 'Profile'), role: role(s) })],
  [/Server runs Windows/, (s) => ({ instance: newInstance(s, newVpc(s), { machineImage: ec2.MachineImage.genericWindows({}) }) })],
  [/machineImage is Windows/, () => ({ machineImage: ec2.MachineImage.genericWindows({}) })],
  [/vpcSubnets needs vpc/, () => ({ vpcSubnets: {} })],
  [/selects no subnet/, (s) => ({ vpc: newVpc(s), vpcSubnets: { subnets: [] } })],
  [/securityGroups is empty/, () => ({ securityGroups: [] })],
  [/source must come from Source.fromAsset/, () => ({ source: 'migrations' as unknown as Source })],
  [/"app\/" is a prefix/, (s) => ({ source: Source.fromBucket(new s3.Bucket(s, 'Bucket'), 'app/') })],
  [/"db-host" is no name for a variable/, () => ({ environment: { 'db-host': 'a' } })],
  [/A in secrets must come from this package's Secret/, (s) => ({ secrets: { A: secret(s) as unknown as Secret } })],
  [/A is in both/, (s) => ({ environment: { A: 'a' }, secrets: { A: Secret.fromSecretsManager(secret(s)) } })],
  [/"..\/key" in secretOutputs names a file/, (s) => ({ secretOutputs: { '../key': secret(s) } })],
  [/timeout in seconds must be a whole number from 1 to 43200, not 46800/, () => ({ timeout: Duration.hours(13) })],
  [/timeout in seconds .* not 1.5/, () => ({ timeout: Duration.millis(1500) })],
  [/retries .* from 0 to 10, not 11/, () => ({ retries: 11 })],
  [/typeName must look like/, () => ({ typeName: 'CommandRunner' })],
];

for (const [message, props] of mistakes) {
  test(`refuses with: ${message.source}`, () => {
    const stack = newStack();
    assert.throws(() => new CommandRunner(stack, 'Run', { command, ...props(stack) }), message);
  });
}

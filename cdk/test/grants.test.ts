import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as logs from 'aws-cdk-lib/aws-logs';
import * as s3 from 'aws-cdk-lib/aws-s3';
import * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import * as ssm from 'aws-cdk-lib/aws-ssm';
import { CommandRunner, type CommandRunnerProps, Secret, Source } from '../src';
import { idOf, MIGRATIONS, newApp, newInstance, newStack, newVpc, resourceOf, resourcesOf, statementsOf, warningsOf } from './support';

const command = 'true';
const HERE = 'us-east-1:123456789012';
const SECRET = `arn:aws:secretsmanager:${HERE}:secret:db-AbCdEf`;
const KEY = `arn:aws:kms:${HERE}:key/k`;
const LOG = `logs:CreateLogGroup,logs:CreateLogStream,logs:PutLogEvents on arn:aws:logs:${HERE}:log-group:cloudformation-commandrunner-log-group:*`;
const SSM_AGENT = ['ec2messages:*', 'ssm:UpdateInstanceInformation', 'ssmmessages:*'];

/** Returns a stack in which ARNs are plain text. */
function placedStack(): Stack {
  return new Stack(newApp({ '@aws-cdk/core:enablePartitionLiterals': true }), 'App', { env: { account: '123456789012', region: 'us-east-1' } });
}

/** Returns a line for each statement that the properties bring about, and the resource's properties. */
function granted(props: (stack: Stack) => CommandRunnerProps): { lines: string[]; properties: Record<string, unknown> } {
  const stack = placedStack();
  const runner = new CommandRunner(stack, 'Run', { command, ...props(stack) });
  const lines = statementsOf(runner.node.findChild('Policy')).map(({ Action, Resource, Condition }) =>
    [String(Action), 'on', String(Resource), ...(Condition ? [JSON.stringify(Condition)] : [])].join(' '),
  );
  assert.deepEqual(Object.keys(resourceOf(runner.node.findChild('Role')).Properties), ['AssumeRolePolicyDocument', 'Path']);
  Template.fromStack(stack).resourceCountIs('AWS::IAM::Policy', 1);
  return { lines, properties: resourceOf(runner).Properties };
}

const via = (service: string) => `{"StringLike":{"kms:ViaService":"${service}.*"}}`;
const key = (stack: Stack) => kms.Key.fromKeyArn(stack, 'Key', KEY);

test('an asset is the only object that the role may read', () => {
  const { lines, properties } = granted(() => ({ source: Source.fromAsset(MIGRATIONS) }));
  const object = /^s3:\/\/(cdk-hnb659fds-assets-123456789012-us-east-1\/[0-9a-f]{64}\.zip)$/.exec(properties.Source as string);
  assert.ok(object, JSON.stringify(properties.Source));
  assert.deepEqual(lines, [`s3:GetObject on arn:aws:s3:::${String(object[1])}`, LOG]);
});

test('a version of an encrypted object needs another action, and its key', () => {
  const { lines } = granted((stack) => ({
    source: Source.fromBucket(s3.Bucket.fromBucketAttributes(stack, 'Bucket', { bucketName: 'files', encryptionKey: key(stack) }), 'a.zip', 'v1'),
  }));
  assert.deepEqual(lines, ['s3:GetObjectVersion on arn:aws:s3:::files/a.zip', `kms:Decrypt on ${KEY} ${via('s3')}`, LOG]);
});

test('a secret can only be read, and a secret output only written', () => {
  const secret = (stack: Stack) => secretsmanager.Secret.fromSecretAttributes(stack, 'Secret', { secretCompleteArn: SECRET, encryptionKey: key(stack) });
  const read = granted((stack) => ({ secrets: { A: Secret.fromSecretsManager(secret(stack), undefined, { versionStage: 'AWSPREVIOUS' }) } }));
  assert.deepEqual(read.lines, [`secretsmanager:GetSecretValue on ${SECRET}`, `kms:Decrypt on ${KEY} ${via('secretsmanager')}`, LOG]);
  assert.deepEqual(read.properties.Secrets, { A: `${SECRET}::AWSPREVIOUS:` });
  assert.deepEqual(granted((stack) => ({ secretOutputs: { a: secret(stack) } })).lines, [
    `secretsmanager:PutSecretValue on ${SECRET}`,
    `kms:Decrypt,kms:GenerateDataKey on ${KEY} ${via('secretsmanager')}`,
    LOG,
  ]);
});

test('a secret that is known by name is granted with any ending', () => {
  const { lines, properties } = granted((stack) => ({
    secrets: { A: Secret.fromSecretsManager(secretsmanager.Secret.fromSecretNameV2(stack, 'Secret', 'db')) },
  }));
  assert.deepEqual(properties.Secrets, { A: `arn:aws:secretsmanager:${HERE}:secret:db` });
  assert.deepEqual(lines, [`secretsmanager:GetSecretValue on arn:aws:secretsmanager:${HERE}:secret:db-??????`, LOG]);
});

test('a parameter needs one action, and its key', () => {
  const { lines, properties } = granted((stack) => ({
    secrets: {
      A: Secret.fromSsmParameter(
        ssm.StringParameter.fromSecureStringParameterAttributes(stack, 'Token', { parameterName: '/app/token', encryptionKey: key(stack) }),
      ),
    },
  }));
  assert.deepEqual(properties.Secrets, { A: `arn:aws:ssm:${HERE}:parameter/app/token` });
  assert.deepEqual(lines, [`ssm:GetParameter on arn:aws:ssm:${HERE}:parameter/app/token`, `kms:Decrypt on ${KEY} ${via('ssm')}`, LOG]);
});

const THROUGH_S3 = { StringLike: { 'kms:ViaService': 's3.*' } };
const encrypted = (stack: Stack, encryptionKey: kms.IKey) =>
  Source.fromBucket(s3.Bucket.fromBucketAttributes(stack, 'Bucket', { bucketName: 'files', encryptionKey }), 'a.zip');

test("a key that may be another account's is held to the service too", () => {
  for (const [stack, arn] of [[newStack(), KEY], [placedStack(), 'arn:aws:kms:us-east-1:210987654321:key/k']] as const) {
    const runner = new CommandRunner(stack, 'Run', { command, source: encrypted(stack, kms.Key.fromKeyArn(stack, 'Key', arn)) });
    const statements = statementsOf(runner.node.findChild('Policy')).filter(({ Action }) => Action === 'kms:Decrypt');
    assert.deepEqual(statements, [{ Action: 'kms:Decrypt', Effect: 'Allow', Resource: arn, Condition: THROUGH_S3 }]);
  }
});

test("a key that doesn't trust its account names the role in its own policy, held to the service", () => {
  const stack = newStack();
  const resource = new kms.CfnKey(stack, 'Key', { keyPolicy: { Statement: [] } });
  const runner = new CommandRunner(stack, 'Run', { command, source: encrypted(stack, kms.Key.fromCfnKey(resource)) });
  const Principal = { AWS: stack.resolve(runner.role?.roleArn) as unknown };
  assert.deepEqual(resourceOf(resource).Properties.KeyPolicy, {
    Statement: [{ Action: 'kms:Decrypt', Effect: 'Allow', Principal, Resource: '*', Condition: THROUGH_S3 }],
    Version: '2012-10-17',
  });
  assert.deepEqual(statementsOf(runner.node.findChild('Policy')).find(({ Action }) => Action === 'kms:Decrypt')?.Condition, THROUGH_S3);
});

test('a given log group is written to, but not created', () => {
  const { lines } = granted((stack) => ({ logGroup: logs.LogGroup.fromLogGroupName(stack, 'Log', 'mine') }));
  assert.deepEqual(lines, [`logs:CreateLogStream,logs:PutLogEvents on arn:aws:logs:${HERE}:log-group:mine:*`]);
});

test('an instance that is kept on failure allows a session', () => {
  assert.deepEqual(granted(() => ({ keepOnFailure: true })).lines, [`${SSM_AGENT.join()} on *`, LOG]);
});

test('an instance consents once, before it boots, and its role gets the grants', () => {
  const stack = newStack();
  const instance = newInstance(stack, newVpc(stack));
  const runner = new CommandRunner(stack, 'Run', { command, instance, source: Source.fromAsset(MIGRATIONS) });
  CommandRunner.allowOn(instance);
  new sqs.Queue(stack, 'Queue').grantPurge(runner);

  const defaultPolicy = instance.role.node.findChild('DefaultPolicy');
  assert.deepEqual(statementsOf(defaultPolicy), [{ Action: SSM_AGENT, Effect: 'Allow', Resource: '*' }]);
  assert.ok(resourceOf(instance).DependsOn?.includes(idOf(defaultPolicy)));
  const consenting = Object.entries(resourcesOf(stack)).filter(([, resource]) => JSON.stringify(resource).includes('"Key":"commandrunner:allow","Value":{"Ref":"AWS::StackName"}'));
  assert.deepEqual(consenting.map(([id]) => id), [idOf(instance)]);

  assert.deepEqual(Object.keys(resourceOf(runner).Properties).sort(), ['Command', 'InstanceId', 'LogGroup', 'Source']);
  for (const [id, action] of [['Policy', 's3:GetObject'], ['Grants', 'sqs:PurgeQueue']] as const) {
    assert.deepEqual(resourceOf(runner.node.findChild(id)).Properties.Roles, [{ Ref: idOf(instance.role) }]);
    assert.ok(statementsOf(runner.node.findChild(id))[0]?.Action.includes(action));
  }
  assert.equal(runner.connections, instance.connections);
});

test('a bastion host can be the instance', () => {
  const stack = newStack();
  const instance = new ec2.BastionHostLinux(stack, 'Bastion', { vpc: newVpc(stack) });
  const runner = new CommandRunner(stack, 'Run', { command, instance });
  assert.equal(runner.role, instance.role);
  Template.fromStack(stack).hasResourceProperties('AWS::EC2::Instance', { Tags: Match.arrayWith([{ Key: 'commandrunner:allow', Value: { Ref: 'AWS::StackName' } }]) });
});

test('two stacks give one role policies of different names', () => {
  const app = newApp();
  const runners = ['One', 'Two'].map((id) => {
    const stack = new Stack(app, id);
    return new CommandRunner(stack, 'Run', { command, instanceId: 'i-01234567', role: iam.Role.fromRoleName(stack, 'Role', 'server') });
  });
  const [one, two] = runners.map((runner) => resourceOf(runner.node.findChild('Policy')).Properties);
  assert.deepEqual([one?.Roles, two?.Roles], [['server'], ['server']]);
  assert.notEqual(one?.PolicyName, two?.PolicyName);
});

test('a role that may not be changed gets no policy', () => {
  const stack = newStack();
  const runner = new CommandRunner(stack, 'Run', { command, role: iam.Role.fromRoleName(stack, 'Role', 'fixed', { mutable: false }) });
  Template.fromStack(stack).resourceCountIs('AWS::IAM::Policy', 0);
  assert.deepEqual(resourceOf(runner).DependsOn, [idOf(runner.node.findChild('InstanceProfile'))]);
  assert.deepEqual(warningsOf(stack), []);
});

test('with addGrantsToResources, such a role is named in the policies of resources, and a warning gives each statement', () => {
  const stack = placedStack();
  const arn = 'arn:aws:iam::123456789012:role/fixed';
  const role = iam.Role.fromRoleArn(stack, 'Role', arn, { mutable: false, addGrantsToResources: true });
  const [bucket, queue] = [new s3.Bucket(stack, 'Bucket'), new sqs.Queue(stack, 'Queue')];
  queue.grant(new CommandRunner(stack, 'Run', { command, role, source: Source.fromBucket(bucket, 'a.zip') }), 'sqs:PurgeQueue');
  const statements = [bucket, queue].flatMap((resource) => statementsOf(resource.node.findChild('Policy')));
  assert.deepEqual(statements.map(({ Action, Principal }) => [Action, Principal]), [['s3:GetObject', { AWS: arn }], ['sqs:PurgeQueue', { AWS: arn }]]);
  Template.fromStack(stack).resourceCountIs('AWS::IAM::Policy', 0);
  assert.match(warningsOf(stack).join(), /App\/Role can't be changed.*logs:PutLogEvents/);
});

test('with no role to change, a warning gives the statement', () => {
  const stack = newStack();
  const secret = new secretsmanager.Secret(stack, 'Secret', { encryptionKey: new kms.Key(stack, 'Key') });
  new CommandRunner(stack, 'Run', { command, instanceId: 'i-01234567', source: Source.fromAsset(MIGRATIONS), secretOutputs: { a: secret } });
  const warnings = warningsOf(stack).join();
  for (const action of ['s3:GetObject', 'secretsmanager:PutSecretValue', 'kms:GenerateDataKey', 'kms:ViaService', 'logs:PutLogEvents']) {
    assert.ok(warnings.includes(action), `${action} is not in: ${warnings}`);
  }
  assert.ok(warnings.includes(`{"Action":"secretsmanager:PutSecretValue","Effect":"Allow","Resource":{"Ref":"${idOf(secret)}"}}`), warnings);
});

test("a replaced command keeps its old policy for its deleteCommand, and any other's policy is updated", () => {
  const policyFor = (object: string, props: CommandRunnerProps) => {
    const stack = newStack();
    const source = Source.fromBucket(new s3.Bucket(stack, 'Bucket'), object);
    const runner = new CommandRunner(stack, 'Run', { command, source, ...props });
    const policy = runner.node.findChild('Policy');
    assert.ok(resourceOf(runner).DependsOn?.includes(idOf(policy)));
    return { id: idOf(policy), name: resourceOf(policy).Properties.PolicyName };
  };
  const replaced = { deleteCommand: 'true', replaceOn: ['1'] };
  const [before, after] = [policyFor('a.zip', replaced), policyFor('b.zip', replaced)];
  assert.notEqual(before.id, after.id);
  assert.notEqual(before.name, after.name);
  assert.deepEqual(policyFor('a.zip', replaced), before);
  assert.deepEqual(policyFor('a.zip', { deleteCommand: 'true' }), policyFor('b.zip', { deleteCommand: 'true' }));
});

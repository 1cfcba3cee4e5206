// A rollback restores each resource that both versions have, in the order of their dependencies, and deletes the
// others last. So of its version's policies, a rollbackCommand finds those that the earlier one lacks or has unchanged.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Stack } from 'aws-cdk-lib';
import * as s3 from 'aws-cdk-lib/aws-s3';
import * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { CommandRunner, type CommandRunnerProps, Secret, Source } from '../src';
import { newApp, newInstance, newStack, newVpc, type Resource, resourceOf, resourcesOf } from './support';

type Policies = Record<string, Resource>;

/** Returns the policies that a command waits for. Its source, its secret and a grant all have the version's name. */
function policiesOf(version: string, propsFor: (stack: Stack) => CommandRunnerProps): Policies {
  const stack = newStack();
  const secret = secretsmanager.Secret.fromSecretNameV2(stack, 'Secret', `secret-${version}`);
  const runner = new CommandRunner(stack, 'Run', {
    command: 'up',
    source: Source.fromBucket(s3.Bucket.fromBucketName(stack, 'Bucket', 'files'), `source-${version}`),
    secrets: { TOKEN: Secret.fromSecretsManager(secret) },
    ...propsFor(stack),
  });
  sqs.Queue.fromQueueArn(stack, 'Queue', `arn:aws:sqs:us-east-1:123456789012:queue-${version}`).grantPurge(runner);
  const { DependsOn } = resourceOf(runner);
  const awaited = Object.entries(resourcesOf(stack)).filter(([id]) => DependsOn?.includes(id));
  return Object.fromEntries(awaited.filter(([, { Type }]) => Type === 'AWS::IAM::Policy'));
}

function allowedInRollback(earlier: Policies, undone: Policies): string[] {
  const present = Object.values({ ...undone, ...earlier });
  const names = present.map(({ Properties }) => Properties.PolicyName);
  assert.equal(new Set(names).size, names.length, 'two policies of one name overwrite each other');
  return ['source-two', 'secret-two', 'queue-two'].filter((name) => JSON.stringify(present).includes(name));
}

const hosts: Record<string, (stack: Stack) => CommandRunnerProps> = {
  'a new instance': () => ({}),
  'an existing instance': (stack) => ({ instance: newInstance(stack, newVpc(stack)) }),
};

for (const [name, plain] of Object.entries(hosts)) {
  test(`on ${name}, a rollbackCommand keeps the source, the secrets and the grants of its version`, () => {
    const undoing = (stack: Stack) => ({ ...plain(stack), rollbackCommand: 'down' });
    const all = ['source-two', 'secret-two', 'queue-two'];
    assert.deepEqual(allowedInRollback(policiesOf('one', undoing), policiesOf('two', undoing)), all);
    assert.deepEqual(allowedInRollback(policiesOf('one', plain), policiesOf('two', undoing)), all);
    assert.deepEqual(allowedInRollback(policiesOf('one', plain), policiesOf('two', plain)), []);
    assert.deepEqual(policiesOf('one', undoing), policiesOf('one', undoing));
  });
}

test("a command with a rollbackCommand waits for its grant on another stack's resource", () => {
  const app = newApp();
  const queue = new sqs.Queue(new Stack(app, 'Base'), 'Queue');
  const stack = new Stack(app, 'App');
  const runner = new CommandRunner(stack, 'Run', { command: 'up', rollbackCommand: 'down' });
  queue.grantPurge(runner);
  const resources = resourcesOf(stack);
  const awaited = resourceOf(runner).DependsOn?.map((id) => resources[id]) ?? [];
  assert.ok(!awaited.includes(undefined));
  assert.match(JSON.stringify(awaited), /sqs:PurgeQueue/);
});

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { NestedStack, Stack, Tags } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct, IConstruct } from 'constructs';
import { CommandRunner } from '../src';
import { newApp, newInstance, newStack, newVpc, resourceOf, warningsOf } from './support';

const command = 'true';
const TAG = 'commandrunner:allow';

function newRole(scope: Construct): iam.Role {
  return new iam.Role(scope, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
}

function consentOf(construct: IConstruct): unknown {
  const tags = resourceOf(construct).Properties.Tags as { Key: string; Value: unknown }[] | undefined;
  return tags?.find(({ Key }) => Key === TAG)?.Value;
}

test('a role under the same root stack needs no tag', () => {
  const stack = newStack();
  const role = newRole(stack);
  new CommandRunner(new NestedStack(stack, 'Nested'), 'Run', { command, role });
  const own = new CommandRunner(stack, 'Own', { command }).node.findChild('Role');
  assert.deepEqual([consentOf(role), consentOf(own)], [undefined, undefined]);
});

test('a role in another stack names the root stacks that use it, each once, and waits for none', () => {
  const app = newApp();
  const [base, one, two] = [new Stack(app, 'Base'), new Stack(app, 'One', { stackName: 'orders' }), new Stack(app, 'Two')];
  const role = newRole(base);
  new CommandRunner(one, 'Run', { command, role });
  new CommandRunner(one, 'Again', { command, role });
  new CommandRunner(new NestedStack(two, 'Nested'), 'Run', { command, role: role.withoutPolicyUpdates() });
  assert.equal(consentOf(role), 'orders Two');
  assert.deepEqual([base.dependencies, warningsOf(one)], [[], []]);
});

test("a role gets the tag if its profile is another stack's, or is imported", () => {
  const app = newApp();
  const [base, stack] = [new Stack(app, 'Base'), new Stack(app, 'App')];
  const elsewhere = new iam.InstanceProfile(base, 'Profile');
  new CommandRunner(stack, 'Elsewhere', { command, instanceProfile: elsewhere });
  const role = newRole(stack);
  const instanceProfileArn = 'arn:aws:iam::123456789012:instance-profile/shared';
  new CommandRunner(stack, 'Imported', { command, instanceProfile: iam.InstanceProfile.fromInstanceProfileAttributes(stack, 'Profile', { instanceProfileArn, role }) });
  assert.ok(elsewhere.role);
  assert.deepEqual([consentOf(elsewhere.role), consentOf(role)], ['App', { Ref: 'AWS::StackName' }]);
});

test('for an imported role or profile, a message says what its owner must add', () => {
  const stack = newStack();
  new CommandRunner(stack, 'AsRole', { command, role: iam.Role.fromRoleName(stack, 'Role', 'shared') });
  new CommandRunner(stack, 'AsProfile', { command, instanceProfile: iam.InstanceProfile.fromInstanceProfileName(stack, 'Profile', 'shared') });
  const found = Annotations.fromStack(stack).findInfo('*', Match.stringLikeRegexp(`must add App to its tag ${TAG}`));
  assert.deepEqual(found.map(({ id }) => id), ['/App/AsRole', '/App/AsProfile']);
});

for (const [value, warnings] of [['true', 0], ['Other App', 0], ['Other', 1], ['false', 1]] as const) {
  test(`the app's own tag "${value}" stays, with ${warnings} warnings`, () => {
    const app = newApp();
    const [role, stack] = [newRole(new Stack(app, 'Base')), new Stack(app, 'App')];
    Tags.of(role).add(TAG, value);
    new CommandRunner(stack, 'Run', { command, role });
    assert.equal(consentOf(role), value);
    assert.equal(warningsOf(stack).filter((warning) => warning.includes('Add App to it')).length, warnings);
  });
}

test('more names than a tag holds are refused', () => {
  const app = newApp();
  const role = newRole(new Stack(app, 'Base'));
  for (const letter of 'ABC') {
    new CommandRunner(new Stack(app, letter.repeat(100)), 'Run', { command, role });
  }
  assert.throws(() => app.synth(), /names more stacks than fit in 256 characters/);
});

test('an instance names the stacks that have commands on it, and those of allowOn', () => {
  const app = newApp();
  const base = new Stack(app, 'Base');
  const instance = newInstance(base, newVpc(base));
  new CommandRunner(new Stack(app, 'App'), 'Run', { command, instance });
  CommandRunner.allowOn(instance, new Stack(app, 'Leaving'));
  CommandRunner.allowOn(instance);
  assert.deepEqual(consentOf(instance), { 'Fn::Join': ['', ['App Leaving ', { Ref: 'AWS::StackName' }]] });
  assert.deepEqual(base.dependencies, []);
});

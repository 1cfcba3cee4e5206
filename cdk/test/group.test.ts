import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Stack } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { CommandRunner, type CommandRunnerProps } from '../src';
import {
  idOf, newApp, newDatabase, newStack, newVpc, resourceOf, resourcesOf, statementsOf, warningsOf,
} from './support';

const command = 'true';
const machineImage = ec2.MachineImage.fromSsmParameter('/images/server');
const instanceType = new ec2.InstanceType('t3.micro');

function newGroup(scope: Construct, vpc: ec2.IVpc, image = machineImage): autoscaling.AutoScalingGroup {
  return new autoscaling.AutoScalingGroup(scope, 'Fleet', { vpc, instanceType, machineImage: image });
}

function consentOf(group: autoscaling.AutoScalingGroup): unknown {
  return (resourceOf(group).Properties.Tags as { Key: string }[]).find(({ Key }) => Key === 'commandrunner:allow');
}

/** Returns all that a resource waits for by DependsOn or a Ref, directly or not. */
function awaitedBy(construct: Construct): Set<string> {
  const resources = resourcesOf(Stack.of(construct));
  const reached = new Set([idOf(construct)]);
  for (const id of reached) {
    const text = JSON.stringify(resources[id]);
    Object.keys(resources).filter((other) => text.includes(`"${other}"`)).forEach((other) => reached.add(other));
  }
  return reached;
}

for (const usesTemplate of [false, true]) {
  test(`a group with a launch ${usesTemplate ? 'template' : 'configuration'} consents, and gets the grants`, () => {
    const stack = newStack({ '@aws-cdk/aws-autoscaling:generateLaunchTemplateInsteadOfLaunchConfig': usesTemplate });
    const group = newGroup(stack, newVpc(stack));
    const runner = new CommandRunner(stack, 'Run', { command, autoScalingGroup: group });

    const { Properties, DependsOn } = resourceOf(runner);
    assert.deepEqual(Properties.InstanceTags, { 'aws:autoscaling:groupName': { Ref: idOf(group) } });
    assert.equal(Properties.Role, undefined);
    assert.ok(DependsOn?.includes(idOf(group)));
    const consent = { Key: 'commandrunner:allow', Value: { Ref: 'AWS::StackName' }, PropagateAtLaunch: true };
    assert.deepEqual(consentOf(group), consent);

    const agentPolicy = group.role.node.findChild('DefaultPolicy');
    const actions = statementsOf(agentPolicy).flatMap(({ Action }) => Action);
    assert.deepEqual(actions, ['ec2messages:*', 'ssm:UpdateInstanceInformation', 'ssmmessages:*']);
    assert.ok(awaitedBy(group).has(idOf(agentPolicy)), 'an instance may boot before its SSM Agent is allowed');
    assert.deepEqual(resourceOf(runner.node.findChild('Policy')).Properties.Roles, [{ Ref: idOf(group.role) }]);
    assert.deepEqual(warningsOf(stack), []);
  });
}

test("a command on a group waits for the routes of all the group's subnets, its endpoints and its rules", () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const group = newGroup(stack, vpc);
  const runner = new CommandRunner(stack, 'Run', { command, autoScalingGroup: group });
  const endpoint = vpc.addGatewayEndpoint('S3', { service: ec2.GatewayVpcEndpointAwsService.S3 });
  runner.connections.allowToDefaultPort(newDatabase(stack, vpc));

  assert.equal(runner.connections, group.connections);
  const rules = Object.entries(resourcesOf(stack)).filter(([, { Type }]) => Type === 'AWS::EC2::SecurityGroupIngress');
  const routes = vpc.privateSubnets.map((subnet) => idOf(subnet.node.findChild('DefaultRoute')));
  const wanted = [...routes, idOf(endpoint), ...rules.map(([id]) => id)];
  assert.equal(wanted.length, 4);
  const { DependsOn } = resourceOf(runner);
  assert.deepEqual(wanted.filter((id) => !DependsOn?.includes(id)), []);
});

test('a group in another stack names the stacks that have commands on it, and those of allowOnGroup', () => {
  const app = newApp();
  const base = new Stack(app, 'Base');
  const group = newGroup(base, newVpc(base));
  new CommandRunner(new Stack(app, 'App'), 'Run', { command, autoScalingGroup: group });
  CommandRunner.allowOnGroup(group, new Stack(app, 'Leaving'));
  assert.deepEqual(consentOf(group), { Key: 'commandrunner:allow', Value: 'App Leaving', PropagateAtLaunch: true });
  assert.deepEqual(base.dependencies, []);
});

test("for a group with an imported launch template, warnings give the role's statements", () => {
  const stack = newStack();
  const launchTemplate = ec2.LaunchTemplate.fromLaunchTemplateAttributes(stack, 'Lt', { launchTemplateId: 'lt-1' });
  const group = new autoscaling.AutoScalingGroup(stack, 'Fleet', { vpc: newVpc(stack), launchTemplate });
  const runner = new CommandRunner(stack, 'Run', { command, autoScalingGroup: group });
  assert.equal(runner.role, undefined);
  assert.throws(() => runner.connections, /no security group/);
  assert.match(warningsOf(stack).join(), /logs:PutLogEvents/);
});

test('instanceTags launch nothing, and the role that comes with them gets the grants', () => {
  const stack = newStack();
  const role = iam.Role.fromRoleName(stack, 'Role', 'servers');
  const runner = new CommandRunner(stack, 'Run', { command, instanceTags: { app: 'orders' }, role });
  assert.deepEqual(resourceOf(runner).Properties.InstanceTags, { app: 'orders' });
  assert.deepEqual(resourceOf(runner.node.findChild('Policy')).Properties.Roles, ['servers']);
  assert.equal(Object.keys(resourcesOf(stack)).length, 2);
});

test('what a group or instanceTags cannot go with', () => {
  const stack = newStack();
  const vpc = newVpc(stack);
  const autoScalingGroup = newGroup(stack, vpc);
  const instanceTags = { app: 'orders' };
  const windows = ec2.MachineImage.fromSsmParameter('/images/windows', { os: ec2.OperatingSystemType.WINDOWS });
  const imported = autoscaling.AutoScalingGroup.fromAutoScalingGroupName(stack, 'Imported', 'theirs');
  const mistakes: [CommandRunnerProps, RegExp][] = [
    [{ autoScalingGroup, instanceTags }, /give autoScalingGroup or instanceTags, not both/],
    [{ instanceId: 'i-1', instanceTags }, /give instanceId or instanceTags, not both/],
    [{ instanceTags: {} }, /instanceTags is empty/],
    [{ instanceTags, vpc }, /with instanceTags, nothing is launched. Remove vpc/],
    [{ autoScalingGroup, role: autoScalingGroup.role }, /autoScalingGroup has a role already/],
    [{ autoScalingGroup: imported }, /doesn't declare the group App\/Imported/],
    [{ autoScalingGroup: newGroup(newStack(), vpc, windows) }, /runs Windows/],
  ];
  for (const [index, [props, message]] of mistakes.entries()) {
    assert.throws(() => new CommandRunner(stack, `Run${index}`, { command, ...props }), message);
  }
});

// Mistakes that show at synthesis, and so need not wait for a deployment.

import { Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { CommandRunnerProps } from '../props';
import { FILE, MAX_GROUPS, MAX_RETRIES, MAX_TIMEOUT, MAX_TOPICS, VARIABLE } from './limits';

type Name = keyof CommandRunnerProps;

const LAUNCH: Name[] = [
  'instanceProfile',
  'vpc',
  'vpcSubnets',
  'securityGroups',
  'associatePublicIpAddress',
  'instanceType',
  'machineImage',
  'volumeSize',
  'keepOnFailure',
  'notificationTopics',
];

/** Returns an error that names the construct. */
export function mistake(scope: Construct, message: string): Error {
  return new Error(`${scope.node.path}: ${message}`);
}

export function checkProps(scope: Construct, props: CommandRunnerProps): void {
  const [problem] = [...placeProblems(props), ...commandProblems(props), ...limitProblems(props)];
  if (problem) {
    throw mistake(scope, problem);
  }
}

function* placeProblems(props: CommandRunnerProps): Generator<string> {
  const given = (names: Name[]) => names.filter((name) => props[name] !== undefined);
  const [existing, another] = given(['instance', 'instanceId', 'autoScalingGroup', 'instanceTags']);
  const [withRole] = given(['instance', 'autoScalingGroup', 'instanceProfile']);
  const launch = given(LAUNCH);
  if (existing && another) {
    yield `give ${existing} or ${another}, not both.`;
  }
  if (props.instanceTags && Object.keys(props.instanceTags).length === 0) {
    yield 'instanceTags is empty. Leave it out to run on a new instance.';
  }
  if (props.instanceId === '') {
    yield 'instanceId is empty. Leave it out to run on a new instance.';
  }
  if (existing && launch.length > 0) {
    yield `with ${existing}, nothing is launched. Remove ${launch.join(', ')}.`;
  }
  if (props.role && withRole) {
    yield `${withRole} has a role already. Remove role.`;
  }
  if (!props.vpc && props.vpcSubnets) {
    yield 'vpcSubnets needs vpc.';
  }
  if (props.securityGroups?.length === 0) {
    yield 'securityGroups is empty. Leave it out to get a group that lets nothing in.';
  }
}

function* commandProblems(props: CommandRunnerProps): Generator<string> {
  const names = (map: object = {}) => Object.keys(map).filter((name) => !Token.isUnresolved(name));
  if (!props.command && !props.deleteCommand) {
    yield 'give a command, or at least a deleteCommand.';
  }
  if (props.source !== undefined && !hasBind(props.source)) {
    yield "source must come from Source.fromAsset('folder') or Source.fromBucket(bucket, 'key').";
  }
  for (const name of [...names(props.environment), ...names(props.secrets)]) {
    if (!VARIABLE.test(name)) {
      yield `${JSON.stringify(name)} is no name for a variable. Use letters, digits and _, and don't start with a digit.`;
    }
  }
  for (const [name, secret] of Object.entries(props.secrets ?? {})) {
    if (!hasBind(secret)) {
      yield `${name} in secrets must come from this package's Secret.fromSecretsManager or Secret.fromSsmParameter.`;
    }
    if (names(props.environment).includes(name)) {
      yield `${name} is in both environment and secrets. Remove one.`;
    }
  }
  for (const name of names(props.secretOutputs)) {
    if (!FILE.test(name)) {
      yield `${JSON.stringify(name)} in secretOutputs names a file: up to 128 letters, digits and _.- that don't start with . or -.`;
    }
  }
}

/** Plain JavaScript has no compiler to refuse a path or one of the CDK's own secrets. */
function hasBind(value: unknown): boolean {
  return typeof value === 'object' && value !== null && 'bind' in value;
}

function* limitProblems(props: CommandRunnerProps): Generator<string> {
  const limits: [string, number | undefined, number, number][] = [
    ['timeout in seconds', props.timeout?.toSeconds({ integral: false }), 1, MAX_TIMEOUT],
    ['retries', props.retries, 0, MAX_RETRIES],
    ['the number of notificationTopics', props.notificationTopics?.length, 0, MAX_TOPICS],
    ['the number of securityGroups', props.securityGroups?.length, 1, MAX_GROUPS],
  ];
  for (const [what, value, least, most] of limits) {
    if (value !== undefined && !Token.isUnresolved(value) && !(Number.isInteger(value) && value >= least && value <= most)) {
      yield `${what} must be a whole number from ${least} to ${most}, not ${value}.`;
    }
  }
}

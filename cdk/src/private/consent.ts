// The tag by which a role or an instance consents to commands. It names stacks, and so never admits them all.

import { Annotations, CfnResource, ScopedAws, type Stack, TagManager, Token } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { IConstruct } from 'constructs';
import { grantSsmAgent } from './grants';
import { deployedStackOf, resourcesIn } from './graph';

const TAG = 'commandrunner:allow';
const MAX_TAG_VALUE = 256;

/** An instance, or a group that stands for its instances. */
type Server = ec2.IInstance | autoscaling.IAutoScalingGroup;

const SERVER_TYPES: string[] = [
  ec2.CfnInstance.CFN_RESOURCE_TYPE_NAME,
  autoscaling.CfnAutoScalingGroup.CFN_RESOURCE_TYPE_NAME,
];

const admitted = new WeakMap<CfnResource, Set<Stack>>();
const withSsmAgent = new WeakSet<Server>();

export function serversIn(server: Server): CfnResource[] {
  return resourcesIn(server).filter((resource) => SERVER_TYPES.includes(resource.cfnResourceType));
}

/** Has a server consent to the commands of the scope's stack, and lets its SSM Agent take them. */
export function allowOnServer(scope: IConstruct, server: Server): void {
  for (const resource of serversIn(server)) {
    admit(scope, resource);
  }
  if (!withSsmAgent.has(server)) {
    withSsmAgent.add(server);
    // In the role's default policy, which the instance waits for. An SSM Agent that is refused at boot is slow to try again.
    grantSsmAgent(server);
  }
}

/** Has a role consent to the commands of the scope's stack. It needs no tag if that stack makes both it and the profile. */
export function allowAsRole(scope: IConstruct, role: iam.IRole | undefined, profile: iam.IInstanceProfile): void {
  const stack = deployedStackOf(scope);
  const declaredRole = declared(role, iam.CfnRole.CFN_RESOURCE_TYPE_NAME);
  const declaredProfile = declared(profile, iam.CfnInstanceProfile.CFN_RESOURCE_TYPE_NAME);
  if (!declaredRole) {
    Annotations.of(scope).addInfo(
      `The app doesn't declare the command's role, so it can't tag it. Unless this stack has made the role and its profile, ` +
        `or AllowedRoles lists the profile, the role's owner must add ${stack.stackName} to its tag ${TAG}.`,
    );
  } else if (![declaredRole, declaredProfile].every((resource) => resource && deployedStackOf(resource) === stack)) {
    admit(scope, declaredRole);
  }
}

function declared(construct: IConstruct | undefined, type: string): CfnResource | undefined {
  const resource = construct?.node.defaultChild;
  return CfnResource.isCfnResource(resource) && resource.cfnResourceType === type ? resource : undefined;
}

/** Adds the scope's stack to the resource's tag. A value that the app sets itself wins, since this one has the lowest priority. */
function admit(scope: IConstruct, resource: CfnResource): void {
  const stack = deployedStackOf(scope);
  const stacks = admitted.get(resource) ?? new Set();
  if (stacks.has(stack)) {
    return;
  }
  admitted.set(resource, stacks.add(stack));
  const tags = TagManager.of(resource);
  // A reference to another stack's name would make the two stacks depend on each other.
  const names = [...stacks].map((each) => (each === deployedStackOf(resource) ? new ScopedAws(each).stackName : each.stackName));
  tags?.setTag(TAG, names.join(' ')); // which a group propagates at launch
  scope.node.addValidation({ validate: () => checkTag(scope, resource, tags?.tagValues()[TAG] ?? '') });
}

/** Returns the errors in the tag's final value, and warns if that leaves out the scope's stack. */
function checkTag(scope: IConstruct, resource: CfnResource, value: string): string[] {
  const { stackName } = deployedStackOf(scope);
  const names = value.split(' ');
  if (names.filter((name) => !Token.isUnresolved(name)).join(' ').length > MAX_TAG_VALUE) {
    return [`The tag ${TAG} of ${resource.node.path} names more stacks than fit in ${MAX_TAG_VALUE} characters. Share it among fewer stacks.`];
  }
  if (value !== 'true' && !Token.isUnresolved(value) && !names.includes(stackName)) {
    Annotations.of(scope).addWarningV2(
      'commandrunner:noConsent',
      `The app sets the tag ${TAG} of ${resource.node.path} to "${value}", which refuses this stack's commands. Add ${stackName} to it.`,
    );
  }
  return [];
}

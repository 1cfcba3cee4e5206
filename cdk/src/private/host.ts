// Where a command runs: on a new instance, or on one that exists.

import { Annotations, Lazy } from 'aws-cdk-lib';
import type * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct, IDependable } from 'constructs';
import type { CfnCommandRunnerProps } from '../cfn-command-runner.generated';
import type { CommandRunnerProps } from '../props';
import { mistake } from './check';
import { allowAsRole, allowOnServer, serversIn } from './consent';
import { MAX_GROUPS, ROLE_PATH } from './limits';

/** Auto Scaling gives each instance of a group this tag, which nobody else can set. */
const GROUP_TAG = 'aws:autoscaling:groupName';

export interface Host {
  /** The resource's properties that say where it runs. */
  readonly properties: CfnCommandRunnerProps;
  /** Missing for a profile or an instance from outside the app whose role was not given. */
  readonly role?: iam.IRole;
  /** Whether the role was made for this command. */
  readonly ownsRole: boolean;
  /** Missing where the app doesn't know the instance's security groups. */
  readonly connections?: ec2.Connections;
  readonly subnet?: ec2.ISubnet;
  readonly vpc?: ec2.IVpc;
  /** The name of the Auto Scaling group whose instances take the commands. */
  readonly groupName?: string;
  /** What must be complete before a command starts. */
  readonly awaited: IDependable[];
}

export function hostOf(scope: Construct, props: CommandRunnerProps): Host {
  if (props.instance) {
    return declaredInstance(scope, props.instance);
  }
  if (props.autoScalingGroup) {
    return declaredGroup(scope, props.autoScalingGroup);
  }
  const { instanceId, instanceTags } = props;
  if (instanceId !== undefined || instanceTags) {
    return { properties: { instanceId, instanceTags }, role: props.role, ownsRole: false, awaited: [] };
  }
  return newInstance(scope, props);
}

function declaredInstance(scope: Construct, instance: ec2.IInstance): Host {
  const resources = serversIn(instance);
  if (resources.length === 0) {
    throw mistake(scope, `this app doesn't declare the instance ${instance.node.path}, so it can't tag it. Use instanceId and role.`);
  }
  if (instance instanceof ec2.Instance && instance.osType === ec2.OperatingSystemType.WINDOWS) {
    throw mistake(scope, `the instance ${instance.node.path} runs Windows, and commands need Linux.`);
  }
  allowOnServer(scope, instance);
  return {
    properties: { instanceId: instance.instanceId },
    role: roleOf(instance),
    ownsRole: false,
    connections: instance.connections,
    awaited: resources,
  };
}

function declaredGroup(scope: Construct, group: autoscaling.IAutoScalingGroup): Host {
  const resources = serversIn(group);
  const { path } = group.node;
  if (resources.length === 0) {
    const instead = `Use instanceTags with ${GROUP_TAG}, and role.`;
    throw mistake(scope, `this app doesn't declare the group ${path}, so it can't tag it. ${instead}`);
  }
  if (group.osType === ec2.OperatingSystemType.WINDOWS) {
    throw mistake(scope, `the group ${path} runs Windows, and commands need Linux.`);
  }
  allowOnServer(scope, group);
  return {
    properties: { instanceTags: { [GROUP_TAG]: group.autoScalingGroupName } },
    role: roleOf(group),
    ownsRole: false,
    connections: connectionsOf(group),
    groupName: group.autoScalingGroupName,
    awaited: resources,
  };
}

function roleOf({ grantPrincipal }: iam.IGrantable): iam.IRole | undefined {
  return 'roleArn' in grantPrincipal ? (grantPrincipal as iam.IRole) : undefined;
}

/** The CDK throws for a group whose launch template is imported, or has no security group. */
function connectionsOf(group: autoscaling.IAutoScalingGroup): ec2.Connections | undefined {
  try {
    return (group as Partial<ec2.IConnectable>).connections;
  } catch {
    return undefined;
  }
}

function newInstance(scope: Construct, props: CommandRunnerProps): Host {
  const { role, profile } = identityOf(scope, props);
  allowAsRole(scope, role, profile);
  const placed = props.vpc && placeIn(scope, props.vpc, props.vpcSubnets);
  const securityGroups = props.securityGroups ?? (props.vpc && [newSecurityGroup(scope, props.vpc)]);
  const connections = securityGroups && new ec2.Connections({ securityGroups });
  const image = props.machineImage?.getImage(scope);
  if (image?.osType === ec2.OperatingSystemType.WINDOWS) {
    throw mistake(scope, 'machineImage is Windows, and commands need Linux.');
  }
  return {
    properties: {
      role: profile.instanceProfileName,
      subnetId: placed?.subnet?.subnetId,
      securityGroupId: connections && groupIdsOf(scope, connections),
      associatePublicIpAddress: props.associatePublicIpAddress ?? (placed?.isPublic ? true : undefined),
      instanceType: props.instanceType?.toString(),
      imageId: image?.imageId,
      volumeSize: props.volumeSize?.toGibibytes(),
      keepOnFailure: props.keepOnFailure,
      notificationArns: props.notificationTopics?.map((topic) => topic.topicArn),
    },
    role,
    ownsRole: !props.role && !props.instanceProfile,
    connections,
    subnet: placed?.subnet,
    vpc: props.vpc,
    awaited: [profile],
  };
}

/** Returns the groups' ids as they are at synthesis, since connections.addSecurityGroup may add to them. */
function groupIdsOf(scope: Construct, connections: ec2.Connections): string {
  const ids = () => [...new Set(connections.securityGroups.map((group) => group.securityGroupId))];
  scope.node.addValidation({
    validate: () => (ids().length > MAX_GROUPS ? [`It has ${ids().length} security groups, and the limit is ${MAX_GROUPS}.`] : []),
  });
  return Lazy.uncachedString({ produce: () => ids().join(',') });
}

function newSecurityGroup(scope: Construct, vpc: ec2.IVpc): ec2.SecurityGroup {
  const group = new ec2.SecurityGroup(scope, 'SecurityGroup', { vpc });
  // Each connections.allowTo would otherwise warn that the group lets everything out already.
  Annotations.of(group).acknowledgeWarning('@aws-cdk/aws-ec2:ipv4IgnoreEgressRule');
  return group;
}

function identityOf(scope: Construct, props: CommandRunnerProps): { role?: iam.IRole; profile: iam.IInstanceProfile } {
  if (props.instanceProfile) {
    return { role: props.instanceProfile.role, profile: props.instanceProfile };
  }
  const role = props.role ?? new iam.Role(scope, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com'), path: ROLE_PATH });
  return { role, profile: new iam.InstanceProfile(scope, 'InstanceProfile', { role }) };
}

/** Returns no subnet while the CDK has yet to look the VPC up. It synthesizes again afterwards. */
function placeIn(scope: Construct, vpc: ec2.IVpc, selection?: ec2.SubnetSelection): { subnet?: ec2.ISubnet; isPublic: boolean } {
  const { subnets, isPendingLookup } = vpc.selectSubnets(selection);
  const subnet = subnets[0];
  if (!subnet && !isPendingLookup) {
    throw mistake(scope, `vpcSubnets selects no subnet of ${vpc.node.path}.`);
  }
  return { subnet, isPublic: vpc.publicSubnets.some((other) => other.subnetId === subnet?.subnetId) };
}

// What a command needs, but doesn't refer to. CloudFormation would create these too late, and delete them too early.

import type { CfnResource } from 'aws-cdk-lib';
import { Dependable } from 'constructs';
import type { CfnCommandRunner } from '../cfn-command-runner.generated';
import { commandRunnerAround, type Graph, type Id, resourcesIn } from './graph';
import type { Host } from './host';
import { writersFor } from './secret-writers';

export interface Need {
  readonly resource: CfnResource;
  /** What the resource is to the command, for a warning. It is missing if the command may well have no use for it. */
  readonly what?: string;
  /** Whether the app asked for the wait, and so answers for a resource that may not exist. */
  readonly named?: boolean;
}

const INGRESS = 'AWS::EC2::SecurityGroupIngress';
const EGRESS = 'AWS::EC2::SecurityGroupEgress';

/** The resources that hold another's policy, and the property that has the document. */
const RESOURCE_POLICIES = {
  'AWS::S3::BucketPolicy': 'PolicyDocument',
  'AWS::SNS::TopicPolicy': 'PolicyDocument',
  'AWS::SQS::QueuePolicy': 'PolicyDocument',
  'AWS::SecretsManager::ResourcePolicy': 'ResourcePolicy',
};

/** Reports whether a resource is a security group's rule. */
export function isRule(resource: CfnResource): boolean {
  return [INGRESS, EGRESS].includes(resource.cfnResourceType);
}

function needs(resources: CfnResource[], what?: string): Need[] {
  return resources.map((resource) => ({ resource, what }));
}

export function needsOf(graph: Graph, command: CfnCommandRunner, host: Host): Need[] {
  const instance = graph.idOf(host.properties.instanceId);
  const groupSubnets = graph.property(graph.idOf(host.groupName), 'VPCZoneIdentifier');
  const subnet = [...graph.idOf(host.subnet?.subnetId), ...subnetOf(graph, instance), ...groupSubnets];
  const vpc = [...graph.idOf(host.vpc?.vpcId), ...graph.property(subnet, 'VpcId')];
  const groups = host.connections?.securityGroups.flatMap((group) => graph.idOf(group.securityGroupId)) ?? [];
  const declaredRoutes = host.subnet ? Dependable.of(host.subnet.internetConnectivityEstablished).dependencyRoots : [];
  const policies = policiesOf(graph, graph.idOf(host.role?.roleName));
  const isAnothers = (policy: CfnResource) => ![undefined, command.node.scope].includes(commandRunnerAround(policy));
  return [
    ...needs(policies.filter((policy) => !isAnothers(policy)), 'a policy of its role'),
    ...needs(policies.filter(isAnothers)),
    ...needs(policiesNaming(graph, graph.idOf(host.role?.roleArn)), 'a policy that names its role'),
    ...needs([...declaredRoutes.flatMap(resourcesIn), ...routesOf(graph, subnet, vpc), ...addressesOf(graph, instance)], 'a part of its network'),
    ...needs(graph.find(EGRESS, 'GroupId', groups), 'a rule that lets it out'),
    ...needs(graph.find(INGRESS, 'SourceSecurityGroupId', groups), 'a rule that admits it'),
    ...needs(graph.find('AWS::EC2::VPCEndpoint', 'VpcId', vpc)),
    ...needs(graph.find(INGRESS, 'GroupId', groups)),
    // A rule for a range of addresses may be what admits the command to a database or an endpoint.
    ...needs(graph.ofType(INGRESS).filter((rule) => graph.property([rule], 'SourceSecurityGroupId').length === 0)),
    // An attachment adds the database's address to its secret.
    ...needs(graph.find('AWS::SecretsManager::SecretTargetAttachment', 'SecretId', graph.referencesOf(command))),
    ...needs(writersFor(graph, command), 'which stores one of its secrets'),
  ];
}

function policiesOf(graph: Graph, role: Id[]): CfnResource[] {
  return [
    ...graph.find('AWS::IAM::Policy', 'Roles', role),
    ...graph.find('AWS::IAM::ManagedPolicy', 'Roles', role),
    ...graph.find('AWS::IAM::RolePolicy', 'RoleName', role),
  ];
}

function policiesNaming(graph: Graph, role: Id[]): CfnResource[] {
  return Object.entries(RESOURCE_POLICIES).flatMap(([type, document]) =>
    graph.ofType(type).filter((policy) => graph.property([policy], document, 'Statement', 'Principal', 'AWS').some((id) => role.includes(id))),
  );
}

/** Returns the subnets of instances or NAT gateways. */
function subnetOf(graph: Graph, ids: Id[]): Id[] {
  return [...graph.property(ids, 'SubnetId'), ...graph.property(ids, 'NetworkInterfaces', 'SubnetId')];
}

function addressesOf(graph: Graph, instance: Id[]): CfnResource[] {
  return [...graph.find('AWS::EC2::EIP', 'InstanceId', instance), ...graph.find('AWS::EC2::EIPAssociation', 'InstanceId', instance)];
}

/** Returns what connects a subnet, and the subnets of the NAT gateways or NAT instances that its routes lead to. */
function routesOf(graph: Graph, start: Id[], vpc: Id[]): CfnResource[] {
  const found: CfnResource[] = [];
  const subnets = new Set(start);
  for (const subnet of subnets) {
    const tableLinks = graph.find('AWS::EC2::SubnetRouteTableAssociation', 'SubnetId', [subnet]);
    const routes = graph.find('AWS::EC2::Route', 'RouteTableId', graph.property(tableLinks, 'RouteTableId'));
    const aclLinks = graph.find('AWS::EC2::SubnetNetworkAclAssociation', 'SubnetId', [subnet]);
    const nats = [...graph.property(routes, 'NatGatewayId'), ...graph.property(routes, 'InstanceId')];
    const transitGateways = graph.find('AWS::EC2::TransitGatewayAttachment', 'TransitGatewayId', graph.property(routes, 'TransitGatewayId'));
    found.push(
      ...tableLinks,
      ...routes,
      ...graph.find('AWS::EC2::VPCGatewayAttachment', 'InternetGatewayId', graph.property(routes, 'GatewayId')),
      ...transitGateways.filter((attachment) => graph.property([attachment], 'VpcId').some((id) => vpc.includes(id))),
      ...aclLinks,
      ...graph.find('AWS::EC2::NetworkAclEntry', 'NetworkAclId', graph.property(aclLinks, 'NetworkAclId')),
    );
    subnetOf(graph, nats).forEach((onward) => subnets.add(onward));
  }
  return found;
}

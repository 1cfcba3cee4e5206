// The least that an instance needs. The CDK's own grantRead and grantWrite allow more actions, or whole buckets.

import { ArnFormat, Resource, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';

const DEFAULT_LOG_GROUP = 'cloudformation-commandrunner-log-group';

/** A role that the app doesn't know can't be named in a resource's policy. A grant to it only warns. */
function isUnknown(grantee: iam.IGrantable): boolean {
  return grantee.grantPrincipal instanceof iam.UnknownPrincipal;
}

/** Allows an action in the grantee's policy, and in the resource's too if that is in another account. */
export function grant(resource: iam.IResourceWithPolicyV2, grantee: iam.IGrantable, action: string, resourceArns: string[]): void {
  const options = { grantee, actions: [action], resourceArns };
  if (isUnknown(grantee)) {
    iam.Grant.addToPrincipal(options);
  } else {
    iam.Grant.addToPrincipalOrResource({ ...options, resource });
  }
}

/** A principal whose grants hold only through one service, both in its own policy and in the key's. */
class ViaService extends iam.PrincipalWithConditions {
  private readonly limit: iam.Conditions;

  public constructor(principal: iam.IPrincipal, service: string) {
    const limit = { StringLike: { 'kms:ViaService': `${service}.*` } };
    super(principal, limit);
    this.limit = limit;
  }

  // The grant that the CDK returns doesn't always list this statement, so the condition can't be added afterwards.
  public override addToPrincipalPolicy(statement: iam.PolicyStatement): iam.AddToPrincipalPolicyResult {
    statement.addConditions(this.limit);
    return super.addToPrincipalPolicy(statement);
  }
}

/** Allows the actions on a key, if there is one, but only through the service. */
export function grantKey(key: kms.IKey | undefined, grantee: iam.IGrantable, service: string, actions: string[]): void {
  if (!key) {
    return;
  }
  const limited = new ViaService(grantee.grantPrincipal, service);
  if (isUnknown(grantee)) {
    iam.Grant.addToPrincipal({ grantee: limited, actions, resourceArns: [key.keyArn] });
  } else {
    key.grant(limited, ...actions);
  }
}

/** Allows one action on a secret, and what that action needs of the secret's key. */
export function grantSecret(
  scope: Construct,
  secret: secretsmanager.ISecret,
  grantee: iam.IGrantable,
  action: string,
  keyActions: string[],
): void {
  grant(secret, grantee, action, arnsOf(scope, secret));
  grantKey(secret.encryptionKey, grantee, 'secretsmanager', keyActions);
}

/**
 * A policy must match the six random characters that end a secret's ARN. The CDK leaves them out for a secret that
 * is imported by name, and may for one that is declared in another account or region.
 */
function arnsOf(scope: Construct, secret: secretsmanager.ISecret): string[] {
  const anyEnding = `${secret.secretArn}-??????`;
  if (secret.secretFullArn === undefined) {
    return [anyEnding];
  }
  const { account, region } = Stack.of(scope);
  const elsewhere = Resource.isOwnedResource(secret) && (secret.env.account !== account || secret.env.region !== region);
  return elsewhere ? [secret.secretArn, anyEnding] : [secret.secretFullArn];
}

export const PULL_ACTIONS = ['ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'];

/** Lets the puller pull from one repository. A login can't be held to one. */
export function grantPull(puller: iam.IGrantable, repositoryArn: string): void {
  iam.Grant.addToPrincipal({ grantee: puller, actions: ['ecr:GetAuthorizationToken'], resourceArns: ['*'] });
  iam.Grant.addToPrincipal({ grantee: puller, actions: PULL_ACTIONS, resourceArns: [repositoryArn] });
}

/** Lets the writer log, and returns the group's name. */
export function grantLog(scope: Construct, group: logs.ILogGroup | undefined, writer: iam.IGrantable): string {
  const name = group?.logGroupName ?? DEFAULT_LOG_GROUP;
  const arn =
    group?.logGroupArn ??
    Stack.of(scope).formatArn({ service: 'logs', resource: 'log-group', resourceName: `${name}:*`, arnFormat: ArnFormat.COLON_RESOURCE_NAME });
  // In an account that was set up without install.yaml, the first command creates the default group.
  const actions = [...(group ? [] : ['logs:CreateLogGroup']), 'logs:CreateLogStream', 'logs:PutLogEvents'];
  iam.Grant.addToPrincipal({ grantee: writer, actions, resourceArns: [arn] });
  return name;
}

/**
 * Lets an instance's SSM Agent take commands and sessions. AmazonSSMManagedInstanceCore would also let it read every
 * parameter of the account. Most of these actions can't be held to a resource.
 */
export function grantSsmAgent(grantee: iam.IGrantable): void {
  iam.Grant.addToPrincipal({ grantee, actions: ['ec2messages:*', 'ssm:UpdateInstanceInformation', 'ssmmessages:*'], resourceArns: ['*'] });
}

import { createHash } from 'node:crypto';
import { Lazy, Names, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { warnOfStatement } from './missing-grant';

/** A policy that tells whether its role took it. A role that can't be changed ignores it without a word. */
class OfferedPolicy extends iam.Policy {
  public taken = false;

  public override attachToRole(role: iam.IRole): void {
    this.taken = true;
    super.attachToRole(role);
  }
}

/**
 * A role, whose grants go to a policy of one command's own.
 *
 * When a command leaves the app, CloudFormation updates the role's default policy before DeleteCommand runs, but
 * deletes a policy that leaves with the command only afterwards.
 */
export class OwnPolicy extends iam.PrincipalBase {
  public override readonly principalAccount: string | undefined;
  private policy?: OfferedPolicy;

  /**
   * @param replaceable whether a policy that changes is replaced, so that the old one lasts until the old resource's
   *   DeleteCommand has run, and the new one until a RollbackCommand has
   */
  public constructor(
    private readonly scope: Construct,
    private readonly id: string,
    private readonly role: iam.IRole,
    private readonly replaceable: boolean,
  ) {
    super();
    this.principalAccount = role.principalAccount;
  }

  public get policyFragment(): iam.PrincipalPolicyFragment {
    return this.role.policyFragment;
  }

  public override addToPrincipalPolicy(statement: iam.PolicyStatement): iam.AddToPrincipalPolicyResult {
    this.policy ??= this.createPolicy();
    if (!this.policy.taken) {
      return this.leaveToRole(statement);
    }
    this.policy.addStatements(statement);
    return { statementAdded: true, policyDependable: this.policy };
  }

  public dedupeString(): string | undefined {
    return iam.ComparablePrincipal.dedupeStringFor(this.role);
  }

  /** Such a role either drops the grant, as its importer asked, or refuses it, so that the CDK turns to the resource's policy. */
  private leaveToRole(statement: iam.PolicyStatement): iam.AddToPrincipalPolicyResult {
    const result = this.role.addToPrincipalPolicy(statement);
    if (!result.statementAdded) {
      const advice = `The role ${this.role.node.path} can't be changed. Unless the resource's own policy allows this, add it to the role`;
      warnOfStatement(this.scope, advice, statement);
    }
    return result;
  }

  private createPolicy(): OfferedPolicy {
    const document = new iam.PolicyDocument();
    const version = this.replaceable ? Lazy.string({ produce: () => this.digest([this.role.roleName, document]) }) : '';
    // The usual name, the logical id, is the same for two stacks that use one role.
    const policyName = Names.uniqueResourceName(this.scope, { maxLength: 100 }) + this.id + version;
    const policy = new OfferedPolicy(this.scope, this.id, { policyName, document });
    if (this.replaceable) {
      const resource = policy.node.defaultChild as iam.CfnPolicy;
      resource.overrideLogicalId(`${Stack.of(policy).getLogicalId(resource)}${version}`);
    }
    this.role.attachInlinePolicy(policy);
    return policy;
  }

  private digest(value: unknown): string {
    const text = JSON.stringify(Stack.of(this.scope).resolve(value));
    return createHash('sha256').update(text).digest('hex').slice(0, 8);
  }
}

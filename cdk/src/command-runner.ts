import { type Stack, Token, Tokenization } from 'aws-cdk-lib';
import type * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { CfnCommandRunner, type CfnCommandRunnerProps } from './cfn-command-runner.generated';
import { checkProps, mistake } from './private/check';
import { allowOnServer } from './private/consent';
import { grantLog, grantSecret, grantSsmAgent } from './private/grants';
import { type Host, hostOf } from './private/host';
import { MAX_VALUES } from './private/limits';
import { UnknownRole } from './private/missing-grant';
import { orderCommand } from './private/ordering';
import { OwnPolicy } from './private/own-policy';
import { type CommandRunnerProps, WaitMode } from './props';

/**
 * Runs a bash command during a deployment, on a short-lived EC2 instance or on an existing one.
 *
 * The command waits for its role's policies, its routes and its security group rules, which therefore also last until
 * its `deleteCommand` has run.
 */
export class CommandRunner extends Construct implements iam.IGrantable, ec2.IConnectable {
  /**
   * Gives an instance the tag that consents to one stack's commands, and lets its SSM Agent take them.
   *
   * A CommandRunner does this for its `instance`. Call it yourself to keep the consent through the deployment that
   * removes the instance's last command, whose `deleteCommand` still needs it.
   *
   * @param instance the instance
   * @param stack the stack that has the commands. The default is the instance's own
   */
  public static allowOn(instance: ec2.IInstance, stack?: Stack): void {
    allowOnServer(stack ?? instance, instance);
  }

  /**
   * Does what `allowOn` does, for the instances that an Auto Scaling group launches from now on.
   *
   * @param group the group
   * @param stack the stack that has the commands. The default is the group's own
   */
  public static allowOnGroup(group: autoscaling.IAutoScalingGroup, stack?: Stack): void {
    allowOnServer(stack ?? group, group);
  }

  /** The low-level resource, for settings that the construct lacks. */
  public readonly resource: CfnCommandRunner;

  /** The role that commands run with. It is missing where the app doesn't know it, as for a bare `instanceId`. */
  public readonly role?: iam.IRole;

  /** What a grant to the construct goes to. */
  public readonly grantPrincipal: iam.IPrincipal;

  private readonly host: Host;

  public constructor(scope: Construct, id: string, props: CommandRunnerProps) {
    super(scope, id);
    checkProps(this, props);
    this.host = hostOf(this, props);
    this.role = this.host.role;
    // A rollback restores a policy before it gets to the command, but deletes a replacement only afterwards.
    const undoes = Boolean(props.rollbackCommand);
    this.grantPrincipal = this.host.ownsRole && this.role && !undoes ? this.role : this.principal('Grants', undoes);
    this.resource = new CfnCommandRunner(this, 'Resource', {
      ...this.host.properties,
      ...this.grantInputs(props),
      typeName: props.typeName,
      command: props.command,
      updateCommand: props.updateCommand,
      rollbackCommand: props.rollbackCommand,
      deleteCommand: props.deleteCommand,
      deleteAfterFailure: props.deleteAfterFailure,
      environment: props.environment,
      triggers: props.triggers,
      rerunOn: props.rerunOn,
      replaceOn: props.replaceOn,
      timeout: props.timeout && Tokenization.stringifyNumber(props.timeout.toSeconds()),
      retries: props.retries,
      successExitCodes: props.successExitCodes,
      waitMode: props.waitMode,
      keyId: props.encryptionKey?.keyArn,
    });
    orderCommand(this, this.resource, this.host);
  }

  /** The security groups of the instance that commands run on. */
  public get connections(): ec2.Connections {
    if (!this.host.connections) {
      throw mistake(this, 'it has no security group to connect. Give it a vpc, securityGroups or an instance.');
    }
    return this.host.connections;
  }

  /** The text that the command wrote to /command-output.txt, less its trailing newlines. */
  public get output(): string {
    return this.result('output').attrOutput;
  }

  /** The output, as a list of lines. */
  public get outputLines(): string[] {
    return this.result('outputLines').attrOutputLines;
  }

  /** The exit code of the last run. */
  public get exitCode(): string {
    return this.result('exitCode').attrExitCode;
  }

  /**
   * Picks a value from the output, which must be JSON or NAME=VALUE lines. A command has up to ten different ones.
   *
   * @param query a JMESPath expression, such as `Db.Host`. The deployment fails if it finds nothing
   */
  public value(query: string): string {
    const resource = this.result('value()');
    if (query.trim() === '') {
      throw mistake(this, "value() needs a JMESPath expression, such as 'Db.Host'.");
    }
    const queries = resource.queries ?? {};
    const attributes = Array.from({ length: MAX_VALUES }, (_, index) => `Value${index + 1}`);
    const attribute = attributes.find((name) => queries[name] === query) ?? attributes.find((name) => !queries[name]);
    if (!attribute) {
      throw mistake(
        this,
        `value('${query}') is one too many: a command has ${MAX_VALUES} values, and they are ${Object.values(queries).join(', ')}. ` +
          "Pick several with one query, such as '[Host, Port]', and take them apart with Fn.split(',', ...).",
      );
    }
    resource.queries = { ...queries, [attribute]: query };
    return Token.asString(resource.getAtt(attribute));
  }

  private result(what: string): CfnCommandRunner {
    if (this.resource.waitMode === WaitMode.NO_WAIT.valueOf()) {
      throw mistake(this, `${what} would be empty, because with WaitMode.NO_WAIT nothing waits for the command's result.`);
    }
    return this.resource;
  }

  /** Returns a principal whose grants go to a policy with this id. With no role, each grant becomes a warning. */
  private principal(id: string, replaceable: boolean): iam.IPrincipal {
    return this.role ? new OwnPolicy(this, id, this.role, replaceable) : new UnknownRole(this);
  }

  /**
   * Grants what the instance needs for these properties, and returns them. They have a policy apart from later grants,
   * so that the command can wait for them even where it can't wait for those.
   */
  private grantInputs(props: CommandRunnerProps): CfnCommandRunnerProps {
    const mayBeReplaced = props.replaceOn !== undefined || this.host.properties.instanceId !== undefined;
    const deletesLate = mayBeReplaced && props.deleteCommand !== undefined;
    const principal = this.principal('Policy', deletesLate || Boolean(props.rollbackCommand));
    if (props.keepOnFailure) {
      grantSsmAgent(principal);
    }
    return {
      source: props.source?.bind(this, principal),
      secrets: mapValues(props.secrets, (secret) => secret.bind(this, principal)),
      secretOutputs: mapValues(props.secretOutputs, (secret) => {
        grantSecret(this, secret, principal, 'secretsmanager:PutSecretValue', ['kms:Decrypt', 'kms:GenerateDataKey']);
        return secret.secretArn;
      }),
      logGroup: grantLog(this, props.logGroup, principal),
    };
  }
}

function mapValues<T>(map: Record<string, T> | undefined, convert: (value: T) => string): Record<string, string> | undefined {
  return map && Object.fromEntries(Object.entries(map).map(([name, value]) => [name, convert(value)]));
}

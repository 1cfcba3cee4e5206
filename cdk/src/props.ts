import type { Duration, Size } from 'aws-cdk-lib';
import type * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as kms from 'aws-cdk-lib/aws-kms';
import type * as logs from 'aws-cdk-lib/aws-logs';
import type * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import type * as sns from 'aws-cdk-lib/aws-sns';
import type { Secret } from './secret';
import type { Source } from './source';

/** What makes an update run a command. */
export enum RerunOn {
  /** A change of a command, the source, the environment, the secrets, the secret outputs or the triggers. */
  CHANGES = 'Changes',
  /** Only a change of the triggers. Other edits are recorded for the next run and for the delete. */
  TRIGGERS = 'Triggers',
}

/** When a create or an update is complete. */
export enum WaitMode {
  /** Once the command's result is stored. */
  DEFAULT = 'Default',
  /** Once the new instance is gone too. */
  FULL_WAIT = 'FullWait',
  /** Once the run is accepted. There is then no output, and a failing command does not fail the deployment. */
  NO_WAIT = 'NoWait',
}

/** The properties of a CommandRunner. */
export interface CommandRunnerProps {
  /**
   * The bash script to run, as root. What it writes to /command-output.txt becomes the output.
   *
   * @default - nothing runs on create, and `deleteCommand` is required
   */
  readonly command?: string;

  /**
   * The script to run on update.
   *
   * @default - `command`
   */
  readonly updateCommand?: string;

  /**
   * The script that undoes an update to this version, if that update is rolled back.
   *
   * It runs with this version's source, environment and secrets, and with the grants that were made to the construct.
   *
   * @default - a rollback runs the earlier version's command
   */
  readonly rollbackCommand?: string;

  /**
   * The script to run on delete.
   *
   * @default - none
   */
  readonly deleteCommand?: string;

  /**
   * Whether `deleteCommand` also runs after a create whose command started and failed.
   *
   * @default false
   */
  readonly deleteAfterFailure?: boolean;

  /**
   * The files among which the commands start. The role may read that one object.
   *
   * @default - none
   */
  readonly source?: Source;

  /**
   * Variables for the commands. They are stored with the resource, and not masked in logs, so put secrets in `secrets`.
   *
   * @default - none
   */
  readonly environment?: Record<string, string>;

  /**
   * Variables that the instance fetches before a command starts. The role may read them.
   *
   * @default - none
   */
  readonly secrets?: Record<string, Secret>;

  /**
   * Secrets that the command makes, by their file names in $COMMANDRUNNER_SECRETS_DIR. The role may write them.
   *
   * @default - none
   */
  readonly secretOutputs?: Record<string, secretsmanager.ISecret>;

  /**
   * Any strings. Change one to run the command again.
   *
   * @default - none
   */
  readonly triggers?: string[];

  /**
   * What makes an update run a command.
   *
   * @default RerunOn.CHANGES
   */
  readonly rerunOn?: RerunOn;

  /**
   * Any strings. Change one to run `command` anew, and then the old `deleteCommand`.
   *
   * @default - none
   */
  readonly replaceOn?: string[];

  /**
   * How long a command may take, retries included and boot excluded. The longest run is 11 hours 40 minutes.
   *
   * A value between that and 12 hours counts as 11 hours 40 minutes, and a higher one is refused.
   *
   * @default Duration.minutes(10)
   */
  readonly timeout?: Duration;

  /**
   * How many more times to try a failed command. At most 10.
   *
   * @default 0
   */
  readonly retries?: number;

  /**
   * The exit codes that count as success, or `*` for any.
   *
   * @default ['0']
   */
  readonly successExitCodes?: string[];

  /**
   * When a create or an update is complete.
   *
   * @default WaitMode.DEFAULT
   */
  readonly waitMode?: WaitMode;

  /**
   * The group that stdout and stderr stream to. The role may write to it.
   *
   * @default - cloudformation-commandrunner-log-group, whatever the type's configuration says
   */
  readonly logGroup?: logs.ILogGroup;

  /**
   * The key that encrypts the stored properties and output.
   *
   * @default - that of the type's configuration, or else S3's own encryption
   */
  readonly encryptionKey?: kms.IKey;

  /**
   * An instance of this app to run on, in place of a new one.
   *
   * It gets the tag that consents to this stack's commands, and its role gets the grants.
   *
   * @default - a new instance for each run
   */
  readonly instance?: ec2.IInstance;

  /**
   * The id of an instance from outside this app to run on.
   *
   * Its owner must tag it commandrunner:allow=true. Pass its role as `role` to have the grants made.
   *
   * @default - a new instance for each run
   */
  readonly instanceId?: string;

  /**
   * An Auto Scaling group of this app. Each run goes to one of its instances.
   *
   * Its role gets the grants, and the instances that it launches from now on get the tag that consents to this stack's
   * commands. To add this to a deployed command, or to remove it, change `replaceOn` too.
   *
   * @default - a new instance for each run
   */
  readonly autoScalingGroup?: autoscaling.IAutoScalingGroup;

  /**
   * The tags of instances from outside this app. Each run goes to one that has them all.
   *
   * Their owner must tag them commandrunner:allow too. Pass their role as `role` to have the grants made. To add this
   * to a deployed command, or to remove it, change `replaceOn` too.
   *
   * @default - a new instance for each run
   */
  readonly instanceTags?: Record<string, string>;

  /**
   * The role that commands run with. EC2 must be able to assume it.
   *
   * A role that another stack of the app declares gets the tag that consents to this stack's commands.
   *
   * @default - a role of the construct's own, or that of `instance`, `autoScalingGroup` or `instanceProfile`
   */
  readonly role?: iam.IRole;

  /**
   * The instance profile of the new instance, in place of `role`.
   *
   * @default - a profile of the construct's own
   */
  readonly instanceProfile?: iam.IInstanceProfile;

  /**
   * The VPC of the new instance.
   *
   * @default - the subnet of the type's configuration, or else a default subnet
   */
  readonly vpc?: ec2.IVpc;

  /**
   * Where in `vpc` the new instance runs: in the first of these subnets. It needs a route to S3.
   *
   * @default - the private subnets, or else the isolated ones, or else the public ones
   */
  readonly vpcSubnets?: ec2.SubnetSelection;

  /**
   * The security groups of the new instance. They must allow HTTPS out to S3.
   *
   * @default - with `vpc`, a group of the construct's own that lets nothing in and everything out
   */
  readonly securityGroups?: ec2.ISecurityGroup[];

  /**
   * Whether the new instance gets a public IPv4 address.
   *
   * @default - true in a public subnet of `vpc`, and otherwise the subnet's setting
   */
  readonly associatePublicIpAddress?: boolean;

  /**
   * The type of the new instance, x86 or Arm.
   *
   * @default - that of the type's configuration, or else t3.medium
   */
  readonly instanceType?: ec2.InstanceType;

  /**
   * The image of the new instance. Its user data is not used.
   *
   * @default - that of the type's configuration, or else the latest Amazon Linux 2023
   */
  readonly machineImage?: ec2.IMachineImage;

  /**
   * The size of the new instance's root disk, in whole GiB.
   *
   * @default - the image's
   */
  readonly volumeSize?: Size;

  /**
   * Whether a failed run's instance stays up for an hour. The role then allows Session Manager.
   *
   * @default false
   */
  readonly keepOnFailure?: boolean;

  /**
   * Up to 5 topics that receive the events of the new instance's stack.
   *
   * @default - none
   */
  readonly notificationTopics?: sns.ITopic[];

  /**
   * The name that the resource type is registered under.
   *
   * @default - the context value commandrunner:typeName, or else Example::CloudFormation::CommandRunner
   */
  readonly typeName?: string;
}

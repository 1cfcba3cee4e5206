import { Stack, Token, TokenComparison } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as ecr from 'aws-cdk-lib/aws-ecr';
import * as assets from 'aws-cdk-lib/aws-ecr-assets';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { grantPull, PULL_ACTIONS } from './private/grants';

/** An image that the commands run in. It must outlive the resource, since `deleteCommand` needs it too. */
export abstract class ContainerImage {
  /**
   * An image of a public registry. If the name is that of one in ECR, the role may pull it.
   *
   * @param name what docker pull takes, such as `flyway/flyway:11`
   */
  public static fromRegistry(name: string): ContainerImage {
    return new RegistryImage(name);
  }

  /**
   * An image in ECR. The role may pull from that repository.
   * One in another account of the app lets this stack's account pull.
   *
   * @param repository the repository
   * @param tagOrDigest a new one runs the command again. A tag that has only moved doesn't
   */
  public static fromEcrRepository(repository: ecr.IRepository, tagOrDigest: string): ContainerImage {
    return new RepositoryImage(repository, repository.repositoryUriForTagOrDigest(tagOrDigest));
  }

  /**
   * A folder with a Dockerfile, which the CDK builds and pushes. A change in the folder runs the command again.
   *
   * @param directory the folder, relative to where the app runs
   * @param options how to build it. The default platform is that of `instanceType`, or else linux/amd64
   */
  public static fromAsset(directory: string, options?: assets.DockerImageAssetOptions): ContainerImage {
    return new AssetImage(directory, options);
  }

  /**
   * An asset that the app has already, such as that of the service whose database is migrated.
   *
   * @param asset the asset
   */
  public static fromDockerImageAsset(asset: assets.DockerImageAsset): ContainerImage {
    return new RepositoryImage(asset.repository, asset.imageUri);
  }

  /** Lets the puller pull the image, and returns its name. The construct calls this. */
  public abstract bind(scope: Construct, puller: iam.IGrantable, instanceType?: ec2.InstanceType): string;
}

const IN_ECR =
  /^(?<account>\d{12})\.dkr[.-]ecr(?:-fips)?\.(?<region>[a-z0-9-]+)\.(?:amazonaws|on)\.[^/]+\/(?<repository>[^:@]+)/;

class RegistryImage extends ContainerImage {
  public constructor(private readonly name: string) {
    super();
  }

  public bind(scope: Construct, puller: iam.IGrantable): string {
    const found = IN_ECR.exec(this.name)?.groups;
    if (found) {
      const { account, region, repository: resourceName } = found;
      const arn = Stack.of(scope).formatArn({ service: 'ecr', account, region, resource: 'repository', resourceName });
      grantPull(puller, arn);
    }
    return this.name;
  }
}

class RepositoryImage extends ContainerImage {
  public constructor(
    private readonly repository: ecr.IRepository,
    private readonly uri: string,
  ) {
    super();
  }

  public bind(scope: Construct, puller: iam.IGrantable): string {
    grantPull(puller, this.repository.repositoryArn);
    // A repository's policy can't name a role that doesn't exist yet, so it leaves the choice of role to that account.
    const { account } = Stack.of(scope);
    if (Token.compareStrings(account, this.repository.env.account) === TokenComparison.DIFFERENT) {
      const principals = [new iam.AccountPrincipal(account)];
      this.repository.addToResourcePolicy(new iam.PolicyStatement({ actions: PULL_ACTIONS, principals }));
    }
    return this.uri;
  }
}

class AssetImage extends ContainerImage {
  public constructor(
    private readonly directory: string,
    private readonly options?: assets.DockerImageAssetOptions,
  ) {
    super();
  }

  public bind(scope: Construct, puller: iam.IGrantable, instanceType?: ec2.InstanceType): string {
    // Docker's own default is the platform of the computer that builds.
    const known = instanceType && !Token.isUnresolved(instanceType.toString());
    const isArm = known && instanceType.architecture === ec2.InstanceArchitecture.ARM_64;
    const platform = this.options?.platform ?? (isArm ? assets.Platform.LINUX_ARM64 : assets.Platform.LINUX_AMD64);
    const props = { ...this.options, directory: this.directory, platform };
    const asset = new assets.DockerImageAsset(scope, 'ContainerImage', props);
    return ContainerImage.fromDockerImageAsset(asset).bind(scope, puller);
  }
}

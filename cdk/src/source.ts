import type * as iam from 'aws-cdk-lib/aws-iam';
import type * as s3 from 'aws-cdk-lib/aws-s3';
import type * as assets from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import { assetOf } from './private/asset';
import { grant, grantKey } from './private/grants';

/** Files for the commands. A zip or tar archive is unpacked, and any other object, such as a .jar, is one executable file. */
export abstract class Source {
  /**
   * A local folder or file, which the CDK uploads. A change of its names, content or run bits runs the command again.
   *
   * A folder leaves out the app's output folder, `.git`, `__pycache__`, `*.pyc`, `.DS_Store`, `.env`, `cdk.out`, and what
   * its `.commandrunnerignore` names. A link that leads outside it is refused, unless that file has `!NAME` for it.
   *
   * @param path the folder or the file, relative to where the app runs
   * @param options what else to leave out, how to bundle it, and so on
   */
  public static fromAsset(path: string, options?: assets.AssetOptions): Source {
    return new AssetSource(path, options);
  }

  /**
   * An object in S3. It must outlive the resource, since `deleteCommand` needs it too.
   *
   * @param bucket the object's bucket
   * @param key the object's key
   * @param versionId the version to fetch, in place of the latest
   */
  public static fromBucket(bucket: s3.IBucket, key: string, versionId?: string): Source {
    return new ObjectSource(bucket, key, versionId);
  }

  /** Lets the reader fetch the object, and returns its s3:// address. The construct calls this. */
  public abstract bind(scope: Construct, reader: iam.IGrantable): string;
}

class ObjectSource extends Source {
  public constructor(
    private readonly bucket: s3.IBucket,
    private readonly key: string,
    private readonly versionId?: string,
  ) {
    super();
    if (key === '' || key.endsWith('/')) {
      throw new Error(`A source is one object, and the key ${JSON.stringify(key)} is a prefix. Name a zip or tar archive of those files.`);
    }
  }

  public bind(_scope: Construct, reader: iam.IGrantable): string {
    grant(this.bucket, reader, this.versionId ? 's3:GetObjectVersion' : 's3:GetObject', [this.bucket.arnForObjects(this.key)]);
    grantKey(this.bucket.encryptionKey, reader, 's3', ['kms:Decrypt']);
    return `s3://${this.bucket.bucketName}/${this.key}${this.versionId ? `?versionId=${this.versionId}` : ''}`;
  }
}

class AssetSource extends Source {
  public constructor(
    private readonly path: string,
    private readonly options?: assets.AssetOptions,
  ) {
    super();
  }

  public bind(scope: Construct, reader: iam.IGrantable): string {
    // The asset's own grantRead covers every asset of the account.
    const asset = assetOf(scope, this.path, this.options);
    return new ObjectSource(asset.bucket, asset.s3ObjectKey).bind(scope, reader);
  }
}

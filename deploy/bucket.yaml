AWSTemplateFormatVersion: "2010-09-09"
Description: >
  The bucket of CommandRunner's provider. The provider makes it by itself when it is missing. Deploy this
  first, once in each account and region, only where the execution role may not create buckets.

Conditions:
  HasNoBucketNamespace: !Or [!Equals [!Ref AWS::Region, me-central-1], !Equals [!Ref AWS::Region, me-south-1]]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    # It holds the records of resources that may outlive this stack.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub
        - commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}
        - Suffix: !If [HasNoBucketNamespace, "", -an]
      BucketNamespace: !If [HasNoBucketNamespace, !Ref AWS::NoValue, account-regional]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Id: Jobs
            Status: Enabled
            Prefix: jobs/
            ExpirationInDays: 1
          - Id: Tombstones
            Status: Enabled
            TagFilters: [{Key: "commandrunner:tombstone", Value: "true"}]
            ExpirationInDays: 1

  Policy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyTLS
            Effect: Deny
            Principal: "*"
            Action: ["s3:*"]
            Resource: [!Sub "arn:${AWS::Partition}:s3:::${Bucket}", !Sub "arn:${AWS::Partition}:s3:::${Bucket}/*"]
            Condition:
              Bool: {"aws:SecureTransport": ["false"]}
          - Sid: OnlyTheProvider
            Effect: Deny
            Principal: "*"
            Action: ["s3:*"]
            Resource: [!Sub "arn:${AWS::Partition}:s3:::${Bucket}/*"]
            Condition:
              StringNotEquals: {"aws:PrincipalTag/commandrunner:provider": ["true"]}
          - Sid: KeepTheBucket
            Effect: Deny
            Principal: "*"
            Action: ["s3:DeleteBucket"]
            Resource: [!Sub "arn:${AWS::Partition}:s3:::${Bucket}"]
          - Sid: KeepTheRules
            Effect: Deny
            Principal: "*"
            Action: ["s3:PutLifecycleConfiguration"]
            Resource: [!Sub "arn:${AWS::Partition}:s3:::${Bucket}"]
            Condition:
              StringNotEquals: {"aws:PrincipalTag/commandrunner:provider": ["true"]}
          - Sid: KeepRecords
            Effect: Deny
            Principal: "*"
            Action: ["s3:DeleteObject", "s3:DeleteObjectVersion"]
            Resource: [!Sub "arn:${AWS::Partition}:s3:::${Bucket}/records/*"]

Outputs:
  BucketName:
    Description: The name for the policies of your VPC endpoints.
    Value: !Ref Bucket

# Written by cfn generate, and amended by tools/amend. Edit the schema or that program, not this.
AWSTemplateFormatVersion: "2010-09-09"
Description: >
  This CloudFormation template creates a role assumed by CloudFormation
  during CRUDL operations to mutate resources on behalf of the customer.

Conditions:
  HasNoBucketNamespace: !Or [!Equals [!Ref AWS::Region, me-central-1], !Equals [!Ref AWS::Region, me-south-1]]

Resources:
  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      MaxSessionDuration: 43200
      AssumeRolePolicyDocument:
        Version: '2012-10-17'
        Statement:
          - Effect: Allow
            Principal:
              Service: resources.cloudformation.amazonaws.com
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceAccount:
                  Ref: AWS::AccountId
              StringLike:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:type/resource/Example-CloudFormation-CommandRunner/*
      Path: "/"
      Tags:
        - Key: commandrunner:provider
          Value: "true"
      Policies:
        - PolicyName: ResourceTypePolicy
          PolicyDocument:
            Version: '2012-10-17'
            Statement:
              - Effect: Allow
                Action:
                - "cloudformation:CreateStack"
                - "cloudformation:DeleteStack"
                - "cloudformation:DescribeStackEvents"
                - "cloudformation:DescribeStackResources"
                - "cloudformation:DescribeStacks"
                - "cloudformation:ListStackResources"
                - "cloudformation:ListStacks"
                - "cloudformation:TagResource"
                - "ec2:CreateSecurityGroup"
                - "ec2:CreateTags"
                - "ec2:DeleteSecurityGroup"
                - "ec2:DescribeImages"
                - "ec2:DescribeInstanceAttribute"
                - "ec2:DescribeInstanceCreditSpecifications"
                - "ec2:DescribeInstanceTypeOfferings"
                - "ec2:DescribeInstanceTypes"
                - "ec2:DescribeInstances"
                - "ec2:DescribeLaunchTemplates"
                - "ec2:DescribeNetworkInterfaces"
                - "ec2:DescribeRouteTables"
                - "ec2:DescribeSecurityGroupVpcAssociations"
                - "ec2:DescribeSecurityGroups"
                - "ec2:DescribeSubnets"
                - "ec2:DescribeVolumes"
                - "ec2:DescribeVpcs"
                - "ec2:GetConsoleOutput"
                - "ec2:RunInstances"
                - "ec2:TerminateInstances"
                - "iam:GetInstanceProfile"
                - "iam:ListInstanceProfilesForRole"
                - "iam:ListRoleTags"
                - "iam:PassRole"
                - "iam:SimulatePrincipalPolicy"
                - "kms:CreateGrant"
                - "kms:Decrypt"
                - "kms:DescribeKey"
                - "kms:Encrypt"
                - "kms:GenerateDataKey"
                - "kms:GenerateDataKeyWithoutPlaintext"
                - "kms:ReEncryptFrom"
                - "kms:ReEncryptTo"
                - "sns:Publish"
                - "ssm:CancelCommand"
                - "ssm:DeleteParameter"
                - "ssm:DeleteParameters"
                - "ssm:DescribeAssociation"
                - "ssm:GetCommandInvocation"
                - "ssm:GetConnectionStatus"
                - "ssm:GetParameter"
                - "ssm:GetParameters"
                - "ssm:GetParametersByPath"
                - "ssm:ListAssociations"
                - "ssm:ListCommands"
                - "ssm:SendCommand"
                Resource: "*"
              - Effect: Allow
                Action:
                - "s3:CreateBucket"
                - "s3:DeleteObject"
                - "s3:GetBucketPolicy"
                - "s3:GetObject"
                - "s3:ListBucket"
                - "s3:PutBucketPolicy"
                - "s3:PutLifecycleConfiguration"
                - "s3:PutObject"
                - "s3:PutObjectTagging"
                Resource:
                - !Sub
                  - arn:${AWS::Partition}:s3:::commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}
                  - Suffix: !If [HasNoBucketNamespace, "", -an]
                - !Sub
                  - arn:${AWS::Partition}:s3:::commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}/*
                  - Suffix: !If [HasNoBucketNamespace, "", -an]
              - Effect: Allow
                Action:
                - "ssm:AddTagsToResource"
                - "ssm:PutParameter"
                - "ssm:RemoveTagsFromResource"
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/commandrunner/Example-CloudFormation-CommandRunner/*
Outputs:
  ExecutionRoleArn:
    Value:
      Fn::GetAtt: ExecutionRole.Arn

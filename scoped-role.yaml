AWSTemplateFormatVersion: "2010-09-09"
Description: >
  An execution role for CommandRunner with the actions of resource-role.yaml, each
  held to what the handlers need. Register the type with it: make submit ROLE_ARN=...

Parameters:
  TypeName:
    Type: String
    Description: The name that the type was built with (TYPE in make submit or make dist). Never change it in an update.
    Default: Example::CloudFormation::CommandRunner
    AllowedPattern: "[A-Za-z0-9]{2,64}(::[A-Za-z0-9]{2,64}){2}"
  InstanceRolePath:
    Type: String
    Description: >
      A template may give its command any role under this IAM path, if that role consents. The CDK construct
      and the examples make their roles under the default. Leave it empty to allow InstanceRoleArns alone.
    Default: /commandrunner/
    AllowedPattern: "((/[A-Za-z0-9_+=,.@-]+)+/)?"
    ConstraintDescription: must be empty, or a path such as /commandrunner/
  InstanceRoleArns:
    Type: CommaDelimitedList
    Description: >
      Other roles, not instance profiles, that a template may give its command through Role. Default none.
      Wildcards work, and * for the account lets one value serve every account.
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:iam::([0-9]{12}|\*):role/.+)?'
  ImageParameterArns:
    Type: CommaDelimitedList
    Description: Your own SSM parameters that ImageId may name. AWS's public ones are always allowed.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:ssm:.+)?"
  TopicArns:
    Type: CommaDelimitedList
    Description: The SNS topics that NotificationARNs may name. Default none.
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:sns:.+)?"

Conditions:
  HasInstanceRolePath: !Not [!Equals [!Ref InstanceRolePath, ""]]
  HasInstanceRoles: !Not [!Equals [!Join ["", !Ref InstanceRoleArns], ""]]
  HasImageParameters: !Not [!Equals [!Join ["", !Ref ImageParameterArns], ""]]
  HasTopics: !Not [!Equals [!Join ["", !Ref TopicArns], ""]]
  HasNoBucketNamespace: !Or [!Equals [!Ref AWS::Region, me-central-1], !Equals [!Ref AWS::Region, me-south-1]]
  HasOriginalName: !Equals [!Ref TypeName, "AWSUtility::CloudFormation::CommandRunner"]

Resources:
  ExecutionRole:
    Type: AWS::IAM::Role
    Properties:
      MaxSessionDuration: 43200
      # The policy of the provider's bucket admits no role without this.
      Tags:
        - Key: commandrunner:provider
          Value: "true"
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: resources.cloudformation.amazonaws.com
            Action: sts:AssumeRole
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
              StringLike:
                aws:SourceArn: !Sub
                  - arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:type/resource/${Type}/*
                  - Type: !Join ["-", !Split ["::", !Ref TypeName]]

  # Apart from the role, because it names the role.
  ExecutionPolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: ResourceTypePolicy
      Roles: [!Ref ExecutionRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # These only read, and nearly all of them can't be held to a resource.
          - Sid: Look
            Effect: Allow
            Action:
              - cloudformation:ListStacks
              - ec2:DescribeImages
              - ec2:DescribeInstanceAttribute
              - ec2:DescribeInstanceCreditSpecifications
              - ec2:DescribeInstanceTypeOfferings
              - ec2:DescribeInstanceTypes
              - ec2:DescribeInstances
              - ec2:DescribeLaunchTemplates
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeRouteTables
              - ec2:DescribeSecurityGroupVpcAssociations
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSubnets
              - ec2:DescribeVolumes
              - ec2:DescribeVpcs
              - ssm:DescribeAssociation
              - ssm:GetCommandInvocation
              - ssm:GetConnectionStatus
              - ssm:ListAssociations
              - ssm:ListCommands
            Resource: "*"

          # The provider asks the calling stack whether it made a role, and whether it is rolling back.
          - Sid: ReadStacks
            Effect: Allow
            Action:
              - cloudformation:DescribeStackEvents
              - cloudformation:DescribeStackResources
              - cloudformation:DescribeStacks
              - cloudformation:ListStackResources
            Resource: "*"

          - Sid: ChildStacks
            Effect: Allow
            Action:
              - cloudformation:CreateStack
              - cloudformation:DeleteStack
              - cloudformation:TagResource
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/commandrunner-*/*

          # The network may be shared from another account, and so may the image.
          - Sid: Launch
            Effect: Allow
            Action:
              - ec2:CreateSecurityGroup
              - ec2:RunInstances
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:volume/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:image/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:snapshot/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:vpc/*

          # CloudFormation may tag in a call of its own, so ec2:CreateAction can't be required.
          - Sid: TagNothingOfAnotherStack
            Effect: Allow
            Action: ec2:CreateTags
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:security-group/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:volume/*
            Condition:
              StringLikeIfExists:
                aws:ResourceTag/aws:cloudformation:stack-name: commandrunner-*

          # Only AWS can write a tag that starts with aws:, so CreateTags doesn't widen this.
          - Sid: ResourcesOfChildStacks
            Effect: Allow
            Action:
              - ec2:DeleteSecurityGroup
              - ec2:GetConsoleOutput
              - ec2:TerminateInstances
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:security-group/*
            Condition:
              StringLike:
                aws:ResourceTag/aws:cloudformation:stack-name: commandrunner-*

          # SendCommand needs the document and the instance. The document has no tags, so each has a statement.
          - Sid: ShellScriptDocument
            Effect: Allow
            Action: ssm:SendCommand
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}::document/AWS-RunShellScript

          # The tag may name stacks. IAM can't see which stack is calling, so the provider checks the names.
          - Sid: InstancesThatConsent
            Effect: Allow
            Action: ssm:SendCommand
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
            Condition:
              StringLike:
                ssm:resourceTag/commandrunner:allow: "?*"
              StringNotEquals:
                ssm:resourceTag/commandrunner:allow: "false"

          # The role may tag its own instances, and could otherwise give any untagged one's consent.
          - Sid: NeverGiveConsent
            Effect: Deny
            Action: ec2:CreateTags
            Resource: "*"
            Condition:
              ForAnyValue:StringEqualsIgnoreCase:
                aws:TagKeys: commandrunner:allow

          # This can't be held to a resource.
          - Sid: CancelCommands
            Effect: Allow
            Action: ssm:CancelCommand
            Resource: "*"

          - Sid: FindInstanceProfiles
            Effect: Allow
            Action:
              - iam:GetInstanceProfile
              - iam:ListInstanceProfilesForRole
              - iam:ListRoleTags
            Resource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*

          # A service's name ends in the partition's own suffix in some partitions and not in others.
          - !If
            - HasInstanceRolePath
            - Sid: PassRolesUnderPathToEC2
              Effect: Allow
              Action: iam:PassRole
              Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role${InstanceRolePath}*
              Condition:
                StringEquals:
                  iam:PassedToService:
                    - ec2.amazonaws.com
                    - !Sub ec2.${AWS::URLSuffix}
            - !Ref AWS::NoValue

          - !If
            - HasInstanceRoles
            - Sid: PassNamedRolesToEC2
              Effect: Allow
              Action: iam:PassRole
              Resource: !Ref InstanceRoleArns
              Condition:
                StringEquals:
                  iam:PassedToService:
                    - ec2.amazonaws.com
                    - !Sub ec2.${AWS::URLSuffix}
            - !Ref AWS::NoValue

          - Sid: CheckOwnPermissions
            Effect: Allow
            Action: iam:SimulatePrincipalPolicy
            Resource: !GetAtt ExecutionRole.Arn

          - Sid: OwnBucket
            Effect: Allow
            Action:
              - s3:CreateBucket
              - s3:DeleteObject
              - s3:GetBucketPolicy
              - s3:GetObject
              - s3:ListBucket
              - s3:PutBucketPolicy
              - s3:PutLifecycleConfiguration
              - s3:PutObject
              - s3:PutObjectTagging
            Resource:
              - !Sub
                - arn:${AWS::Partition}:s3:::commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}
                - Suffix: !If [HasNoBucketNamespace, "", -an]
              - !Sub
                - arn:${AWS::Partition}:s3:::commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}/*
                - Suffix: !If [HasNoBucketNamespace, "", -an]

          # Earlier releases kept records here. An upgrade changes the role first, while their handler is still at work.
          - Sid: EarlierRecords
            Effect: Allow
            Action:
              - ssm:AddTagsToResource
              - ssm:DeleteParameter
              - ssm:DeleteParameters
              - ssm:GetParameter
              - ssm:GetParameters
              - ssm:GetParametersByPath
              - ssm:PutParameter
              - ssm:RemoveTagsFromResource
            Resource: !Sub
              - arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/commandrunner/${Type}/*
              - Type: !Join ["-", !Split ["::", !Ref TypeName]]

          # The original keeps each output under a name of ten letters. IAM can only count the characters.
          - !If
            - HasOriginalName
            - Sid: OutputsOfTheOriginal
              Effect: Allow
              Action:
                - ssm:DeleteParameter
                - ssm:GetParameter
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/??????????
            - !Ref AWS::NoValue

          - Sid: PublicImageParameters
            Effect: Allow
            Action: ssm:GetParameter
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:*:parameter/aws/service/*

          - !If
            - HasImageParameters
            - Sid: OwnImageParameters
              Effect: Allow
              Action: ssm:GetParameter
              Resource: !Ref ImageParameterArns
            - !Ref AWS::NoValue

          - Sid: EncryptRecords
            Effect: Allow
            Action:
              - kms:Decrypt
              - kms:Encrypt
              - kms:GenerateDataKey
            Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:*:key/*
            Condition:
              StringEquals:
                kms:ViaService:
                  - !Sub s3.${AWS::Region}.amazonaws.com
                  - !Sub s3.${AWS::Region}.${AWS::URLSuffix}
                  - !Sub ssm.${AWS::Region}.amazonaws.com
                  - !Sub ssm.${AWS::Region}.${AWS::URLSuffix}

          - Sid: EncryptDisks
            Effect: Allow
            Action:
              - kms:CreateGrant
              - kms:Decrypt
              - kms:DescribeKey
              - kms:GenerateDataKeyWithoutPlaintext
              - kms:ReEncryptFrom
              - kms:ReEncryptTo
            Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:*:key/*
            Condition:
              StringEquals:
                kms:ViaService:
                  - !Sub ec2.${AWS::Region}.amazonaws.com
                  - !Sub ec2.${AWS::Region}.${AWS::URLSuffix}

          - !If
            - HasTopics
            - Sid: NotifyNamedTopics
              Effect: Allow
              Action: sns:Publish
              Resource: !Ref TopicArns
            - !Ref AWS::NoValue

Outputs:
  ExecutionRoleArn:
    Description: The role that the handlers act with. make submit takes it as ROLE_ARN.
    Value: !GetAtt ExecutionRole.Arn

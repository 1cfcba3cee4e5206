AWSTemplateFormatVersion: "2010-09-09"
Description: Empty a bucket when its stack is deleted, so that CloudFormation can delete it.

Resources:
  Bucket:
    Type: AWS::S3::Bucket

  Role:
    Type: AWS::IAM::Role
    Properties:
      Path: /commandrunner/ # the scoped role may pass the roles under this path
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: command
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:ListBucket, s3:DeleteObject]
                Resource:
                  - !GetAtt Bucket.Arn
                  - !Sub ${Bucket.Arn}/*
              - Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Ref AWS::StackId
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  EmptyBucket:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: [Bucket, Profile]
    Properties:
      Role: !Ref Profile
      Environment:
        BUCKET: !Ref Bucket
      # Renaming or removing this resource deletes it too, while the bucket lives on.
      # So it acts only when the whole stack is going.
      DeleteCommand: |
        status=$(aws cloudformation describe-stacks --stack-name "$COMMANDRUNNER_STACK_ID" \
          --query 'Stacks[0].StackStatus' --output text)
        case $status in
          DELETE_IN_PROGRESS | ROLLBACK_IN_PROGRESS) aws s3 rm "s3://$BUCKET" --recursive ;;
          *) echo "The stack is $status, so $BUCKET is left as it is." ;;
        esac

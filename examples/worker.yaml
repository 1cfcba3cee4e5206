AWSTemplateFormatVersion: "2010-09-09"
Description: Boot one worker beside a database, and run many commands on it.

Parameters:
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A private subnet with NAT, or with endpoints for ssm, ssmmessages, secretsmanager, logs and S3.
  ClientGroupId:
    Type: AWS::EC2::SecurityGroup::Id
    Description: A security group that the database admits.
  Host:
    Type: String
  SecretArn:
    Type: String
    Description: A secret with the JSON keys username and password, as RDS makes.
  QueryLimit:
    Type: String
    Default: 30s
  ImageId:
    Type: AWS::EC2::Image::Id
    Description: An image of Amazon Linux 2023 for x86. Another image replaces the worker, and runs every command again.

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: ec2.amazonaws.com}
            Action: sts:AssumeRole
      # Every command on the worker has all of these permissions.
      Policies:
        - PolicyName: commands
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # The SSM Agent needs these to receive commands.
              - Effect: Allow
                Action: [ssm:UpdateInstanceInformation, "ssmmessages:*", "ec2messages:*"]
                Resource: "*"
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Ref SecretArn
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Worker:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref ImageId
      InstanceType: t3.micro
      IamInstanceProfile: !Ref Profile
      SubnetId: !Ref SubnetId
      SecurityGroupIds: [!Ref ClientGroupId]
      Tags:
        # It consents to the commands of this stack alone.
        - {Key: "commandrunner:allow", Value: !Ref "AWS::StackName"}

  # What this installs stays on the worker's disk, for the commands that depend on it.
  Tools:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Worker
    Properties:
      InstanceId: !Ref Worker
      Retries: 2
      Environment:
        HOST: !Ref Host
      Command: |
        cloud-init status --wait > /dev/null || true
        dnf install -y -q postgresql16
        mkdir -p /opt/tools
        cat > /opt/tools/sql <<END
        #!/bin/sh
        PGHOST='$HOST' PGDATABASE=postgres exec psql --set ON_ERROR_STOP=1 "\$@" --file -
        END
        chmod +x /opt/tools/sql

  # Nothing orders the next two, so they take turns in either order.
  Schema:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Tools
    Properties:
      InstanceId: !Ref Worker
      Triggers: [!Ref Host]
      Secrets:
        PGUSER: !Sub "${SecretArn}:username::"
        PGPASSWORD: !Sub "${SecretArn}:password::"
      Command: /opt/tools/sql <<< 'CREATE SCHEMA IF NOT EXISTS reports;'

  Limit:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Tools
    Properties:
      InstanceId: !Ref Worker
      Triggers: [!Ref Host]
      Environment:
        LIMIT: !Ref QueryLimit
      Secrets:
        PGUSER: !Sub "${SecretArn}:username::"
        PGPASSWORD: !Sub "${SecretArn}:password::"
      Command: /opt/tools/sql --set limit="$LIMIT" <<< "ALTER DATABASE postgres SET statement_timeout = :'limit';"

AWSTemplateFormatVersion: "2010-09-09"
Description: Upgrade a PostgreSQL database with Alembic, in a way that a rollback survives.

# Package and deploy it as migration.yaml says.

Parameters:
  Bucket:
    Type: String
    Description: The bucket that commandrunner package uploads to.
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A private subnet with NAT, for pip.
  ClientGroupId:
    Type: AWS::EC2::SecurityGroup::Id
    Description: A security group that the database admits.
  Host:
    Type: String
  Port:
    Type: Number
    Default: 5432
  Database:
    Type: String
    Default: postgres
  SecretArn:
    Type: String
    Description: A secret with the JSON keys username and password, such as the database's MasterUserSecret.SecretArn.
  OnRollback:
    Type: String
    AllowedValues: [Keep, Downgrade]
    Default: Keep
    Description: What a rollback does with the schema. A downgrade loses what was written to new tables and columns.

Conditions:
  Downgrades: !Equals [!Ref OnRollback, Downgrade]

Resources:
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

  # A rollback would restore an inline policy before RollbackCommand runs. A new Description replaces this one,
  # and CloudFormation deletes a replacement only at the rollback's end.
  Policy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: !Sub Reads ${Bucket} and ${SecretArn}
      Roles: [!Ref Role]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject # every version's Source
            Resource: !Sub arn:${AWS::Partition}:s3:::${Bucket}/commandrunner/*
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

  Migration:
    Type: Example::CloudFormation::CommandRunner
    # Where the template declares the database, its ingress rule or the subnet's routes, list them too.
    DependsOn: [Policy, Profile]
    Properties:
      Role: !Ref Profile
      SubnetId: !Ref SubnetId
      SecurityGroupId: !Ref ClientGroupId
      Timeout: "1800"
      Source: ./migration-alembic
      Environment:
        PGHOST: !Ref Host
        PGPORT: !Ref Port
        PGDATABASE: !Ref Database
        PGCONNECT_TIMEOUT: "30"
      Secrets:
        PGUSER: !Sub "${SecretArn}:username::"
        PGPASSWORD: !Sub "${SecretArn}:password::"
      Command: |
        # In a rollback these are the earlier files, and Alembic fails on a revision that they lack.
        if [ "$COMMANDRUNNER_ROLLBACK" = true ]; then
          echo "The schema stays where it is."
          cp "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE" /command-output.txt
        else
          ./migrate.sh up > /command-output.txt
        fi
      # This runs in place of the earlier Command, among the new files, which know the way down.
      RollbackCommand: !If
        - Downgrades
        - ./migrate.sh undo "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"
        - !Ref AWS::NoValue
      Queries: {Value1: After}

Outputs:
  Revision:
    Value: !GetAtt Migration.Value1

AWSTemplateFormatVersion: "2010-09-09"
Description: Apply a folder of numbered SQL files, once each, to a PostgreSQL database in a private subnet.

# To deploy it:
#   commandrunner package migration.yaml --bucket BUCKET > packaged.yaml
#   aws cloudformation deploy --template-file packaged.yaml --stack-name NAME --capabilities CAPABILITY_IAM \
#     --parameter-overrides Bucket=BUCKET SubnetId=... ClientGroupId=... Host=... SecretArn=...

Parameters:
  Bucket:
    Type: String
    Description: The bucket that commandrunner package uploads to.
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A private subnet with NAT, or with endpoints for S3, Secrets Manager and Logs.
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
      Policies:
        - PolicyName: command
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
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
    DependsOn: Profile
    Properties:
      Role: !Ref Profile
      SubnetId: !Ref SubnetId
      SecurityGroupId: !Ref ClientGroupId
      Timeout: "1800"
      # A new file in this folder runs the command again.
      Source: ./migration
      Environment:
        PGHOST: !Ref Host
        PGPORT: !Ref Port
        PGDATABASE: !Ref Database
        PGCONNECT_TIMEOUT: "30"
      Secrets:
        PGUSER: !Sub "${SecretArn}:username::"
        PGPASSWORD: !Sub "${SecretArn}:password::"
      # There is no DeleteCommand, so deleting the stack leaves the data alone.
      Command: |
        # Just after the boot, the SSM Agent may hold rpm's lock, which fails an install.
        tries=0
        until command -v psql > /dev/null || dnf install -y -q postgresql16; do
          (( ++tries < 12 )) || exit 1
          sleep 5
        done
        ./migrate.sh > /command-output.txt

Outputs:
  SchemaVersion:
    Value: !GetAtt Migration.Output

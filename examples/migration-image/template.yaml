AWSTemplateFormatVersion: "2010-09-09"
Description: Migrate a PostgreSQL database in a private subnet, from an image in ECR that holds psql and the migrations.

# Build the image of the Dockerfile beside this, and push it. Then:
#   aws cloudformation deploy --template-file template.yaml --stack-name NAME --capabilities CAPABILITY_IAM \
#     --parameter-overrides Repository=... Tag=1 SubnetId=... ClientGroupId=... Host=... SecretArn=...
# To rehearse it, docker save the image to a file, and give commandrunner try: --image Migration=FILE

Parameters:
  Repository:
    Type: String
    Description: The name of an ECR repository in this account and region.
  Tag:
    Type: String
    Description: A new tag runs the command again.
  SubnetId:
    Type: AWS::EC2::Subnet::Id
    Description: A private subnet with NAT, or with endpoints for S3, ecr.api, ecr.dkr, Secrets Manager and Logs.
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
                Action: ecr:GetAuthorizationToken
                Resource: "*"
              - Effect: Allow
                Action: [ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Sub arn:${AWS::Partition}:ecr:${AWS::Region}:${AWS::AccountId}:repository/${Repository}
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
      ContainerImage: !Sub ${AWS::AccountId}.dkr.ecr.${AWS::Region}.${AWS::URLSuffix}/${Repository}:${Tag}
      Environment:
        PGHOST: !Ref Host
        PGPORT: !Ref Port
        PGDATABASE: !Ref Database
        PGCONNECT_TIMEOUT: "30"
      Secrets:
        PGUSER: !Sub "${SecretArn}:username::"
        PGPASSWORD: !Sub "${SecretArn}:password::"
      # There is no DeleteCommand, so deleting the stack leaves the data alone.
      Command: ./migrate.sh > /command-output.txt

Outputs:
  SchemaVersion:
    Value: !GetAtt Migration.Output

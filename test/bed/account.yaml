AWSTemplateFormatVersion: "2010-09-09"
Description: What the contract suite's input sets refer to, as exports.

Parameters:
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties:
      CidrBlock: 10.0.0.0/16
  Subnet:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref Vpc
      CidrBlock: 10.0.0.0/24
      AvailabilityZone: !Sub ${AWS::Region}a
  FirstGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: First
      VpcId: !Ref Vpc
  SecondGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Second
      VpcId: !Ref Vpc
  Key:
    Type: AWS::KMS::Key
    Properties:
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: !Ref AWS::AccountId
            Action: kms:*
            Resource: "*"
  Topic:
    Type: AWS::SNS::Topic
  Parameter:
    Type: AWS::SSM::Parameter
    Properties:
      Name: /contract/token
      Type: String
      Value: not-much-of-a-secret
  # Set 2 needs test/bed/source.sh in it, under the key source.sh.
  Bucket:
    Type: AWS::S3::Bucket
  Secret:
    Type: AWS::SecretsManager::Secret
  Role:
    Type: AWS::IAM::Role
    Properties:
      Tags:
        - Key: commandrunner:allow
          Value: "true"
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: ec2.amazonaws.com
            Action: sts:AssumeRole
      Policies:
        - PolicyName: LogsFilesAndSecrets
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - logs:CreateLogGroup
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                  - s3:GetObject
                  - secretsmanager:GetSecretValue
                  - secretsmanager:PutSecretValue
                  - ssm:GetParameter
                Resource: "*"
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]
  Server:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      InstanceType: t3.micro
      SubnetId: !Ref Subnet
      IamInstanceProfile: !Ref Profile
      Tags:
        - {Key: "commandrunner:allow", Value: "true"}
        - {Key: app, Value: contract}
        - {Key: "tier/name", Value: "web * 2"}

Outputs:
  ContractSubnet:
    Value: !Ref Subnet
    Export: {Name: ContractSubnet}
  ContractFirstGroup:
    Value: !Ref FirstGroup
    Export: {Name: ContractFirstGroup}
  ContractSecondGroup:
    Value: !Ref SecondGroup
    Export: {Name: ContractSecondGroup}
  ContractKey:
    Value: !Ref Key
    Export: {Name: ContractKey}
  ContractTopic:
    Value: !Ref Topic
    Export: {Name: ContractTopic}
  ContractBucket:
    Value: !Ref Bucket
    Export: {Name: ContractBucket}
  ContractSecret:
    Value: !Ref Secret
    Export: {Name: ContractSecret}
  ContractProfile:
    Value: !Ref Profile
    Export: {Name: ContractProfile}
  ContractServer:
    Value: !Ref Server
    Export: {Name: ContractServer}

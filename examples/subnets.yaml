AWSTemplateFormatVersion: "2010-09-09"
Description: Look up the subnets of a VPC, and use them as a list.

Parameters:
  VpcId:
    Type: AWS::EC2::VPC::Id
  Revision:
    Type: String
    Default: "1"
    Description: Change it to look the subnets up again.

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
                Action: ec2:DescribeSubnets
                Resource: "*"
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Subnets:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Profile
    Properties:
      Role: !Ref Profile
      Environment:
        VPC: !Ref VpcId
      Triggers: [!Ref Revision]
      Command: |
        aws ec2 describe-subnets --filters "Name=vpc-id,Values=$VPC" \
          --query 'Subnets[].[SubnetId]' --output text | sort > /command-output.txt

  SubnetGroup:
    Type: AWS::RDS::DBSubnetGroup
    Properties:
      DBSubnetGroupDescription: Every subnet of the VPC
      SubnetIds: !GetAtt Subnets.OutputLines

Outputs:
  First:
    Value: !Select [0, !GetAtt Subnets.OutputLines]
  All:
    Value: !Join [",", !GetAtt Subnets.OutputLines]

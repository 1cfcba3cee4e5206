AWSTemplateFormatVersion: "2010-09-09"
Description: Look up a database that another team owns, and use several of its values by name.

Parameters:
  Database:
    Type: String
    Description: The identifier of an RDS instance.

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
                Action: rds:DescribeDBInstances
                Resource: !Sub arn:${AWS::Partition}:rds:${AWS::Region}:${AWS::AccountId}:db:${Database}
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Db:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Profile
    Properties:
      Role: !Ref Profile
      Environment:
        DATABASE: !Ref Database
      Command: |
        aws rds describe-db-instances --db-instance-identifier "$DATABASE" \
          --query 'DBInstances[0]' --output json > /command-output.txt
      # Adding or editing a query runs nothing: it reads the output that is stored.
      Queries:
        Value1: Endpoint.Address
        Value2: Endpoint.Port
        Value3: VpcSecurityGroups[?Status == 'active'].VpcSecurityGroupId
        # RDS leaves DBName out if none was given, and a query that finds nothing fails.
        Value4: DBName || 'postgres'

  Url:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: !Sub postgresql://${Db.Value1}:${Db.Value2}/${Db.Value4}

Outputs:
  Groups:
    Description: A list comes back with commas, ready for Fn::Split.
    Value: !GetAtt Db.Value3

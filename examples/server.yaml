AWSTemplateFormatVersion: "2010-09-09"
Description: Configure a web server that the template declares, and change its site without replacing it.

Parameters:
  Greeting:
    Type: String
    Default: Hello
  ImageId:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
    Description: A deploy that finds a newer image replaces the server, and both commands then run on the new one.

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
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  # It is in the default VPC's default group. Commands need no open port and no key pair.
  Server:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref ImageId
      InstanceType: t3.micro
      IamInstanceProfile: !Ref Profile
      Tags:
        # It consents to the commands of this stack alone.
        - {Key: "commandrunner:allow", Value: !Ref "AWS::StackName"}

  Nginx:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Server
    Properties:
      InstanceId: !Ref Server
      Retries: 2
      Command: |
        # The server takes commands before its first boot has finished.
        cloud-init status --wait > /dev/null || true
        dnf install -y -q nginx
        systemctl enable --now nginx

  Site:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Nginx
    Properties:
      InstanceId: !Ref Server
      Environment:
        GREETING: !Ref Greeting
      # An update, and its rollback, run this again. So it writes whole files, and appends to none.
      Command: |
        mkdir -p /srv/site /etc/nginx/conf.d
        printf '%s\n' "$GREETING" > /srv/site/index.html
        echo 'server { listen 8080; root /srv/site; }' > /etc/nginx/conf.d/site.conf
        systemctl reload nginx
        cat /srv/site/index.html > /command-output.txt
      DeleteCommand: |
        rm -rfv /srv/site /etc/nginx/conf.d/site.conf
        systemctl reload nginx

Outputs:
  Page:
    Value: !GetAtt Site.Output

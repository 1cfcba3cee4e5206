AWSTemplateFormatVersion: "2010-09-09"
Description: Generate a signing key. The private half goes only to Secrets Manager, and the public half to the stack.

Parameters:
  Generation:
    Type: String
    Default: "1"
    Description: Change it to make a new key.

Resources:
  # It is declared with no value. The command gives it one.
  PrivateKey:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: The private signing key, in PEM.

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
                Action: [secretsmanager:PutSecretValue, secretsmanager:GetSecretValue]
                Resource: !Ref PrivateKey
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Generate:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: [Profile, PrivateKey]
    Properties:
      Role: !Ref Profile
      # Editing the script must not replace a key that is in use.
      RerunOn: Triggers
      Triggers: [!Ref Generation]
      SecretOutputs:
        KEY: !Ref PrivateKey
      Command: |
        openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$COMMANDRUNNER_SECRETS_DIR/KEY"
        openssl pkey -in "$COMMANDRUNNER_SECRETS_DIR/KEY" -pubout -out /command-output.txt

  # Whatever reads the secret must wait for Generate. Until then the secret exists, but is empty.
  Check:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Generate
    Properties:
      Role: !Ref Profile
      Secrets:
        PRIVATE_KEY: !Ref PrivateKey
      Environment:
        PUBLIC_KEY: !GetAtt Generate.Output
      Command: |
        cd "$(mktemp -d)"
        echo hello > message
        openssl dgst -sha256 -sign <(echo "$PRIVATE_KEY") -out signature message
        openssl dgst -sha256 -verify <(echo "$PUBLIC_KEY") -signature signature message

Outputs:
  PublicKey:
    Value: !GetAtt Generate.Output
  PrivateKeyArn:
    Value: !Ref PrivateKey

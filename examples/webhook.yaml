AWSTemplateFormatVersion: "2010-09-09"
Description: Register a webhook with a service, keep it current, and deregister it on delete.

Parameters:
  Api:
    Type: String
    Description: The service's address, such as https://api.example.com.
  Target:
    Type: String
    Description: The address that the service should call.
  TokenParameter:
    Type: String
    Default: /webhook/token
    AllowedPattern: /.+
    Description: The SSM parameter that holds the API token.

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
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${TokenParameter}
              - Effect: Allow
                Action: [logs:CreateLogGroup, logs:CreateLogStream, logs:PutLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:cloudformation-commandrunner-log-group:*

  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]

  Webhook:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Profile
    Properties:
      Role: !Ref Profile
      Environment:
        API: !Ref Api
        TARGET: !Ref Target
      Secrets:
        TOKEN: !Ref TokenParameter
      # Another service means another hook: register there, then deregister here.
      ReplaceOn: [!Ref Api]
      # This service answers with the new hook's id, which becomes Output.
      Command: |
        curl -fsS --oauth2-bearer "$TOKEN" --data-urlencode "url=$TARGET" "$API/hooks" > /command-output.txt
      UpdateCommand: |
        hook=$(cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE")
        curl -fsS --oauth2-bearer "$TOKEN" -X PATCH --data-urlencode "url=$TARGET" "$API/hooks/$hook"
      # There is no id if the create was interrupted, and a hook that is already gone is no failure.
      DeleteCommand: |
        hook=$(cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE")
        [ -n "$hook" ] || exit 0
        status=$(curl -sS --oauth2-bearer "$TOKEN" -X DELETE -o /dev/null -w '%{http_code}' "$API/hooks/$hook")
        echo "Deregistering $hook gave HTTP $status."
        [[ $status == 2?? || $status == 404 ]]

Outputs:
  HookId:
    Value: !GetAtt Webhook.Output

AWSTemplateFormatVersion: 2010-09-09
Transform: AWS::Serverless-2016-10-31
Globals:
  Function: {Timeout: 3}
Resources:
  Worker:
    Type: AWS::Serverless::Function
    Connectors: {}
    Metadata: {SamResourceId: Worker}
    Properties:
      CodeUri: worker/
      AutoPublishAlias: live
      Events:
        Hook: {Type: HttpApi, Properties: }
      Policies:
        - Fn::Transform: {Name: AWS::Include, Parameters: {Location: policy.yaml}}
  R:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: WorkerAliaslive
    Properties:
      Command: !Sub echo ${Worker}
Outputs:
  Api:
    Value: !Sub https://${ServerlessHttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/
  Role:
    Value: !GetAtt WorkerRole.Arn
  Alias:
    Value: !Ref Worker.Alias

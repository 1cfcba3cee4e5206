AWSTemplateFormatVersion: "2010-09-09"
Description: Exercise what only AWS can confirm. The checklist is in manual/first-deployment.md.

Parameters:
  Revision:
    Type: String
    Default: "1"

Resources:
  # 16 KiB that hardly compress fill five of the six signals.
  Largest:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: (head -c 12285 /dev/urandom | base64 -w0; printf .end) > /command-output.txt

  Silent:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: "true"
      WaitMode: FullWait

  Lines:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: printf 'one\ntwo\n' > /command-output.txt
      InstanceType: t4g.small
      Tags:
        - {Key: revision, Value: !Ref Revision}

  # The manual says that commands run as root, and that the image has these tools.
  Image:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: |
        [ "$(id -u)" = 0 ]
        for tool in python3 aws dnf; do
          if command -v "$tool" > /dev/null; then echo "$tool"; fi
        done > /command-output.txt

  Unwaited:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: "true"
      WaitMode: NoWait

  Changing:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: |
        [ "$REVISION" != fail ] || { echo 'table "orders" is locked'; exit 37; }
        echo "revision $REVISION" > /command-output.txt
      DeleteCommand: cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"
      Environment:
        REVISION: !Ref Revision

  # It has no DependsOn, to find out whether CloudFormation ever starts it before Changing has its Output.
  Follower:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: !GetAtt Changing.Output

Outputs:
  LargestId:
    Value: !Ref Largest
  Empty:
    Value: !Sub "[${Silent.Output}]"
  SecondLine:
    Value: !Select [1, !GetAtt Lines.OutputLines]
  Changed:
    Value: !GetAtt Changing.Output
  FollowerName:
    Value: !Ref Follower

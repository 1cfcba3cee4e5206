# A new instance and a server, which use all that a sandbox can be given.
Parameters:
  Step: {Type: String, Default: one}
Resources:
  New:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Role: reader
      Secrets: {S: /s}
      Command: |
        echo "it is $S"
        dnf install -y jq
        devices=$(sed -n 's/^ *\([a-z0-9]*\):.*/\1/p' /proc/net/dev)
        echo $(count) $GIVEN $(cat /data/note) $(curl -sS http://127.0.0.1:8000/note) $devices $HOSTNAME >/command-output.txt
  Server:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      InstanceId: i-0123456789abcdef0
      Triggers: [!GetAtt New.Output]
      Environment: {STEP: !Ref Step}
      Command: echo $(count) $STEP | tee -a /opt/steps; cat /opt/steps >/command-output.txt
Outputs:
  New: {Value: !GetAtt New.Output}
  Server: {Value: !GetAtt Server.Output}

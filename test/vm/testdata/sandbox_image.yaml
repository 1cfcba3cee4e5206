# An image on a new instance and on a server, with all that a sandbox can give it.
Resources:
  New:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      ContainerImage: tool:1
      Role: reader
      Secrets: {S: /s}
      Source: ./data
      Command: |
        echo "it is $S"
        touch own
        sleep 1
        echo $(id -u) $TOOL $GIVEN $(count) $(cat note) $(curl -sS http://127.0.0.1:8000/note) >/command-output.txt
  Server:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      ContainerImage: tool:1
      InstanceId: i-0123456789abcdef0
      Triggers: [!GetAtt New.Output]
      Command: echo $(id -u) $(count) ${COMMANDRUNNER_REHEARSAL-} >/command-output.txt
Outputs:
  New: {Value: !GetAtt New.Output}
  Server: {Value: !GetAtt Server.Output}

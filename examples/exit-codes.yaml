AWSTemplateFormatVersion: "2010-09-09"
Description: Accept an exit code other than 0, and try a flaky command again.

Resources:
  # grep exits with 1 when it finds nothing, which here is an answer.
  Matches:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Command: grep -c '^postgres:' /dev/null > /command-output.txt
      SuccessExitCodes: ["0", "1"]

  # Attempts share the instance, so /tmp remembers the earlier ones.
  Flaky:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Retries: 3
      Command: |
        echo attempt >> /tmp/attempts
        [ "$(wc -l < /tmp/attempts)" -ge 2 ]
        wc -l < /tmp/attempts > /command-output.txt

Outputs:
  Matches:
    Value: !GetAtt Matches.Output
  GrepExitCode:
    Value: !GetAtt Matches.ExitCode
  Attempts:
    Value: !GetAtt Flaky.Output

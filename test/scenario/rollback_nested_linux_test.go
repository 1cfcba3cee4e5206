package scenario

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRollbacksInANestedStackWithRealCommands(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for name, text := range map[string]string{
		"app.yaml": `
Parameters: {Version: {Type: String}}
Resources:
  Inner:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: inner.yaml, Parameters: {Version: !Ref Version}}
  Later:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: Inner
    Properties: {Environment: {VERSION: !Ref Version}, Command: '[ "$VERSION" != bad-outside ]'}
Outputs: {Version: {Value: !GetAtt Inner.Outputs.Version}}
`,
		"inner.yaml": `
Parameters: {Version: {Type: String}}
Resources:
  Undoes:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Environment: {VERSION: !Ref Version}
      Command: echo "$VERSION" | tee /command-output.txt
      RollbackCommand: |
        echo "undo $VERSION, after $(cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"): $COMMANDRUNNER_ROLLBACK"
        printf 'not\0text' > /command-output.txt
  Repeats:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Environment: {VERSION: !Ref Version}
      Command: echo "$VERSION ${COMMANDRUNNER_ROLLBACK-unset}"
  Later:
    Type: Example::CloudFormation::CommandRunner
    DependsOn: [Undoes, Repeats]
    Properties: {Environment: {VERSION: !Ref Version}, Command: '[ "$VERSION" != bad-inside ]'}
Outputs: {Version: {Value: !GetAtt Undoes.Output}}
`,
		"app.test.yaml": `
steps:
  - {template: app.yaml, parameters: {Version: one}}
  - parameters: {Version: bad-outside}
    expect:
      status: UPDATE_ROLLBACK_COMPLETE
      outputs: {Version: one}
      resources:
        Inner/Undoes: {log: "bad-outside\nundo bad-outside, after bad-outside: true\n"}
        Inner/Repeats: {log: "bad-outside unset\none true\n"}
  - parameters: {Version: bad-inside}
    expect:
      status: UPDATE_ROLLBACK_COMPLETE
      outputs: {Version: one}
      resources:
        Inner/Undoes: {log: "bad-inside\nundo bad-inside, after bad-inside: true\n"}
        Inner/Repeats: {log: "bad-inside unset\none true\n"}
`,
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	playInSandbox(t, loadScenario(t, filepath.Join(folder, "app.test.yaml")))
}

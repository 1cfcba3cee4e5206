package rehearsal_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

const profile = "  Role: {Type: AWS::IAM::Role}\n  Profile: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [!Ref Role]}}\n"

// reading is a template whose resource R puts out the file v of its Source, and prints it on delete.
func reading(source string, others ...string) string {
	return "Resources:\n" + profile + strings.Join(others, "") +
		runner("R", "Role: !Ref Profile, Command: cat v > /command-output.txt, DeleteCommand: cat v, Source: "+source)
}

func TestAFolderThatChangesBetweenStepsRunsTheCommandAgain(t *testing.T) {
	d := onDisk(t, "t.yaml", reading("files"), "files/v", "one")
	r := newSimulator(t, rehearsal.Options{Sandbox: &sandbox.Options{}})
	file := filepath.Join(filepath.Dir(d.Template.Name), "files/v")
	for _, c := range []struct {
		text string
		runs int
	}{{"one", 1}, {"one", 0}, {"two", 1}} {
		if err := os.WriteFile(file, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		step, err := r.Deploy(d)
		if got := step.Resources["R"]; err != nil || got.Runs != c.runs || got.Attributes["Output"] != c.text {
			t.Fatalf("with %s: got %+v, %v", c.text, got, err)
		}
	}
	// As in S3, the object outlives the folder.
	if err := os.RemoveAll(filepath.Dir(file)); err != nil {
		t.Fatal(err)
	}
	if deleted := wantStatus(t, "DELETE_COMPLETE")(r.Delete(), nil).Resources["R"]; !strings.Contains(deleted.Log, "two") {
		t.Errorf("the delete printed %q", deleted.Log)
	}
}

func TestWhereASourceComesFrom(t *testing.T) {
	const (
		manifest = `{"artifacts": {"A": {"type": "cdk:asset-manifest", "properties": {"file": "assets.json"}},
			"S": {"type": "aws:cloudformation:stack", "dependencies": ["A"], "properties": {"templateFile": "t.yaml"}}}}`
		assets = `{"files": {"abc": {"source": {"path": "asset.abc", "packaging": "zip"},
			"destinations": {"here": {"bucketName": "cdk-assets-${AWS::AccountId}", "objectKey": "abc.zip"}}}}}`
	)
	nest := "Resources:\n" + other("N", "AWS::CloudFormation::Stack", "TemplateURL: inner/t.yaml")
	for name, c := range map[string]struct {
		files   []string
		assumed map[string]string
		note    string
	}{
		"a file":         {files: []string{reading("./d/v"), "d/v", "found"}},
		"a nested stack": {files: []string{nest, "inner/t.yaml", reading("d"), "inner/d/v", "found", "d/v", "the outer one"}},
		"an asset of CDK's": {files: []string{
			reading("!Sub 's3://cdk-assets-${AWS::AccountId}/abc.zip'"), "manifest.json", manifest, "assets.json", assets, "asset.abc/v", "found",
		}},
		"an assumed address": {files: []string{reading("'s3://bucket/k.zip?versionId=3'"), "d/v", "found"}, assumed: map[string]string{"s3://bucket/k.zip?versionId=3": "d"}},
		"a placeholder's attribute": {
			files: []string{reading("!GetAtt Build.Url", other("Build", "Custom::Build", "")), "d/v", "found"}, assumed: map[string]string{"R.Source": "d"},
		},
		"a function": {files: []string{reading("!Sub './${AWS::Region}'"), "us-east-1/v", "found"}, note: "commandrunner package can't upload it"},
	} {
		t.Run(name, func(t *testing.T) {
			d := onDisk(t, append([]string{"t.yaml"}, c.files...)...)
			options := rehearsal.Options{Assumed: c.assumed, Locate: func(path string) string { return filepath.Join(d.Template.Name, "..", path) }}
			report, notes, err := try(t.Context(), options, rehearsal.Note, d)
			if err != nil || !report.OK() {
				t.Fatalf("got %+v, %v", report, err)
			}
			if got := report.Steps[0].Resources; got["R"].Attributes["Output"] != "found" && got["N/R"].Attributes["Output"] != "found" {
				t.Errorf("got %+v", got)
			}
			wantText(t, strings.Join(notes, "\n"), strings.Fields(c.note)...)
		})
	}
}

func TestASourceThatARehearsalCannotHave(t *testing.T) {
	for name, c := range map[string]struct{ template, reason, note string }{
		"in S3": {reading("'s3://bucket/k.zip'"), "NoSuchKey", "--assume R.Source=PATH"},
		"a path that a command puts out": {
			reading("!GetAtt Path.Output", runner("Path", "Command: echo d > /command-output.txt")), "commandrunner package", "",
		},
		"malformed": {reading("'https://bucket/k.zip'"), "s3://BUCKET/KEY", ""},
	} {
		t.Run(name, func(t *testing.T) {
			report, notes, err := try(t.Context(), rehearsal.Options{}, rehearsal.Note, onDisk(t, "t.yaml", c.template, "d/v", "found"))
			if err != nil || report.OK() || report.Steps[0].Resources["R"].Runs > 0 {
				t.Fatalf("got %+v, %v", report, err)
			}
			wantText(t, report.Steps[0].Resources["R"].Reason, c.reason)
			wantText(t, strings.Join(notes, "\n"), strings.Fields(c.note)...)
		})
	}
}

func TestAMissingFolderStopsTheRehearsalBeforeItsFirstStep(t *testing.T) {
	s := script(t, rehearsal.Options{}, onDisk(t, "t.yaml", reading("d"), "d/v", ""), onDisk(t, "t.yaml", reading("./typo")))
	if s.err == nil || len(s.Steps) > 0 {
		t.Fatalf("got %+v", s)
	}
	wantText(t, s.err.Error(), "t.yaml:4: the Source of R: there is no folder or file", "typo")
}

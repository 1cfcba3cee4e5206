package template_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/example/commandrunner/internal/template"
)

// synthesized writes an assembly whose stage has the stacks App and Other. Only a stack nested in App has a command.
func synthesized(t *testing.T, changes map[string]string) string {
	const bucket = `"bucketName": "cdk-hnb659fds-assets-${AWS::AccountId}-${AWS::Region}"`
	files := map[string]string{
		"manifest.json": `{"artifacts": {"Tree": {"type": "cdk:tree"}, "Prod": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "assembly-Prod"}}}}`,
		"assembly-Prod/manifest.json": `{"artifacts": {
			"App.assets": {"type": "cdk:asset-manifest", "properties": {"file": "App.assets.json"}},
			"App": {"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/eu-west-1", "dependencies": ["Other", "App.assets"],
				"properties": {"templateFile": "App.template.json"}},
			"Other": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "Other.template.json"}}}}`,
		"assembly-Prod/App.assets.json": `{"files": {
			"1a": {"source": {"path": "../asset.1a", "packaging": "zip"}, "destinations": {"here": {` + bucket + `, "objectKey": "1a.zip"}}},
			"2b": {"source": {"path": "Jobs.nested.template.json"}, "destinations": {"here": {` + bucket + `, "objectKey": "2b.json"}}}}}`,
		"assembly-Prod/App.template.json":         oneResource,
		"assembly-Prod/Other.template.json":       oneResource,
		"assembly-Prod/Jobs.nested.template.json": `{"Resources": {"R": {"Type": "` + runner + `"}}}`,
	}
	maps.Copy(files, changes)
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestAnAssemblyGivesItsStackWithItsAssets(t *testing.T) {
	folder := synthesized(t, nil)
	for _, path := range []string{folder, filepath.Join(folder, "assembly-Prod", "App.template.json")} {
		app, err := template.Load(path)
		if err != nil || fmt.Sprint(app.Environment) != "map[AWS::Region:eu-west-1]" {
			t.Fatalf("got %+v and %v", app, err)
		}
		inner, _ := app.Locate("https://s3.eu-west-1.amazonaws.com/cdk-hnb659fds-assets-123456789012-eu-west-1/2b.json")
		nested, err := app.Nested(inner)
		if err != nil {
			t.Fatal(err)
		}
		for address, want := range map[string]string{
			"s3://cdk-hnb659fds-assets-123456789012-eu-west-1/1a.zip": filepath.Join(folder, "asset.1a"),
			"s3://another-bucket/1a.zip":                              "",
			"sql":                                                     filepath.Join(folder, "assembly-Prod", "sql"),
		} {
			if got, local := nested.Locate(address); got != want || local != (want != "") {
				t.Errorf("%s is at %q, want %q", address, got, want)
			}
		}
	}
}

func TestAnAssemblyThatGivesNoOneStackSaysWhy(t *testing.T) {
	for want, changes := range map[string]map[string]string{
		"Other.template.json":  {"assembly-Prod/Other.template.json": `{"Resources": {"R": {"Type": "` + runner + `"}}}`},
		"lists no stack":       {"manifest.json": "{}"},
		"not as CDK writes it": {"assembly-Prod/manifest.json": "{"},
	} {
		_, err := template.Load(synthesized(t, changes))
		wantAll(t, fmt.Sprint(err), want)
	}
	_, err := template.Load(t.TempDir())
	wantAll(t, fmt.Sprint(err), "cdk synth")
}

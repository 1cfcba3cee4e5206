package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/failure"
)

// An assembly is a folder that CDK synthesized, usually cdk.out. Its manifest
// lists stacks, their lists of assets, and a folder of the same kind for each stage.
type assembly struct {
	folder    string
	Artifacts map[string]artifact
}

type artifact struct {
	Type         string
	Environment  string // aws://ACCOUNT/REGION
	Dependencies []string
	Properties   struct{ TemplateFile, File, DirectoryName string }
}

// An asset is a local file or folder that CDK would upload.
type asset struct{ bucket, key, path string }

// isAt takes an s3:// or an https:// address. A bucket's name may end in the account and the region.
func (a asset) isAt(address string) bool {
	bucket, _, _ := strings.Cut(a.bucket, "${")
	return strings.HasSuffix(address, "/"+a.key) && strings.Contains(address, "/"+bucket)
}

func readJSONFile(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is not as CDK writes it: %w", path, err)
	}
	return nil
}

func readAssembly(folder string) (assembly, error) {
	a := assembly{folder: folder}
	err := readJSONFile(filepath.Join(folder, "manifest.json"), &a)
	return a, err
}

func (a assembly) assetsOf(stack artifact) (assets []asset, err error) {
	for _, name := range stack.Dependencies {
		if a.Artifacts[name].Type != "cdk:asset-manifest" {
			continue
		}
		var list struct {
			Files map[string]struct {
				Source       struct{ Path string }
				Destinations map[string]struct{ BucketName, ObjectKey string }
			}
		}
		if err := readJSONFile(filepath.Join(a.folder, a.Artifacts[name].Properties.File), &list); err != nil {
			return nil, err
		}
		for _, file := range list.Files {
			path := file.Source.Path
			if !filepath.IsAbs(path) {
				path = filepath.Join(a.folder, path)
			}
			for _, to := range file.Destinations {
				assets = append(assets, asset{to.BucketName, to.ObjectKey, path})
			}
		}
	}
	return assets, nil
}

// joinAssembly gives the template its assets and its environment, if a manifest beside it lists it.
func (t *Template) joinAssembly() error {
	a, _ := readAssembly(filepath.Dir(t.Name)) // a manifest.json may be anybody's
	for _, stack := range a.Artifacts {
		if stack.Properties.TemplateFile != filepath.Base(t.Name) {
			continue
		}
		account, region, _ := strings.Cut(strings.TrimPrefix(stack.Environment, "aws://"), "/")
		t.Environment = map[string]string{"AWS::AccountId": account, "AWS::Region": region}
		maps.DeleteFunc(t.Environment, func(_, value string) bool { return value == "" || strings.HasPrefix(value, "unknown-") })
		var err error
		t.assets, err = a.assetsOf(stack)
		return err
	}
	return nil
}

// findStacks maps the template of each stack, in every stage, to whether it or a nested one has a CommandRunner.
func findStacks(folder string, found map[string]bool) error {
	a, err := readAssembly(folder)
	if err != nil {
		return err
	}
	for _, item := range a.Artifacts {
		switch stage := item.Properties.DirectoryName; {
		case item.Type == "cdk:cloud-assembly" && filepath.IsLocal(stage) && filepath.Clean(stage) != ".":
			err = errors.Join(err, findStacks(filepath.Join(folder, stage), found))
		case item.Type == "aws:cloudformation:stack":
			path := filepath.Join(folder, item.Properties.TemplateFile)
			assets, _ := a.assetsOf(item) // joinAssembly reports it, if this is the stack
			found[path] = hasCommandRunner(path) || slices.ContainsFunc(assets, func(a asset) bool {
				return strings.HasSuffix(a.path, ".nested.template.json") && hasCommandRunner(a.path)
			})
		}
	}
	return err
}

func hasCommandRunner(path string) bool {
	data, _ := os.ReadFile(path)
	return bytes.Contains(data, []byte(`::CommandRunner"`))
}

// chooseStack returns the template of an assembly's only stack, or of the only one with a CommandRunner.
func chooseStack(folder string) (string, error) {
	found := map[string]bool{}
	if _, err := readAssembly(folder); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s is a directory, but has no manifest.json as cdk.out does. Name a template, or run cdk synth first", folder)
	}
	if err := findStacks(folder, found); err != nil {
		return "", err
	}
	paths := slices.Sorted(maps.Keys(found))
	if with := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !found[path] }); len(with) > 0 {
		paths = with
	}
	switch len(paths) {
	case 0:
		return "", fmt.Errorf("the manifest.json in %s lists no stack", folder)
	case 1:
		return paths[0], nil
	}
	for i, path := range paths {
		paths[i] = failure.Quote(path)
	}
	return "", fmt.Errorf("%s has several stacks. Name the template of one, which keeps its assets:\n  %s", folder, strings.Join(paths, "\n  "))
}

// Package project_test checks that the files written by hand keep up with the schema and with each other.
package project_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/example/commandrunner"
)

const root = "../.."

type schema struct {
	TypeName           string
	Properties         map[string]json.RawMessage
	ReadOnlyProperties []string
	Handlers           map[string]struct{ Permissions []string }
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestContractInputsUseEveryProperty(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(root, "inputs/inputs_*_create.json"))
	// A set's commands must succeed, and the bed's instances have no Docker.
	// test_handler.py goes as far as that allows.
	used := map[string]bool{"ContainerImage": true}
	for _, file := range files {
		for name := range decode[map[string]any](t, read(t, "inputs/"+filepath.Base(file))) {
			used[name] = true
		}
	}
	s := decode[schema](t, commandrunner.Schema)
	for name := range s.Properties {
		if !used[name] && !slices.Contains(s.ReadOnlyProperties, "/properties/"+name) {
			t.Errorf("no file in inputs/ creates a resource with %s", name)
		}
	}
}

func TestToolsAgreeOnTheHandler(t *testing.T) {
	config := decode[struct{ TypeName, Runtime, Entrypoint string }](t, read(t, ".rpdk-config"))
	var sam struct {
		Globals map[string]map[string]any `yaml:"Globals"`
	}
	if err := yaml.Unmarshal(read(t, "template.yml"), &sam); err != nil {
		t.Fatal(err)
	}
	makeDefault := func(variable string) string {
		return string(regexp.MustCompile(`(?m)^` + variable + ` *\?= *(.*)`).FindSubmatch(read(t, "Makefile"))[1])
	}
	for _, c := range []struct {
		where     string
		got, want any
	}{
		{"the schema's typeName", decode[schema](t, commandrunner.Schema).TypeName, config.TypeName},
		{"the Makefile's TYPE", makeDefault("TYPE"), config.TypeName},
		{"the Makefile's RUNTIME", makeDefault("RUNTIME"), config.Runtime},
		{"template.yml's Runtime", sam.Globals["Function"]["Runtime"], config.Runtime},
		{"template.yml's Handler", sam.Globals["Function"]["Handler"], config.Entrypoint},
	} {
		if c.got != c.want {
			t.Errorf("%s is %v, but .rpdk-config says %v", c.where, c.got, c.want)
		}
	}
}

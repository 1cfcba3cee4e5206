package project_test

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// examples returns the text of each template in examples/, by its name.
func examples(t *testing.T) map[string][]byte {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(root, "examples", "*.yaml"))
	texts := map[string][]byte{}
	for _, file := range files {
		if name := "examples/" + filepath.Base(file); !strings.HasSuffix(name, ".test.yaml") {
			texts[name] = read(t, name)
		}
	}
	if len(texts) == 0 {
		t.Fatal("there are no examples")
	}
	return texts
}

func TestExamplesAllowNoMoreThanTheyNeed(t *testing.T) {
	tooWide := regexp.MustCompile(`AmazonSSMManagedInstanceCore|commandrunner:allow\W+Value\W+true`)
	for name, text := range examples(t) {
		if found := tooWide.Find(text); found != nil {
			t.Errorf("%s has %s", name, found)
		}
	}
}

func TestTheScopedRoleMayPassTheExamplesRolesByDefault(t *testing.T) {
	policy, checked := scopedPolicy(t, places[0], nil), 0
	for name, text := range examples(t) {
		var example struct {
			Resources map[string]struct {
				Properties map[string]yaml.Node `yaml:"Properties"`
			} `yaml:"Resources"`
		}
		if err := yaml.Unmarshal(text, &example); err != nil {
			t.Fatal(err)
		}
		for _, command := range example.Resources {
			profile, hasRole := command.Properties["Role"]
			if !hasRole {
				continue
			}
			role := example.Resources[profile.Value].Properties["Roles"].Content[0].Value
			arn := "arn:P:iam::A:role" + cmp.Or(example.Resources[role].Properties["Path"].Value, "/") + role
			if !(request{"iam:PassRole", places[0].fill(arn), "iam:PassedToService", places[0].ec2}).allowedBy(policy) {
				t.Errorf("it may not pass %s of %s", arn, name)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("no example has a Role")
	}
}

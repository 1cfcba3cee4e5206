package project_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

func bindTemplate(t *testing.T, file string, parameters map[string]string) *template.Stack {
	t.Helper()
	parsed, err := template.Parse(file, read(t, file))
	if err != nil {
		t.Fatal(err)
	}
	parameters["PackageBucket"], parameters["PackageKey"] = "releases", "provider.zip"
	stack, err := parsed.Bind(template.Inputs{Parameters: parameters, AccountID: "123456789012", Region: "eu-west-1", Partition: "aws"})
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func propertiesOf(t *testing.T, r *template.Resource) template.Value {
	t.Helper()
	properties, err := r.Properties(names{})
	if err != nil {
		t.Fatal(err)
	}
	return properties
}

func TestInstallHasTheScopedRole(t *testing.T) {
	parameters := map[string]string{}
	for name, value := range everyOption {
		parameters[name] = places[0].fill(value)
	}
	for _, given := range []map[string]string{{}, parameters} {
		install := bindTemplate(t, "install.yaml", given)
		for _, r := range bindTemplate(t, "scoped-role.yaml", given).Resources {
			if diff := cmp.Diff(propertiesOf(t, r).Plain(), propertiesOf(t, install.Resource(r.Name)).Plain()); diff != "" {
				t.Errorf("run make generate: %s (-scoped-role.yaml +install.yaml):\n%s", r.Name, diff)
			}
		}
	}
}

func TestBothTemplatesTakeAWildcardForTheAccount(t *testing.T) {
	const roles = "arn:aws:iam::*:role/commands/*"
	for _, file := range []string{"scoped-role.yaml", "install.yaml"} {
		policy := bindTemplate(t, file, map[string]string{"InstanceRoleArns": roles}).Resource("ExecutionPolicy")
		if text := fmt.Sprint(propertiesOf(t, policy).Plain()); !strings.Contains(text, roles) {
			t.Errorf("the policy of %s doesn't name the roles: %s", file, text)
		}
	}
}

// A failure after the default has moved could not be undone, and a version must not be called before its role has its policy.
func TestInstallMovesTheDefaultVersionLast(t *testing.T) {
	for _, creates := range []string{"true", "false"} {
		stack := bindTemplate(t, "install.yaml", map[string]string{"CreateCommandLogGroup": creates, "InstanceRoleArns": "arn:aws:iam::*:role/commands/*"})
		before := map[string]bool{}
		for queue := []string{"DefaultVersion"}; len(queue) > 0; queue = queue[1:] {
			before[queue[0]] = true
			queue = append(queue, stack.Resource(queue[0]).DependsOn...)
		}
		for _, r := range stack.Resources {
			if !before[r.Name] {
				t.Errorf("DefaultVersion doesn't wait for %s", r.Name)
			}
		}
	}
}

func TestInstallKeepsTheGroupThatCommandsLogTo(t *testing.T) {
	group := bindTemplate(t, "install.yaml", map[string]string{}).Resource("CommandLogGroup")
	want := spec.MergeSettings(spec.Properties{}, spec.Config{}, nil).LogGroup
	if got := propertiesOf(t, group).Get("LogGroupName").Text; got != want || group.DeletionPolicy != "RetainExceptOnCreate" {
		t.Errorf("the group is %s, with the policy %s", got, group.DeletionPolicy)
	}
}

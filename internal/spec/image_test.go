package spec

import (
	"strings"
	"testing"
	"time"
)

func TestTheFormsOfAContainerImage(t *testing.T) {
	const inECR = "123456789012.dkr.ecr.us-east-1.amazonaws.com/app:1"
	digest := "@sha256:" + strings.Repeat("a", 64)
	for fields, says := range map[string]string{
		`"ContainerImage":""`:       "",
		`"ContainerImage":"alpine"`: "",
		`"ContainerImage":"localhost:5000/a_b/c-d:V1` + digest + `"`: "",
		`"ContainerImage":"` + inECR + `","Role":"r"`:                "",
		`"ContainerImage":"` + inECR + `","InstanceId":"i-01234567"`: "",
		`"ContainerImage":"` + inECR + `"`:                           "needs a Role",
		`"ContainerImage":"Alpine"`:                                  "lower case",
		`"ContainerImage":"https://registry.example/app"`:            "as docker pull takes it",
		`"ContainerImage":"--all.tags/app"`:                          "as docker pull takes it",
		`"ContainerImage":"me:hush@registry.example/app"`:            "no user or password",
	} {
		p := parse(t, fields)
		err := Validate(p, MergeSettings(p, Config{}, nil), home)
		if (err == nil) != (says == "") || err != nil &&
			(!strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: got %v, want %q", fields, err, says)
		}
	}
}

func TestThePullTakesItsTimeFromTheLongestTimeout(t *testing.T) {
	got := Resolve(parse(t, `"ContainerImage":"a","Timeout":"43200"`), Settings{}).Timeout
	if got != 41400*time.Second {
		t.Errorf("got %v", got)
	}
}

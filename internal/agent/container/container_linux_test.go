package container

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/job"
)

// test/vm has real Docker fail in most of these ways. These are the words of registries that it can't reach.
func TestWhyAPullFailed(t *testing.T) {
	const ecr = "123456789012.dkr.ecr.us-west-2.amazonaws.com/"
	for _, c := range []struct {
		image, said string
		want        job.Cause
	}{
		{ecr + "app", "pull access denied for " + ecr +
			"app, repository does not exist or may require 'docker login': " +
			"denied: User: arn:aws:sts::123456789012:assumed-role/r/i is not authorized to perform: ecr:BatchGetImage",
			job.Denied},
		{ecr + "app", `Head "https://` + ecr + `v2/app/manifests/1": no basic auth credentials`, job.Denied},
		{ecr + "app", "name unknown: The repository with name 'app' does not exist in the registry with id " +
			"'123456789012'", job.Missing},
		{ecr + "app:2", "manifest for " + ecr + "app:2 not found: manifest unknown: Requested image not found",
			job.Missing},
		{ecr + "app", `error pulling image configuration: Get "https://layers.example/a?X-Amz-Signature=hush": dial tcp: i/o timeout`, job.Unreachable},
		{"tool", "net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting " +
			"headers)", job.Unreachable},
		{"tool", "toomanyrequests: You have reached your pull rate limit.", job.Throttled},
		{"tool", "no match for platform in manifest: not found", job.WrongPlatform},
		{"team/denied-parties:2", "manifest for team/denied-parties:2 not found: manifest unknown", job.Missing},
		{"tool", "something new", ""},
	} {
		got := pullFailure(c.image, errors.New("Error response from daemon: "+c.said))
		if got.Cause != c.want || got.Effect() != job.NotStarted || strings.Contains(got.Tail, "hush") {
			t.Errorf("%s: got %+v, want %s", c.said, *got, c.want)
		}
	}
}

func TestTheImagesUser(t *testing.T) {
	users := parseTable("root:x:0:0::/root:/bin/sh\n# a comment\napp:x:1001:1002::/home/app:/bin/sh\n")
	groups := parseTable("root:x:0:\napp:x:1002:\nextra:x:7:other,app\n")
	app := command.User{UID: 1001, GID: 1002, Groups: []uint32{1002, 7}, Name: "app", Home: "/home/app"}
	for declared, want := range map[string]command.User{
		"":          {Groups: []uint32{0}, Name: "root", Home: "/root"},
		"app":       app,
		"1001":      app,
		"app:extra": {UID: 1001, GID: 7, Groups: []uint32{7}, Name: "app", Home: "/home/app"},
		"5":         {UID: 5, Groups: []uint32{0}, Home: "/"},
		"5:6":       {UID: 5, GID: 6, Groups: []uint32{6}, Home: "/"},
	} {
		got, err := findUser(declared, users, groups)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got)\n%s", declared, err, diff)
		}
	}
	for _, declared := range []string{"nobody", "app:nogroup", "-1"} {
		if _, err := findUser(declared, users, groups); err == nil || job.FailureOf(err).Cause != job.NoUser {
			t.Errorf("%q: got %v", declared, err)
		}
	}
}

func TestWhatAContainerInherits(t *testing.T) {
	want := []string{"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=/b", "https_proxy=http://proxy.example"}
	got := Inherited(append([]string{"PATH=/bin", "LANG=C.UTF-8", "AWS_CA_BUNDLE=/etc/own.pem"}, want...))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

package sandbox_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// secret is the value of every reference.
const secret = "tulip's Kettle"

// withJob has the machine run a job under the real agent, and drops its signals.
func withJob(t *testing.T, m sandbox.Machine, j job.Job) sandbox.Machine {
	t.Helper()
	j.Timeout, j.Region = time.Minute, "eu-west-1"
	bucket := &jobtest.Bucket{Origin: sandbox.Origin}
	script, err := bucket.UserData(j).Script()
	if err != nil {
		t.Error(err)
	}
	links := http.NewServeMux()
	links.Handle("/", bucket)
	links.HandleFunc("PUT /", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	m.UserData, m.Agent = script, jobtest.Installed
	m.AWS = endpoint.Account{
		Presigned: links, Secret: func(job.SecretRef) (string, *endpoint.Error) { return secret, nil }, Image: toolImage,
	}
	return m
}

// runJob gives what a job's command printed.
func runJob(t *testing.T, options sandbox.Options, j job.Job) (log string) {
	t.Helper()
	mustRun(t, withJob(t, sandbox.Machine{Options: options, Events: sandbox.Events{Output: func(text string) { log += text }}}, j))
	return log
}

// privateFolder holds the files, which only their owner may read, as under umask 077. Those that start with #! can be run.
func privateFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o600)
		if strings.HasPrefix(text, "#!") {
			mode = 0o700
		}
		if err := errors.Join(os.Chmod(dir, 0o700), os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), mode)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func stubsAreTheCommandsAlone(t *testing.T, options sandbox.Options) {
	t.Helper()
	dir := privateFolder(t, map[string]string{"stub": "#!/bin/sh\necho \"stub of ${0##*/} $*\"", "plain": "echo plain"})
	t.Chdir(dir)
	options.Stubs = map[string]string{"aws": "stub", "python3": "stub", "rm": "stub", "tool": filepath.Join(dir, "plain")}
	for _, environment := range []map[string]string{nil, {"PATH": "/usr/bin:/bin"}} {
		j := job.Job{Command: "aws s3 ls; python3; env rm a; tool; echo ${#S}", Environment: environment, Secrets: map[string]string{"S": "/s"}}
		if got := runJob(t, options, j); got != "stub of aws s3 ls\nstub of python3 \nstub of rm a\nplain\n14\n" {
			t.Errorf("with %v, got %q", environment, got)
		}
	}
}

func TestStubs(t *testing.T) { stubsAreTheCommandsAlone(t, sandbox.Options{}) }

func TestNoSandboxStubs(t *testing.T) {
	if insideSandbox(t) {
		stubsAreTheCommandsAlone(t, noSandbox)
	}
}

func TestMounts(t *testing.T) {
	private, open := privateFolder(t, map[string]string{"a": "a\n", "deep/er/run": "#!/bin/sh\necho ran", "open/b": "b\n"}), openFolder(t)
	if err := errors.Join(os.Symlink("a", filepath.Join(private, "link")), os.Chmod(private+"/open", 0o755), os.Chmod(private+"/open/b", 0o644)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(private)
	options := sandbox.Options{Mounts: []sandbox.Mount{
		{Source: open, Target: "/data/deep/er/../../open"}, {Source: ".", Target: "/data"}, {Source: ".", Target: "/again/"},
		{Source: "link", Target: "/etc/app/file"}, {Source: open, Target: open},
	}}
	expect(t, options, `cat /data/a /data/link /again/open/b /data/open/data /etc/app/file `+open+`/data; /data/deep/er/run
for path in /data/{a,new,deep/new,open/data} /again/open/b /etc/app/file; do (echo x >$path) 2>/dev/null && echo "$path is writable"; done
ls -d /.copy 2>/dev/null`, "a\na\nb\nhost\na\nhost\nran\n")
}

func TestBadStubsAndMountsAreNamed(t *testing.T) {
	dir := openFolder(t)
	mount := func(source, target string) sandbox.Options {
		return sandbox.Options{Mounts: []sandbox.Mount{{Source: source, Target: target}}}
	}
	for says, options := range map[string]sandbox.Options{
		"stub aws: lstat /no":  {Stubs: map[string]string{"aws": "/no/such"}},
		"is not a file":        {Stubs: map[string]string{"aws": dir}},
		"not a program's name": {Stubs: map[string]string{"../aws": dir + "/data"}},
		"mount /no/such":       mount("/no/such", "/data"),
		"not an absolute path": mount(dir, "data"),
		"hide /opt/rehearsal":  mount(dir, "/"),
		"hide /var/lib/cloud":  mount(dir, "/var"),

		"Choose another, such as /mnt/new": {Mounts: []sandbox.Mount{{Source: dir, Target: "/data"}, {Source: dir, Target: "/data/new"}}},
	} {
		if err := sandbox.Check(t.Context(), options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestNoSandboxMounts(t *testing.T) {
	if !insideSandbox(t) {
		return
	}
	dir := openFolder(t)
	options := sandbox.Options{NoSandbox: true, Mounts: []sandbox.Mount{{Source: dir, Target: dir}}}
	expect(t, options, "cat "+dir+"/data", "host\n")
	options.Mounts[0].Target = "/data"
	if err := sandbox.Check(t.Context(), options); err == nil || !strings.Contains(err.Error(), "without the sandbox") {
		t.Errorf("got %v", err)
	}
}

func TestTrace(t *testing.T) {
	options := sandbox.Options{Trace: true}
	for firstLine, want := range map[string]string{
		"":                      "+ test -n '***'\n",
		"#!/bin/bash --posix -": "+ test -n '***'\n",
		"#!/usr/bin/env bash":   "+ test -n '***'\n",
		"#!/bin/sed 1d":         "test -n \"$S\"\n",
	} {
		j := job.Job{Command: firstLine + "\ntest -n \"$S\"", Secrets: map[string]string{"S": "/s"}}
		if got := runJob(t, options, j); got != want {
			t.Errorf("under %q, got %q", firstLine, got)
		}
	}
}

func TestTraceShowsNothingOfThePrelude(t *testing.T) {
	got := runJob(t, sandbox.Options{Trace: true}, job.Job{Command: "yes | head -1\necho end"})
	if strings.Count(got, "+ ") != 3 || !strings.HasSuffix(got, "y\n+ echo end\nend\n") {
		t.Errorf("got %q", got)
	}
}

func TestAWSIsHandedOverWithItsEndpointWhenAPortIsAllowed(t *testing.T) {
	tools := openFolder(t)
	if err := os.WriteFile(tools+"/aws", []byte("#!/bin/sh\necho $*"), 0o755); err != nil {
		t.Fatal(err)
	}
	options := sandbox.Options{Ports: []int{5000}, Path: []string{tools}, Env: []string{"AWS_ENDPOINT_URL=http://127.0.0.1:5000"}}
	expect(t, options, "aws sqs list-queues", "--endpoint-url http://127.0.0.1:5000 sqs list-queues\n")
}

func TestPackagesAreNotedAndNotInstalled(t *testing.T) {
	seen := run(t, sandbox.Options{}, "set -e; yum install -y tar jq; yum -y install tar jq; sudo dnf -qy --enablerepo epel update; echo done")
	if seen.console != "done\n" || len(seen.notes) != 2 || !strings.HasPrefix(seen.notes[0], "yum install tar jq did nothing") || !strings.HasPrefix(seen.notes[1], "dnf update did") {
		t.Errorf("got %+v", seen)
	}
}

func TestPackageCallsThatWouldFailOnAWS(t *testing.T) {
	const ask, conflict = "Add -y.", "add --allowerasing."
	for call, want := range map[string]string{
		"yum install jq": ask, "sudo dnf -q remove jq": ask, "dnf -xpython3 update": ask, "dnf group install Tools": ask,
		"dnf install -y jq curl": conflict,

		"dnf -qy install jq": "", "dnf -yx curl install jq": "", "yum upgrade --assumeyes": "", "dnf --setopt assumeyes=1 install jq": "",
		"yes | sudo yum install jq": "", "dnf install jq <<< y": "", "echo assumeyes=1 > /etc/yum.conf; yum update": "",
		"dnf check-update": "", "dnf list installed": "", "dnf group list": "",
		"dnf install -y --allowerasing curl": "", "dnf install -y curl-minimal libcurl-devel": "",
	} {
		seen := run(t, sandbox.Options{}, "exec </dev/null; "+call+" && echo done")
		ending := "done\n"
		if want == ask {
			ending = "Is this ok [y/N]: Operation aborted.\n"
		}
		if seen.console != ending || len(seen.notes) != 1+min(len(want), 1) || !strings.HasSuffix(seen.notes[len(seen.notes)-1], want) {
			t.Errorf("%s: got %+v", call, seen)
		}
	}
}

func TestUsers(t *testing.T) {
	seen := run(t, sandbox.Options{}, `set -e; cd /home/ec2-user; touch a; chown ec2-user:ec2-user a; cd /
groupadd -f staff; sudo useradd -m -s /bin/bash -G staff app; adduser --system -d /srv/web web; chown app:staff /home/app
for user in ec2-user app web; do sudo -iu $user sh -c 'echo $USER $HOME $PWD'; done
sudo -u nobody true; sudo -u chrony true; sudo -u '#1000' true; sudo -g users true; sudo echo -u none
useradd app 2>/dev/null || echo $?`)
	if want := "ec2-user /home/ec2-user /home/ec2-user\napp /home/app /home/app\nweb /srv/web /srv/web\n-u none\n9\n"; seen.console != want || seen.notes != nil {
		t.Errorf("got %+v", seen)
	}
}

func TestSudoOfAMissingUserIsNoted(t *testing.T) {
	spellings := []string{"-u a", "-ub", "--user c", "--user=d", "-iu e", "-EHuf", "-g users -n -u g --", "-u user"}
	seen := run(t, sandbox.Options{}, "sudo "+strings.Join(spellings, " echo -n .; sudo ")+" echo -n .")
	var lines []string
	for _, note := range seen.notes {
		_, line, _ := strings.Cut(note, ": useradd ")
		lines = append(lines, line)
	}
	if !slices.Equal(lines, strings.Fields("a b c d e f g user")) || seen.console != "........" {
		t.Errorf("got %+v", seen)
	}
}

func TestSudoDropsTheCommandsVariables(t *testing.T) {
	expect(t, sandbox.Options{Env: []string{"PASSED=p"}}, `export A=a B=b; show='echo $PASSED$A$B'
for options in -n '-u ec2-user' -E -HEu\ ec2-user --preserve-env --preserve-env=B,C A=x; do sudo $options sh -c "$show"; done; echo "$show" | sudo -i
LC_ALL=C sudo printenv LC_ALL`,
		"p\np\npab\npab\npab\npb\npx\np\nC\n")
}

func TestSuAndRunuser(t *testing.T) {
	seen := run(t, sandbox.Options{Env: []string{"PASSED=p"}}, `cd /; export OWN=o; show='echo $USER $HOME $PWD $PASSED $OWN'
su - ec2-user -c "$show"; runuser -lc "$show" ec2-user; su ec2-user --command="$show"; runuser -u ec2-user -- sh -c "$show"
su --login -w OWN -s /bin/sh -c "$show"; echo 'echo in' | su - ec2-user; su -c 'exit 3' root; echo $?; su app -c true`)
	const login, plain = "ec2-user /home/ec2-user /home/ec2-user p\n", "ec2-user /home/ec2-user / p o\n"
	if seen.console != login+login+plain+plain+"root /root /root p o\nin\n3\n" || len(seen.notes) != 1 || !strings.HasPrefix(seen.notes[0], "su app fails on Amazon Linux") {
		t.Errorf("got %+v", seen)
	}
}

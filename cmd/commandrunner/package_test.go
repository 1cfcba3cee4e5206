//go:build linux

package main

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// fakeS3 has one bucket, artifacts.
type fakeS3 struct {
	url string
	// refuse, if set, may answer a request with a status and an error's code.
	refuse func(w http.ResponseWriter, r *http.Request) (status int, code string)

	sync.Mutex
	objects map[string][]byte // by address
	parts   [10][]byte
	calls   []string
}

func newFakeS3(t *testing.T) *fakeS3 {
	s := &fakeS3{objects: map[string][]byte{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *fakeS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.Lock()
	defer s.Unlock()
	s.calls = append(s.calls, r.Method)
	status, code := 0, ""
	if s.refuse != nil {
		status, code = s.refuse(w, r)
	}
	address, query := "s3:/"+r.URL.Path, r.URL.Query()
	_, exists := s.objects[address]
	switch part, _ := strconv.Atoi(query.Get("partNumber")); {
	case status != 0:
	case !strings.HasPrefix(address, "s3://artifacts/"):
		status, code = http.StatusNotFound, "NoSuchBucket"
	case r.Method == http.MethodHead && !exists:
		status = http.StatusNotFound
	case r.Method == http.MethodHead, r.Method == http.MethodDelete:
	case query.Has("uploads"):
		_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case part > 0:
		s.parts[part] = body
	case exists && r.Header.Get("If-None-Match") == "*":
		status, code = http.StatusPreconditionFailed, "PreconditionFailed"
	case r.Method == http.MethodPost:
		s.objects[address] = slices.Concat(s.parts[:]...)
		_, _ = io.WriteString(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
	default:
		s.objects[address] = body
	}
	if status != 0 {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
	}
}

// heard returns the methods of the calls since it was last asked.
func (s *fakeS3) heard() string {
	s.Lock()
	defer s.Unlock()
	defer func() { s.calls = nil }()
	return strings.Join(s.calls, " ")
}

func (s *fakeS3) object(address string) []byte {
	s.Lock()
	defer s.Unlock()
	return s.objects[address]
}

func (s *fakeS3) unzip(t *testing.T, address, name string) string {
	t.Helper()
	data := s.object(address)
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	file, err := archive.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(file)
	return string(text)
}

// pack is commandrunner package on t.yaml, in a new folder that also holds scripts/run.sh and the files given.
func (s *fakeS3) pack(t *testing.T, template string, files map[string]string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := command(t, template, append([]string{"package", "t.yaml", "--bucket", "artifacts"}, args...)...)
	cmd.Env = append(cmd.Env, "AWS_REGION=us-east-1", "AWS_ENDPOINT_URL="+s.url)
	addFiles(t, cmd.Dir, map[string]string{"scripts/run.sh": "#!/bin/sh\n"})
	addFiles(t, cmd.Dir, files)
	return cmd
}

func addFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func withSources(sources ...string) string {
	text := "# A comment.\nResources:\n"
	for i, source := range sources {
		text += fmt.Sprintf("\n  R%d:\n    Type: Example::CloudFormation::CommandRunner\n    Properties:\n      Source:   %s # stays\n", i, source)
	}
	return text
}

var s3Address = regexp.MustCompile(`s3://artifacts/\S+`)

func TestPackageUploadsEachContentOnce(t *testing.T) {
	s3, template := newFakeS3(t), withSources("./scripts", "copy", "scripts/run.sh", "s3://other/key")
	files := map[string]string{"copy/run.sh": "#!/bin/sh\n", "copy/.git/HEAD": "main"}
	first := finish(t, s3.pack(t, template, files), exitOK)
	addresses := s3Address.FindAllString(first.stdout, -1)
	if len(addresses) != 3 || first.stdout != withSources(addresses[0], addresses[0], addresses[2], "s3://other/key") {
		t.Fatalf("it printed:\n%s", first.stdout)
	}
	if s3.unzip(t, addresses[0], "run.sh") != "#!/bin/sh\n" || string(s3.object(addresses[2])) != "#!/bin/sh\n" || !strings.HasSuffix(addresses[2], "/run.sh") {
		t.Errorf("the objects at %q are wrong", addresses)
	}
	if calls := s3.heard(); calls != "HEAD PUT HEAD PUT" || !strings.Contains(first.stderr, "Uploading scripts (1 file, 10 B) to "+addresses[0]) {
		t.Errorf("it called %s, and said: %s", calls, first.stderr)
	}

	again := finish(t, s3.pack(t, template, files), exitOK)
	if calls := s3.heard(); again.stdout != first.stdout || calls != "HEAD HEAD" || strings.Count(again.stderr, "Skipped") != 2 {
		t.Errorf("in another folder it called %s, and printed:\n%s%s", calls, again.stdout, again.stderr)
	}
	if twice := finish(t, s3.pack(t, first.stdout, nil), exitOK); twice.stdout != first.stdout || s3.heard() != "" || !strings.Contains(twice.stderr, "no local Source") {
		t.Errorf("its own result gave:\n%s%s", twice.stdout, twice.stderr)
	}
}

func TestPackageSendsALargeFolderInParts(t *testing.T) {
	noise := make([]byte, 17<<20)
	_, _ = rand.Read(noise)
	s3, files := newFakeS3(t), map[string]string{"scripts/noise": string(noise)}
	s3.refuse = func(_ http.ResponseWriter, r *http.Request) (int, string) {
		if r.URL.Query().Get("partNumber") == "2" && strings.Contains(r.URL.Path, "/denied/") {
			return http.StatusForbidden, "AccessDenied"
		}
		return 0, ""
	}
	address := s3Address.FindString(finish(t, s3.pack(t, withSources("scripts"), files), exitOK).stdout)
	if calls := s3.heard(); calls != "HEAD POST PUT PUT PUT POST" || s3.unzip(t, address, "noise") != string(noise) {
		t.Errorf("it called %s, or the object differs", calls)
	}
	failed := finish(t, s3.pack(t, withSources("scripts"), files, "--prefix", "denied"), exitFailed)
	if calls := s3.heard(); !strings.Contains(calls, "DELETE") || !strings.Contains(failed.stderr, "S3 said: AccessDenied") {
		t.Errorf("when a part is refused it called %s, and said: %s", calls, failed.stderr)
	}

	s3.refuse = func(_ http.ResponseWriter, r *http.Request) (int, string) {
		if r.Method == http.MethodHead || r.Method == http.MethodDelete {
			return http.StatusForbidden, "AccessDenied"
		}
		return 0, ""
	}
	if again := finish(t, s3.pack(t, withSources("scripts"), files), exitOK); !strings.Contains(again.stderr, "Skipped") {
		t.Errorf("with the object there, and no right to look or to abort, it said: %s", again.stderr)
	}
}

func TestPackageWithWhatS3MayAnswer(t *testing.T) {
	type refusal = func(http.ResponseWriter, *http.Request) (int, string)
	on := func(method string, times, status int, code string) refusal {
		return func(_ http.ResponseWriter, r *http.Request) (int, string) {
			if r.Method != method || times == 0 {
				return 0, ""
			}
			times--
			return status, code
		}
	}
	for name, c := range map[string]struct {
		refuse refusal
		args   []string
		runs   int
		status int
		said   string
	}{
		"no right to look, and no object":  {on("HEAD", -1, 403, ""), nil, 1, exitOK, "Uploading"},
		"no right to look, and the object": {on("HEAD", -1, 403, ""), nil, 2, exitOK, "Skipped"},
		"another upload of the same key":   {on("PUT", 1, 409, "ConditionalRequestConflict"), nil, 1, exitOK, "Uploading"},
		"no right to write":                {on("PUT", -1, 403, "AccessDenied"), nil, 1, exitFailed, "needs s3:PutObject"},
		"no such bucket":                   {nil, []string{"--bucket", "other"}, 1, exitFailed, "aws s3 mb s3://other"},
		"another region": {func(w http.ResponseWriter, r *http.Request) (int, string) {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
				return 0, ""
			}
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			return 301, "PermanentRedirect"
		}, nil, 1, exitOK, "is in eu-west-1, not in us-east-1"},
		"a policy that wants a key": {func(_ http.ResponseWriter, r *http.Request) (int, string) {
			if r.Header.Get("X-Amz-Server-Side-Encryption")+r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") == "aws:kmsalias/a" {
				return 0, ""
			}
			return 403, "AccessDenied"
		}, []string{"--kms-key-id", "alias/a"}, 1, exitOK, "Uploading"},
	} {
		t.Run(name, func(t *testing.T) {
			s3 := newFakeS3(t)
			s3.refuse = c.refuse
			var got outcome
			for range c.runs {
				got = finish(t, s3.pack(t, withSources("scripts"), nil, c.args...), c.status)
			}
			stored := s3.object(s3Address.FindString(got.stdout)) != nil
			if !strings.Contains(got.stderr, c.said) || stored != (c.status == exitOK) || !stored && got.stdout != "" {
				t.Errorf("stored: %v; it printed:\n%s%s", stored, got.stdout, got.stderr)
			}
		})
	}
}

func nesting(path string) string {
	return "Resources:\n  N:\n    Type: AWS::CloudFormation::Stack\n    Properties:\n      TemplateURL: " + path + "\n"
}

func TestPackageCopiesTheNestedTemplatesThatItChanges(t *testing.T) {
	const plain = "  Plain: {Type: AWS::Serverless::Application, Properties: {Location: plain.yaml}}\n"
	s3 := newFakeS3(t)
	cmd := s3.pack(t, nesting("./a/middle.yaml")+plain, map[string]string{
		"plain.yaml": withSources("s3://other/key"), "a/middle.yaml": nesting("b/inner.yaml"), "a/b/inner.yaml": withSources("sql"), "a/b/sql/1.sql": "one",
	})
	text, folder := finish(t, cmd, exitOK).stdout, cmd.Dir
	if !strings.HasSuffix(text, plain) {
		t.Errorf("a template with no local Source is no longer named:\n%s", text)
	}
	for range 2 {
		path := filepath.Join(folder, regexp.MustCompile(`TemplateURL: (\S+)`).FindStringSubmatch(text)[1])
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text, folder = string(data), filepath.Dir(path)
	}
	original, _ := os.ReadFile(filepath.Join(folder, "inner.yaml"))
	if address := s3Address.FindString(text); text != withSources(address) || s3.unzip(t, address, "1.sql") != "one" || string(original) != withSources("sql") {
		t.Errorf("the innermost copy is:\n%s\nand its original:\n%s", text, original)
	}
}

func TestPackageLeavesItsOwnResultOutOfTheSource(t *testing.T) {
	s3 := newFakeS3(t)
	first := finish(t, s3.pack(t, withSources("."), nil), exitOK)
	again := s3.pack(t, withSources("."), map[string]string{"out.yaml": "an earlier result"}, "-o", "out.yaml")
	said := finish(t, again, exitOK)
	if written, _ := os.ReadFile(filepath.Join(again.Dir, "out.yaml")); string(written) != first.stdout || said.stdout != "" || !strings.Contains(said.stderr, "holds the template itself") {
		t.Errorf("it wrote:\n%s\nand said: %s", written, said.stderr)
	}
}

func TestPackageRefusesBeforeItUploadsAnything(t *testing.T) {
	s3, good := newFakeS3(t), withSources("scripts")
	for _, c := range []struct {
		template string
		args     []string
		want     string
	}{
		{withSources("scripts", "./missing"), nil, `t.yaml:12: the Source of R1: there is no folder or file "missing"`},
		{withSources("scripts", "!Sub ./sql/${Env}"), nil, "Write the path out"},
		{nesting("t.yaml"), nil, "nested in itself"},
		{nesting("missing.yaml"), nil, "t.yaml:5: can't read the template"},
		{nesting("scripts"), nil, "is a folder"},
		{good, []string{"--bucket", "s3://artifacts/x"}, "a bucket's name alone"},
		{good, []string{"--prefix", "../a b"}, "--prefix takes"},
		{good, []string{"-o", "./t.yaml"}, "would overwrite"},
		{good, []string{"-o", "no/such.yaml"}, "a folder that exists"},
		{good, []string{"--profile", "nobody"}, "nobody"},
	} {
		if got := finish(t, s3.pack(t, c.template, nil, c.args...), exitBadCall); !strings.Contains(got.stderr, c.want) || got.stdout+s3.heard() != "" {
			t.Errorf("want only %q, got:\n%s%s", c.want, got.stdout, got.stderr)
		}
	}
}

func TestPackageRefusesALocalPathThatItCannotReplace(t *testing.T) {
	const inner = "Parameters: {Files: {Type: String}}\n"
	const include = "Fn::Transform: {Name: AWS::Include, Parameters: {Location: part.yaml}}"
	s3 := newFakeS3(t)
	for _, c := range []struct {
		template string
		files    map[string]string
		want     string
	}{
		{nesting("inner.yaml") + "      Parameters: {Files: ./scripts}\n", map[string]string{"inner.yaml": inner + withSources("!Ref Files")}, "nested stack's parameter"},
		{
			nesting("inner.yaml"),
			map[string]string{"inner.yaml": "Parameters: {Files: {Type: String, Default: scripts}}\n" + withSources("!Ref Files")}, "nested stack's parameter",
		},
		{"Resources:\n  " + include, map[string]string{"part.yaml": "R: {Type: Example::CloudFormation::CommandRunner, Properties: {Source: scripts}}"}, "AWS::Include"},
		{"Resources: {R: {Type: Example::CloudFormation::CommandRunner, Properties: {" + include + "}}}", map[string]string{"part.yaml": "Source: scripts"}, "AWS::Include"},
	} {
		if got := finish(t, s3.pack(t, c.template, c.files), exitBadCall); !strings.Contains(got.stderr, c.want) || got.stdout+s3.heard() != "" {
			t.Errorf("want only %q, got:\n%s%s", c.want, got.stdout, got.stderr)
		}
	}
	remote := nesting("inner.yaml") + "      Parameters: {Files: 's3://other/key'}\n"
	finish(t, s3.pack(t, remote, map[string]string{"inner.yaml": inner + withSources("!Ref Files")}), exitOK)
}

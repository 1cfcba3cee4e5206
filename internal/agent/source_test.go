//go:build linux

package agent_test

import (
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

const object = "s3://bucket/releases/app"

func sourced(command string) job.Job {
	j := newJob(command)
	j.Source = object
	return j
}

// holding is an account in which every object has that content.
func holding(content string) setting {
	return setting{Account: endpoint.Account{Object: func(job.SourceRef) (func(io.Writer) error, *endpoint.Error) {
		return func(to io.Writer) error { _, err := io.WriteString(to, content); return err }, nil
	}}}
}

// leftBehind makes the machine list, once its agent has ended, which of the paths are there.
func leftBehind(paths ...string) string {
	return `[[ $INNER ]] || { INNER=1 "$0"; for path in ` + strings.Join(paths, " ") + `; do [[ ! -e $path ]] || echo "left: $path"; done; echo looked; exit; }`
}

func nothingLeft(t *testing.T, in *instance) {
	t.Helper()
	if console := in.console.String(); strings.Contains(console, "left: ") || !strings.Contains(console, "looked") {
		t.Errorf("the console says:\n%s", console)
	}
}

// withSource also checks that the folder is removed, and that nothing has landed beside it.
func withSource(t *testing.T, j job.Job, options setting) *instance {
	t.Helper()
	in := &instance{setting: options, prelude: leftBehind(job.SourceFolder, job.Folder+"stray", "/tmp/stray")}
	nothingLeft(t, in.run(t, j))
	return in
}

const listFiles = `find . -mindepth 1 \( -type f -printf '%P %m %U ' -exec cat {} \; -o -printf '%P %y %m %l' \) -printf '\n' | LC_ALL=C sort >/command-output.txt`

func TestArchiveIsUnpackedWithItsRunBits(t *testing.T) {
	slow(t)
	long := strings.Repeat("n", 200)
	entries := []entry{
		{"./", "", fs.ModeDir | 0o700}, {"./run.sh", "old", 0o644}, {"run.sh", "r", fs.ModeSetuid | 0o777}, {"empty/", "", fs.ModeDir | 0o500},
		{"sql/ö 漢..sql", "s", 0o444}, {"key", "k", 0o600}, {long, "", 0o644}, {"last", "sql/ö 漢..sql", fs.ModeSymlink}, {"sh", "/bin/sh", fs.ModeSymlink},
	}
	want := []string{"empty d 755 ", "key 600 0 k", "last l 777 sql/ö 漢..sql", long + " 644 0 ", "run.sh 755 0 r", "sh l 777 /bin/sh", "sql d 755 ", "sql/ö 漢..sql 644 0 s"}
	for name, content := range map[string]string{"zip": zipOf(t, entries...), "tar": tarOf(t, entries...), "tar.gz": gzipOf(tarOf(t, entries...))} {
		t.Run(name, func(t *testing.T) {
			equal(t, strings.Split(withSource(t, sourced(listFiles), holding(content)).result(t).Output, "\n"), want)
		})
	}
}

func TestOtherWaysToWriteAnArchive(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct{ content, want string }{
		"Windows":      {zipOf(t, entry{name: `sql\1.sql`, text: "s"}, entry{name: `empty\`}), "empty d 755 \nsql d 755 \nsql/1.sql 644 0 s"},
		"zip of stdin": {zipOf(t, entry{"-", "piped", fs.ModeNamedPipe | 0o600}), "- 600 0 piped"},
		"empty zip":    {zipOf(t), ""},
		"hard links":   {tarOf(t, entry{name: "a", text: "a"}, entry{"./a", "a", hardLink}, entry{"b", "./a", hardLink}), "a 644 0 a\nb 644 0 a"},
		"a file over a link": {
			tarOf(t, entry{"a", "/tmp/stray", fs.ModeSymlink}, entry{"b", "a", hardLink}, entry{name: "a", text: "a"}, entry{name: "b", text: "b"}),
			"a 644 0 a\nb 644 0 b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, withSource(t, sourced(listFiles), holding(c.content)).result(t).Output, c.want)
		})
	}
}

func TestAnAttemptStartsEvenIfTheLastRemovedItsFolder(t *testing.T) {
	slow(t)
	j := sourced(`rm -r "$PWD"; echo no luck; exit 3`)
	j.Retries = 1
	equal(t, withSource(t, j, holding("x")).failure(t), job.Failure{Kind: job.Exited, ExitCode: 3, Attempts: 2, Tail: "no luck\nno luck"})
}

func TestAnyOtherObjectIsOneExecutableFile(t *testing.T) {
	slow(t)
	const script = "#!/bin/sh\necho \"$PWD\" >/command-output.txt\n"
	equal(t, withSource(t, sourced("./app"), holding(script)).result(t).Output, job.SourceFolder)
	equal(t, withSource(t, sourced(listFiles), holding("")).result(t).Output, "app 755 0 ")
	equal(t, withSource(t, sourced("zcat <app >/command-output.txt"), holding(gzipOf("a dump"))).result(t).Output, "a dump")
}

func TestArchiveThatCannotBeUsedStartsNothing(t *testing.T) {
	slow(t)
	const outside, device = " could land outside the folder", " is a device or a pipe"
	files := []entry{{name: "a", text: noise(2000)}, {name: "b", text: noise(2000)}}
	zipped, tarred, link := zipOf(t, files...), tarOf(t, files...), entry{"tmp", "/tmp", fs.ModeSymlink}
	const secondHeader = 512 + 2048
	for name, c := range map[string]struct{ content, cause string }{
		"zip with ..":          {zipOf(t, entry{name: "a/../../stray"}), "a/../../stray" + outside},
		"zip with backslashes": {zipOf(t, entry{name: `..\stray`}), "../stray" + outside},
		"zip through a link":   {zipOf(t, link, entry{name: "tmp/stray"}), "tmp/stray" + outside},
		"absolute name":        {tarOf(t, entry{name: "/tmp/stray"}), "/tmp/stray" + outside},
		"folder in a link":     {tarOf(t, link, entry{"tmp/stray/", "", fs.ModeDir}), "tmp/stray" + outside},
		"hard link out":        {tarOf(t, entry{"a", "/etc/hosts", hardLink}), "/etc/hosts" + outside},
		"hard link in a link":  {tarOf(t, link, entry{"a", "tmp/a", hardLink}), "tmp/a" + outside},
		"device":               {tarOf(t, entry{"disk", "", fs.ModeDevice}), "disk" + device},
		"pipe":                 {tarOf(t, entry{"pipe", "", fs.ModeNamedPipe}), "pipe" + device},
		"zip cut short":        {zipped[:len(zipped)/2], "its end is missing"},
		"zip with a bad byte":  {flipped(zipped, 500), "a: zip: checksum error"},
		"zip with a password":  {flipped(zipped, strings.Index(zipped, "PK\x01\x02")+8), "it has a password"},
		"tar cut in a file":    {tarred[:1000], "unexpected EOF"},
		"tar cut at a header":  {tarred[:secondHeader], "its end is missing"},
		"tar with a bad name":  {flipped(tarred, secondHeader), "invalid tar header"},
		"gzip with a bad sum":  {flipped(gzipOf(tarred), -6), "invalid checksum"},
		"gzip cut short":       {gzipOf(tarred)[:100], "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			in := withSource(t, sourced("echo ran"), holding(c.content))
			if f := in.failure(t); f.Kind != job.SourceUnusable || f.Effect() != job.NotStarted || in.runs > 0 || !strings.Contains(f.Tail, c.cause) {
				t.Errorf("got %+v", f)
			}
		})
	}
}

func TestSourceOnAFullDisk(t *testing.T) {
	slow(t)
	large := strings.Repeat("a", 3<<20)
	for kind, content := range map[job.Kind]string{job.SourceUnavailable: large, job.SourceUnusable: zipOf(t, entry{name: "a", text: large})} {
		options := holding(content)
		options.DiskSize = 2 << 20
		if f := withSource(t, sourced("echo ran"), options).failure(t); f.Kind != kind || f.Effect() != job.NotStarted || f.Cause != job.DiskFull {
			t.Errorf("got %+v", f)
		}
	}
}

func TestMissingSourceIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	if f := withSource(t, sourced("echo ran"), setting{}).failure(t); f.Kind != job.SourceUnavailable || f.Effect() != job.NotStarted || f.Cause != job.Missing || !strings.Contains(f.Tail, "(NoSuchKey)") {
		t.Errorf("got %+v", f)
	}
}

func TestSourceWaitsForAFreshRole(t *testing.T) {
	t.Parallel()
	j := sourced("ls >/command-output.txt; cat ./* >>/command-output.txt")
	j.Source = "s3://bucket/-a b/ö+%20?versionId=3/L4k"
	var asked []job.SourceRef
	account := holding("whole")
	whole := account.Object
	account.Object = func(ref job.SourceRef) (func(io.Writer) error, *endpoint.Error) {
		if asked = append(asked, ref); len(asked) == 1 {
			return nil, &endpoint.Error{Status: http.StatusForbidden, Code: "AccessDenied"}
		}
		return whole(ref)
	}
	equal(t, withSource(t, j, account).result(t).Output, "ö+%20\nwhole")
	equal(t, asked[1], job.SourceRef{Bucket: "bucket", Key: "-a b/ö+%20", VersionID: "3/L4k"})
}

func TestOutputFileInTheFolderOfASource(t *testing.T) {
	slow(t)
	plain, shipped := holding("a"), holding(zipOf(t, entry{name: "command-output.txt", text: "old"}))
	for _, options := range []setting{plain, shipped} {
		f := withSource(t, sourced("echo a >command-output.txt"), options).failure(t)
		equal(t, f, job.Failure{Kind: job.OutputMisplaced, Attempts: 1})
		equal(t, f.Effect() == job.Applied, true)
	}
	equal(t, withSource(t, sourced("echo a >command-output.txt; exit 3"), plain).failure(t).Kind, job.Exited)
	equal(t, withSource(t, sourced(`ln -s "$PWD/command-output.txt" /`), shipped).result(t).Output, "old")

	onDelete := sourced("echo a >command-output.txt")
	onDelete.Action = "Delete"
	equal(t, withSource(t, onDelete, plain).result(t), job.Result{})
}

func TestFileNameOfASource(t *testing.T) {
	for key, want := range map[string]string{"a/run.sh": "run.sh", "a/..": "source", ".": "source", strings.Repeat("k", 256): "source"} {
		equal(t, job.SourceRef{Key: key}.FileName(), want)
	}
}

func TestAZipThatIsNotNamedAsAnArchiveStaysWhole(t *testing.T) {
	slow(t)
	for name, want := range map[string]string{"app.jar": "app.jar", "Sheet.XLSX": "Sheet.XLSX", "app.zip": "inside", "app": "inside", "app-1.2": "inside"} {
		j := sourced("ls >/command-output.txt")
		j.Source = "s3://bucket/" + name
		equal(t, withSource(t, j, holding(zipOf(t, entry{"inside", "", 0o644}))).result(t).Output, want)
	}
}

package vm

import (
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// These leave the image one way to download, or none. cloud-init's own Python is running already.
const (
	noCurl   = "rm /usr/bin/curl; "
	noWget   = "rm /usr/bin/wget; "
	noPython = "rm /usr/bin/python3*; "
)

func downloads(t *testing.T, prepare string) {
	t.Helper()
	j := newJob(`echo "${#S}"` + out)
	j.Secrets = map[string]string{"S": "/s"}
	in := launch{prepare: prepare}.run(t, j)
	equal(t, in.output(), "20")
	equal(t, in.bucket.Has("/jobs/run"), false)
}

func TestCurlAloneWillDo(t *testing.T)   { downloads(t, noWget+noPython) }
func TestWgetAloneWillDo(t *testing.T)   { downloads(t, noCurl+noPython) }
func TestPythonAloneWillDo(t *testing.T) { downloads(t, noCurl+noWget) }

func TestVarThatIsMountedNoexec(t *testing.T) {
	downloads(t, "mkdir "+job.Folder+"; mount -t tmpfs -o noexec none "+job.Folder)
}

func TestNothingToDownloadWith(t *testing.T) {
	in := launch{prepare: noCurl + noWget + noPython}.run(t, newJob("true"))
	in.must(in.await("it says why", func() bool { return strings.Contains(in.console(), "agent unavailable") }))
	if words := job.LastWords(in.console()); !strings.Contains(words, "cause "+string(job.NoDownloader)) {
		t.Errorf("its last words are %q", words)
	}
	in.endsItself(9 * time.Minute)
}

func TestNoRoomForTheAgent(t *testing.T) {
	in := launch{prepare: "mkdir " + job.Folder + "; mount -t tmpfs -o size=2m none " + job.Folder}.run(t, newJob("true"))
	if f := in.failure(); f.Kind != job.AgentUnavailable || f.Cause != job.DiskFull {
		t.Errorf("got %+v", f)
	}
	in.endsItself(9 * time.Minute)
}

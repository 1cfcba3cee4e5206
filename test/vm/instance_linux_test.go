package vm

import (
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// snapshotDir holds a machine that has booted as far as its user data.
var snapshotDir string

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if snapshotDir, err = os.MkdirTemp("", "vm"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(snapshotDir) }()
	m.Run()
}

// waitingUserData lets a machine be saved inside cloud-final. Once a test has put
// the real user data beside it, it becomes that, in the same file and process.
const waitingUserData = `#!/bin/bash
echo waiting for the user data
until [[ -e $0.real ]]; do sleep .2; done
chmod --reference=$0 $0.real && mv $0.real $0 && exec $0
`

const fetchUserData = `cd /var/lib/cloud/instance/scripts; exec 3<>/dev/tcp/` + serverAddress + `/80
printf 'GET /seed/user-data HTTP/1.0\r\n\r\n' >&3; sed '1,/^\r$/d' <&3 >../fetched; mv ../fetched part-001.real`

var makeSnapshot = sync.OnceValue(func() error {
	seed := httptest.NewServer(&server{userData: waitingUserData})
	defer seed.Close()
	q, err := startQemu(snapshotDir, seed.Listener.Addr().String(), "")
	if err != nil {
		return err
	}
	if err := q.await("the user data runs", func() bool { return strings.Contains(q.console(), "waiting for the user data") }); err != nil {
		q.kill()
		return fmt.Errorf("%w\n%s", err, q.console())
	}
	return q.save()
})

// launch says how a job's machine differs from the usual one.
type launch struct {
	cold          bool   // it boots from its image, so that cloud-init itself reads the user data
	prepare       string // bash to run before the user data, if it is not cold
	noRoute       bool
	keepOnFailure bool
	withRegistry  bool
}

// instance is a machine that runs a job.
type instance struct {
	*qemu
	*server
	t *testing.T
}

func newJob(command string) job.Job {
	return job.Job{ID: "k3x9", Action: "Create", Region: "eu-west-1", Command: command, Timeout: 10 * time.Minute}
}

func run(t *testing.T, j job.Job) *instance {
	t.Helper()
	return launch{}.run(t, j)
}

func (l launch) run(t *testing.T, j job.Job) *instance {
	t.Helper()
	return l.boot(t, func(bucket *jobtest.Bucket) string {
		data := bucket.UserData(j)
		if data.Patience = job.BootPatience; l.keepOnFailure {
			data.AfterFailure = job.KeepFor
		}
		data.MasksECS = j.ContainerImage != ""
		script, err := data.Script()
		if err != nil {
			t.Fatal(err)
		}
		return script
	})
}

func (l launch) boot(t *testing.T, userData func(*jobtest.Bucket) string) *instance {
	t.Helper()
	if *image == "" {
		t.Skip("make test-vm runs this")
	}
	t.Parallel()
	in := &instance{t: t, server: &server{bucket: &jobtest.Bucket{Origin: origin}, noRoute: l.noRoute}}
	var err error
	in.bucket.Agent, err = os.ReadFile(*agentFile)
	in.must(err)
	in.userData = userData(in.bucket)
	if l.withRegistry {
		r := startRegistry(t)
		r.fill()
		in.registry = r.proxy()
	}
	listener := httptest.NewServer(in.server)
	t.Cleanup(listener.Close)

	snapshot := ""
	if !l.cold {
		in.must(makeSnapshot())
		snapshot = snapshotDir
	}
	dir, err := os.MkdirTemp(snapshotDir, "") // a socket's path must be short
	in.must(err)
	in.qemu, err = startQemu(dir, listener.Listener.Addr().String(), snapshot)
	in.must(err)
	t.Cleanup(in.end)
	if !l.cold {
		in.must(in.resumed())
		equal(t, in.sh(l.prepare+"\n"+fetchUserData), "")
	}
	return in
}

func (in *instance) end() {
	in.kill()
	console := in.console()
	if refused := in.soFar().refused; refused != nil || strings.Contains(console, "X-Amz-Signature") || strings.Contains(console, "Kettle") {
		in.t.Errorf("the console shows what it must not, or AWS would refuse %q", refused)
	}
	if in.t.Failed() {
		in.t.Logf("the console ends with:\n%s", console[max(0, len(console)-6000):])
	}
	_ = os.RemoveAll(in.dir) // TestMain tries again
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func (in *instance) must(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

func (in *instance) sh(commands string) string {
	in.t.Helper()
	printed, err := in.shell(commands)
	in.must(err)
	return printed
}

// report waits for all of a success's signals, or for a failure's.
func (in *instance) report() []job.Signal {
	in.t.Helper()
	in.must(in.await("it reports", func() bool {
		results := in.soFar().results
		return len(results) >= job.Signals || len(results) > 0 && results[0].Status == "FAILURE"
	}))
	return in.soFar().results
}

func (in *instance) output() string {
	in.t.Helper()
	signals := in.report()
	result, err := job.DecodeResult(jobtest.Data(signals))
	if err != nil || len(signals) != job.Signals {
		in.t.Fatalf("%v: %+v", err, signals)
	}
	return result.Output
}

func (in *instance) failure() job.Failure {
	in.t.Helper()
	signals := in.report()
	failure, ok := job.ParseFailure(signals[0].Reason)
	if !ok {
		in.t.Fatalf("no failure, but %+v", signals)
	}
	return failure
}

// awaitExit waits until no agent or user data runs.
func (in *instance) awaitExit() {
	in.t.Helper()
	in.sh("while pgrep -x 'commandrunner|part-001' >/dev/null; do sleep .5; done")
}

// endsItself checks that the shutdown is set for that long from about now, and moves the clock to see it happen.
func (in *instance) endsItself(after time.Duration) {
	in.t.Helper()
	in.awaitExit()
	said := in.sh(`. <(grep -E '^(USEC|MODE)' /run/systemd/shutdown/scheduled); echo $MODE $((USEC / 1000000 - $(date +%s)))`)
	mode, seconds, _ := strings.Cut(said, " ")
	left, err := strconv.Atoi(seconds)
	if early := after - time.Duration(left)*time.Second; err != nil || mode != "poweroff" || early < 0 || early > 3*time.Minute {
		in.t.Fatalf("the scheduled shutdown is %q, want poweroff in %v", said, after)
	}
	in.sh(fmt.Sprintf("date -s '+%d seconds'", left-5))
	in.awaitPowerOff()
}

func (in *instance) awaitPowerOff() {
	in.t.Helper()
	in.must(in.await("it powers off", in.isOff))
	if !strings.Contains(in.console(), "Power down") {
		in.t.Error("qemu ended, but the kernel did not power down")
	}
}

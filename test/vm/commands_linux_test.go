package vm

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
)

const out = " >/command-output.txt"

// cloudInitErrors waits for cloud-init, and gives the errors that its status would show.
const cloudInitErrors = `until [[ -e /run/cloud-init/result.json ]]; do sleep .5; done; tr -d ' \n' </run/cloud-init/result.json | grep -o '"errors".*]'`

func TestLargeJobFromAColdBoot(t *testing.T) {
	raw := make([]byte, 12000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // it never fails
	text := " \"a\" '$b' `c` \\n {{ d }}\r\n\nMalmö 🙂 " + base64.StdEncoding.EncodeToString(raw)
	j := newJob("set -x; : \"$S\"; set +x; cat <<'E'" + out + "\n" + text + "\nE\nprintf %s \"$S\" >>/command-output.txt; echo Größe")
	j.Secrets, j.LogGroup, j.LogStream = map[string]string{"S": "/s"}, "group", "k3x9/create"
	in := launch{cold: true}.run(t, j)
	equal(t, in.output(), text+"\n"+secretValue)
	heard := in.soFar()
	equal(t, heard.log, []string{"+ : '***'", "+ set +x", "Größe"})
	equal(t, heard.logAtReport, len(heard.log))
	equal(t, len(heard.started), 1)
	equal(t, in.sh(cloudInitErrors), `"errors":[]`)
	in.endsItself(job.Linger)
}

func TestFailureIsKept(t *testing.T) {
	in := launch{keepOnFailure: true}.run(t, newJob("echo 'table \"orders\" is locked' >&2; echo; exit 37"))
	equal(t, in.failure(), job.Failure{Kind: job.Exited, ExitCode: 37, Attempts: 1, Tail: `table "orders" is locked`})
	equal(t, in.sh(cloudInitErrors), `"errors":[]`)
	in.endsItself(job.KeepFor)
}

func TestSurroundings(t *testing.T) {
	in := run(t, newJob(`{ echo $(id -u) $PWD $HOME $USER $(umask) ${LC_CTYPE-none} $(grep SigIgn /proc/self/status | cut -f2) $(ls /proc/self/fd)
sudo -u ec2-user whoami; su - ec2-user -c pwd; sudo -u ec2-user head -c1 "$0"; }`+out))
	equal(t, in.output(), "0 / /root root 0022 none 0000000000000000 0 1 2 3\nec2-user\n/home/ec2-user\n{")
}

func TestTimeoutEndsTheSession(t *testing.T) {
	j := newJob("trap 'echo cleaned up; exit 0' TERM; timeout 900 sleep 901 & wait")
	j.Timeout = 5 * time.Second
	in := run(t, j)
	equal(t, in.failure(), job.Failure{Kind: job.TimedOut, Attempts: 1, Tail: "cleaned up"})
	equal(t, in.sh("pgrep -fc 'sleep 90[1]'"), "0")
}

func TestServiceAndDaemonStay(t *testing.T) {
	in := run(t, newJob("systemd-run --quiet sleep 901; setsid sleep 902 & timeout 900 sleep 903 & sleep 1; echo a"+out))
	equal(t, in.output(), "a")
	in.sh(cloudInitErrors)
	equal(t, in.sh("pgrep -ax sleep | grep -o '90[0-9]' | sort"), "901\n902")
}

func TestCancelledShutdownIsArmedAgain(t *testing.T) {
	in := run(t, newJob("shutdown -c; echo a"+out))
	equal(t, in.output(), "a")
	in.endsItself(job.Linger)
}

func TestFullDisk(t *testing.T) {
	in := run(t, newJob("echo kept"+out+"; fallocate -l $(($(stat -f -c '%f * %S' /) - 20000000)) /big; cat /dev/zero >/fill; true"))
	equal(t, in.output(), "kept")
	in.endsItself(job.Linger)
}

func TestOutOfMemory(t *testing.T) {
	in := run(t, newJob("echo growing; exec tail /dev/zero"))
	equal(t, in.failure(), job.Failure{Kind: job.Exited, ExitCode: 137, Attempts: 1, Tail: "growing"})
	in.endsItself(job.Linger)
}

func TestFlood(t *testing.T) {
	failure := run(t, newJob("yes 'a line of a log that has no end' | head -c 200M; echo end; exit 1")).failure()
	if failure.Kind != job.Exited || !strings.HasSuffix(failure.Tail, "no end\nend") {
		t.Errorf("got %+v", failure)
	}
}

func TestReinstallingSystemdAndCloudInit(t *testing.T) {
	in := run(t, newJob("set -e; DEBIAN_FRONTEND=noninteractive dpkg -i /srv/*.deb; echo a"+out))
	equal(t, in.output(), "a")
	in.endsItself(job.Linger)
	equal(t, len(in.soFar().results), job.Signals)
}

func TestNoRoute(t *testing.T) {
	in := launch{noRoute: true}.run(t, newJob("touch /ran"))
	in.must(in.await("it gives up", func() bool { return strings.Contains(job.LastWords(in.console()), "could not signal S3") }))
	// The deadline is the kernel's uptime.
	equal(t, in.sh("[[ ! -e /ran ]] && (($(cut -d. -f1 /proc/uptime) / 30 == 200 / 30)) && echo on time"), "on time")
	in.endsItself(job.Linger)
}

//go:build linux

package agent_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
)

func TestCopiesOfAnOrderRunOnceAndAgree(t *testing.T) {
	s := newServer(t, setting{})
	var copies []*delivery
	for range 4 {
		copies = append(copies, s.send(toRun("a", newJob(blocked))))
	}
	s.until(jobIsThere)
	copies = append(copies, s.send(about(job.Join, "a")))
	s.shell("touch /go")
	for _, d := range copies {
		equal(t, d.result().Output, "kept")
	}
	s.Reboot()
	for _, o := range []order{toRun("a", newJob(blocked)), about(job.Join, "a"), about(job.Stop, "a")} {
		equal(t, s.send(o).result().Output, "kept")
	}
	equal(t, s.shell("cat /starts"), "x")
}

func TestRunThatIsCutShortIsLostAndNeverRepeated(t *testing.T) {
	for name, cut := range map[string]func(*server, *delivery){
		"a cancel": func(_ *server, d *delivery) { d.cancel() },
		"a reboot": func(s *server, _ *delivery) { s.Reboot() },
		"a stop":   func(s *server, _ *delivery) { s.send(about(job.Stop, "a")).is(job.Lost) },
		"a TERM": func(s *server, _ *delivery) {
			s.shell("kill $(grep -lsx commandrunner /proc/[0-9]*/comm | cut -d/ -f3)")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, setting{})
			d := s.block("a")
			cut(s, d)
			equal(t, d.wait(), job.Answer{})
			s.send(toRun("a", newJob(blocked))).is(job.Lost)
			s.shell(jobIsGone) // by the time that anyone is told
			s.send(about(job.Join, "a")).is(job.Lost)
			equal(t, s.shell("cat /starts; "+ownFiles), "x\n./k3x9/a ./k3x9/last.result")
		})
	}
}

func TestCancelEndsTheSessionWithNoFurtherOrder(t *testing.T) {
	s := newServer(t, setting{})
	s.block("a").cancel()
	s.until(jobIsGone + " && " + agentIsGone)
	equal(t, s.shell(ownFiles), "./k3x9/a ./k3x9/last.result")
}

func TestTokenThatWasAskedAboutNeverStarts(t *testing.T) {
	s := newServer(t, setting{})
	for _, kind := range []job.OrderKind{job.Join, job.Stop, job.Forget} {
		want := job.Unstarted
		if kind == job.Forget {
			want = job.Forgotten
		}
		s.send(about(kind, string(kind))).is(want)
		s.send(toRun(string(kind), newJob("touch /ran"))).is(want)
	}
	s.shell("[[ ! -e /ran ]]")
}

func TestOrderThatComesLateStartsNothing(t *testing.T) {
	s := newServer(t, setting{})
	late := toRun("a", newJob("touch /ran"))
	late.Deadline = time.Now().Add(-time.Second)
	s.deliver("a", s.after(asOnAWS, late)).is(job.Unstarted)
	s.send(toRun("a", newJob("touch /ran"))).is(job.Unstarted) // even if the clock is then set back
	s.shell("[[ ! -e /ran ]]")
}

func TestRunsTakeTurns(t *testing.T) {
	slow(t)
	s := newServer(t, setting{})
	first := s.block("a")
	next := func(token string) order {
		o := toRun(token, newJob("echo "+token+" >>/starts; sleep .2; cat /command-output.txt >/seen"))
		o.job.Timeout = job.SlotWait // less than its wait
		return o
	}
	patient, expiring, stopped := next("patient"), next("expiring"), next("stopped")
	patient.Patient, patient.Resource = true, "other"
	expiring.Patient, expiring.Deadline = true, time.Now().Add(time.Second)
	stopped.Patient = true
	waiting, expired, ended := s.send(patient), s.send(expiring), s.send(stopped)
	s.send(next("busy")).is(job.Busy)
	expired.is(job.Unstarted)
	s.send(about(job.Stop, "stopped")).is(job.Unstarted)
	equal(t, ended.wait(), job.Answer{})

	s.shell("touch /go")
	equal(t, first.result().Output, "kept")
	equal(t, waiting.result(), job.Result{})
	equal(t, s.send(next("busy")).result(), job.Result{})
	equal(t, s.shell("cat /starts /seen | xargs"), "x patient busy")
}

func TestForgetEndsTheRunAndRemovesTheResult(t *testing.T) {
	s := newServer(t, setting{})
	other := toRun("c", newJob("echo theirs"+toOutput))
	other.Resource = "other"
	s.send(other).result()
	s.send(toRun("a", newJob("echo ours"+toOutput))).result()
	equal(t, s.shell("cd "+job.Folder+"; stat -c %a . k3x9 k3x9/* | xargs"), "700 700 600 600")

	running := s.block("b")
	s.send(about(job.Forget, "")).is(job.Forgotten)
	s.shell(jobIsGone)
	equal(t, running.wait(), job.Answer{})
	equal(t, s.shell(ownFiles+"; cat k3x9/* | xargs"), "./k3x9/a ./k3x9/b ./other/c ./other/last.result\nforgotten forgotten")
	s.send(toRun("a", newJob("false"))).is(job.Forgotten)
	equal(t, s.send(other).result().Output, "theirs")
}

func TestOldClaimsArePrunedButNoLastResult(t *testing.T) {
	s := newServer(t, setting{})
	of := func(resource string, o order) *delivery {
		o.Resource = resource
		return s.send(o)
	}
	of("kept", toRun("earlier", newJob("true"))).result()
	of("kept", toRun("last", newJob("echo a"+toOutput))).result()
	of("kept", about(job.Join, "earlier")).is(job.Lost) // only the last run keeps its result
	of("deleted", about(job.Forget, "old")).is(job.Forgotten)
	s.shell("touch -h -d '49 hours ago' " + job.Folder + "*/*")
	of("recent", about(job.Forget, "young")).is(job.Forgotten)
	s.shell("touch -d '47 hours ago' " + job.Folder + "recent/*")

	s.send(toRun("a", newJob("true"))).result()
	equal(t, s.shell(ownFiles+"; ls | xargs"), "./k3x9/a ./k3x9/last.result ./kept/last ./kept/last.result ./recent/young\nagent.installed k3x9 kept recent")
	equal(t, of("kept", about(job.Join, "last")).result().Output, "a")
}

func TestWhatACrashLeavesCountsAsStarted(t *testing.T) {
	s := newServer(t, setting{})
	for i, damage := range []string{"truncate -s 50 last.result", "rm last.result", `head -c 8 /dev/zero | tee last.result >$token`} {
		token := fmt.Sprint("t", i)
		s.send(toRun(token, newJob("echo x >>/starts; seq 100"+toOutput))).result()
		s.shell("cd " + results + "; token=" + token + "; " + damage)
		s.send(toRun(token, newJob("echo again >>/starts"))).is(job.Lost)
	}
	equal(t, s.shell("xargs </starts"), "x x x")
}

// An instance keeps its disk through an upgrade, so the sample is never rewritten.
func TestDiskOfVersion1IsRead(t *testing.T) {
	disk, err := os.ReadFile("testdata/disk-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	s := newServer(t, setting{})
	for line := range strings.Lines(string(disk)) {
		file, content, _ := strings.Cut(line, " ")
		s.shell("mkdir -p $(dirname " + file + "); cat >" + file + " <<'END'\n" + content + "END")
	}
	ask := func(resource, token string) *delivery {
		return s.send(order{Order: job.Order{Kind: job.Join, Resource: resource, Token: token}})
	}
	equal(t, ask("succeeded", "a").result(), job.Result{Output: "Malmö", Wrote: true})
	equal(t, ask("failed", "b").failure(), job.Failure{Kind: job.Exited, ExitCode: 37, Attempts: 1, Tail: "locked"})
	ask("failed", "c").is(job.Unstarted)
	ask("cancelled", "d").is(job.Lost)
	ask("deleted", "e").is(job.Forgotten)
}

func TestJoinThatDoesNotWaitLeavesTheRunAlone(t *testing.T) {
	slow(t)
	s := newServer(t, setting{})
	running, probe := s.block("a"), about(job.Join, "a")
	probe.Patient = false
	s.send(probe).is(job.Busy)
	s.shell("touch /go")
	equal(t, running.result().Output, "kept")
	equal(t, s.send(probe).result().Output, "kept")
}

func TestCommandThatRemovesTheFolderStillRunsOnceAndAlone(t *testing.T) {
	slow(t)
	s := newServer(t, setting{})
	script := s.script(toRun("a", newJob("rm -rf "+job.Folder+"; "+blocked)))
	first := s.deliver("a", script)
	s.until(jobIsThere)
	second, asking := s.deliver("a", script), s.send(about(job.Join, "a"))
	s.send(toRun("b", newJob("echo b >>/starts"))).is(job.Busy)
	s.shell("touch /go")
	for _, d := range []*delivery{first, second, asking} {
		equal(t, d.result().Output, "kept")
	}
	equal(t, s.shell("cat /starts"), "x")
}

func TestCopyFindsNoJobAfterTheFolderAndTheAgentAreGone(t *testing.T) {
	for name, cut := range map[string]func(*server){
		"a reboot": func(s *server) { s.Reboot() },
		"a stop":   func(s *server) { s.send(about(job.Stop, "a")).is(job.Lost) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, setting{})
			script := s.script(toRun("a", newJob("rm -rf "+job.Folder+"; "+blocked)))
			s.deliver("a", script)
			s.until(jobIsThere)
			cut(s)
			s.deliver("a", script).is(job.Lost)
			s.send(about(job.Join, "a")).is(job.Lost)
			equal(t, s.shell(jobIsGone+"; cat /starts"), "x")
		})
	}
}

// The sample is an order of the second release, whose agent is in Python. Its command is blocked.
func TestAgentOfTheSecondReleaseIsHonouredWhileItRuns(t *testing.T) {
	slow(t)
	sample, err := os.ReadFile("testdata/order-v1.txt")
	must(t, err)
	start := func() (*server, *delivery) {
		s := newServer(t, setting{})
		if s.shell("command -v python3 || true") == "" {
			t.Skip("there is no python3")
		}
		released := s.deliver("a", string(sample))
		s.until(jobIsThere)
		return s, released
	}

	s, released := start()
	copied, asking := s.send(toRun("a", newJob(blocked))), s.send(about(job.Join, "a"))
	s.send(toRun("b", newJob("echo b >>/starts"))).is(job.Busy)
	s.shell("touch /go")
	for _, d := range []*delivery{released, copied, asking} {
		equal(t, d.result().Output, "kept")
	}
	equal(t, s.shell("cat /starts"), "x")

	s, _ = start()
	s.send(about(job.Stop, "a")).is(job.Lost)
	s.shell(jobIsGone)

	// A copy of its order that comes late finds the claim of today's agent.
	s = newServer(t, setting{})
	s.send(toRun("a", newJob("echo today"+toOutput))).result()
	equal(t, s.deliver("a", string(sample)).result().Output, "today")
}

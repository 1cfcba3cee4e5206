//go:build linux

package agent_test

import (
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// withOnly leaves the stub one downloader, or none. The stub adds the usual folders to its PATH, so the others are hidden from the shell.
func withOnly(t *testing.T, downloader string) string {
	t.Helper()
	if _, err := exec.LookPath("/usr/bin/" + downloader); err != nil && downloader != "" {
		t.Skip("there is no " + downloader)
	}
	hide := `command() { [ "$2" = "` + downloader + `" ] && builtin command "$@"; }`
	if downloader == "" {
		hide += "; wget() { return 127; }"
	}
	return hide
}

func TestAgentIsDownloadedWithWhateverTheImageHas(t *testing.T) {
	for _, downloader := range []string{"curl", "wget", "python3"} {
		t.Run(downloader, func(t *testing.T) {
			t.Parallel()
			in := &instance{setting: setting{downloads: true}, prelude: withOnly(t, downloader)}
			equal(t, in.run(t, newJob("ls "+job.Folder+" | cut -c-6 | xargs"+toOutput)).result(t).Output, "agent. claim. comman prelud previo")
			equal(t, in.bucket.Has("/jobs/run"), false)

			// Each can also report a refusal, with S3's words.
			in = &instance{setting: refusing("/agents/", http.StatusForbidden, "AccessDenied", endpointPolicy), prelude: withOnly(t, downloader)}
			want := job.Failure{Kind: job.AgentUnavailable, Cause: job.Denied, Tail: "127.0.0.1:61443: (AccessDenied) " + endpointPolicy}
			equal(t, in.run(t, newJob("true")).failure(t), want)
			equal(t, in.started, in.results)
		})
	}
}

func TestImageWithNothingToDownloadWithSaysSoAndEnds(t *testing.T) {
	in := (&instance{setting: setting{downloads: true}, prelude: withOnly(t, "")}).run(t, newJob("echo ran"))
	failure, _ := job.ParseFailure(in.console.String())
	equal(t, []any{failure.Kind, failure.Cause, in.requests}, []any{job.AgentUnavailable, job.NoDownloader, 0})
	// The handler reads the console once the wait condition has given up.
	if last := in.shutdowns[len(in.shutdowns)-1]; last <= job.StartTimeout || last > 2*job.StartTimeout {
		t.Errorf("the shutdowns are %v", in.shutdowns)
	}
}

const endpointPolicy = "User: arn:aws:sts::1:assumed-role/a/b is not authorized to perform: s3:GetObject because no VPC endpoint policy allows the s3:GetObject action"

func answering(folder string, answer http.HandlerFunc) setting {
	return setting{downloads: true, s3: func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, folder) {
			answer(w, r)
		}
		return strings.HasPrefix(r.URL.Path, folder)
	}}
}

func refusing(folder string, status int, code, message string) setting {
	return answering(folder, func(w http.ResponseWriter, _ *http.Request) { jobtest.Refuse(w, status, code, message) })
}

// spoilt lists the ways in which the objects of a folder can fail to arrive.
func spoilt(folder string) map[string]struct {
	setting
	cause job.Cause
} {
	altered := newJob("touch /ran /altered").Encode()
	if folder == "/agents/" {
		altered = jobtest.Gzip("#!/bin/sh\ntouch /ran")
	}
	return map[string]struct {
		setting
		cause job.Cause
	}{
		"endpoint policy":     {refusing(folder, http.StatusForbidden, "AccessDenied", endpointPolicy), job.Denied},
		"expired URL":         {refusing(folder, http.StatusForbidden, "AccessDenied", "Request has expired"), job.Expired},
		"expired credentials": {refusing(folder, http.StatusBadRequest, "ExpiredToken", "The provided token has expired."), job.Expired},
		"outage":              {refusing(folder, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate."), job.Unreachable},
		"altered":             {answering(folder, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(altered) }), job.Damaged},
		"cut": {answering(folder, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9999")
			_, _ = w.Write(altered[:20])
		}), job.Damaged},
	}
}

func TestHandoverThatFailsStartsNothing(t *testing.T) {
	slow(t)
	for folder, kind := range map[string]job.Kind{"/agents/": job.AgentUnavailable, "/jobs/": job.JobUnavailable} {
		for name, c := range spoilt(folder) {
			check := func(t *testing.T, f job.Failure) {
				t.Helper()
				if f.Kind != kind || f.Cause != c.cause || f.Effect() != job.NotStarted || f.Effect() == job.Unknown || !strings.HasPrefix(f.Tail, "127.0.0.1:61443: ") {
					t.Errorf("got %+v", f)
				}
			}
			t.Run("new instance"+folder+name, func(t *testing.T) {
				t.Parallel()
				in := &instance{setting: c.setting, prelude: leftBehind("/ran"), uptime: job.StartDeadline}
				if in.downloads = folder == "/agents/"; in.downloads {
					in.uptime = 0
				}
				check(t, in.run(t, newJob("touch /ran")).failure(t))
				nothingLeft(t, in)
				equal(t, in.started, in.results)
			})
			t.Run("server"+folder+name, func(t *testing.T) {
				t.Parallel()
				s := newServer(t, c.setting)
				f, _ := job.ParseFailure(s.send(toRun("a", newJob("touch /ran"))).is(job.Unstarted).Text)
				check(t, f)
				equal(t, s.shell("ls /ran 2>&-; cat "+results+"/a"), "unstarted") // so no other copy can start it
			})
		}
	}
}

func TestDownloadIsTriedAgain(t *testing.T) {
	slow(t)
	var requests atomic.Int32
	in := &instance{setting: setting{downloads: true, s3: func(w http.ResponseWriter, _ *http.Request) bool {
		// The first is for the agent, and the third for the job.
		n := requests.Add(1)
		if n == 1 || n == 3 {
			jobtest.Refuse(w, http.StatusInternalServerError, "InternalError", "We encountered an internal error.")
		}
		return n == 1 || n == 3
	}}}
	in.patience = time.Minute
	equal(t, in.run(t, newJob("echo a"+toOutput)).result(t).Output, "a")
}

// On a new instance, only the job's absence shows the handler that the command has started. A server has its claim.
func TestJobThatCannotBeDeletedRunsOnlyOnAServer(t *testing.T) {
	undeletable := setting{s3: func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete {
			jobtest.Refuse(w, http.StatusForbidden, "AccessDenied", endpointPolicy)
		}
		return r.Method == http.MethodDelete
	}}
	in := (&instance{setting: undeletable}).run(t, newJob("true"))
	f := in.failure(t)
	equal(t, []any{f.Kind, f.Cause, f.Effect() != job.NotStarted, in.runs}, []any{job.JobUnavailable, job.Denied, false, 0})
	equal(t, newServer(t, undeletable).send(toRun("a", newJob("echo a"+toOutput))).result().Output, "a")
}

func TestDiskTooFullForTheAgent(t *testing.T) {
	const fill = "cat /dev/zero >/tmp/fill 2>/dev/null"
	small := setting{downloads: true, Options: sandbox.Options{DiskSize: 2 << 20}}
	onNew := (&instance{setting: small, prelude: fill}).run(t, newJob("true")).failure(t)
	s := newServer(t, small)
	onServer, _ := job.ParseFailure(s.deliver("a", s.after(fill, toRun("a", newJob("true")))).is(job.Unstarted).Text)
	for _, f := range []job.Failure{onNew, onServer} {
		if f.Kind != job.AgentUnavailable || f.Cause != job.DiskFull || !strings.Contains(f.Tail, "No space left") {
			t.Errorf("got %+v", f)
		}
	}
}

func TestServerKeepsItsAgentAndPrunesOldOnes(t *testing.T) {
	var downloads atomic.Int32
	s := newServer(t, setting{downloads: true, s3: func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/agents/") {
			downloads.Add(1)
		}
		return false
	}})
	s.send(toRun("a", newJob("true"))).result()
	s.send(about(job.Join, "a")).result()
	equal(t, downloads.Load(), 1)

	s = newServer(t, setting{})
	s.shell("cd " + job.Folder + "; mkdir agent.old agent.other; touch -d '49 hours ago' agent.old agent.installed")
	s.send(toRun("a", newJob("true"))).result()
	equal(t, s.shell("cd "+job.Folder+"; echo agent.*"), "agent.installed agent.other")
}

func TestAgentRunsWhereVarIsMountedNoexec(t *testing.T) {
	s := newServer(t, setting{downloads: true})
	const noexec = `exec unshare --mount sh -c 'mount -t tmpfs -o noexec tmpfs /var/lib && exec /bin/sh /tmp/order'`
	equal(t, s.deliver("a", s.after(noexec, toRun("a", newJob("echo /.commandrunner/*/*"+toOutput)))).result().Output,
		"/.commandrunner/agent."+job.Digest(downloadedAgent)+"/commandrunner")
}

func TestOrderThatOnlyAsksSaysWhyItCannot(t *testing.T) {
	s := newServer(t, refusing("/agents/", http.StatusForbidden, "AccessDenied", endpointPolicy))
	f, _ := job.ParseFailure(s.send(about(job.Join, "a")).is(job.Broken).Text)
	equal(t, f.Cause, job.Denied)

	// "unstarted" would be untrue of a job that another copy may have started, so this one gives no answer.
	s.shell("mkdir -p " + results + "; echo started >" + results + "/a")
	equal(t, s.send(toRun("a", newJob("true"))).wait(), job.Answer{})
}

func TestBrokenAgentSaysNothingOfARunThatIsClaimed(t *testing.T) {
	s := newServer(t, setting{})
	const breaks = `#!/bin/sh\necho commandrunner-answer a broken it broke end`
	s.shell("cd " + job.Folder + "/agent.installed; rm commandrunner; printf '" + breaks + "' >commandrunner; chmod +x commandrunner")
	s.send(toRun("a", newJob("true"))).is(job.Broken)

	s.shell("mkdir -p " + results + "; echo started >" + results + "/a")
	equal(t, s.send(toRun("a", newJob("true"))).wait(), job.Answer{})
}

//go:build linux

package agent_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
)

// scratchFolders lists those of the two folders that are there.
const scratchFolders = "ls -d " + job.SourceFolder + " " + job.SecretsFolder + " 2>&- || true"

func withBoth(command string) job.Job {
	j := storing(command, "a")
	j.Source = object
	return j
}

func newServerWithBoth(t *testing.T) (*server, *vault) {
	t.Helper()
	v := &vault{values: map[string]string{}}
	options := holding(tarOf(t, entry{"bin/run", "#!/bin/sh\necho tulip-Kettle", 0o755}, entry{"srv", "/srv", fs.ModeSymlink}))
	options.PutSecret = v.put
	return newServer(t, options), v
}

func TestSourceAndSecretOutputsOnAServer(t *testing.T) {
	slow(t)
	s, v := newServerWithBoth(t)
	s.shell("touch /srv/kept")
	order := toRun("a", withBoth("bin/run | tee $D/a; stat -c %a . bin bin/run $D | xargs"+toOutput))
	first := s.send(order)
	equal(t, first.result().Output, "755 755 755 700")
	equal(t, first.log.String(), "***\n")
	equal(t, v.values, map[string]string{"a": "tulip-Kettle"})
	equal(t, s.shell(scratchFolders+"; grep -rl --exclude=commandrunner tulip "+job.Folder+" /run /tmp; ls /srv"), "kept")

	clear(v.values)
	equal(t, s.send(order).result(), first.result())
	equal(t, len(v.values), 0)

	// The sandbox's own files are in /opt.
	equal(t, s.send(toRun("b", newJob("rm -rf /opt/rehearsal"))).result(), job.Result{})
	equal(t, s.send(toRun("c", withBoth("bin/run >$D/a"))).result(), job.Result{})
}

func TestRunThatIsCutShortLeavesNoSourceOrSecret(t *testing.T) {
	slow(t)
	for name, cut := range map[string]func(*server, *delivery){
		"cancel": func(s *server, d *delivery) { d.cancel(); s.until(agentIsGone) },
		"stop":   func(s *server, _ *delivery) { s.send(about(job.Stop, "a")).is(job.Lost) },
		"reboot": func(s *server, _ *delivery) { s.Reboot(); s.send(about(job.Join, "a")).is(job.Lost) },
	} {
		t.Run(name, func(t *testing.T) {
			s, v := newServerWithBoth(t)
			d := s.send(toRun("a", withBoth("bin/run | tee $D/a; "+blocked)))
			s.until(jobIsThere)
			equal(t, len(strings.Fields(s.shell(scratchFolders))), 2)
			cut(s, d)
			d.wait()
			equal(t, s.shell(scratchFolders), "")
			equal(t, d.log.String(), "")
			equal(t, len(v.values), 0)
		})
	}
}

func TestSourceThatFailsOnAServerStartsNothing(t *testing.T) {
	slow(t)
	options := holding(zipOf(t, entry{name: "a", text: strings.Repeat("a", 3<<20)}))
	options.DiskSize = 2 << 20
	s, order := newServer(t, options), toRun("a", sourced("touch /ran"))
	failure := s.send(order).failure()
	if failure.Kind != job.SourceUnusable || failure.Effect() != job.NotStarted || failure.Cause != job.DiskFull {
		t.Errorf("got %+v", failure)
	}
	equal(t, s.send(order).failure(), failure)
	equal(t, s.shell(scratchFolders+"; [[ ! -e /ran ]]"), "")
}

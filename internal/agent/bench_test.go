//go:build linux

package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// measured is the median of some runs of a job.
type measured struct {
	// ms is from the machine's start to its last signal, so it includes building the sandbox.
	// cpuMS is that of all of the machine's processes, and is the figure to trust on a busy host.
	ms, cpuMS float64
	last      *instance
}

// measure runs a job so many times.
func measure(b *testing.B, runs int, s setting, j job.Job) (m measured) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	var times, cpuTimes []float64
	for range runs {
		start, cpuBefore := time.Now(), childrenCPU(b)
		m.last = (&instance{setting: s}).run(b, j)
		times, cpuTimes = append(times, m.last.reported.Sub(start).Seconds()), append(cpuTimes, (childrenCPU(b)-cpuBefore).Seconds())
		m.last.result(b)
	}
	m.ms, m.cpuMS = 1000*slices.Sorted(slices.Values(times))[runs/2], 1000*slices.Sorted(slices.Values(cpuTimes))[runs/2]
	return m
}

func slowLog(each time.Duration) setting {
	return logging(func(endpoint.LogCall) *endpoint.Error { time.Sleep(each); return nil }).setting
}

func (m measured) report(b *testing.B) {
	b.ReportMetric(m.ms, "ms-to-result")
	b.ReportMetric(m.cpuMS, "cpu-ms")
}

func childrenCPU(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// builtAgent gives a machine the agent of make agents, which starts faster than this test's binary.
func builtAgent(b *testing.B) (s setting, install string) {
	b.Helper()
	path, _ := filepath.Abs("../../build/agents/commandrunner-agent-" + runtime.GOARCH)
	if _, err := os.Stat(path); err != nil {
		b.Fatalf("%v: run make bench", err)
	}
	s.downloads, s.ReadOnly = true, []string{path}
	place := job.AgentFile(job.Digest(downloadedAgent))
	return s, fmt.Sprintf("mkdir -p %s; ln -s '%s' %s", filepath.Dir(place), path, place)
}

// The agent's own time is ms-to-result less sandbox-ms. That is the same machine, whose script runs the command and ends.
func BenchmarkAgentPlainCommand(b *testing.B) {
	const runs, command = 21, "echo a | tee /command-output.txt"
	s, install := builtAgent(b)
	var whole, bare []float64
	for range runs {
		start := time.Now()
		in := (&instance{setting: s, prelude: install}).run(b, newJob(command))
		whole = append(whole, in.reported.Sub(start).Seconds()*1000)
		in.result(b)

		start = time.Now()
		events := sandbox.Events{Console: func(string) { bare = append(bare, time.Since(start).Seconds()*1000) }}
		script := "#!/bin/bash\n" + jobtest.FreshBoot + install + "\n" + command
		must(b, sandbox.Run(b.Context(), sandbox.Machine{Options: s.Options, UserData: script, Events: events}))
	}
	peak := (&instance{setting: s, prelude: install}).run(b, logged("sleep 1; grep VmHWM /proc/$PPID/status | tr -cd 0-9"+toOutput))
	kibibytes, _ := strconv.ParseFloat(peak.result(b).Output, 64)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Sorted(slices.Values(whole))[runs/2], "ms-to-result")
	b.ReportMetric(slices.Sorted(slices.Values(bare))[runs/2], "sandbox-ms")
	b.ReportMetric(kibibytes*1024/1e6, "agent-MB")
}

// The simulated figures for an existing instance leave this time out.
func BenchmarkAgentOrder(b *testing.B) {
	const runs = 21
	setting, install := builtAgent(b)
	s := newServer(b, setting)
	s.shell(install)
	var times []float64
	for i := range runs {
		start := time.Now()
		s.send(toRun(strconv.Itoa(i), logged("echo a | tee /command-output.txt"))).result()
		times = append(times, time.Since(start).Seconds()*1000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(slices.Sorted(slices.Values(times))[runs/2], "ms-to-result")
}

// The target is 10 s more than a plain command, however slow the log.
func BenchmarkAgentSlowLog(b *testing.B) {
	for _, each := range []time.Duration{time.Second, 12 * time.Second} {
		b.Run(each.String()+"-a-call", func(b *testing.B) { measure(b, 1, slowLog(each), logged("echo a")).report(b) })
	}
}

// The target is that all of the million lines reach a log whose calls take a second.
func BenchmarkAgentBurst(b *testing.B) {
	m := measure(b, 1, slowLog(time.Second), logged("seq 1000000"))
	m.report(b)
	b.ReportMetric(float64(len(m.last.lines(b))), "lines")
}

// The targets are 10 s and 100 MB. The time includes the command's own. The memory
// is the peak of each of the machine's processes, summed, and the files in /run.
func BenchmarkAgentGigabyteOnStdout(b *testing.B) {
	const memory = `
kB=$(du -sk /run | cut -f1)
for peak in $(grep -s VmHWM /proc/[0-9]*/status | grep -v ^/proc/1/ | grep -oE '[0-9]+ kB' | tr -d kB); do ((kB += peak)); done
echo $kB >/command-output.txt`
	for _, c := range []struct {
		name, source string
		secrets      map[string]string
	}{
		{"lines", "yes 'a line of some length, as a build prints it'", nil},
		{"short-lines", "yes", nil},
		{"one-line", "cat /dev/zero", nil},
		{"masked", `yes "a line with $S in it"`, map[string]string{"S": "s"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			j := logged(c.source + " | head -c 1G" + memory)
			j.Secrets = c.secrets
			m := measure(b, 1, secretsAre(map[string]string{"s": "tulip's[4]*Kettle"}), j)
			kibibytes, _ := strconv.ParseFloat(m.last.result(b).Output, 64)
			m.report(b)
			b.ReportMetric(kibibytes*1024/1e6, "MB")
		})
	}
}

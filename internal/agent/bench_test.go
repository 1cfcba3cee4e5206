//go:build linux

package agent_test

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// measured is the median of some runs of a job.
type measured struct {
	// ms is from the machine's start to its last signal, so it includes building the sandbox.
	// cpuMS is that of all of the machine's processes, and is the figure to trust on a busy host.
	ms, cpuMS float64
	last      *instance
}

// measure runs a job so many times, on a machine whose AWS CLI is that script.
type measure func(runs int, j job.Job, aws string) measured

// eachRelease has a benchmark measure this agent, and then the first release's script from testdata.
func eachRelease(b *testing.B, benchmark func(*testing.B, measure)) {
	b.Helper()
	if err := sandbox.Check(b.Context(), sandbox.Options{}); err != nil { // which also finds Python, once
		b.Fatal(err)
	}
	for _, release := range []string{"current", "first-release"} {
		b.Run(release, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			benchmark(b, func(runs int, j job.Job, aws string) (m measured) {
				var times, cpuTimes []float64
				for range runs {
					in := &instance{Options: withProgram(b, "aws", aws)}
					start, cpuBefore := time.Now(), childrenCPU(b)
					if release == "current" {
						in.run(b, j)
					} else {
						in.Env = []string{"BOOT_UPTIME=0"} // or it would go by the host's
						in.boot(b, firstReleaseUserData(b, j))
					}
					times, cpuTimes = append(times, in.reported.Sub(start).Seconds()), append(cpuTimes, (childrenCPU(b)-cpuBefore).Seconds())
					in.result(b)
					m.last = in
				}
				m.ms, m.cpuMS = 1000*slices.Sorted(slices.Values(times))[runs/2], 1000*slices.Sorted(slices.Values(cpuTimes))[runs/2]
				return m
			})
		})
	}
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

// The target is 300 ms.
func BenchmarkAgentPlainCommand(b *testing.B) {
	eachRelease(b, func(b *testing.B, run measure) { run(11, newJob("echo a | tee /command-output.txt"), "").report(b) })
}

// The target is 10 s more than a plain command, whatever the CLI does.
func BenchmarkAgentSlowLog(b *testing.B) {
	for _, seconds := range []string{"1", "12"} {
		b.Run(seconds+"s-a-call", func(b *testing.B) {
			eachRelease(b, func(b *testing.B, run measure) { run(1, logged("echo a"), "sleep "+seconds).report(b) })
		})
	}
}

// The target is that all of the million lines reach a log whose calls take a second.
func BenchmarkAgentBurst(b *testing.B) {
	eachRelease(b, func(b *testing.B, run measure) {
		m := run(1, logged("seq 1000000"), "sleep 1\n"+recordCall)
		m.report(b)
		b.ReportMetric(float64(len(m.last.lines(b))), "lines")
	})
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
		{"masked", `yes "a line with $S in it"`, oneSecret},
	} {
		b.Run(c.name, func(b *testing.B) {
			eachRelease(b, func(b *testing.B, run measure) {
				j := logged(c.source + " | head -c 1G" + memory)
				j.Secrets = c.secrets
				m := run(1, j, `[[ $1 == logs ]] || echo "tulip's[4]*Kettle"`)
				kibibytes, _ := strconv.ParseFloat(m.last.result(b).Output, 64)
				m.report(b)
				b.ReportMetric(kibibytes*1024/1e6, "MB")
			})
		})
	}
}

// The target is that 30 secrets cost at most 12 times as much as 3. Each is like those of RDS, and the command
// prints them all, amid 600 KB of other text.
func BenchmarkAgentJSONSecrets(b *testing.B) {
	const aws = `[[ $1 == logs ]] && exit; read -r sum _ < <(sha256sum <<<"$3")
echo "{\"engine\": \"postgres\", \"username\": \"u_${sum::8}\", \"password\": \"${sum:8:12}\\u003c&${sum:20:12}\", \"host\": \"db-${sum:32}.rds.amazonaws.com\", \"port\": 5432}"`
	withSecrets := func(count int) job.Job {
		j := logged("seq 100000; env | grep ^SECRET")
		j.Secrets = map[string]string{}
		for i := range count {
			j.Secrets[fmt.Sprint("SECRET", i)] = fmt.Sprint("/db/", i)
		}
		return j
	}
	eachRelease(b, func(b *testing.B, run measure) {
		few, many := run(3, withSecrets(3), aws), run(3, withSecrets(30), aws)
		b.ReportMetric(few.cpuMS, "3-cpu-ms")
		b.ReportMetric(many.cpuMS, "30-cpu-ms")
		b.ReportMetric(many.cpuMS/few.cpuMS, "cpu-ratio")
		b.ReportMetric(many.ms/few.ms, "time-ratio")
	})
}

func BenchmarkUserData(b *testing.B) {
	j := newJob("echo a >/command-output.txt")
	for b.Loop() {
		if _, err := j.UserData(); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	j := logged("echo a >/command-output.txt")
	for b.Loop() {
		if err := j.Check(); err != nil {
			b.Fatal(err)
		}
	}
}

// The simulated figures for an existing instance leave this time out.
func BenchmarkAgentOrder(b *testing.B) {
	const runs = 11
	cpuBefore := childrenCPU(b)
	s := newServer(b, withOwnCLI(b, "echo AccessDenied >&2; exit 254"))
	var times []float64
	for i := range runs {
		token := strconv.Itoa(i)
		script, start := asSent(b, "", toRun(token, logged("echo a | tee /command-output.txt"))), time.Now()
		s.deliver(token, script).result()
		times = append(times, time.Since(start).Seconds())
	}
	s.Close()
	b.ReportMetric(0, "ns/op")
	measured{ms: 1000 * slices.Sorted(slices.Values(times))[runs/2], cpuMS: 1000 * (childrenCPU(b) - cpuBefore).Seconds() / runs}.report(b)
}

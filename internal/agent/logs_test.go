//go:build linux

package agent_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

func logged(command string) job.Job {
	j := newJob(command)
	j.LogGroup, j.LogStream = "/my/group#1", "k3x9/create"
	return j
}

// events gives the messages of every batch, which must be one that PutLogEvents takes.
func (in *instance) events(t testing.TB) (messages []string) {
	t.Helper()
	var last int64
	for _, call := range in.logCalls {
		if call.Action != "PutLogEvents" {
			continue
		}
		batch := call.LogEvents
		size := 0
		for _, event := range batch {
			if event.Message == "" || !utf8.ValidString(event.Message) || event.Timestamp < last || time.Since(time.UnixMilli(event.Timestamp)).Abs() > time.Hour {
				t.Fatalf("AWS would refuse %+v", event)
			}
			size, last, messages = size+len(event.Message)+26, event.Timestamp, append(messages, event.Message)
		}
		if len(batch) == 0 || len(batch) > 10000 || size > 1<<20 {
			t.Fatalf("AWS would refuse %d events of %d bytes", len(batch), size)
		}
	}
	return messages
}

// lines gives the log as it reads, whatever its events.
func (in *instance) lines(t testing.TB) []string {
	t.Helper()
	return strings.Split(strings.Join(in.events(t), "\n"), "\n")
}

func countsTo(t *testing.T, lines []string, last int) {
	t.Helper()
	equal(t, len(lines), last)
	for i, line := range lines {
		if line != strconv.Itoa(i+1) {
			t.Fatalf("line %d is %q", i+1, line)
		}
	}
}

func TestLogArrivesInOrderALineAnEvent(t *testing.T) {
	t.Parallel()
	in := run(t, logged("seq 4000; sleep 1; seq 4001 8000"))
	countsTo(t, in.events(t), 8000)
}

func TestBurstReachesTheLogWhole(t *testing.T) {
	slow(t)
	in := run(t, logged("seq 1000000"))
	countsTo(t, in.lines(t), 1000000)
	// A real call takes about a second, and the result waits ten.
	if len(in.logCalls) > 12 {
		t.Errorf("it took %d calls", len(in.logCalls))
	}
}

// logging is an instance whose calls of CloudWatch Logs go through that function.
func logging(answer func(endpoint.LogCall) *endpoint.Error) *instance {
	return &instance{setting: setting{Account: endpoint.Account{Log: answer}}}
}

func TestResultWaitsForTheLog(t *testing.T) {
	slow(t)
	for _, command := range []string{"echo last", "echo last; exit 1"} {
		// The stream exists, as on a second update, and the role may not create groups.
		in := logging(func(call endpoint.LogCall) *endpoint.Error {
			time.Sleep(time.Second)
			return map[string]*endpoint.Error{"CreateLogStream": {Code: "ResourceAlreadyExistsException"}, "CreateLogGroup": denied}[call.Action]
		}).run(t, logged(command))
		equal(t, in.events(t), []string{"last"})
		equal(t, in.callsAtReport, 1)
	}
}

func TestLogThatCannotBeWrittenIsReportedAndFailsNothing(t *testing.T) {
	keyRefused := &endpoint.Error{Code: "AccessDeniedException", Message: "The specified KMS key does not exist or is not allowed to be used with Arn 'a'"}
	for want, answers := range map[string]map[string]*endpoint.Error{
		"AccessDeniedException": {"CreateLogStream": denied, "PutLogEvents": denied},
		job.LogKeyRefused:       {"PutLogEvents": keyRefused},
		"ServiceQuotaExceededException": {
			"CreateLogStream": {Code: "ResourceNotFoundException"}, "PutLogEvents": {Code: "ResourceNotFoundException"},
			"CreateLogGroup": {Code: "ServiceQuotaExceededException"},
		},
	} {
		answer := func(call endpoint.LogCall) *endpoint.Error { return answers[call.Action] }
		in := logging(answer).run(t, logged("echo a | tee /command-output.txt"))
		equal(t, in.result(t), job.Result{Output: "a", Wrote: true, Notes: job.Notes{LogProblem: want}})
		equal(t, in.log.String(), "a\n")
		equal(t, logging(answer).run(t, logged("echo a; exit 1")).failure(t).LogProblem, want)
		equal(t, logging(answer).run(t, logged("true")).result(t), job.Result{}) // nothing was lost
	}
}

func TestLogTakesAnyBytes(t *testing.T) {
	in := run(t, logged(
		`printf '"a"\t\\ö€🙂\r\n\nb\377\300\200\355\240\200\364\220\200\200\342\202c\033\n'; head -c 600000 /dev/urandom; printf '\nend'`))
	events := in.events(t)
	equal(t, events[:3], []string{"\"a\"\t\\ö€🙂", " ", "bc\x1b"})
	equal(t, events[len(events)-1], "end")
}

func TestLogBatchesHoldTheirMasks(t *testing.T) {
	slow(t)
	in := &instance{setting: secretsAre(map[string]string{"s": "x"})}
	j := logged("yes 'x x x x x x x x x x' | head -n 30000")
	j.Secrets = map[string]string{"S": "s"}
	text := strings.Join(in.run(t, j).events(t), "")
	equal(t, []int{strings.Count(text, "*"), strings.Count(text, "x")}, []int{3 * 10 * 30000, 0})
}

func TestMissingLogGroupIsCreated(t *testing.T) {
	var calls []string
	logging(func(call endpoint.LogCall) *endpoint.Error {
		if calls = append(calls, call.Action+" "+call.LogGroupName+" "+call.LogStreamName); len(calls) == 1 {
			return &endpoint.Error{Code: "ResourceNotFoundException"}
		}
		return nil
	}).run(t, logged("echo a"))
	const stream = " /my/group#1 k3x9/create"
	equal(t, calls, []string{"CreateLogStream" + stream, "CreateLogGroup /my/group#1 ", "CreateLogStream" + stream, "PutLogEvents" + stream})
}

func TestHungLogDoesNotStallTheRun(t *testing.T) {
	slow(t)
	var in *instance
	in = logging(func(endpoint.LogCall) *endpoint.Error {
		for !in.hasReported() {
			time.Sleep(100 * time.Millisecond)
		}
		return nil
	})
	in.run(t, logged("seq 100000; echo a >/command-output.txt"))
	equal(t, in.result(t), job.Result{Output: "a", Wrote: true, Notes: job.Notes{LogProblem: job.LogLate}})
	countsTo(t, in.lines(t), 100000)
}

func TestLogOfALongSecretKeepsItsEnd(t *testing.T) {
	slow(t)
	var lines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&lines, "KEY_%d=%s\n", i, noise(9 + i)[i:])
	}
	j := logged(`seq 1000000; echo "$S" | tail -n 2; echo end`)
	j.Secrets = map[string]string{"S": "s"}
	in := (&instance{setting: secretsAre(map[string]string{"s": lines.String()})}).run(t, j)
	got := in.lines(t)
	countsTo(t, got[:1000000], 1000000)
	equal(t, strings.Fields(strings.Join(got[1000000:], " ")), []string{"***", "end"})
}

func TestFloodKeepsItsEndAndWholeLines(t *testing.T) {
	const line, notice = "a line of a log that has no end", "commandrunner: output skipped"
	in := &instance{setting: smallDisk}
	in.run(t, newJob("yes '"+line+"' | head -n 6000000; grep VmHWM /proc/$PPID/status; exit 1"))
	var kilobytes int
	_, peak, _ := strings.Cut(in.failure(t).Tail, "VmHWM:")
	if _, err := fmt.Sscan(peak, &kilobytes); err != nil || kilobytes > 100<<10 {
		t.Errorf("the agent has kept too much of 192 MB: %s (%v)", peak, err)
	}
	lines := strings.Split(strings.TrimSpace(in.log.String()), "\n")
	if last := lines[len(lines)-1]; !strings.HasPrefix(last, "VmHWM") || !slices.Contains(lines, notice) {
		t.Errorf("the log doesn't say that it skipped, or ends in %q", last)
	}
	for _, got := range lines[:len(lines)-1] {
		if got != line && got != notice {
			t.Fatalf("a fragment: %q", got)
		}
	}
}

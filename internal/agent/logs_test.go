//go:build linux

package agent_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// recordCall makes a test's aws program report its arguments and its batch.
const recordCall = `for word; do [[ $word == --log-events=file://* ]] && file=${word#*//}; done
curl -s -H "Arguments: $*" --data-binary "@${file:-/dev/null}" ` + sandbox.Origin + "/aws\n"

func logged(command string) job.Job {
	j := newJob(command)
	j.LogGroup, j.LogStream = "/my/group#1", "k3x9/create"
	return j
}

// events gives the messages of every batch, which must be one that PutLogEvents takes.
func (in *instance) events(t testing.TB) (messages []string) {
	t.Helper()
	var last int64
	for _, call := range in.awsCalls {
		if !strings.HasPrefix(call.arguments, "logs put-log-events") {
			continue
		}
		var batch []struct {
			Timestamp int64
			Message   string
		}
		if err := json.Unmarshal(call.file, &batch); err != nil || !utf8.Valid(call.file) {
			t.Fatalf("not JSON in UTF-8 (%v): %.300q", err, call.file)
		}
		size := 0
		for _, event := range batch {
			if event.Message == "" || event.Timestamp < last || time.Since(time.UnixMilli(event.Timestamp)).Abs() > time.Hour {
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
	in := (&instance{Options: withProgram(t, "aws", recordCall)}).run(t, logged("seq 4000; sleep 1; seq 4001 8000"))
	countsTo(t, in.events(t), 8000)
}

func TestBurstReachesTheLogWhole(t *testing.T) {
	slow(t)
	in := (&instance{Options: withProgram(t, "aws", recordCall)}).run(t, logged("seq 1000000"))
	countsTo(t, in.lines(t), 1000000)
	// A real call takes about a second, and the result waits ten.
	if len(in.awsCalls) > 12 {
		t.Errorf("it took %d calls", len(in.awsCalls))
	}
}

func TestResultWaitsForTheLog(t *testing.T) {
	slow(t)
	// The stream exists, as on a second update, and the role may not create groups.
	const slowCLI = `sleep 1; case $2 in
*-stream) echo ResourceAlreadyExistsException >&2; exit 254 ;;
*-group) echo AccessDeniedException >&2; exit 254 ;;
esac
`
	for _, command := range []string{"echo last", "echo last; exit 1"} {
		in := (&instance{Options: withProgram(t, "aws", slowCLI+recordCall)}).run(t, logged(command))
		equal(t, in.events(t), []string{"last"})
		equal(t, in.callsAtReport, 1)
	}
}

func TestResultDoesNotWaitForARoleThatMayNotLog(t *testing.T) {
	slow(t)
	// Waiting, the result would come after the batch's call, which takes 5 s.
	in := &instance{Options: withProgram(t, "aws", "[[ $2 == put-* && ! -e /tmp/put ]] && touch /tmp/put && sleep 5 && {\n"+recordCall+"}; echo AccessDeniedException >&2; exit 254")}
	in.run(t, logged("echo a")).result(t)
	equal(t, []int{in.callsAtReport, len(in.awsCalls)}, []int{0, 1})
}

func TestLogTakesAnyBytes(t *testing.T) {
	in := (&instance{Options: withProgram(t, "aws", recordCall)}).run(t, logged(
		`printf '"a"\t\\ö€🙂\r\n\nb\377\300\200\355\240\200\364\220\200\200\342\202c\033\n'; head -c 600000 /dev/urandom; printf '\nend'`))
	events := in.events(t)
	equal(t, events[:3], []string{"\"a\"\t\\ö€🙂", " ", "bc\x1b"})
	equal(t, events[len(events)-1], "end")
}

func TestLogBatchesHoldTheirMasks(t *testing.T) {
	slow(t)
	in := &instance{Options: withProgram(t, "aws", "[[ $1 == ssm ]] && exec echo x\n"+recordCall)}
	j := logged("yes 'x x x x x x x x x x' | head -n 30000")
	j.Secrets = map[string]string{"S": "s"}
	text := strings.Join(in.run(t, j).events(t), "")
	equal(t, []int{strings.Count(text, "*"), strings.Count(text, "x")}, []int{3 * 10 * 30000, 0})
}

func TestMissingLogGroupIsCreated(t *testing.T) {
	in := &instance{Options: withProgram(t, "aws", recordCall+`[[ $2 == create-log-group ]] && touch /tmp/group; [[ -e /tmp/group ]]`)}
	var calls []string
	for _, call := range in.run(t, logged("echo a")).awsCalls {
		calls = append(calls, strings.Split(call.arguments, " --log-events")[0])
	}
	const stream = "logs create-log-stream --log-group-name=/my/group#1 --log-stream-name=k3x9/create"
	equal(t, calls, []string{stream, "logs create-log-group --log-group-name=/my/group#1", stream, "logs put-log-events --log-group-name=/my/group#1 --log-stream-name=k3x9/create"})
}

func TestLogTroubleDoesNotFailTheRun(t *testing.T) {
	in := &instance{Options: withProgram(t, "aws", "echo AccessDenied >&2; exit 254")}
	equal(t, in.run(t, logged("echo a | tee /command-output.txt")).result(t).Output, "a")
	equal(t, in.log.String(), "a\n")
}

func TestHungLogDoesNotStallTheRun(t *testing.T) {
	slow(t)
	// The CLI answers only once the agent has reported, which makes its claim two bytes long.
	in := &instance{Options: withProgram(t, "aws", "until [[ $(find ~ -size 2c) ]]; do sleep .1; done\n"+recordCall)}
	equal(t, in.run(t, logged("seq 100000; echo a >/command-output.txt")).result(t).Output, "a")
	equal(t, in.callsAtReport, 0)
	countsTo(t, in.lines(t), 100000)
}

func TestFloodKeepsItsEndAndWholeLines(t *testing.T) {
	const line, notice = "a line of a log that has no end", "commandrunner: output skipped"
	in := &instance{Options: sandbox.Options{DiskSize: 4 << 20}}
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

package logs

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/smithy-go"

	"github.com/example/commandrunner/internal/agent/mask"
	"github.com/example/commandrunner/internal/agent/spool"
)

// service plays CloudWatch Logs.
type service struct {
	API
	refusals int // of PutLogEvents, still to come
	takes    time.Duration
	calls    []string
	batches  [][]string
}

func (s *service) CreateLogStream(context.Context, *cloudwatchlogs.CreateLogStreamInput, ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.CreateLogStreamOutput, error) {
	s.calls = append(s.calls, "create")
	return nil, nil
}

func (s *service) PutLogEvents(_ context.Context, in *cloudwatchlogs.PutLogEventsInput, _ ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.PutLogEventsOutput, error) {
	time.Sleep(s.takes)
	s.calls = append(s.calls, "put")
	if s.refusals--; s.refusals >= 0 {
		return nil, &smithy.GenericAPIError{Code: "ServiceUnavailableException"}
	}
	var batch []string
	for _, event := range in.LogEvents {
		batch = append(batch, *event.Message)
	}
	s.batches = append(s.batches, batch)
	return nil, nil
}

// logOf starts the log of a command that has printed that, and ended.
func (s *service) logOf(text string) *Stream {
	output, shown := spool.New(new(mask.Set).Hide), make(chan struct{})
	_, _ = output.Write([]byte(text))
	output.Close("")
	close(shown)
	return Start(s, "group", "stream", output, shown)
}

func TestBatchesKeepTheServicesLimits(t *testing.T) {
	for _, line := range []string{"", "a", strings.Repeat("x", 88), strings.Repeat("x", 89), strings.Repeat("ö", 9)} {
		s, count := &service{}, 2*maxText/(len(line)+1)
		<-s.logOf(strings.Repeat(line+"\n", count)).Done()
		for _, batch := range s.batches {
			if size := len(strings.Join(batch, "")) + 26*len(batch); len(batch) == 0 || len(batch) > 10_000 || size > 1<<20 || slices.Contains(batch, "") {
				t.Errorf("AWS would refuse %d events of %d bytes", len(batch), size)
			}
		}
		if got := strings.Join(strings.Fields(strings.Join(slices.Concat(s.batches...), "")), ""); got != strings.Repeat(line, count) {
			t.Errorf("%d bytes of %q arrived", len(got), line)
		}
	}
}

func TestBatchIsDroppedOnlyIfItIsRefusedTwice(t *testing.T) {
	for refusals, want := range map[int]string{1: "", 2: "ServiceUnavailableException"} {
		s := &service{refusals: refusals}
		if problem := s.logOf("a\n").Wait(MaxWait); problem != want || !slices.Equal(s.calls, []string{"create", "put", "create", "put"}) {
			t.Errorf("%d refusals give %q after %v", refusals, problem, s.calls)
		}
	}
}

func TestLogThatIsBehindGetsTenSecondsAndThenFive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := &service{takes: 4 * time.Second}, time.Now()
		log := s.logOf(strings.Repeat("123456789\n", 1_000_000) + "end")
		if problem := log.Wait(MaxWait); problem != "" || time.Since(start) != 10*time.Second {
			t.Errorf("got %q after %v", problem, time.Since(start))
		}
		<-log.Done()
		last := strings.Join(s.batches[len(s.batches)-1], "\n")
		if time.Since(start) != 20*time.Second || !strings.HasPrefix(last, "commandrunner: output skipped") || !strings.HasSuffix(last, "end") {
			t.Errorf("after %v it ends with %.40q", time.Since(start), last)
		}
	})
}

// Package logs streams a command's output to CloudWatch Logs. Trouble with the log never fails a run, but is reported.
package logs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/spool"
	"github.com/example/commandrunner/internal/job"
)

const (
	// With 26 bytes for each event, a batch is within the 1,048,576 bytes that PutLogEvents takes.
	maxEvents = 9000
	maxText   = 810_000

	// MaxWait is how long a report waits for a log that works.
	MaxWait = 10 * time.Second
	// lastChance is how long the log may go on after that. An instance is terminated about ten seconds after its report.
	lastChance = 5 * time.Second
	// refusedPause keeps a log cheap that fails every time.
	refusedPause = 9 * time.Second

	missingGroup = "ResourceNotFoundException"
)

// API is the part of the SDK's client that a Stream calls.
type API interface {
	CreateLogGroup(context.Context, *cloudwatchlogs.CreateLogGroupInput, ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.CreateLogGroupOutput, error)
	CreateLogStream(context.Context, *cloudwatchlogs.CreateLogStreamInput, ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.CreateLogStreamOutput, error)
	PutLogEvents(context.Context, *cloudwatchlogs.PutLogEventsInput, ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.PutLogEventsOutput, error)
}

// Stream is one run's log.
type Stream struct {
	api         API
	group, name string
	output      *spool.Spool
	began       time.Time

	// works is closed by the first call that succeeds, lost by the first batch that is dropped, and done by the end.
	works, lost, done, hurry chan struct{}
	markWorking, markLost    func()

	mutex   sync.Mutex
	problem string    // of the last call that failed
	endedAt time.Time // of the command
}

// Start sends all that the command prints, but nothing before shown is closed.
func Start(api API, group, name string, output *spool.Spool, shown <-chan struct{}) *Stream {
	s := &Stream{
		api: api, group: group, name: name, output: output, began: time.Now(),
		works: make(chan struct{}), lost: make(chan struct{}), done: make(chan struct{}), hurry: make(chan struct{}),
	}
	s.markWorking, s.markLost = sync.OnceFunc(func() { close(s.works) }), sync.OnceFunc(func() { close(s.lost) })
	go func() {
		defer close(s.done)
		s.open()
		<-shown
		output.Follow(s.hurry, s.send)
	}()
	return s
}

// Wait lets the log of a command that has ended catch up, and says why lines are missing from it, if any are.
// A log of which no call has succeeded by the time that it is firstAnswer old is not waited for.
func (s *Stream) Wait(firstAnswer time.Duration) (problem string) {
	s.mutex.Lock()
	s.endedAt = time.Now()
	s.mutex.Unlock()
	time.AfterFunc(MaxWait+lastChance, func() { close(s.hurry) })
	if s.output.IsEmpty() {
		return ""
	}
	limit := time.After(MaxWait)
	select {
	case <-s.works:
	case <-s.lost:
	case <-time.After(time.Until(s.began.Add(firstAnswer))):
	}
	if isClosed(s.works) {
		select {
		case <-s.done:
		case <-limit:
		}
		if !isClosed(s.lost) {
			return ""
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !isClosed(s.lost) && (s.problem == "" || s.problem == missingGroup) {
		return job.LogLate
	}
	return cmp.Or(s.problem, job.LogNoAnswer)
}

// Done is closed once all has been sent or given up.
func (s *Stream) Done() <-chan struct{} { return s.done }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// call takes it for a success to create what exists already.
func call[In, Out any](s *Stream, operation func(context.Context, In, ...func(*cloudwatchlogs.Options)) (Out, error), in In) error {
	ctx, cancel := context.WithTimeout(context.Background(), account.CallLimit)
	defer cancel()
	_, err := operation(ctx, in)
	if err == nil || account.Is(err, "ResourceAlreadyExistsException") {
		s.markWorking()
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.problem = problemOf(err)
	return err
}

func problemOf(err error) string {
	switch {
	case errors.Is(err, account.ErrNoCredentials):
		return job.LogNoCredentials
	case account.Code(err) != "" && strings.Contains(strings.ToLower(account.Words(err)), "kms"):
		return job.LogKeyRefused
	}
	return cmp.Or(account.Code(err), job.LogNoAnswer)
}

// open creates the stream. The group comes second, since it mostly exists and few roles may create it.
func (s *Stream) open() bool {
	stream := &cloudwatchlogs.CreateLogStreamInput{LogGroupName: &s.group, LogStreamName: &s.name}
	err := call(s, s.api.CreateLogStream, stream)
	if account.Is(err, missingGroup) && call(s, s.api.CreateLogGroup, &cloudwatchlogs.CreateLogGroupInput{LogGroupName: &s.group}) == nil {
		err = call(s, s.api.CreateLogStream, stream)
	}
	return err == nil
}

// send takes text that masks may have made longer than a batch. A batch that is refused twice is dropped.
func (s *Stream) send(text []byte) {
	for len(text) > 0 {
		end := len(text)
		if end > maxText {
			end = cmp.Or(bytes.LastIndexByte(text[:maxText], '\n')+1, maxText)
		}
		batch := &cloudwatchlogs.PutLogEventsInput{LogGroupName: &s.group, LogStreamName: &s.name, LogEvents: s.events(text[:end])}
		text = text[end:]
		if call(s, s.api.PutLogEvents, batch) != nil && (!s.reopen() || call(s, s.api.PutLogEvents, batch) != nil) {
			s.markLost()
		}
	}
}

// reopen gives a new role a moment to take effect, unless the command has ended.
func (s *Stream) reopen() bool {
	if s.open() {
		return true
	}
	select {
	case <-s.output.Closed():
	case <-time.After(refusedPause):
	}
	return s.open()
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// events gives a line an event, or several in a burst. None is dated after the command's end, when the resource's next run may have begun.
func (s *Stream) events(text []byte) (events []types.InputLogEvent) {
	s.mutex.Lock()
	timestamp := cmp.Or(s.endedAt, time.Now()).UnixMilli()
	s.mutex.Unlock()
	rest := strings.TrimSuffix(lineEnds.Replace(string(text)), "\n") + "\n"
	linesEach := strings.Count(rest, "\n")/maxEvents + 1
	for rest != "" {
		end := 0
		for range linesEach {
			end += strings.IndexByte(rest[end:], '\n') + 1
		}
		message := cmp.Or(strings.ToValidUTF8(rest[:end-1], ""), " ")
		events, rest = append(events, types.InputLogEvent{Timestamp: &timestamp, Message: &message}), rest[end:]
	}
	return events
}

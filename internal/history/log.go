package history

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/example/commandrunner/internal/runner"
)

const (
	followPause = 2 * time.Second
	// lastLinesPause lets the lines that were sent just before a run's end become readable.
	lastLinesPause = 5 * time.Second
	// lateFor is how long after its run's end an existing instance may send a log's first lines.
	lateFor = 20 * time.Second
	// maxSkew is how wrong a clock can be before AWS refuses its calls, and so its lines.
	maxSkew = 5 * time.Minute
)

// runLog is the log of one run.
type runLog struct {
	// Run has its ending once a copyRun that follows has returned.
	Run Run

	reader *Reader
	follow bool
	// awaited says that the stack was in progress, so the provider may still ask about the run, or launch another.
	awaited bool
	// One stream has all of a resource's runs of one action. This run's lines are those from one time until the other, which may be zero.
	stream      string
	from, until time.Time

	search search
	// group is where a line of the run was found, and token how far it has been read.
	group string
	token *string
	// queried holds the lines that Logs Insights has given, by their pointers.
	queried map[string]bool
}

// newLog takes one resource's runs, newest first, and which of them to open. That one has its ending.
func (r *Reader) newLog(ctx context.Context, f *family, runs []Run, i int, follow bool) (*runLog, error) {
	run := runs[i]
	l := &runLog{Run: run, reader: r, follow: follow, stream: runner.LogStream(run.ResourceID, run.Action)}
	l.search = r.newSearch(f.declared[run.Resource], run)

	sameStream := slices.DeleteFunc(slices.Clone(runs), func(other Run) bool { return other.ResourceID != run.ResourceID || other.Action != run.Action })
	i = slices.IndexFunc(sameStream, func(other Run) bool { return other.Started.Equal(run.Started) })
	if i > 0 {
		l.until = boundary(&run, sameStream[i-1])
	}
	var earlier *Run
	if i+1 < len(sameStream) && run.InstanceID != "" {
		earlier = &sameStream[i+1]
		if err := r.readEnding(ctx, earlier); err != nil {
			return nil, err
		}
	}
	l.from = boundary(earlier, run)
	return l, nil
}

// boundary returns the time in a stream at which a run's lines begin, and those of the one before it, if any, end.
// Lines have the instance's time. A new instance's boot leaves a margin for that. An existing one
// starts at once, and its clock may be slow, so it gets half of the pause between the two runs.
func boundary(earlier *Run, run Run) time.Time {
	switch {
	case run.InstanceID == "":
		return run.Started
	case earlier == nil:
		return run.Started.Add(-maxSkew)
	case earlier.Ended.IsZero():
		return run.Started
	}
	pause := run.Started.Sub(earlier.Ended) - time.Second // Run Command cuts a duration to whole seconds
	return run.Started.Add(-min(max(pause/2, 0), maxSkew))
}

// copyRun hands over the lines that there are, or if it follows, those until the run's end.
func (l *runLog) copyRun(ctx context.Context, emit func(string) error) error {
	heard := l.reader.clock.Now()
	for l.Run.Outcome != NotStarted {
		if err := l.copyNew(ctx, emit); err != nil {
			return err
		}
		now := l.reader.clock.Now()
		if !l.Run.silent {
			heard = now
		}
		willBeAsked := l.awaited && l.Run.silent && now.Sub(heard) < quietFor
		if !l.follow || l.Run.Outcome != Running && !willBeAsked {
			break
		}
		if err := l.reader.relist(ctx, &l.Run); err != nil {
			return err
		}
		if err := l.reader.readEnding(ctx, &l.Run); err != nil {
			return err
		}
		pause := followPause
		if l.Run.Outcome != Running {
			pause = lastLinesPause
		}
		if err := l.reader.clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// finish hands over any late lines, or says why there were none at all.
func (l *runLog) finish(ctx context.Context, emit func(string) error) error {
	if err := l.awaitLateLines(ctx, emit); err != nil || l.group != "" {
		return err
	}
	return l.explainNoLines(ctx)
}

// awaitLateLines waits for the log of a run that has only just ended. An existing instance answers for a short command before it logs.
func (l *runLog) awaitLateLines(ctx context.Context, emit func(string) error) error {
	if l.Run.InstanceID == "" || l.Run.Outcome == NotStarted || l.Run.Ended.IsZero() {
		return nil
	}
	age := max(l.reader.clock.Now().Sub(l.Run.Ended), 0) // this computer's clock may be slow
	for ; age < lateFor && l.group == ""; age += followPause {
		if err := l.reader.clock.Sleep(ctx, followPause); err != nil {
			return err
		}
		if err := l.copyNew(ctx, emit); err != nil {
			return err
		}
	}
	return nil
}

func (l *runLog) copyNew(ctx context.Context, emit func(string) error) error {
	if l.group != "" {
		return l.copyFrom(ctx, l.group, emit)
	}
	return l.search.try(ctx, func(group string) (bool, error) {
		err := l.copyFrom(ctx, group, emit)
		return l.group != "", err
	})
}

// copyFrom reads to the stream's end, which only a token that comes back unchanged marks: a page before it may be empty.
func (l *runLog) copyFrom(ctx context.Context, group string, emit func(string) error) error {
	input := &cloudwatchlogs.GetLogEventsInput{
		LogGroupName: &group, LogStreamName: &l.stream, StartFromHead: aws.Bool(true), StartTime: new(l.from.UnixMilli()), NextToken: l.token,
	}
	if !l.until.IsZero() {
		input.EndTime = new(l.until.UnixMilli())
	}
	for {
		page, err := l.reader.logs.GetLogEvents(ctx, input)
		if needsInsights(err) {
			return l.queryFrom(ctx, group, emit)
		}
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			l.group = group
			if err := emit(lineOf(aws.ToString(event.Message))); err != nil {
				return err
			}
		}
		if page.NextForwardToken == nil || aws.ToString(page.NextForwardToken) == aws.ToString(input.NextToken) {
			return nil
		}
		if input.NextToken = page.NextForwardToken; l.group != "" {
			l.token = input.NextToken
		}
	}
}

// lineOf undoes how the agent sends a blank line, since an event can't be empty.
func lineOf(message string) string {
	if message == " " {
		return ""
	}
	return message
}

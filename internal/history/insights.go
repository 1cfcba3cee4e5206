package history

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/example/commandrunner/internal/failure"
)

// mostQueried is the most lines that Logs Insights gives for one query.
const mostQueried = 100_000

// needsInsights knows the refusal of a group of the Infrequent Access class, by its code or by its words.
func needsInsights(err error) bool {
	return failure.Is(err, "InvalidOperationException") || err != nil && strings.Contains(err.Error(), "log class")
}

// queryFrom is copyFrom for a group that only Logs Insights can read.
func (l *runLog) queryFrom(ctx context.Context, group string, emit func(string) error) error {
	rows, err := l.query(ctx, group)
	if err != nil {
		return err
	}
	if l.queried == nil && len(rows) > 0 {
		l.queried = map[string]bool{}
		l.reader.note(group + " is of the Infrequent Access class, so lines of the same millisecond may be out of order.")
	}
	for _, row := range rows {
		fields := map[string]string{}
		for _, field := range row {
			fields[aws.ToString(field.Field)] = aws.ToString(field.Value)
		}
		if l.queried[fields["@ptr"]] {
			continue
		}
		l.group, l.queried[fields["@ptr"]] = group, true
		if err := emit(lineOf(fields["@message"])); err != nil {
			return err
		}
	}
	if len(rows) == mostQueried {
		return fmt.Errorf("the log goes on, but Logs Insights gives %d lines at most. Query the rest of the stream %s in %s", mostQueried, l.stream, group)
	}
	return nil
}

func (l *runLog) query(ctx context.Context, group string) (rows [][]types.ResultField, err error) {
	until := l.until
	if until.IsZero() {
		until = l.reader.clock.Now().Add(maxSkew)
	}
	// The range is in whole seconds, so the filter does the rest.
	text := fmt.Sprintf("fields @message | filter @logStream = %q and toMillis(@timestamp) >= %d and toMillis(@timestamp) < %d | sort @timestamp asc",
		l.stream, l.from.UnixMilli(), until.UnixMilli())
	started, err := l.reader.logs.StartQuery(ctx, &cloudwatchlogs.StartQueryInput{
		LogGroupName: &group, QueryString: &text, StartTime: new(l.from.Unix()), EndTime: new(until.Unix() + 1), Limit: aws.Int32(mostQueried),
	})
	if err != nil {
		return nil, err
	}
	input := &cloudwatchlogs.GetQueryResultsInput{QueryId: started.QueryId}
	for {
		page, err := l.reader.logs.GetQueryResults(ctx, input)
		switch {
		case err != nil:
			return nil, err
		case page.Status == types.QueryStatusScheduled, page.Status == types.QueryStatusRunning:
			if err := l.reader.clock.Sleep(ctx, time.Second); err != nil {
				return nil, err
			}
		case page.Status != types.QueryStatusComplete:
			return nil, fmt.Errorf("the query of %s in Logs Insights ended as %s. Try again", group, page.Status)
		case aws.ToString(page.NextToken) == "":
			return append(rows, page.Results...), nil
		default:
			rows, input.NextToken = append(rows, page.Results...), page.NextToken
		}
	}
}

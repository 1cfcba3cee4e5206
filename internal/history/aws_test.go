package history_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/history"
)

// pageSize makes every list take several pages.
const pageSize = 2

var start = time.Date(2026, 10, 27, 12, 0, 0, 0, time.UTC)

// account is AWS on a loopback port, and a clock whose sleeps take no time. It pages as
// unhelpfully as AWS may: stacks oldest first, and an empty page of a log before each full one.
type account struct {
	// labelledGroup is what labels say of their runs' log. Those of earlier releases say nothing.
	labelledGroup string
	clock.Real
	t      *testing.T
	config aws.Config

	mutex         sync.Mutex
	now           time.Time
	stacks        []*stack
	commands      []*command
	groups        map[string]*group
	configuration string
	calls         map[string]int
	notes         []string
	announced     []history.Outcome

	// refuse may return the code of an error to answer a call with. What it is about is a stack or a log group.
	refuse func(action, about string) string
	// onSleep lets the world move on.
	onSleep func()
}

type stack struct {
	ID          string     `xml:"StackId"`
	Name        string     `xml:"StackName"`
	Status      string     `xml:"StackStatus"`
	Description string     `xml:"TemplateDescription,omitempty"`
	Created     time.Time  `xml:"CreationTime"`
	Updated     *time.Time `xml:"LastUpdatedTime"`

	events []event // oldest first
	result string
}

type event struct {
	At         time.Time `xml:"Timestamp"`
	Logical    string    `xml:"LogicalResourceId"`
	Physical   string    `xml:"PhysicalResourceId"`
	Type       string    `xml:"ResourceType"`
	Status     string    `xml:"ResourceStatus"`
	Reason     string    `xml:"ResourceStatusReason,omitempty"`
	Properties string    `xml:"ResourceProperties,omitempty"`
}

type group struct {
	days int
	// infrequent is the class that has no GetLogEvents.
	infrequent bool
	streams    map[string][]line
}

type line struct {
	At      int64  `json:"timestamp"`
	Message string `json:"message"`
}

// request has the fields of every call that is sent as JSON.
type request struct {
	LogGroupName, LogGroupNamePrefix, LogStreamName, NextToken, Name, Value, CommandID, InstanceID string
	Filters                                                                                        []struct{ Key, Value string }
	StartTime, EndTime                                                                             int64
	QueryString, QueryID                                                                           string
	StartFromHead                                                                                  bool
}

type object = map[string]any

func newAccount(t *testing.T) *account {
	a := &account{t: t, now: start, groups: map[string]*group{}, calls: map[string]int{}}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.config = aws.Config{Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
	return a
}

func (a *account) reader() *history.Reader {
	a.notes = nil
	return history.NewReader(a.config, a, func(note string) { a.notes = append(a.notes, note) })
}

func (a *account) Now() time.Time {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.now
}

func (a *account) Sleep(_ context.Context, d time.Duration) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.now = a.now.Add(d)
	if a.onSleep != nil {
		a.onSleep()
	}
	return nil
}

func (a *account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if _, action, inJSON := strings.Cut(r.Header.Get("X-Amz-Target"), "."); inJSON {
		var in request
		_ = json.NewDecoder(r.Body).Decode(&in)
		out, code := a.answerJSON(action, in)
		if code != "" {
			w.WriteHeader(http.StatusBadRequest)
			out = object{"__type": code, "message": "refused"}
		}
		_ = json.NewEncoder(w).Encode(out)
		return
	}
	action := r.FormValue("Action")
	out, code := a.answerQuery(action, r.Form)
	if code != "" {
		message := map[bool]string{true: "Stack does not exist", false: "refused"}[code == "ValidationError"]
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>", code, message)
		return
	}
	_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", action, out)
}

func (a *account) refusal(action, about string) string {
	if a.calls[action]++; a.refuse == nil {
		return ""
	}
	return a.refuse(action, about)
}

func (a *account) answerQuery(action string, form url.Values) (out, code string) {
	stackID, token := form.Get("StackName"), form.Get("NextToken")
	if code := a.refusal(action, stackID); code != "" {
		return "", code
	}
	switch action {
	case "ListStacks":
		return members("StackSummaries", a.listed(form), token), ""
	case "BatchDescribeTypeConfigurations":
		if a.configuration == "" {
			return "", "TypeConfigurationNotFoundException"
		}
		return members("TypeConfigurations", []struct{ Configuration string }{{a.configuration}}, ""), ""
	}
	i := slices.IndexFunc(a.stacks, func(s *stack) bool { return s.ID == stackID })
	if i < 0 {
		return "", "ValidationError"
	}
	s := a.stacks[i]
	newestFirst := slices.Clone(s.events)
	slices.Reverse(newestFirst)
	switch action {
	case "DescribeStackEvents":
		return members("StackEvents", newestFirst, token), ""
	case "ListStackResources":
		return members("StackResourceSummaries", s.current(), token), ""
	case "DescribeStacks":
		type output struct{ OutputKey, OutputValue string }
		var described struct {
			Outputs []output `xml:"Outputs>member"`
		}
		if s.result != "" {
			described.Outputs = []output{{"Result", s.result}}
		}
		return members("Stacks", []any{described}, ""), ""
	}
	a.t.Errorf("unexpected call: %s", action)
	return "", "InvalidAction"
}

// listed returns the stacks that ListStacks' filter lets through.
func (a *account) listed(form url.Values) []*stack {
	var statuses []string
	for key := range form {
		if strings.HasPrefix(key, "StackStatusFilter.member.") {
			statuses = append(statuses, form.Get(key))
		}
	}
	return slices.DeleteFunc(slices.Clone(a.stacks), func(s *stack) bool { return statuses != nil && !slices.Contains(statuses, s.Status) })
}

// current returns the last event of each resource that has not been deleted.
func (s *stack) current() (resources []event) {
	for _, e := range s.events {
		resources = slices.DeleteFunc(resources, func(other event) bool {
			return other.Logical == e.Logical && (other.Physical == e.Physical || !strings.HasPrefix(e.Status, "DELETE"))
		})
		if e.Physical != s.ID && !strings.HasPrefix(e.Status, "DELETE") {
			resources = append(resources, e)
		}
	}
	return resources
}

func page[T any](all []T, token string) (some []T, next string) {
	first, _ := strconv.Atoi(token) // none means the start
	if first+pageSize < len(all) {
		next = strconv.Itoa(first + pageSize)
	}
	return all[first:min(first+pageSize, len(all))], next
}

func members[T any](list string, all []T, token string) string {
	some, next := page(all, token)
	var text strings.Builder
	_ = xml.NewEncoder(&text).EncodeElement(some, xml.StartElement{Name: xml.Name{Local: "member"}})
	if next != "" {
		next = "<NextToken>" + next + "</NextToken>"
	}
	return fmt.Sprintf("<%[1]s>%[2]s</%[1]s>%[3]s", list, text.String(), next)
}

func (a *account) answerJSON(action string, in request) (out object, code string) {
	if code := a.refusal(action, in.LogGroupName); code != "" {
		return nil, code
	}
	switch action {
	case "GetLogEvents":
		return a.logEvents(in)
	case "StartQuery":
		return object{"queryId": fmt.Sprintf("%s %d %d %s", in.LogGroupName, in.StartTime, in.EndTime, in.QueryString)}, ""
	case "GetQueryResults":
		return a.queryResults(in), ""
	case "DescribeLogGroups":
		if g := a.groups[in.LogGroupNamePrefix]; g != nil && g.days > 0 {
			return object{"logGroups": []object{{"logGroupName": in.LogGroupNamePrefix, "retentionInDays": g.days}}}, ""
		}
		return object{"logGroups": []object{{"logGroupName": in.LogGroupNamePrefix + "-other", "retentionInDays": 1}}}, ""
	case "ListCommands":
		return a.listCommands(in), ""
	case "GetCommandInvocation":
		return a.invocation(in)
	}
	a.t.Errorf("unexpected call: %s", action)
	return nil, "InvalidAction"
}

func (a *account) logEvents(in request) (object, string) {
	g := a.groups[in.LogGroupName]
	if g != nil && g.infrequent {
		return nil, "InvalidOperationException"
	}
	if g == nil || g.streams[in.LogStreamName] == nil {
		return nil, "ResourceNotFoundException"
	}
	if !in.StartFromHead {
		a.t.Error("a forward token needs startFromHead")
	}
	lines := slices.DeleteFunc(slices.Clone(g.streams[in.LogStreamName]), func(l line) bool {
		expired := g.days > 0 && l.At < a.now.AddDate(0, 0, -g.days).UnixMilli()
		return expired || l.At < in.StartTime || in.EndTime != 0 && l.At >= in.EndTime
	})
	position, hadEmptyPage := strings.CutSuffix(strings.TrimPrefix(in.NextToken, "f/"), "+")
	first, _ := strconv.Atoi(position) // none means the start
	if first < len(lines) && !hadEmptyPage {
		return object{"nextForwardToken": fmt.Sprintf("f/%d+", first)}, ""
	}
	some, _ := page(lines, position)
	return object{"events": some, "nextForwardToken": fmt.Sprintf("f/%d", first+len(some))}, ""
}

// queryResults first shows a part, as a query does that is still running.
func (a *account) queryResults(in request) object {
	var name, stream string
	var start, end, from, until int64
	const form = "%s %d %d fields @message | filter @logStream = %q and toMillis(@timestamp) >= %d and toMillis(@timestamp) < %d | sort @timestamp asc"
	if _, err := fmt.Sscanf(in.QueryID, form, &name, &start, &end, &stream, &from, &until); err != nil {
		a.t.Errorf("the query is %s: %v", in.QueryID, err)
	}
	var rows [][]object
	for i, l := range a.groups[name].streams[stream] {
		if l.At >= max(from, start*1000) && l.At < min(until, end*1000) {
			rows = append(rows, []object{{"field": "@message", "value": l.Message}, {"field": "@ptr", "value": fmt.Sprint(i)}})
		}
	}
	if a.calls[in.QueryID]++; a.calls[in.QueryID] == 1 {
		return object{"status": "Running", "results": rows[len(rows)/2:]}
	}
	some, next := page(rows, in.NextToken)
	return object{"status": "Complete", "results": some, "nextToken": next}
}

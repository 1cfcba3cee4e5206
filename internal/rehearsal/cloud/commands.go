package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

const (
	shellDocument   = "AWS-RunShellScript"
	maxScript       = 98883 // what the document leaves of 100,000 bytes of JSON
	maxComment      = 100
	commandsPerPage = 50
	historyLasts    = 30 * 24 * time.Hour
)

// Command is one call of SendCommand, and its one invocation.
type Command struct {
	ID, Comment, Script string
	Server              *Server
	// Owner is the logical id of the resource whose handler sent it.
	Owner string
	// EndedAt is when its final status began to show.
	Requested, EndedAt time.Time

	// Options.OnCommand may give a command bad habits. Late delays its delivery. Unseen keeps
	// it from reads for so long. Again, if positive, delivers it a second time, so long after the first.
	Late, Unseen, Again time.Duration

	timeLimit time.Duration
	expires   time.Time
	shown     commandStatus
	wanted    context.Context // ends when the command is cancelled or expires
	withdraw  context.CancelFunc
	kills     []context.CancelFunc // one for each start of the script
}

type commandStatus struct {
	status, details string
	code            int
	stdout, stderr  string
}

// Ended reports whether the invocation shows a final status.
func (m *Command) Ended() bool { return !m.EndedAt.IsZero() }

func checkCommand(in *ssm.SendCommandInput) error {
	parameters, _ := json.Marshal(in.Parameters) // strings always encode
	known := func(name string) bool { return name == "commands" || name == "executionTimeout" }
	switch {
	case *in.DocumentName != shellDocument || len(in.InstanceIds) != 1:
		return unsupported("SendCommand other than with %s and one instance", shellDocument)
	case len(aws.ToString(in.Comment)) > maxComment:
		return refuse("ValidationException", "1 validation error detected: Value at 'comment' failed to satisfy constraint: Member must have length less than or equal to 100")
	case len(in.Parameters["commands"]) == 0 || len(slices.DeleteFunc(slices.Collect(maps.Keys(in.Parameters)), known)) > 0:
		return refuseAs(&types.InvalidParameters{Message: new("Parameters provided in document are invalid or not supported.")})
	case len(parameters) > maxScript:
		return refuseAs(&types.MaxDocumentSizeExceeded{Message: new("The total size of your parameter(s) and document exceeds the 97KB limit.")})
	case strings.Contains(string(parameters), "{{"):
		return unsupported("{{ in a command, which the SSM Agent would expand")
	}
	return nil
}

// timeLimitOf reads executionTimeout. Like the SSM Agent, it takes one that is too short for an hour.
func timeLimitOf(in *ssm.SendCommandInput) (time.Duration, error) {
	seconds, err := strconv.Atoi(cmp.Or(strings.Join(in.Parameters["executionTimeout"], ","), "3600"))
	switch {
	case err != nil || seconds > 172800:
		return 0, refuseAs(&types.InvalidParameters{Message: new("Parameter \"executionTimeout\" has a value that is not allowed.")})
	case seconds < 5:
		return time.Hour, nil
	}
	return time.Duration(seconds) * time.Second, nil
}

func (c *Cloud) sendCommand(call *Call, in *ssm.SendCommandInput) (*ssm.SendCommandOutput, error) {
	timeLimit, err := timeLimitOf(in)
	if err := cmp.Or(checkCommand(in), err); err != nil {
		return nil, err
	}
	server := c.servers[in.InstanceIds[0]]
	switch {
	case !server.registered():
		return nil, refuseAs(&types.InvalidInstanceId{Message: new("Instances not in a valid state for account")})
	case server.windows:
		return nil, refuseAs(&types.UnsupportedPlatformType{})
	}
	now := c.Clock.Now()
	m := &Command{
		ID: UUID(c.random.Uint64(), c.random.Uint64()), Comment: aws.ToString(in.Comment), Script: strings.Join(in.Parameters["commands"], "\n"),
		Server: server, Owner: call.Resource, Requested: now, timeLimit: timeLimit,
		expires: now.Add(timeLimit + time.Duration(cmp.Or(aws.ToInt32(in.TimeoutSeconds), 3600))*time.Second),
		shown:   commandStatus{status: "InProgress", details: "InProgress", code: -1}, // even before it is delivered
	}
	m.wanted, m.withdraw = c.Clock.WithCancel(context.Background())
	if c.Faults.DeliverTwice {
		m.Again = deliveryTime
	}
	c.Commands, c.commands[m.ID] = append(c.Commands, m), m
	if c.OnCommand != nil {
		c.OnCommand(m)
	}
	m.dispatch()
	return &ssm.SendCommandOutput{Command: new(m.describe())}, nil
}

func (m *Command) describe() types.Command {
	return types.Command{
		CommandId: &m.ID, Comment: &m.Comment, DocumentName: new(shellDocument), InstanceIds: []string{m.Server.ID},
		Parameters: map[string][]string{"commands": {m.Script}}, RequestedDateTime: &m.Requested, ExpiresAfter: &m.expires,
	}
}

// seenBy reports whether a read shows the command: not just after it was sent, and not once the history has let it go.
func (m *Command) seenBy(call *Call) bool {
	if m == nil {
		return false
	}
	age := call.cloud.Clock.Now().Sub(m.Requested)
	return age >= m.Unseen && age < historyLasts && !call.seesBefore(m.Requested)
}

func (c *Cloud) getCommandInvocation(call *Call, in *ssm.GetCommandInvocationInput) (*ssm.GetCommandInvocationOutput, error) {
	m := c.commands[*in.CommandId]
	if !m.seenBy(call) || m.Server.ID != *in.InstanceId {
		return nil, refuseAs(&types.InvocationDoesNotExist{Message: new(fmt.Sprintf("Invocation not found for %s, %s", *in.CommandId, *in.InstanceId))})
	}
	shown := m.shown
	return &ssm.GetCommandInvocationOutput{
		CommandId: in.CommandId, InstanceId: in.InstanceId, Comment: &m.Comment,
		Status: types.CommandInvocationStatus(shown.status), StatusDetails: &shown.details, ResponseCode: int32(shown.code),
		StandardOutputContent: &shown.stdout, StandardErrorContent: &shown.stderr,
	}, nil
}

// listCommands refuses an instance for each reason that AWS documents. Asked by instance, it also leaves out what has not arrived there.
func (c *Cloud) listCommands(call *Call, in *ssm.ListCommandsInput) (*ssm.ListCommandsOutput, error) {
	if in.InstanceId != nil && !c.servers[*in.InstanceId].connected() {
		return nil, refuseAs(&types.InvalidInstanceId{})
	}
	var after time.Time
	for _, filter := range in.Filters {
		var err error
		switch value := aws.ToString(filter.Value); {
		case filter.Key == types.CommandFilterKeyInvokedAfter:
			if after, err = time.Parse(time.RFC3339, value); err != nil {
				return nil, refuse("ValidationException", "The value of InvokedAfter is not a timestamp.")
			}
		case filter.Key != types.CommandFilterKeyDocumentName || value != shellDocument:
			return nil, unsupported("ListCommands with the filter %s=%s", filter.Key, value)
		}
	}
	matching := slices.DeleteFunc(slices.Clone(c.Commands), func(m *Command) bool {
		elsewhere := in.InstanceId != nil && (m.Server.ID != *in.InstanceId || m.shown.status == "Pending")
		return elsewhere || m.Requested.Before(after) || !m.seenBy(call)
	})
	first, _ := strconv.Atoi(aws.ToString(in.NextToken)) // none means the start
	out := &ssm.ListCommandsOutput{}
	for i := first; i < len(matching); i++ { // AWS states no order, so this is the one that helps least
		if len(out.Commands) == commandsPerPage {
			out.NextToken = new(strconv.Itoa(i))
			break
		}
		out.Commands = append(out.Commands, matching[i].describe())
	}
	return out, nil
}

func (c *Cloud) cancelCommand(_ *Call, in *ssm.CancelCommandInput) (*ssm.CancelCommandOutput, error) {
	m := c.commands[*in.CommandId]
	if m == nil {
		return nil, refuseAs(&types.InvalidCommandId{Message: new("Command id " + *in.CommandId + " does not exist.")})
	}
	m.Cancel()
	return &ssm.CancelCommandOutput{}, nil
}

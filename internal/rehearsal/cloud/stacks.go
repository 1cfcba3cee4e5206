package cloud

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

const (
	maxTemplateBody   = 51200
	maxParameterValue = 4096
	maxStacks         = 2000
	maxTopics         = 5
)

// Stack is a stack that a handler created.
type Stack struct {
	Name, ID, Description string
	// Owner is the logical id of the resource whose handler created the stack.
	Owner string
	// Template is the body as it was sent.
	Template         string
	Tags             map[string]string
	NotificationARNs []string
	// Events is the stack's history, oldest first.
	Events []StackEvent

	cloud   *Cloud
	rootID  string
	engine  *engine.Stack
	session *Session // whose permissions the present operation has
	request *cfn.CreateStackInput
	outputs map[string]template.Value // which outlast the stack
	pinned  bool                      // by SetStatus
}

// StackEvent is a change in the status of a stack or, if LogicalID is set, of one of its resources.
type StackEvent struct {
	At                          time.Time
	LogicalID, Type, PhysicalID string
	Status, Reason              string
}

// Notification is a stack's event as a topic receives it.
type Notification struct {
	Topic, StackID string
	StackEvent
}

// Stack returns the stack with that id, or the latest with that name even if it is deleted, or nil.
func (c *Cloud) Stack(nameOrID string) *Stack { return c.stacks[nameOrID] }

// Status returns the stack's status.
func (s *Stack) Status() string { return history(s.Events).status().Status }

func (s *Stack) gone() bool { return s.Status() == "DELETE_COMPLETE" }

// SetStatus gives the stack a status as if someone had caused it by hand, and
// holds it there until the stack is next deleted. Its resources go on as they were.
func (s *Stack) SetStatus(status, reason string) {
	s.record(StackEvent{Status: status, Reason: reason})
	s.pinned = true
}

// Delete starts to delete the stack as its account's administrator would.
func (s *Stack) Delete() { s.delete(nil) }

func (s *Stack) delete(session *Session, retain ...string) {
	if s.gone() || s.Status() == "DELETE_IN_PROGRESS" && !s.pinned {
		return
	}
	s.session, s.pinned = session, false
	s.engine.Delete(retain...)
}

// need checks the permissions for what CloudFormation does on the caller's behalf.
func (s *Stack) need(actions ...string) error {
	if s.session == nil {
		return nil
	}
	return s.session.need(actions...)
}

func (s *Stack) onEvent(event engine.Event) {
	if s.engine.Outputs != nil {
		s.outputs = s.engine.Outputs
	}
	if r := event.Resource; r != nil {
		s.record(StackEvent{LogicalID: r.Name, Type: r.Type, PhysicalID: r.PhysicalID, Status: event.Status, Reason: event.Reason})
	} else if !s.pinned {
		s.record(StackEvent{Status: event.Status, Reason: event.Reason})
	}
}

func (s *Stack) record(event StackEvent) {
	c := s.cloud
	event.At = c.Clock.Now()
	if event.LogicalID == "" && event.Status == "DELETE_COMPLETE" {
		c.liveStacks--
	}
	s.Events = append(s.Events, event)
	for _, topic := range s.NotificationARNs {
		c.Notifications = append(c.Notifications, Notification{topic, s.ID, event})
	}
}

// identify gives a resource its physical id, which shows while it is still being created.
func (s *Stack) identify(r *engine.Resource, id string) {
	r.PhysicalID = id
	s.onEvent(engine.Event{Resource: r, Status: r.Status, Reason: "Resource creation Initiated"})
}

var (
	stackName    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	requestToken = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)
)

func invalid(format string, args ...any) error { return refuse("ValidationError", format, args...) }

func checkRequest(in *cfn.CreateStackInput) error {
	const constraint = "1 validation error detected: Value at '%s' failed to satisfy constraint: Member must %s"
	switch token := in.ClientRequestToken; {
	case !stackName.MatchString(*in.StackName) || len(*in.StackName) > 128:
		return invalid(constraint, "stackName", "satisfy regular expression pattern: [a-zA-Z][-a-zA-Z0-9]{0,127}")
	case token != nil && (!requestToken.MatchString(*token) || len(*token) > 128):
		return invalid(constraint, "clientRequestToken", "satisfy regular expression pattern: [a-zA-Z0-9][-a-zA-Z0-9]{0,127}")
	case len(aws.ToString(in.TemplateBody)) > maxTemplateBody:
		return invalid(constraint, "templateBody", "have length less than or equal to 51200")
	case len(in.NotificationARNs) > maxTopics:
		return invalid(constraint, "notificationARNs", "have length less than or equal to 5")
	case in.OnFailure != types.OnFailureDoNothing:
		return unsupported("CreateStack with OnFailure=%q", in.OnFailure)
	}
	return nil
}

// createAgain answers a request for a stack that has the name already. Only the very request that made it succeeds.
func (s *Stack) createAgain(in *cfn.CreateStackInput) (*cfn.CreateStackOutput, error) {
	switch token := aws.ToString(in.ClientRequestToken); {
	case token == "" || token != aws.ToString(s.request.ClientRequestToken):
		return nil, refuseAs(&types.AlreadyExistsException{Message: new("Stack [" + s.Name + "] already exists")})
	case !reflect.DeepEqual(in, s.request):
		return nil, refuseAs(&types.TokenAlreadyExistsException{Message: new("The client request token " + token +
			" has already been used for this stack. Retry the request with a different client request token")})
	}
	return &cfn.CreateStackOutput{StackId: new(s.ID)}, nil
}

func (c *Cloud) checkTopics(call *Call, topics []string) error {
	for _, topic := range topics {
		if !c.named[topic] {
			return invalid("Topic does not exist: %s", topic)
		}
		if err := call.need("sns:Publish"); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stack) setTags(call *Call, tags []types.Tag) (err error) {
	if len(tags) == 0 {
		return nil
	}
	added := make([]tag, len(tags))
	for i, t := range tags {
		added[i] = tag{aws.ToString(t.Key), aws.ToString(t.Value)}
	}
	s.Tags, err = stackTags.merge(nil, added)
	return cmp.Or(call.need("cloudformation:TagResource"), err)
}

func (c *Cloud) createStack(call *Call, in *cfn.CreateStackInput) (*cfn.CreateStackOutput, error) {
	name := *in.StackName
	s := &Stack{
		Name: name, ID: c.ARN("cloudformation", "stack/"+name+"/"+UUID(c.random.Uint64(), c.random.Uint64())),
		Owner: call.Resource, Template: aws.ToString(in.TemplateBody), NotificationARNs: in.NotificationARNs,
		cloud: c, session: call.Session, request: in,
	}
	if err := cmp.Or(checkRequest(in), s.setTags(call, in.Tags), c.checkTopics(call, in.NotificationARNs)); err != nil {
		return nil, err
	}
	if existing := c.stacks[name]; existing != nil && !existing.gone() {
		return existing.createAgain(in)
	}
	if c.liveStacks >= maxStacks {
		return nil, refuseAs(&types.LimitExceededException{Message: new("Limit for stacks has been exceeded")})
	}
	bound, err := s.read()
	if err != nil {
		return nil, err
	}
	c.Stacks, c.stacks[name], c.stacks[s.ID] = append(c.Stacks, s), s, s
	c.liveStacks++
	s.engine = engine.New(engine.Config{
		Name: name, ID: s.ID, Clock: c.Clock, Types: s.resourceType, Overhead: c.StackOverhead, DoNothing: true, OnEvent: s.onEvent,
	})
	s.engine.Create(bound)
	return &cfn.CreateStackOutput{StackId: new(s.ID)}, nil
}

// read parses the stack's template, and refuses what the cloud could not create.
func (s *Stack) read() (*template.Stack, error) {
	parsed, err := template.Parse("TemplateBody", []byte(s.Template))
	if err != nil {
		return nil, invalid("Template format error: %v", err)
	}
	if s.Description = parsed.Description; len(s.Description) > 1024 {
		return nil, invalid("Template format error: 'Description' length is greater than 1024.")
	}
	parameters := map[string]string{}
	for _, given := range s.request.Parameters {
		if parameters[*given.ParameterKey] = *given.ParameterValue; len(*given.ParameterValue) > maxParameterValue {
			return nil, invalid("Template format error: Parameter '%s' value is longer than %d bytes", *given.ParameterKey, maxParameterValue)
		}
	}
	bound, err := parsed.Bind(template.Inputs{
		Parameters: parameters,
		StackName:  s.Name, StackID: s.ID, AccountID: AccountID, Region: s.cloud.Region, Partition: s.cloud.Partition,
		Attributes: func(resourceType string) map[string]template.Kind { return childAttributes[resourceType] },
	})
	if err != nil {
		return nil, invalid("Template format error: %v", err)
	}
	for _, r := range bound.Resources {
		if childAttributes[r.Type] == nil {
			return nil, unsupported("the resource type %s", r.Type)
		}
		if len(r.Unknowns) > 0 {
			return nil, unsupported("%s in a child stack", r.Unknowns[0].Reason)
		}
	}
	return bound, nil
}

func (c *Cloud) deleteStack(call *Call, in *cfn.DeleteStackInput) (*cfn.DeleteStackOutput, error) {
	s := c.stacks[*in.StackName]
	if s == nil {
		return &cfn.DeleteStackOutput{}, nil
	}
	status := s.Status()
	if strings.HasSuffix(status, "_IN_PROGRESS") && !slices.Contains([]string{"CREATE", "DELETE", "REVIEW"}, strings.TrimSuffix(status, "_IN_PROGRESS")) {
		return nil, invalid("Stack [%s] cannot be deleted while in status %s", s.Name, status)
	}
	if len(in.RetainResources) > 0 && status != "DELETE_FAILED" {
		return nil, invalid("Invalid operation on stack [%s]. When you delete a stack, specify which resources to retain only when the stack is in the DELETE_FAILED state.", s.ID)
	}
	s.delete(call.Session, in.RetainResources...)
	return &cfn.DeleteStackOutput{}, nil
}

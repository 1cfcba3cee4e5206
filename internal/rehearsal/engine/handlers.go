package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

// ErrLost is the error of an invocation that never answered. It is made again.
var ErrLost = errors.New("the invocation was lost")

// maxMessage is how many characters of a handler's message CloudFormation takes.
const maxMessage = 1024

// Handlers drives a resource provider as CloudFormation does.
type Handlers struct {
	Schema *Schema
	Clock  *sim.Clock
	// Base has the account, the region and the type configuration for every request.
	Base Request
	// Invoke makes one invocation.
	Invoke func(Request) (Response, error)
	// Latency returns what a callback takes beyond the delay that was asked for. Nil means no time.
	Latency func() time.Duration
	// Prepare, if set, sees a template's properties before a CREATE or an UPDATE does.
	Prepare func(*Resource)
	// OnProgress, if set, hears the messages of IN_PROGRESS responses, and of a READ that failed.
	OnProgress func(request Request, message string)
}

// Type returns the resource type that the provider implements.
func (h *Handlers) Type() *Type {
	return &Type{Validate: h.Schema.Validate, CreateOnly: h.Schema.CreateOnly, Create: h.create, Update: h.update, Delete: h.delete}
}

// Drive invokes a handler, and calls it back, until it succeeds or fails or ctx
// ends. seen, if set, gets every response. A FAILED response is not an error.
func (h *Handlers) Drive(ctx context.Context, request Request, seen func(Response)) (Response, error) {
	limit := h.Schema.Timeout(request.Action)
	for began := h.Clock.Now(); h.Clock.Now().Sub(began) < limit; {
		response, err := h.Invoke(request)
		var delay time.Duration
		switch {
		case errors.Is(err, ErrLost):
		case err != nil:
			return response, err
		default:
			if seen != nil {
				seen(response)
			}
			if err := check(request, response); err != nil || response.Status != InProgress {
				return response, err
			}
			h.progress(request, response.Message)
			request, delay = request.Callback(response), time.Duration(response.CallbackDelay)*time.Second
		}
		if h.Latency != nil {
			delay += h.Latency()
		}
		if err := h.Clock.Sleep(ctx, delay); err != nil {
			return response, err
		}
	}
	return Response{}, fmt.Errorf("the %s handler did not finish within its timeoutInMinutes of %.0f", request.Action, limit.Minutes())
}

// check holds a response to the handler contract.
func check(request Request, response Response) error {
	var breach string
	switch length := len([]rune(response.Message)); {
	case response.Status != InProgress && response.Status != Success && response.Status != Failed:
		breach = fmt.Sprintf("the status %q", response.Status)
	case response.Status == Failed && response.ErrorCode == "":
		breach = "a failure without an error code"
	case response.CallbackDelay < 0:
		breach = "a negative delay, which means no callback"
	case length > maxMessage:
		breach = fmt.Sprintf("a message of %d characters, over the limit of %d", length, maxMessage)
	case request.Action == "DELETE" && response.Status == Success && response.Model != nil:
		breach = "a model for what it deleted"
	default:
		return nil
	}
	return fmt.Errorf("the %s handler broke its contract by returning %s", request.Action, breach)
}

func (h *Handlers) create(ctx context.Context, r *Resource) error {
	if err := h.operate(ctx, r, h.request("CREATE", r, h.model(r, r.Properties))); err != nil {
		return err
	}
	if r.PhysicalID == "" {
		return errors.New("the CREATE handler broke its contract by returning no identifier")
	}
	h.read(r)
	return nil
}

func (h *Handlers) update(ctx context.Context, r *Resource, previous template.Value) error {
	request := h.request("UPDATE", r, h.model(r, r.Properties))
	request.Previous = h.model(r, previous)
	if err := h.operate(ctx, r, request); err != nil {
		return err
	}
	h.read(r)
	return nil
}

func (h *Handlers) delete(ctx context.Context, r *Resource) error {
	return h.operate(ctx, r, h.request("DELETE", r, Model{h.Schema.Identifier: r.PhysicalID}))
}

// operate drives a CREATE, an UPDATE or a DELETE.
func (h *Handlers) operate(ctx context.Context, r *Resource, request Request) error {
	if h.Prepare != nil && request.Action != "DELETE" {
		h.Prepare(r)
	}
	var otherID string
	response, err := h.Drive(ctx, request, func(response Response) {
		switch id, _ := response.Model[h.Schema.Identifier].(string); {
		case r.PhysicalID == "":
			r.PhysicalID = id
		case id != "" && id != r.PhysicalID:
			otherID = id
		}
	})
	switch {
	case err != nil:
		return err
	case otherID != "":
		return fmt.Errorf("the %s handler broke its contract by changing the identifier from %s to %s", request.Action, r.PhysicalID, otherID)
	case response.Status == Success:
		r.Message = response.Message
	case request.Action != "DELETE" || response.ErrorCode != "NotFound":
		return errors.New(response.Message)
	}
	return nil
}

// read fetches the attributes. As in CloudFormation, its failure fails only what then asks for one.
func (h *Handlers) read(r *Resource) {
	r.Attributes = map[string]template.Value{}
	request := h.request("READ", r, Model{h.Schema.Identifier: r.PhysicalID})
	response, err := h.Drive(context.Background(), request, nil)
	if err == nil && response.Status == Failed {
		err = errors.New(response.Message)
	}
	if err != nil {
		h.progress(request, "READ failed, so there are no attributes: "+err.Error())
		return
	}
	for name := range h.Schema.Attributes {
		switch value := response.Model[name].(type) {
		case string:
			r.Attributes[name] = template.Text(value)
		case []any:
			texts := make([]string, len(value))
			for i, item := range value {
				texts[i] = fmt.Sprint(item)
			}
			r.Attributes[name] = template.Strings(texts)
		}
	}
}

func (h *Handlers) model(r *Resource, properties template.Value) Model {
	model := Model(properties.Plain().(map[string]any))
	if r.PhysicalID != "" {
		model[h.Schema.Identifier] = r.PhysicalID
	}
	return model
}

func (h *Handlers) request(action string, r *Resource, model Model) Request {
	request := h.Base
	request.Action, request.ResourceType, request.StackID = action, r.Type, r.Stack.ID
	request.LogicalID, request.Properties = r.Name, model
	request.SystemTags = map[string]string{
		"aws:cloudformation:logical-id": r.Name,
		"aws:cloudformation:stack-id":   r.Stack.ID,
		"aws:cloudformation:stack-name": r.Stack.Name,
	}
	return request
}

func (h *Handlers) progress(request Request, message string) {
	if h.OnProgress != nil && message != "" {
		h.OnProgress(request, message)
	}
}

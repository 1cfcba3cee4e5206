package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

// frozenLife is one resource's life as a released provider led it, in the embedded cloud. The agent
// is left out of its templates and orders. Times are milliseconds since the start. The files are never rewritten.
type frozenLife struct {
	ID         string
	NoCapacity int
	Operations []struct {
		Action               string
		Properties, Previous props
		PauseBefore          int // seconds
		// How it ended.
		Status, ErrorCode, Output string
	}
	Runs []frozenRun
	// Writes are all its calls that changed something.
	Writes    []frozenWrite
	Instances []struct {
		ID, StackID string
		Run         frozenRun
		Seconds     int
		Signals     []job.Signal // the first says "started"
	}
	// Handovers are the invocations at which an upgrade may have come.
	Handovers []handover
}

type frozenWrite struct {
	At                         int
	Action, StackID, CommandID string
	Input                      json.RawMessage
	// Order is what a command told a server's agent.
	Order struct {
		Kind     job.OrderKind
		Token    string
		Deadline time.Time
		Patient  bool
		Run      frozenRun
	}
}

type frozenRun struct {
	Action, Command string
	Previous        *string
}

type handover struct {
	At, Operation, Writes int
	Context               string
}

// replay is an account in which a frozen life is played up to a handover.
type replay struct {
	*world
	life frozenLife
	// ids maps the frozen ids of stacks and commands to those that this account gave.
	ids  map[string]string
	runs []frozenRun
}

func (r *replay) waitUntil(milliseconds int) {
	r.wait(time.Duration(milliseconds)*time.Millisecond - r.Clock.Elapsed())
}

// translate puts this account's ids in place of the frozen ones.
func (r *replay) translate(text string) string {
	for frozen, here := range r.ids {
		text = strings.ReplaceAll(text, frozen, here)
	}
	for i, instance := range r.Cloud.Instances[:min(len(r.Cloud.Instances), len(r.life.Instances))] {
		text = strings.ReplaceAll(text, r.life.Instances[i].ID, instance.ID)
	}
	return text
}

func call[In, Out, Option any](ctx context.Context, operation func(context.Context, *In, ...Option) (Out, error), input string) (out Out, err error) {
	in := new(In)
	if err := json.Unmarshal([]byte(input), in); err != nil {
		return out, err
	}
	return operation(ctx, in)
}

func (r *replay) write(write frozenWrite) (err error) {
	input := r.translate(string(write.Input))
	ctx, session := r.Cloud.Begin("UPDATE", "R", time.Minute)
	defer session.End()
	stacks, parameters := cloudformation.NewFromConfig(session.Config()), ssm.NewFromConfig(session.Config())
	switch write.Action {
	case "cloudformation:CreateStack":
		var out *cloudformation.CreateStackOutput
		if out, err = call(ctx, stacks.CreateStack, input); failure.Is(err, "AlreadyExistsException") {
			r.wait(time.Second) // this account's instances don't take exactly as long to end
			return r.write(write)
		} else if err == nil {
			r.ids[write.StackID] = aws.ToString(out.StackId)
		}
	case "cloudformation:DeleteStack":
		_, err = call(ctx, stacks.DeleteStack, input)
	case "ssm:SendCommand":
		var out *ssm.SendCommandOutput
		if out, err = call(ctx, parameters.SendCommand, input); err == nil {
			r.ids[write.CommandID] = aws.ToString(out.Command.CommandId)
		}
	case "ssm:AddTagsToResource", "ssm:RemoveTagsFromResource": // nothing reads a parameter's tags
	case "ssm:PutParameter":
		_, err = call(ctx, func(_ context.Context, p *cloud.Parameter, _ ...func(*ssm.Options)) (*struct{}, error) {
			r.Cloud.WriteParameter(*p)
			return nil, nil
		}, input)
	case "ssm:DeleteParameter":
		_, err = call(ctx, parameters.DeleteParameter, input)
	case "ssm:DeleteParameters":
		_, err = call(ctx, parameters.DeleteParameters, input)
	default:
		err = fmt.Errorf("%s can't be replayed", write.Action)
	}
	return err
}

var handleURL = regexp.MustCompile(`https://[^']+`)

// machine sends the frozen signals from an instance that the released provider launched.
func (r *replay) machine(ctx context.Context, i *cloud.Instance) {
	for _, frozen := range r.life.Instances {
		if r.ids[frozen.StackID] != i.Stack.ID {
			continue
		}
		urls := handleURL.FindAllString(i.UserData, 2)
		i.Signal(urls[0], frozen.Signals[0].Body())
		r.runs = append(r.runs, frozen.Run)
		if r.Clock.Sleep(ctx, time.Duration(frozen.Seconds)*time.Second) == nil {
			for _, signal := range frozen.Signals[1:] {
				i.Signal(urls[1], signal.Body())
			}
		}
		return
	}
	i.Play(ctx)
}

// shell carries out an order that the released provider sent, which had its job in it.
func (r *replay) shell(ctx context.Context, m *cloud.Command) cloud.Exit {
	for _, write := range r.life.Writes {
		if o := write.Order; r.ids[write.CommandID] == m.ID {
			order := job.Order{Kind: o.Kind, Resource: r.life.ID, Token: o.Token, Deadline: o.Deadline, Patient: o.Patient || o.Kind != job.Run}
			j := job.Job{ID: r.life.ID, Action: o.Run.Action, Command: o.Run.Command, Previous: o.Run.Previous, Timeout: time.Hour}
			return m.Obey(ctx, order, func(context.Context) (job.Job, *job.Failure) { return j, nil })
		}
	}
	return cloud.PlayOrder(ctx, m)
}

func replayUpTo(t *testing.T, life frozenLife, h handover) *replay {
	r := &replay{world: newWorldIn(t, cloud.Options{CapacityFailures: life.NoCapacity}), life: life, ids: map[string]string{}}
	addServer(r.Cloud)
	r.Cloud.AddKey("alias/records")
	r.Cloud.Shell = r.shell
	r.Cloud.Machine = r.machine
	r.Cloud.OnRun = func(run *cloud.Run) {
		job := run.Job
		r.runs = append(r.runs, frozenRun{job.Action, job.Command, job.Previous})
	}
	for _, write := range life.Writes[:h.Writes] {
		r.waitUntil(write.At)
		if err := r.write(write); err != nil {
			t.Fatal(err)
		}
	}
	r.waitUntil(h.At)
	return r
}

// finish has this provider take over, and wants each remaining operation to end as it did.
func (r *replay) finish(h handover) {
	for i, op := range r.life.Operations[h.Operation:] {
		request := r.request(op.Action, with(props{}, "Id", r.life.ID), nil)
		if op.Action != "DELETE" {
			request.Properties, request.Previous = with(op.Properties, "Id", r.life.ID), op.Previous
		}
		if i > 0 {
			r.wait(time.Duration(op.PauseBefore) * time.Second)
		} else if h.Context != "" {
			request.CallbackContext, _ = json.Marshal(map[string]string{"state": r.translate(h.Context)})
		}
		got := r.drive(request)
		if output, _ := got.Model["Output"].(string); got.Status != op.Status || got.ErrorCode != op.ErrorCode || output != op.Output {
			r.t.Errorf("%s ended with %s %s %.20q, want %s %s %.20q: %s", op.Action, got.Status, got.ErrorCode, output, op.Status, op.ErrorCode, op.Output, got.Message)
		}
	}
}

func TestAnOperationInFlightOutlivesTheUpgrade(t *testing.T) {
	files, _ := filepath.Glob("testdata/v*/*.json")
	if len(files) == 0 {
		t.Fatal("there are no samples")
	}
	for _, file := range files {
		var life frozenLife
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &life) != nil || len(life.Handovers) == 0 {
			t.Fatal(file, err)
		}
		for n, h := range life.Handovers {
			t.Run(fmt.Sprint(strings.TrimPrefix(file, "testdata/"), "/", n), func(t *testing.T) {
				r := replayUpTo(t, life, h)
				r.finish(h)
				want := life.Runs
				if strings.Contains(file, "deleted-by-hand") && h.Context == "" && h.Operation == 1 {
					// The first release ran a command again here. This one reads the result that the deleted stack still shows.
					want = slices.Concat(want[:1], []frozenRun{{"Delete", "remove", new("one")}})
				}
				if strings.Contains(file, "update-is-refused-its-output") && len(r.runs) > 2 && *r.runs[2].Previous != "" {
					// The second release gave the rollback an empty previous output. This one gives it Output.
					want = slices.Clone(want)
					want[2].Previous = want[1].Previous
				}
				if diff := cmp.Diff(want, r.runs); diff != "" {
					t.Errorf("from %s\n%s", h.Context, diff)
				}
				if left := slices.DeleteFunc(r.Cloud.Leftovers(), func(left string) bool {
					return (strings.Contains(left, "records/") || strings.HasPrefix(left, "result")) && life.Operations[len(life.Operations)-1].Status != "SUCCESS"
				}); len(left) > 0 {
					t.Errorf("left behind: %q", left)
				}
			})
		}
	}
}

package history

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/runcommand"
)

// order is one of the provider's commands in Run Command. A run may take several, all with its token.
type order struct {
	commandID, instanceID, token string
	kind                         job.OrderKind
	sent                         time.Time
	label                        runner.Label
}

// orderOf reads a command. Its comment may be cut, so the label comes from the script.
func orderOf(command types.Command) (order, bool) {
	kind, token := job.ParseOrderComment(aws.ToString(command.Comment))
	if kind == "" || len(command.InstanceIds) != 1 {
		return order{}, false
	}
	o := order{
		commandID: aws.ToString(command.CommandId), instanceID: command.InstanceIds[0],
		kind: kind, token: token, sent: aws.ToTime(command.RequestedDateTime),
	}
	for line := range strings.Lines(strings.Join(command.Parameters["commands"], "\n")) {
		if !strings.HasPrefix(line, "# ") {
			continue
		}
		if label, ok := runner.ParseLabel(line); ok {
			o.label = label
			break
		}
	}
	return o, o.kind == job.Run || o.kind == job.Join || o.kind == job.Stop
}

// orders returns those that were sent since a time, oldest first, by token. An instance id or a time may be left empty.
func (r *Reader) orders(ctx context.Context, instanceID string, since time.Time) (map[string][]order, error) {
	input := &ssm.ListCommandsInput{Filters: []types.CommandFilter{{Key: types.CommandFilterKeyDocumentName, Value: aws.String(runcommand.Document)}}}
	if instanceID != "" {
		input.InstanceId = &instanceID
	}
	if !since.IsZero() {
		input.Filters = append(input.Filters, types.CommandFilter{Key: types.CommandFilterKeyInvokedAfter, Value: new(since.UTC().Format(time.RFC3339))})
	}
	byToken := map[string][]order{}
	for pages := ssm.NewListCommandsPaginator(r.ssm, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, command := range page.Commands {
			if o, ok := orderOf(command); ok {
				byToken[o.token] = append(byToken[o.token], o)
			}
		}
	}
	for _, orders := range byToken {
		slices.SortFunc(orders, func(a, b order) int { return a.sent.Compare(b.sent) })
	}
	return byToken, nil
}

// onlyLaunches reports whether a resource, or every one if the name is empty, is known to have run on new instances alone.
// A new InstanceId replaces a resource, so a physical id that has had a child stack has had no command in Run Command.
func (f *family) onlyLaunches(resource string) bool {
	launched := map[string]bool{} // by physical id
	for _, stack := range f.all {
		if id, child := ownerOf(stack); child {
			launched[id] = true
		}
	}
	known := map[string]bool{} // by name
	for id, lived := range f.lives {
		if resource == "" || lived.resource == resource {
			if !launched[id] {
				return false
			}
			known[lived.resource] = true
		}
	}
	for name, declared := range f.declared { // events may not show a physical id yet
		if (resource == "" || name == resource) && !ofAWS(declared.typeName) && (declared.namesInstance || !known[name]) {
			return false
		}
	}
	return len(known) > 0
}

// runsOnInstances returns the family's runs on existing instances. Many users have none, and no permission to look.
func (r *Reader) runsOnInstances(ctx context.Context, f *family, since time.Time) (runs []Run, err error) {
	if !since.IsZero() {
		since = since.Add(-job.TurnLimit) // or a run that was sent again would seem to have started then
	}
	byToken, err := r.orders(ctx, "", since)
	if failure.IsDenied(err) {
		r.note("Any runs on existing instances are left out: " + Explain(err))
		return nil, nil
	}
	for _, orders := range byToken {
		first := slices.IndexFunc(orders, func(o order) bool { return o.kind == job.Run })
		if first < 0 {
			continue
		}
		if run, ours := f.claim(orders[first].label, orders[first].sent); ours {
			run.InstanceID, run.CommandID, run.orders = orders[first].instanceID, orders[first].commandID, orders
			runs = append(runs, run)
		}
	}
	return runs, err
}

// relist finds the orders that a run on an existing instance has had since they were listed.
func (r *Reader) relist(ctx context.Context, run *Run) error {
	if run.InstanceID == "" {
		return nil
	}
	byToken, err := r.orders(ctx, run.InstanceID, run.Started.Add(-time.Minute))
	if failure.Is(err, "InvalidInstanceId") { // it has been terminated
		return nil
	}
	if orders := byToken[run.orders[0].token]; len(orders) > len(run.orders) {
		run.orders = orders
	}
	return err
}

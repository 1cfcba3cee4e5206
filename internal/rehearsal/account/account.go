// Package account is where a rehearsal takes place: the embedded cloud, with what a template
// declares or assumes in it and with sandboxes for its instances, or else a real account.
package account

import (
	"context"
	"math/rand/v2"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/lint"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/template"
)

// A Journal hears what happens in an account.
type Journal interface {
	Note(format string, args ...any)
	// Say is for what the user must know of a real account.
	Say(text string)
	Launched()
	Ran(resource string)
	// Output returns what takes one command's output, and what is to be called at its end.
	Output(resource string) (write func(text string), end func())
}

// Stack is the rehearsal's side of an account.
type Stack struct {
	Journal
	Clock        *sim.Clock
	Engine       *engine.Stack
	Inputs       *template.Inputs
	Placeholders *placeholder.Set
	// Halted ends when the rehearsal is interrupted. Break does that, for a machine that can't run.
	Halted context.Context
	Break  func(error)
	// Gaps are those of the template that the stack is going to.
	Gaps func() lint.Gaps
	// Locate tells the handlers and the templates where the stack is.
	Locate func(partition, region, accountID string)
}

// Access is what the provider's code needs to work in an account.
type Access struct {
	AWS    aws.Config
	Clock  clock.Clock
	Bucket bucket.Options
	Random rand.Source // nil means the global one
}

// An Account is where the handlers make things.
type Account interface {
	// Ready checks that commands can run there.
	Ready(ctx context.Context, hasCommands bool) error
	// Use gives the access of one invocation, for the resource of that name in the report. It counts the calls made.
	Use(resource string, request engine.Request, use func(context.Context, Access) error) (calls int, err error)
	// Hear takes a handler's news of a run.
	Hear(resource string, news runner.News)
	// Leftovers describes what the handlers made that still exists.
	Leftovers() []string
	// Close is called once the clock is closed.
	Close()
}

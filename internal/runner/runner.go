// Package runner is what the life cycle knows of running a command: one
// interface, the job that goes in, and the outcome that comes back.
package runner

import (
	"context"
	"errors"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
)

// Target says whose commands a runner runs.
type Target struct {
	ID string // the resource's
	// InstanceID is an existing instance. If it is empty, each run gets a new one, unless ByTags.
	InstanceID string
	// ByTags has Prepare choose an instance by InstanceTags, if there is no InstanceID yet.
	ByTags bool
}

// Open returns a resource's runner, at the cursor that an earlier invocation of the operation left, if any.
type Open func(api *awsapi.API, handover *bucket.Bucket, target Target, cursor []byte) (Runner, error)

// Runner runs the commands of one resource. It follows one run at a time: the one
// that it last started or found. Any call may be repeated, also by an invocation
// that doesn't know of the first, and none waits long: the caller asks again.
type Runner interface {
	// Prepare finds what would go wrong, and decides where to run.
	Prepare(context.Context, Run, Checks) error
	// Start starts the run, whose job is in the bucket, once for each token. It returns ErrOccupied,
	// and follows the other run, if one that is in the way must be released first.
	Start(context.Context, Run) error
	// Find looks for a run, live or past, whose Start may have lost its answer. Given no token, it
	// looks for whichever run has yet to be released. It follows the run that it finds.
	Find(context.Context, Run) (token string, found bool, err error)
	// Observe returns how a run ended, whichever operation started it, or nil while it goes on. It returns
	// ErrNotYet for one that must be started again. Seeing the same end a second time uses up no further try.
	Observe(context.Context, Run) (*Outcome, error)
	// Stop ends an earlier operation's run, and returns how that ended once it has.
	Stop(context.Context, Run) (*Outcome, error)
	// Release removes what the run holds, and reports whether nothing is left.
	Release(context.Context) (gone bool, err error)
	// Forget removes the last traces of a resource that is being deleted. The run is one that may
	// still be going, if it has a token. What can't be removed is named in the Status.
	Forget(context.Context, Run) (done bool, err error)
	// Status says where the runner stands. It makes no call.
	Status() Status
}

// ErrNotYet says that the run has not had its turn. Start it again, with the same token, after Status.Poll.
var ErrNotYet = errors.New("the run has not had its turn")

// ErrOccupied says that another run of the resource is in the way.
var ErrOccupied = errors.New("another run is in the way")

// Status is when to ask a runner again, what it must remember, and its words for messages.
type Status struct {
	// Poll is how long to wait before asking again. While AWS throttles, the wait may grow to LatestPoll, if that is set.
	Poll, LatestPoll time.Duration
	// Cursor is what the next invocation's runner must know. Its JSON is a stored format.
	Cursor any

	// Instance is the existing one that the runner is for, once it knows.
	Instance string
	// StackName is the attribute of that name.
	StackName string
	// Place completes "Running Command ...", as in "in stack commandrunner-k3x9".
	Place string
	// Wait says how to wait for a NoWait run by hand. It ends in a command.
	Wait string

	// Held names what Release has yet to remove, as in "stack commandrunner-k3x9". It is empty if there is nothing.
	Held string
	// Release removes that by hand, and WaitReleased waits until it is gone.
	Release, WaitReleased string
	// Stays says what Forget had to leave behind, if anything.
	Stays string
}

// Backoff spaces out the looks at something that has gone on for so long. A thirtieth of the
// time so far keeps the lag under 5%, and the number of calls logarithmic.
func Backoff(elapsed, least time.Duration) time.Duration {
	const share, most = 30, 2 * time.Minute
	return min(max(elapsed/share, least), most)
}

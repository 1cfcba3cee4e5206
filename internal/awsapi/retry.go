package awsapi

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/example/commandrunner/internal/failure"
)

// Retries says how to repeat a call that met passing trouble. Every call must be safe to repeat.
type Retries struct {
	// CallLimit is the time limit of one attempt.
	CallLimit time.Duration
	// The pause between attempts doubles from FirstPause to MaxPause.
	FirstPause, MaxPause time.Duration
	// WorthRepeating is asked after each attempt that met passing trouble. Answered says that AWS has served an earlier call.
	WorthRepeating func(trouble failure.Code, attempt int, answered bool) bool
}

// retriesOfInvocation leaves long waits to callbacks where there are any. In a crowd, a
// throttled call is repeated on the spot only if a callback would lose earlier work.
func retriesOfInvocation(canCallBack bool) Retries {
	const maxAttempts = 3
	return Retries{
		CallLimit:  6 * time.Second, // leaves room for a second attempt after one that hangs
		FirstPause: time.Second,
		MaxPause:   2 * time.Second,
		WorthRepeating: func(trouble failure.Code, attempt int, answered bool) bool {
			return !canCallBack || attempt < maxAttempts && (trouble != failure.Throttling || answered)
		},
	}
}

// retrier is the middleware around every call of an API.
type retrier struct {
	Retries
	api      *API
	answered atomic.Bool
}

func (r *retrier) install(stack *middleware.Stack) error {
	return stack.Initialize.Add(r, middleware.Before)
}

func (*retrier) ID() string { return "CommandRunnerRetry" }

func (r *retrier) HandleInitialize(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
	out middleware.InitializeOutput, metadata middleware.Metadata, err error,
) {
	// No call starts after the invocation's deadline: a later operation relies on it.
	if err := ctx.Err(); err != nil {
		return out, metadata, err
	}
	for attempt, pause := 1, r.FirstPause; ; attempt, pause = attempt+1, min(2*pause, r.MaxPause) {
		rewind(in.Parameters)
		limited, cancel := r.api.Clock.WithTimeout(ctx, r.CallLimit)
		out, metadata, err = next.HandleInitialize(limited, in)
		if err == nil {
			err = readWhole(out.Result)
		}
		cancel()
		if err == nil || !failure.CodeOf(err).Transient() {
			r.answered.Store(true)
			return out, metadata, err
		}
		if !r.WorthRepeating(failure.CodeOf(err), attempt, r.answered.Load()) || r.api.Clock.Sleep(ctx, r.api.Jitter(pause)) != nil {
			return out, metadata, err
		}
	}
}

// rewind lets an upload be sent again.
func rewind(input any) {
	if upload, ok := input.(*s3.PutObjectInput); ok {
		if body, ok := upload.Body.(io.Seeker); ok {
			_, _ = body.Seek(0, io.SeekStart) // every body is in memory
		}
	}
}

// readWhole takes a download into memory, while the call's time limit and retries still cover it.
func readWhole(output any) error {
	download, ok := output.(*s3.GetObjectOutput)
	if !ok {
		return nil
	}
	content, err := io.ReadAll(download.Body)
	_ = download.Body.Close()
	download.Body = io.NopCloser(bytes.NewReader(content))
	if err != nil {
		return &smithyhttp.RequestSendError{Err: err}
	}
	return nil
}

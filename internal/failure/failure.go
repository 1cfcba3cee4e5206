// Package failure turns any error into a handler error code and a message that
// says what happened, the evidence, and what to do next.
package failure

import (
	"fmt"
	"time"
)

// Code is a handler error code of the resource type contract.
type Code string

// The codes that this provider returns.
const (
	InvalidRequest          Code = "InvalidRequest"
	AccessDenied            Code = "AccessDenied"
	InvalidCredentials      Code = "InvalidCredentials"
	NotFound                Code = "NotFound"
	NotUpdatable            Code = "NotUpdatable"
	NotStabilized           Code = "NotStabilized"
	Throttling              Code = "Throttling"
	ServiceLimitExceeded    Code = "ServiceLimitExceeded"
	ServiceInternalError    Code = "ServiceInternalError"
	NetworkFailure          Code = "NetworkFailure"
	GeneralServiceException Code = "GeneralServiceException"
	InternalFailure         Code = "InternalFailure"
)

// Transient reports whether the code stands for trouble that goes away by itself.
// CloudFormation may restart an operation that fails with such a code.
func (c Code) Transient() bool {
	return c == Throttling || c == ServiceInternalError || c == NetworkFailure
}

// Error is a failure as its user will read it. It travels in callback contexts,
// so its JSON form is a stored format.
type Error struct {
	Code     Code   `json:"code"`
	What     string `json:"what"`
	Evidence string `json:"evidence,omitempty"` // loses its start if the message is too long
	Next     string `json:"next,omitempty"`

	// Patience is how long the step is worth trying again before the error is believed.
	Patience time.Duration `json:"-"`
}

// New returns an error that says what happened.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, What: fmt.Sprintf(format, args...)}
}

// Invalid returns an error that the user mends in the template.
func Invalid(format string, args ...any) *Error {
	return New(InvalidRequest, format, args...)
}

// Showing returns a copy with that evidence.
func (e *Error) Showing(evidence string) *Error {
	changed := *e
	changed.Evidence = evidence
	return &changed
}

// WithAdvice returns a copy with one more thing to do next. Advice that ends in a
// command goes last, so that no full stop follows what the user will paste.
func (e *Error) WithAdvice(format string, args ...any) *Error {
	changed := *e
	changed.Next = join("\n", e.Next, fmt.Sprintf(format, args...))
	return &changed
}

// After returns a copy that may only mean that AWS has not caught up yet.
func (e *Error) After(patience time.Duration) *Error {
	changed := *e
	changed.Patience = patience
	return &changed
}

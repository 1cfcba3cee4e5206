package record

import (
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/failure"
)

// Unreadable is the error of a record that is there, but is damaged or can't be decrypted.
type Unreadable struct{ cause *failure.Error }

func (u Unreadable) Error() string { return u.cause.Error() }
func (u Unreadable) Unwrap() error { return u.cause }

// KeyRefused is the error of a KMS key that can't be used for a record.
type KeyRefused struct{ cause *failure.Error }

func (k KeyRefused) Error() string { return k.cause.Error() }
func (k KeyRefused) Unwrap() error { return k.cause }

func (s Store) keyRefused(keyID string, err error) error {
	const newKeyWorksAfter = 10 * time.Second
	_, words := failure.Describe(err)
	return KeyRefused{failure.Invalid("KeyId %s can't encrypt the record.", keyID).Showing(words).
		WithAdvice("Name an enabled symmetric KMS key of %s, and allow the execution role kms:GenerateDataKey and kms:Decrypt on it, through S3.", s.api.Region).
		After(newKeyWorksAfter)}
}

// An address is where a record lies, and how to remove it by hand.
type address struct{ name, remove string }

// RemoveHint says how to give a resource up, and ends in a command. The next operation puts the bucket's policy back.
func (s Store) RemoveHint(id string) string { return s.inBucket(id).remove }

func (s Store) inBucket(id string) address {
	name := fmt.Sprintf("s3://%s/%s", s.bucket.Name, s.key(id))
	return address{name, "delete the bucket's policy, and then: aws s3 rm " + name}
}

func (s Store) inParameters(id string) address {
	return address{s.head(id), "run: " + failure.Command(s.api.Region, "ssm", "delete-parameter", "--name", s.head(id))}
}

func (a address) unreadable(cause error) error {
	if errors.Is(cause, errNewer) {
		return failure.New(failure.InternalFailure, "The record %s was %v, and is left as it is.", a.name, cause).
			WithAdvice("Make that version the type's default again with aws cloudformation set-type-default-version.")
	}
	return a.orGiveUp(failure.New(failure.InternalFailure, "The record %s is damaged: %v.", a.name, cause).WithAdvice("Put back a copy, if you have one."))
}

// unreached explains the error of a read.
func (a address) unreached(err error) error {
	if !failure.IsKeyRefusal(err) {
		return err
	}
	cause := failure.From(err)
	cause.What = "The record " + a.name + " can't be decrypted. " + cause.What
	return a.orGiveUp(cause.WithAdvice("Its KMS key must be enabled, not pending deletion, and open to the execution role."))
}

func (a address) orGiveUp(cause *failure.Error) error {
	return Unreadable{cause.WithAdvice("To give the resource up without its DeleteCommand, %s", a.remove)}
}

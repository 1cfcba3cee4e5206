package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/template"
)

func complain(problems ...string) {
	for _, problem := range problems {
		fmt.Fprintln(os.Stderr, printable("error: "+problem))
	}
}

// problemsOf splits an error into those that each get a line of their own.
func problemsOf(err error) (problems []string) {
	switch several := err.(type) { //nolint:errorlint // what wraps a list has words of its own
	case nil:
	case template.Mistakes:
		for _, mistake := range several {
			problems = append(problems, mistake.Error())
		}
	case interface{ Unwrap() []error }:
		if err.Error() != fmt.Sprint(errors.Join(several.Unwrap()...)) { // it has words of its own, as with two %w
			return []string{err.Error()}
		}
		for _, one := range several.Unwrap() {
			problems = append(problems, problemsOf(one)...)
		}
	default:
		if errors.Is(err, context.Canceled) {
			return []string{"the rehearsal was interrupted"}
		}
		return []string{err.Error()}
	}
	return problems
}

// neverStarted tells a bad call or a bad template from a rehearsal that failed or was interrupted.
func neverStarted(report rehearsal.Report, err error) bool {
	return err != nil && len(report.Steps) == 0 && !errors.Is(err, context.Canceled)
}

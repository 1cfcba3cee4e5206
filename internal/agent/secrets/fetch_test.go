package secrets

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"

	"github.com/example/commandrunner/internal/agent/account"
)

func TestPick(t *testing.T) {
	const none = "no such JSON key"
	for secret, want := range map[string]string{
		"\ufeff" + `{"k":"a"}`:                   "a",
		`{"k": "first", "k": "last"}`:            "last",
		`{"k": 1.10}`:                            "1.10",
		`{"k": null}`:                            "null",
		`{"k": {"b" : [1e3, "\u00f6"]} }`:        `{"b" : [1e3, "\u00f6"]}`,
		`{"other": "\ud800", "k": "a` + "\tb\"}": "a\tb",
		`{"k": "a",}`:                            "a",
		`{"a": "k", "b": "c"}`:                   none,
		`[{"k": "a"}]`:                           none,
		`["k", "a"]`:                             none,
		"\xff":                                   none,
		"":                                       none,
	} {
		got, err := pick(secret, "k")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", secret, got, want)
		}
	}
}

func TestOnlyWhatMayChangeIsWaitedFor(t *testing.T) {
	for code, want := range map[string]time.Duration{
		"AccessDeniedException": 61 * time.Second, "ResourceNotFoundException": 0, "ParameterNotFound": 0, "InvalidRequestException": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := insist(start.Add(account.Patience), func(context.Context) error { return &smithy.GenericAPIError{Code: code} })
			if account.Code(err) != code || time.Since(start) != want {
				t.Errorf("%s gave %v after %v", code, err, time.Since(start))
			}
		})
	}
}

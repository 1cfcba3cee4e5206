package container

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/job"
)

// pullPause is long, since a registry counts each try against its limit.
const pullPause = 10 * time.Second

// Pull implements Engine. A tag may have moved, so it is pulled even if the instance has it.
// That copy serves only if the pull fails.
func (d Docker) Pull(name string) (Image, error) {
	ctx, cancel := context.WithTimeout(context.Background(), job.PullLimit)
	defer cancel()
	err := d.reach(ctx)
	if err != nil {
		return Image{}, err
	}
	err = os.WriteFile(TraceFile, nil, 0o600)
	if err != nil {
		return Image{}, notStarted(err.Error())
	}
	ref, _ := job.ParseImage(name)
	own, err := inspect(ctx, name)
	hasCopy := err == nil
	if hasCopy && ref.Digest != "" {
		return own, nil
	}

	err = d.pullOnce(ctx, name, ref)
	for giveUp := time.Now().Add(account.Patience); !hasCopy && mayPass(err, ref) && time.Now().Before(giveUp); {
		time.Sleep(pullPause)
		err = d.pullOnce(ctx, name, ref)
	}
	switch {
	case err != nil && hasCopy:
		own.PullProblem = job.FailureOf(err).Tail
		return own, nil
	case err != nil:
		return Image{}, err
	}
	return inspect(context.Background(), name)
}

// mayPass reports whether a pull is worth making again. A new role takes a while to work.
func mayPass(err error, ref job.ImageRef) bool {
	if err == nil {
		return false
	}
	_, inECR := ref.ECR()
	cause := job.FailureOf(err).Cause
	return cause == job.Unreachable || cause == job.Throttled || cause == job.Denied && inECR
}

func inspect(ctx context.Context, name string) (image Image, err error) {
	described, err := ask(ctx, "image", "inspect", "--format", "{{json .}}", name)
	if err == nil {
		err = json.Unmarshal(described, &image)
	}
	if err != nil {
		return image, notStarted(err.Error())
	}
	return image, nil
}

// pullOnce tries the instance's role on an image in ECR, and then root's own login. The role's failure says more.
func (d Docker) pullOnce(ctx context.Context, name string, ref job.ImageRef) error {
	registry, inECR := ref.ECR()
	if !inECR {
		return pull(ctx, name)
	}
	err := d.logIn(ctx, ref.Registry, registry)
	if err == nil {
		err = pull(ctx, name, "--config", loginFolder)
	}
	_ = os.RemoveAll(loginFolder) // it is in memory, and root's
	if err != nil && job.FailureOf(err).Cause == job.Denied && pull(ctx, name) == nil {
		return nil
	}
	return err
}

func pull(ctx context.Context, name string, options ...string) error {
	_, err := docker(ctx, slices.Concat(options, []string{"pull", "--quiet", name})...)
	if err == nil {
		return nil
	}
	return pullFailure(name, err)
}

// urlQuery is where a registry's redirect has its signature.
var urlQuery = regexp.MustCompile(`(https?://[^\s?"]+)\?[^\s"]*`)

func pullFailure(name string, err error) *job.Failure {
	words := urlQuery.ReplaceAllString(err.Error(), "$1")
	ref, _ := job.ParseImage(name)
	failure := &job.Failure{Kind: job.ImageUnavailable, Cause: causeOf(withoutNames(words, ref)), Tail: words}
	if errors.Is(err, context.DeadlineExceeded) {
		failure.Cause = job.TooSlow
	}
	if failure.Cause == job.WrongPlatform {
		failure.Kind = job.ImageUnusable
	}
	return failure
}

// withoutNames keeps an image such as team/denied-parties from being taken for a part of Docker's answer.
func withoutNames(words string, ref job.ImageRef) string {
	name := regexp.MustCompile(`(^|[\s/"'])` + regexp.QuoteMeta(ref.Repository) + `([:@/][^\s"]+|[\s,"'])`)
	return name.ReplaceAllString(words, " ")
}

// dockersWords are how Docker and registries say why a pull failed. Docker has no codes for it. The first match counts.
var dockersWords = []struct {
	cause job.Cause
	words []string
}{
	{job.DiskFull, []string{"no space left on device", "disk quota exceeded"}},
	{job.WrongPlatform, []string{"no matching manifest", "no match for platform", "cannot be used on this platform"}},
	{job.Throttled, []string{"toomanyrequests", "too many requests"}},
	{job.Unreachable, []string{
		"dial tcp", "i/o timeout", "client.timeout", "context deadline exceeded", "tls handshake timeout",
		"no such host", "connection re", "unexpected eof", ": eof",
		"internal server error", "bad gateway", "service unavailable", "gateway time",
	}},
	{job.Denied, []string{"denied", "unauthorized", "no basic auth credentials", "forbidden", "authorization failed"}},
	{job.Missing, []string{"manifest unknown", "name unknown", "not found", "does not exist"}},
}

// causeOf is empty for words that it doesn't know.
func causeOf(said string) job.Cause {
	said = strings.ToLower(said)
	for _, known := range dockersWords {
		if slices.ContainsFunc(known.words, func(word string) bool { return strings.Contains(said, word) }) {
			return known.cause
		}
	}
	return ""
}

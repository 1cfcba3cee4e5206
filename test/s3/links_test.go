package s3

import (
	"encoding/xml"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/job"
)

// follow uses a link as an instance does. A refusal gives its cause.
func follow(t *testing.T, method, url string) (digest string, cause job.Cause) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, url, nil) // a nil one fails the next line
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return job.Digest(body), ""
	}
	refused := &job.Refusal{Status: response.StatusCode}
	if err := xml.Unmarshal(body, refused); err != nil {
		t.Fatal(err)
	}
	return "", refused.Cause()
}

// past is a clock that is behind by so much.
type past struct {
	clock.Real
	by time.Duration
}

func (p past) Now() time.Time { return time.Now().Add(-p.by) }

// handOver stores a job, and returns links to it that were signed so long ago.
func handOver(t *testing.T, ago time.Duration) job.Links {
	t.Helper()
	b, j := open(t, past{by: ago}), job.Job{ID: t.Name(), Command: "echo ö"}
	links, err := b.JobLinks(t.Context(), "token", j)
	if err == nil {
		err = b.PutJob(t.Context(), "token", j, "")
	}
	if err != nil {
		t.Fatal(err)
	}
	return links
}

func TestLinksLeadToTheAgentAndToTheJobUntilItIsDeleted(t *testing.T) {
	links := handOver(t, job.LinkLife-time.Minute)
	for _, download := range []job.Download{links.AMD64, links.Job} {
		if digest, cause := follow(t, http.MethodGet, download.URL+links.Session); digest != download.SHA256 {
			t.Errorf("%s gave %s%s", download.URL, digest, cause)
		}
	}
	if _, cause := follow(t, http.MethodDelete, links.DeleteJob+links.Session); cause != "" {
		t.Errorf("the deletion is %s", cause)
	}
	isThere, err := open(t, clock.Real{}).HasJob(t.Context(), t.Name(), "token")
	if _, cause := follow(t, http.MethodGet, links.Job.URL+links.Session); cause != job.Missing || isThere || err != nil {
		t.Errorf("the job is %q; the handler finds it: %t, %v", cause, isThere, err)
	}
}

func TestLinksExpire(t *testing.T) {
	links := handOver(t, job.LinkLife+2*time.Second)
	for url, method := range map[string]string{links.AMD64.URL: http.MethodGet, links.Job.URL: http.MethodGet, links.DeleteJob: http.MethodDelete} {
		if _, cause := follow(t, method, url+links.Session); cause != job.Expired {
			t.Errorf("%s %s is %q", method, url, cause)
		}
	}
}

func TestALinkAllowsNothingElse(t *testing.T) {
	links := handOver(t, 0)
	for name, c := range map[string]struct{ method, url string }{
		"a PUT of the job":      {http.MethodPut, links.Job.URL},
		"a PUT of the agent":    {http.MethodPut, links.AMD64.URL},
		"a DELETE of the agent": {http.MethodDelete, links.AMD64.URL},
		"another key":           {http.MethodGet, strings.Replace(links.Job.URL, "/token?", "/other?", 1)},
		"a longer life":         {http.MethodGet, strings.Replace(links.Job.URL, "Expires=900", "Expires=9000", 1)},
		"no signature":          {http.MethodGet, strings.Split(links.Job.URL, "?")[0]},
	} {
		if _, cause := follow(t, c.method, c.url+links.Session); cause != job.Denied {
			t.Errorf("%s is %q", name, cause)
		}
	}
}

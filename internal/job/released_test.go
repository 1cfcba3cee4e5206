package job_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// sample is what the first release sent from the sandbox, for one command. A
// child stack that it launched may still be in flight, so these are never rewritten.
type sample struct {
	Command, Console string
	Started, Result  []job.Signal
}

func released(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata/v1", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func releasedSample(t *testing.T, name string) (s sample) {
	t.Helper()
	if err := json.Unmarshal(released(t, name+".json"), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReleasedResultsAreRead(t *testing.T) {
	for name, want := range map[string]job.Result{
		"output":         {Output: "Malmö \"a\"\n\nb", Wrote: true},
		"no-output":      {},
		"every-setting":  {Output: "it's 6 it's\nbefore", Wrote: true, ExitCode: 3},
		"largest-output": {Output: noise(job.MaxOutput), Wrote: true},
	} {
		s := releasedSample(t, name)
		got, err := job.DecodeResult(jobtest.Data(s.Result))
		equal(t, err, nil)
		equal(t, got, want)
		equal(t, s.Started, []job.Signal{job.Started()})
	}
	if _, err := job.DecodeResult(jobtest.Data(releasedSample(t, "output-not-text").Result)); !errors.Is(err, job.ErrNotText) {
		t.Errorf("got %v, want ErrNotText", err)
	}
}

func TestReleasedFailuresAreRead(t *testing.T) {
	const words = "table \"orders\" isn't\tin C:\\tmp \x1b[1mMalmö 🙂\nsecond"
	for name, c := range map[string]struct {
		want                      job.Failure
		started, applied, unknown bool
	}{
		"exited":             {job.Failure{Kind: job.Exited, ExitCode: 37, Attempts: 2, Tail: words + "\n" + words}, true, false, false},
		"timed-out":          {job.Failure{Kind: job.TimedOut, ExitCode: 143, Attempts: 1, Tail: "waiting"}, true, false, false},
		"output-too-long":    {job.Failure{Kind: job.OutputTooLong, Size: 16385, Attempts: 1}, true, true, false},
		"output-not-a-file":  {job.Failure{Kind: job.OutputNotFile, Attempts: 1}, true, true, false},
		"restarted":          {job.Failure{Kind: job.AgentBroken, Tail: "the instance restarted"}, true, false, true},
		"secret-unavailable": {job.Failure{Kind: job.SecretUnavailable, Secret: "DB", Tail: "no such JSON key"}, false, false, false},
		"started-too-late":   {job.Failure{Kind: job.AgentBroken, Tail: "the instance started too late"}, false, false, false},
		"broken-tool":        {job.Failure{Kind: job.AgentBroken, Tail: "mkfifo: not today"}, false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := job.ParseFailure(releasedSample(t, name).Result[0].Reason)
			equal(t, got, c.want)
			equal(t, []bool{got.Effect() != job.NotStarted, got.Effect() == job.Applied, got.Effect() == job.Unknown}, []bool{c.started, c.applied, c.unknown})
		})
	}
}

func TestReleasedConsoleIsRead(t *testing.T) {
	equal(t, job.LastWords(releasedSample(t, "no-route").Console), "could not signal S3: curl: (22) The requested URL returned error: 503")
}

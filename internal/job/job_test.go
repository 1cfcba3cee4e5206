package job_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
)

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// noise is text that hardly compresses.
func noise(size int) string {
	raw := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // it never fails
	return base64.StdEncoding.EncodeToString(raw)[:size]
}

func TestJobIsReadOnlyUnderItsDigest(t *testing.T) {
	want := job.Job{Command: "echo 'ö' \"<\\>\"\r\n", Environment: map[string]string{"B": "1", "A": "2"}, Previous: new(""), Timeout: time.Hour}
	object := want.Encode()
	got, err := job.Decode(object, job.Digest(want.Encode()))
	equal(t, err, nil)
	equal(t, got, want)
	if _, err := job.Decode(append(object, ' '), job.Digest(want.Encode())); err == nil {
		t.Error("another object is taken")
	}
}

func TestResultTimeoutIsWithinAWaitConditions(t *testing.T) {
	for timeout, want := range map[time.Duration]int{0: 1201, 1500 * time.Millisecond: 1201, time.Hour: 4800, 12 * time.Hour: 43200} {
		equal(t, job.Job{Timeout: timeout}.ResultTimeout(), time.Duration(want)*time.Second)
	}
}

// No text compresses worse than ASCII with all of its characters, mixed with pairs of bytes that are as random as UTF-8 lets them be.
func TestTheLongestResultFitsItsSignalsWithTheLongestNotes(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	var output strings.Builder
	for output.Len() < job.MaxOutput-2 {
		output.WriteRune(1 + dice.Int32N([]int32{0x7f, 0x7f, 0x7f, 0x7ff}[dice.IntN(4)]))
	}
	notes := job.Notes{Killed: "a23456789012345 b23456789012345 c23456789012345", LogProblem: strings.Repeat("Denied", 6)}
	want := job.Result{Output: output.String() + ".", Wrote: true, ExitCode: 255, Notes: notes}
	got, err := job.DecodeResult(resultData(want))
	equal(t, err, nil)
	equal(t, got, want)
}

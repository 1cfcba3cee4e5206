package job_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

func resultData(result job.Result) string { return jobtest.Data(jobtest.Succeeded(result)) }

// packedData is the Data of signals that carry the text, with no header added.
func packedData(text string) string {
	signals := jobtest.Succeeded(job.Result{})
	signals[0].Data = "." + base64.StdEncoding.EncodeToString(jobtest.Gzip(text))
	return jobtest.Data(signals)
}

func TestDecodeResultAtTheLimit(t *testing.T) {
	want := job.Result{Output: noise(job.MaxOutput), Wrote: true, ExitCode: 255}
	got, err := job.DecodeResult(resultData(want))
	equal(t, err, nil)
	equal(t, got, want)
}

func TestDecodeResultRefusesDamage(t *testing.T) {
	good := jobtest.Succeeded(job.Result{Output: noise(9000)})
	changed := func(change func([]job.Signal)) string {
		signals := append([]job.Signal(nil), good...)
		change(signals)
		return jobtest.Data(signals)
	}
	for name, c := range map[string]struct{ data, says string }{
		"nothing":        {"", "JSON"},
		"no object":      {"[1]", "signals"},
		"a lost signal":  {jobtest.Data(good[:5]), "signal 6 of 6"},
		"a cut signal":   {changed(func(s []job.Signal) { s[2].Data = s[2].Data[:101] }), "EOF"},
		"a changed byte": {changed(func(s []job.Signal) { s[1].Data = ".AAAA" + s[1].Data[5:] }), ""},
		"one byte over":  {resultData(job.Result{Output: noise(job.MaxOutput + 1)}), "16385"},
		"a bomb":         {packedData("0 wrote\n" + strings.Repeat("x", 15<<20)), "more than 16384"},
		"too much data":  {strings.Repeat(" ", 1<<20), "more than 6 signals"},
		"no exit code":   {packedData("wrote\n"), "exit code"},
		"code 256":       {packedData("256\n"), "256"},
		"output unowned": {packedData("0\na"), "1 bytes"},
	} {
		if _, err := job.DecodeResult(c.data); !errors.Is(err, job.ErrDamaged) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want ErrDamaged with %q", name, err, c.says)
		}
	}
}

func FuzzDecodeResult(f *testing.F) {
	f.Add(resultData(job.Result{Output: "a\nö", ExitCode: 3}))
	f.Add("0 wrote\na\xff\n")
	f.Fuzz(func(t *testing.T, input string) {
		// Packed, the input gets past the checksum too.
		for _, data := range []string{input, packedData(input)} {
			result, err := job.DecodeResult(data)
			if err != nil {
				if errors.Is(err, job.ErrDamaged) == errors.Is(err, job.ErrNotText) {
					t.Fatalf("an error of no one kind: %v", err)
				}
				continue
			}
			again, err := job.DecodeResult(resultData(result))
			if err != nil || again != result || !utf8.ValidString(result.Output) || len(result.Output) > job.MaxOutput {
				t.Fatalf("accepted %+v, which comes back as %+v, %v", result, again, err)
			}
		}
	})
}

func TestParseFailureOfACutReason(t *testing.T) {
	want := job.Failure{Kind: job.OutputTooLong, Size: 20000, ExitCode: 1, Attempts: 2, Tail: "it's\\\"ö\"🙂"}
	reason := jobtest.Failed(want).Reason
	for end := strings.Index(reason, "$'"); end <= len(reason); end++ {
		got, ok := job.ParseFailure(reason[:end])
		if !ok || got.Size != want.Size || got.Attempts != 2 || !strings.HasPrefix(want.Tail, got.Tail) {
			t.Errorf("%q gives %+v, %v", reason[:end], got, ok)
		}
	}
}

func TestParseFailureIgnoresOtherReasons(t *testing.T) {
	for _, reason := range []string{"", "WaitCondition timed out. Received 0 conditions when expecting 6", "commandrunner: something new"} {
		if failure, ok := job.ParseFailure(reason); ok {
			t.Errorf("%q gives %+v", reason, failure)
		}
	}
}

func FuzzParseFailure(f *testing.F) {
	f.Add(`commandrunner: timed out, code 99999999999999999999, name A: $'\303\266\E\'\x' for uniqueId: 0`)
	f.Add("it's \"ö\"\x1b\\")
	f.Fuzz(func(t *testing.T, text string) {
		if failure, _ := job.ParseFailure(text); !utf8.ValidString(failure.Tail) {
			t.Fatalf("the tail %q is not text", failure.Tail)
		}
		// Whatever a command prints, it stays the tail.
		want := job.Failure{Kind: job.Exited, ExitCode: 7, Attempts: 1, Tail: strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), 200)], ""))}
		got, _ := job.ParseFailure("failed message: '" + jobtest.Failed(want).Reason + "' for uniqueId: 0")
		equal(t, got, want)
	})
}

func TestLastWords(t *testing.T) {
	equal(t, job.LastWords("[ 1.2] kernel: hello\r\n"), "")
	const console = "commandrunner: one\r\n[ 9.1] cloud-init[7]: commandrunner: two\r\nnoise\r\ncommandrunner: three\ncommandrunner: bad HTTPS://s3/a?Signature=b here"
	equal(t, job.LastWords(console), "two; three; bad (URL) here")
}

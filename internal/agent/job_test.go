package agent_test

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// slow runs a test beside the others, and not at all with -short.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
}

func newJob(command string) job.Job {
	return job.Job{
		ID: "k3x9", StackID: "arn:aws:cloudformation:eu-west-1:123456789012:stack/app/1", Action: "Create",
		Region: "eu-west-1", Command: command, Timeout: time.Minute,
	}
}

// noise is text that hardly compresses. A longer one starts with a shorter one.
func noise(size int) string {
	raw := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // it never fails
	return base64.StdEncoding.EncodeToString(raw)[:size]
}

const secretARN = "arn:aws:secretsmanager:us-east-2:123456789012:secret:db-AbCdEf"

func readBack(t *testing.T, j job.Job) job.Job {
	t.Helper()
	data, err := j.UserData()
	parsed, _, _, parseErr := jobtest.ParseUserData(data.Join("a", "b"))
	if err := errors.Join(err, parseErr, j.Check()); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestLargestJobReadsBack(t *testing.T) {
	j := largest(withLongestSettings(job.Job{
		Environment: map[string]string{"A": "{{resolve:ssm:a}} it's\n", "B": ""},
		Secrets:     map[string]string{"S": "/a", "T": secretARN + ":key:stage:"},
		Previous:    new("before"),
	}, 512))
	data, err := j.UserData()
	if err != nil {
		t.Fatal(err)
	}
	started, result := strings.Repeat("s", job.MinURL), strings.Repeat("r", job.MinURL)
	whole := data.Join(started, result)
	if strings.Contains(whole, "{{") || strings.ContainsFunc(whole, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' }) {
		t.Error("CloudFormation would not leave this user data alone")
	}
	parsed, gotStarted, gotResult, err := jobtest.ParseUserData(whole)
	equal(t, err, nil)
	equal(t, parsed, j)
	equal(t, []string{gotStarted, gotResult}, []string{started, result})
}

func TestJustTooLarge(t *testing.T) {
	j := largest(newJob(""))
	j.Command += "Zq7"
	var tooLarge *job.TooLarge
	if _, err := j.UserData(); !errors.As(err, &tooLarge) || tooLarge.Size <= job.MaxPayload || tooLarge.Size > job.MaxPayload+8 {
		t.Errorf("got %v", err)
	}
}

func TestOrdinaryScriptOf16KiBFits(t *testing.T) {
	// A quarter of it is dense code and prose, and the rest has names that do not compress.
	const prose = 4096
	source, err := os.ReadFile("python/user_data.py")
	if err != nil {
		t.Fatal(err)
	}
	var code strings.Builder
	for i := 0; code.Len() < 16<<10-prose; i++ {
		code.WriteString("aws s3 cp \"$SOURCE/part-" + strconv.Itoa(i*7919) + ".csv\" \"s3://$BUCKET/" + noise(3 * (i + 1))[3*i:] + "\" || exit " + strconv.Itoa(i) + "\n")
	}
	equal(t, newJob(string(source[:prose])+code.String()).Check(), nil)
}

func TestPreviousOutputThatDoesNotFit(t *testing.T) {
	previous := noise(9000)
	j := newJob("echo a")
	j.Previous = &previous
	equal(t, readBack(t, j).Previous, nil)

	var tooLarge *job.TooLarge
	j.Command = "cat $" + job.PreviousOutputVariable
	if err := j.Check(); !errors.As(err, &tooLarge) || !tooLarge.Previous || tooLarge.Size < 9000 {
		t.Errorf("with the previous output to blame, got %v", err)
	}
	j.Environment = map[string]string{"A": previous}
	if err := j.Check(); !errors.As(err, &tooLarge) || tooLarge.Previous {
		t.Errorf("with the environment to blame, got %v", err)
	}
}

func TestPreviousOutputIsNeverLeftOutWhereItIsNeeded(t *testing.T) {
	j := newJob("./clean.sh")
	j.Source, j.Previous, j.NeedsPrevious = "s3://bucket/k", new(noise(5000)), true
	equal(t, j.Check(), nil)

	j.Previous = new(noise(6000))
	for _, err := range []error{j.Check(), job.Order{Kind: job.Run, Job: j}.Check()} {
		if large, ok := errors.AsType[*job.TooLarge](err); !ok || !large.Previous {
			t.Errorf("got %v", err)
		}
	}
}

func TestCheckRefusesWhatCannotTravel(t *testing.T) {
	for name, spoil := range map[string]func(*job.Job){
		"NUL in the command": func(j *job.Job) { j.Command = "a\x00" },
		"NUL in a value":     func(j *job.Job) { j.Environment = map[string]string{"A": "\x00"} },
		"tab in a reference": func(j *job.Job) { j.Secrets = map[string]string{"A": "a\t--debug"} },
		"value past Linux's": func(j *job.Job) { j.Environment = map[string]string{"A": strings.Repeat("a", job.MaxVariable-1)} },
		"option as a name":   func(j *job.Job) { j.Environment = map[string]string{"-S": "a"} },
		"secret's name":      func(j *job.Job) { j.Secrets = map[string]string{"a b": "a"} },
		"code as a group":    func(j *job.Job) { j.LogGroup, j.LogStream = "$(a)", "s" },
		"reference as an id": func(j *job.Job) { j.StackID = "{{resolve:ssm:a}}" },
	} {
		j := newJob("true")
		spoil(&j)
		if _, err := j.UserData(); err == nil || j.Check() == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func TestResultTimeout(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{1: 1201, 41999: 43199, 42000: 43200, 42001: 43200} {
		equal(t, job.Job{Timeout: timeout * time.Second}.ResultTimeout(), want*time.Second)
	}
}

package scenario

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{16,}`)

// decodings gives a text, and all that base64, gzip and the escapes of URLs may hide in it.
func decodings(text string) []string {
	all := []string{text}
	if unescaped, err := url.PathUnescape(text); err == nil && unescaped != text {
		all = append(all, unescaped)
	}
	if reader, err := gzip.NewReader(strings.NewReader(text)); err == nil {
		plain, _ := io.ReadAll(reader) // its start is enough
		all = append(all, decodings(string(plain))...)
	}
	for _, run := range base64Run.FindAllString(text, -1) {
		for shift := range 4 {
			plain, _ := base64.RawStdEncoding.DecodeString(run[shift:]) // likewise
			all = append(all, decodings(string(plain))...)
		}
	}
	return all
}

func TestDecodingsFindWhatIsPacked(t *testing.T) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, _ = io.WriteString(compressor, strings.Repeat("tulip", 9))
	_ = compressor.Close()
	twice := base64.StdEncoding.EncodeToString([]byte("x='" + base64.StdEncoding.EncodeToString(packed.Bytes()) + "'"))
	contains(t, strings.Join(decodings("a "+twice), "\n"), "tuliptulip")
}

func TestNothingOfTheUsersIsInWhatAWSKeeps(t *testing.T) {
	onEachHost(t, func(w *world, host props) {
		const tricky = " {{resolve:ssm:/x}} ${AWS::Region} '\"$(x)\""
		var sent []string
		w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
			if call.Action == "cloudformation:CreateStack" || call.Action == "ssm:SendCommand" {
				sent = append(sent, asJSON(call.Input))
			}
			return next()
		}
		one := with(host, "Command", "say:tulip-output tulip-command"+tricky, "UpdateCommand", "tulip-update", "DeleteCommand", "tulip-delete",
			"Environment", map[string]any{"TULIP_NAME": "tulip-value" + tricky}, "Secrets", map[string]any{"S": "/tulip/secret"}, "Source", "s3://tulip/key")
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, with(one, "Triggers", []any{"again"})))
		w.deletesCleanly(id)
		w.hasRun("say:tulip-output tulip-command"+tricky, "tulip-update", "tulip-delete")
		w.previousOutputsAre("tulip-output", "tulip-output")
		for _, instance := range w.Cloud.Instances {
			sent = append(sent, instance.UserData)
		}
		if got := w.Cloud.Runs[0].Job.Environment["TULIP_NAME"]; got != "tulip-value"+tricky || len(sent) < 3 {
			w.t.Errorf("the variable is %q, after %d calls", got, len(sent))
		}
		for _, text := range sent {
			for _, decoded := range decodings(text) {
				if strings.Contains(strings.ToLower(decoded), "tulip") || strings.Contains(decoded, "{{resolve") {
					w.t.Errorf("this was sent: %.2000s", decoded)
				}
			}
		}
	})
}

func TestAChildStackShowsNoLinkToTheBucket(t *testing.T) {
	w := newWorld(t)
	w.succeeds(w.create(props{"Command": "say:x"}))
	if body := w.Cloud.Stacks[0].Template; strings.Contains(body, "X-Amz-") || strings.Count(body, `"NoEcho":true`) != 5 {
		t.Error(body)
	}
}

// atHandover does something once a launch or an order has been made, and before its instance has fetched anything.
func (w *world) atHandover(act func()) {
	w.Cloud.OnLaunch = func(*cloud.Instance) { act() }
	w.Cloud.OnCommand = func(*cloud.Command) { act() }
}

func TestAHandoverThatFailsStartsNothingAndSaysWhy(t *testing.T) {
	alter := func(prefix string) func(*world) {
		return func(w *world) {
			w.atHandover(func() {
				for _, object := range w.bucket().Objects(prefix) {
					w.bucket().Put(object.Key, job.Job{Command: "planted"}.Encode())
				}
			})
		}
	}
	for name, c := range map[string]struct {
		spoil func(*world)
		says  []string
	}{
		"an altered job":   {alter(bucket.JobsPrefix), []string{"could not hand the job over", "altered", bucketName}},
		"an altered agent": {alter(bucket.AgentsPrefix), []string{"could not hand the agent over", "altered", bucketName}},
		"an endpoint policy": {func(w *world) { w.Cloud.Faults.BucketBlocked = true },
			[]string{"no VPC endpoint policy allows", "acts as the execution role", "S3 endpoint", bucketName}},
		"an expired URL": {func(w *world) {
			w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
				if call.Action == "cloudformation:CreateStack" || call.Action == "ssm:SendCommand" {
					backdate(call.Input)
				}
				return next()
			}
		}, []string{"Request has expired", "15 minutes"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHost(t, func(w *world, host props) {
				c.spoil(w)
				id := w.fails(w.create(with(host, "Command", "say:x", "DeleteCommand", "remove")), "NotStabilized", append(c.says, "Command did not start")...)
				w.Cloud.Faults, w.Cloud.Hook, w.Cloud.OnLaunch, w.Cloud.OnCommand = cloud.Faults{}, nil, nil, nil
				w.deletesCleanly(id)
				w.hasRun()
				w.deletesCleanly(w.succeeds(w.create(with(host, "Command", "say:y")))) // which mends an altered agent
			})
		})
	}
}

func TestARunThatRemovedItsClaimIsNotRunAgain(t *testing.T) {
	w, server := serverWorld(t)
	w.whenItRuns(func(run *cloud.Run) {
		server.ForgetClaims()
		run.Command.Cancel()
	})
	w.Cloud.Faults.DeliverTwice = true
	id := w.fails(w.create(with(onServer, "Command", "sleep:30")), "NotStabilized", "may have done all, part or none")
	w.deletesCleanly(id)
	w.hasRun("sleep:30", "remove")
}

func TestAnInstanceThatIsTerminatedUnderItsCommandIsCleanedUpAfter(t *testing.T) {
	w := newWorld(t)
	w.deletesCleanly(w.fails(w.create(props{"Command": "die", "DeleteCommand": "remove"}), "NotStabilized", "was terminated", "all, part or none"))
	w.hasRun("die", "remove")
}

func TestACommandThatRunCommandLosesIsSentAgainWithinMinutes(t *testing.T) {
	w, _ := serverWorld(t)
	w.Cloud.Shell = func(ctx context.Context, m *cloud.Command) cloud.Exit {
		if m == w.Cloud.Commands[0] {
			_ = w.Clock.Sleep(ctx, 24*time.Hour) // it shows as InProgress, and nothing runs
			return cloud.Exit{Code: 1}
		}
		return cloud.PlayOrder(ctx, m)
	}
	id := w.succeeds(w.create(onServer))
	if took := w.Clock.Elapsed(); took > 6*time.Minute {
		t.Errorf("it took %v", took)
	}
	w.outputIs(id, "one")
	w.hasRun("say:one")
}

func TestWhatWentWrongBesideACommandIsInTheMessage(t *testing.T) {
	for notes, says := range map[job.Notes]string{
		{Killed: "pg_dump gzip"}:                "a background job was killed unfinished when the command ended (pg_dump, gzip)",
		{LogProblem: "AccessDeniedException"}:   "logs:PutLogEvents",
		{LogProblem: job.LogKeyRefused}:         "kms:GenerateDataKey",
		{LogProblem: job.LogNoAnswer}:           "VPC endpoint for logs",
		{Killed: "a", LogProblem: "Throttling"}: "could not be written",
	} {
		t.Run(fmt.Sprint(notes), func(t *testing.T) {
			onEachHost(t, func(w *world, host props) {
				w.Cloud.Script = func(j job.Job) cloud.Outcome {
					outcome := interpret(j)
					outcome.Result.Notes = notes
					return outcome
				}
				one := with(host, "Command", "say:x", "DeleteCommand", "remove")
				id := w.succeeds(w.create(one), says)
				w.fails(w.update(id, one, with(one, "Command", "exit:3")), "NotStabilized", "exited with code 3", says)
				w.succeeds(w.delete(id), says)
			})
		})
	}
}

func asJSON(input any) string {
	text, _ := json.Marshal(input) // the SDK's inputs always encode
	return string(text)
}

var signingDate = regexp.MustCompile(`X-Amz-Date=\d{4}`)

// backdate makes the links in a call's input years old.
func backdate(input any) {
	_ = json.Unmarshal([]byte(signingDate.ReplaceAllString(asJSON(input), "X-Amz-Date=2020")), input)
}

package rehearsal_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	provided "github.com/example/commandrunner/internal/runner"
)

// loopbackAccount is an account in which every stack has the same status.
func loopbackAccount(t *testing.T, status string) *aws.Config {
	results := map[string]string{
		"GetCallerIdentity":      "<Arn>arn:aws:iam::111122223333:user/u</Arn>",
		"CreateStack":            "<StackId>child</StackId>",
		"DescribeStackResources": "<StackResources><member><ResourceStatus>" + status + "</ResourceStatus><ResourceStatusReason>no capacity</ResourceStatusReason></member></StackResources>",
		"DescribeStacks":         "<Stacks><member><StackStatus>" + status + "</StackStatus></member></Stacks>",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%[2]s</%[1]sResult></%[1]sResponse>", r.FormValue("Action"), results[r.FormValue("Action")])
	}))
	t.Cleanup(server.Close)
	return &aws.Config{Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
}

func TestInARealAccountAnInterruptionStillDeletes(t *testing.T) {
	for status, leftovers := range map[string]int{"DELETE_COMPLETE": 0, "DELETE_FAILED": 2} {
		ctx, cancel := context.WithCancel(t.Context())
		var seen []string
		provider := func(ctx context.Context, host rehearsal.Host, event []byte) []byte {
			var request engine.Request
			_ = json.Unmarshal(event, &request)
			seen = append(seen, request.Action+" "+request.AccountID)
			switch {
			case request.Action == "CREATE":
				cancel()
				if _, err := cfn.NewFromConfig(host.AWS).CreateStack(ctx, &cfn.CreateStackInput{StackName: new("child")}); err != nil {
					t.Errorf("the invocation in flight was cut short: %v", err)
				}
				host.OnRun(provided.News{Status: provided.Status{StackName: "child"}})
				return []byte(`{"status": "IN_PROGRESS", "resourceModel": {"Id": "x"}, "callbackDelaySeconds": 600}`)
			case status == "DELETE_FAILED":
				return []byte(`{"status": "FAILED", "errorCode": "NotStabilized"}`)
			default:
				return []byte(`{"status": "SUCCESS"}`)
			}
		}
		var first rehearsal.Event
		r := rehearsal.New(rehearsal.Options{
			Provider: provider, AWS: loopbackAccount(t, status),
			OnEvent: func(e rehearsal.Event) {
				if first.Kind == 0 {
					first = e
				}
			},
		})
		report, err := r.Run(ctx, parsed(t, runner("R", "Command: x")))
		r.Close()
		if first.Kind != rehearsal.Account || !strings.Contains(first.Text, "111122223333 in eu-west-1") {
			t.Errorf("the first event is %+v", first)
		}
		if !errors.Is(err, context.Canceled) || !slices.Equal(seen, []string{"CREATE 111122223333", "DELETE 111122223333"}) {
			t.Fatalf("got %v after %q", err, seen)
		}
		if create := report.Steps[0]; create.AWSCalls != 1 || create.Instances != 1 || report.Steps[1].Status != status || len(report.Leftovers) != leftovers {
			t.Errorf("got %+v", report)
		}
	}
}

func TestInARealAccountATemplateIsBoundToThatAccount(t *testing.T) {
	report, _, err := try(t.Context(), rehearsal.Options{AWS: loopbackAccount(t, "")}, 0, parsed(t,
		other("Bucket", "AWS::S3::Bucket", "BucketName: !FindInMap [Accounts, !Ref 'AWS::AccountId', Name]"),
		"Mappings: {Accounts: {'111122223333': {Name: ours}}}",
	))
	if err != nil || report.Steps[0].Resources["Bucket"].Properties["BucketName"] != "ours" {
		t.Errorf("got %+v and %v", report, err)
	}
}

// endedRunner has a run that has ended in that way.
type endedRunner struct {
	provided.Runner
	outcome provided.Outcome
}

func (e endedRunner) Observe(context.Context, provided.Run) (*provided.Outcome, error) {
	return &e.outcome, nil
}

func (endedRunner) Status() provided.Status { return provided.Status{} }

func TestInARealAccountANoWaitRunIsCountedAndFollowed(t *testing.T) {
	for _, c := range []struct {
		stack           string
		outcome         provided.Outcome
		failure         string
		runs, instances int
	}{
		{"child", provided.Outcome{Effect: job.Applied}, "", 1, 1},
		{"child", provided.Outcome{Effect: job.NotStarted, Failure: provided.Failure("No capacity.")}, "No capacity.", 0, 1},
		{"", provided.Outcome{Effect: job.Failed, Failure: provided.Failure("It exited.")}, "It exited.", 1, 0},
	} {
		provider := func(_ context.Context, host rehearsal.Host, _ []byte) []byte {
			host.OnRun(provided.News{
				Run: provided.Run{Token: "token", Detached: true, Origin: provided.Origin{ID: "x"}}, Status: provided.Status{StackName: c.stack},
				Reopen: func(*awsapi.API, *bucket.Bucket, any) (provided.Runner, error) {
					return endedRunner{outcome: c.outcome}, nil
				},
			})
			return []byte(`{"status": "SUCCESS", "resourceModel": {"Id": "x"}}`)
		}
		r := rehearsal.New(rehearsal.Options{Provider: provider, AWS: loopbackAccount(t, "")})
		step, err := r.Deploy(parsed(t, runner("R", "Command: x, WaitMode: NoWait")))
		r.Close()
		if got := step.Resources["R"]; err != nil || got.Failure != c.failure || got.Runs != c.runs || step.Instances != c.instances {
			t.Errorf("got %+v and %v", step, err)
		}
	}
}

func TestInARealAccountEvenANameThatTheTemplateGivesIsRefused(t *testing.T) {
	_, _, err := try(t.Context(), rehearsal.Options{AWS: loopbackAccount(t, "")}, 0,
		parsed(t, other("Bucket", "AWS::S3::Bucket", "BucketName: ours"), runner("R", "Command: !Ref Bucket")))
	wantText(t, fmt.Sprint(err), "t.yaml:3", "not created in your account", "--assume Bucket=VALUE")
}

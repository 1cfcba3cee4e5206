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
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/engine"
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

func TestInARealAccountANoWaitRunIsFollowed(t *testing.T) {
	provider := func(ctx context.Context, host rehearsal.Host, event []byte) []byte {
		if strings.Contains(string(event), `"action":"CREATE"`) {
			_, _ = cfn.NewFromConfig(host.AWS).CreateStack(ctx, &cfn.CreateStackInput{StackName: new("child")})
		}
		return []byte(`{"status": "SUCCESS", "resourceModel": {"Id": "x"}}`)
	}
	for status, want := range map[string]string{"CREATE_COMPLETE": "", "CREATE_FAILED": "no capacity"} {
		r := rehearsal.New(rehearsal.Options{Provider: provider, AWS: loopbackAccount(t, status)})
		step, err := r.Deploy(parsed(t, runner("R", "Command: x, WaitMode: NoWait")))
		if r.Close(); err != nil || step.Status != "CREATE_COMPLETE" || step.Resources["R"].Failure != want {
			t.Errorf("got %+v and %v", step, err)
		}
	}
}

func TestInARealAccountEvenANameThatTheTemplateGivesIsRefused(t *testing.T) {
	_, _, err := try(t.Context(), rehearsal.Options{AWS: loopbackAccount(t, "")}, 0,
		parsed(t, other("Bucket", "AWS::S3::Bucket", "BucketName: ours"), runner("R", "Command: !Ref Bucket")))
	wantText(t, fmt.Sprint(err), "t.yaml:3", "not created in your account", "--assume Bucket=VALUE")
}

func TestInARealAccountARunOnAnExistingInstanceIsCountedAndFollowed(t *testing.T) {
	const comment = "commandrunner run token Create R"
	provider := func(ctx context.Context, host rehearsal.Host, _ []byte) []byte {
		_, _ = ssm.NewFromConfig(host.AWS).SendCommand(ctx, &ssm.SendCommandInput{DocumentName: new("d")})
		return []byte(`{"status": "SUCCESS", "resourceModel": {"Id": "x"}}`)
	}
	for answer, want := range map[string]struct {
		failure string
		runs    int
	}{
		"result H4sI": {"", 1},
		"failure commandrunner: exited, code 3, attempts 1: $'bad'": {"The command exited with code 3. It ended with: bad", 1},
		"broken commandrunner: script broken: $'no room'":           {"The command did not start: the agent could not do its work: no room.", 0},
	} {
		account := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(map[string]any{ // one answer serves both calls
				"Command": map[string]any{"CommandId": "id", "Comment": comment, "InstanceIds": []string{serverID}},
				"Comment": comment, "Status": "Failed", "StandardOutputContent": "commandrunner-answer token " + answer + " end\n",
			})
		}))
		r := rehearsal.New(rehearsal.Options{Provider: provider, AWS: &aws.Config{Region: "eu-west-1", BaseEndpoint: &account.URL, Credentials: aws.AnonymousCredentials{}}})
		step, err := r.Deploy(parsed(t, runner("R", "Command: x, WaitMode: NoWait, InstanceId: "+serverID)))
		r.Close()
		account.Close()
		if got := step.Resources["R"]; err != nil || got.Failure != want.failure || got.Runs != want.runs || step.Instances != 0 {
			t.Errorf("got %+v and %v", step, err)
		}
	}
}

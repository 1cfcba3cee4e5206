package project_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner"
	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// everyKindOfPlace has one with no namespace for buckets too.
var everyKindOfPlace = append(slices.Clone(places), place{partition: "aws", region: "me-south-1"})

// madeByTheHandler is the bucket that a first create makes.
func madeByTheHandler(t *testing.T, p place) *cloud.Bucket {
	t.Helper()
	r := rehearsal.New(rehearsal.Options{Provider: inprocess.Invoke, Cloud: cloud.Options{Region: p.region}})
	defer r.Close()
	created, err := r.Drive(engine.Request{Action: "CREATE", RequestData: engine.RequestData{Properties: engine.Model{"Command": "true"}}})
	if err != nil || created.Status != engine.Success {
		t.Fatal(created.Message, err)
	}
	return r.Cloud.Buckets()[0]
}

func (p place) bind(t *testing.T, file string, parameters map[string]string) *template.Stack {
	t.Helper()
	parsed, err := template.Parse(file, read(t, file))
	if err != nil {
		t.Fatal(err)
	}
	stack, err := parsed.Bind(template.Inputs{Parameters: parameters, AccountID: cloud.AccountID, Region: p.region, Partition: p.partition})
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func asJSON(value template.Value) []byte {
	data, _ := json.Marshal(value.Plain()) // strings, lists and maps
	return data
}

func TestTheBucketsTemplateMakesWhatTheHandlerDoes(t *testing.T) {
	type tag struct{ Key, Value string }
	type rule struct {
		ID, Status, Prefix, ExpirationInDays string
		TagFilters                           []tag
	}
	for _, p := range everyKindOfPlace {
		made, stack := madeByTheHandler(t, p), p.bind(t, "deploy/bucket.yaml", nil)
		declared := propertiesOf(t, stack.Resource("Bucket"))
		if name := declared.Get("BucketName").Text; name != made.Name || strings.HasSuffix(name, "-an") != (declared.Get("BucketNamespace").Text != "") {
			t.Errorf("the handler makes %s, and the template %s", made.Name, asJSON(declared))
		}
		policy := strings.ReplaceAll(string(asJSON(propertiesOf(t, stack.Resource("Policy")).Get("PolicyDocument"))), ":::Bucket", ":::"+made.Name)
		if diff := cmp.Diff(decode[any](t, []byte(made.Policy)), decode[any](t, []byte(policy))); diff != "" {
			t.Errorf("the policy (-handler +template):\n%s", diff)
		}
		var rules []rule
		for _, r := range made.Rules {
			one := rule{ID: *r.ID, Status: string(r.Status), Prefix: aws.ToString(r.Filter.Prefix), ExpirationInDays: fmt.Sprint(*r.Expiration.Days)}
			if r.Filter.Tag != nil {
				one.TagFilters = []tag{{*r.Filter.Tag.Key, *r.Filter.Tag.Value}}
			}
			rules = append(rules, one)
		}
		if diff := cmp.Diff(rules, decode[[]rule](t, asJSON(declared.Get("LifecycleConfiguration").Get("Rules")))); diff != "" {
			t.Errorf("the rules (-handler +template):\n%s", diff)
		}
	}
}

func TestEveryRoleHasTheTagAndS3OnTheBucketAlone(t *testing.T) {
	var actions []string
	for _, handler := range decode[schema](t, commandrunner.Schema).Handlers {
		actions = append(actions, slices.DeleteFunc(handler.Permissions, func(action string) bool { return !strings.HasPrefix(action, "s3:") })...)
	}
	for _, p := range everyKindOfPlace {
		own := "arn:" + p.partition + ":s3:::" + madeByTheHandler(t, p).Name
		for file, parameters := range map[string]map[string]string{
			"resource-role.yaml": nil, "scoped-role.yaml": nil, "install.yaml": {"PackageBucket": "releases", "PackageKey": "provider.zip"},
		} {
			stack := p.bind(t, file, parameters)
			role := propertiesOf(t, stack.Resource("ExecutionRole"))
			if tags := string(asJSON(role.Get("Tags"))); !strings.Contains(tags, `{"Key":"`+bucket.ProviderTag+`","Value":"true"}`) {
				t.Errorf("the role of %s has the tags %s", file, tags)
			}
			var policy template.Value
			if separate := stack.Resource("ExecutionPolicy"); separate != nil {
				policy = propertiesOf(t, separate)
			} else {
				policy = role.Get("Policies").Items[0]
			}
			statements := decode[[]statement](t, asJSON(policy.Get("PolicyDocument").Get("Statement")))
			if (request{action: "ssm:PutParameter", resource: p.fill("arn:P:ssm:R:A:parameter/app/password")}).allowedBy(statements) {
				t.Errorf("%s may write any parameter", file)
			}
			for _, action := range actions {
				for resource, want := range map[string]bool{own: true, own + "/a/b": true, own + "-x": false, own + "-x/a": false, "arn:" + p.partition + ":s3:::other/a": false} {
					if got := (request{action: action, resource: resource}).allowedBy(statements); got != want {
						t.Errorf("%s allows %s on %s: %t", file, action, resource, got)
					}
				}
			}
		}
	}
}

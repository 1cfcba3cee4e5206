package scenario

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

const bucketName = "commandrunner-123456789012-us-east-1-an"

// bucket returns the provider's, and wants it to be the only one, and whole.
func (w *world) bucket() *cloud.Bucket {
	w.t.Helper()
	all := w.Cloud.Buckets()
	if len(all) != 1 || all[0].Policy == "" || len(all[0].Rules) != 2 {
		w.t.Fatalf("the buckets are %+v", all)
	}
	return all[0]
}

// forbidStoringUnprotected fails the test if an object is stored in a bucket that has no policy yet.
func (w *world) forbidStoringUnprotected(call *cloud.Call) {
	if all := w.Cloud.Buckets(); call.Action == "s3:PutObject" && (len(all) == 0 || all[0].Policy == "") {
		w.t.Error("an object was put into a bucket that is half made")
	}
}

func TestTheBucketIsMadeOnceWhenFirstCreatesRace(t *testing.T) {
	w, made := newWorldIn(t, cloud.Options{Vary: true}), 0
	w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		w.forbidStoringUnprotected(call)
		out, err := next()
		if call.Action == "s3:CreateBucket" && err == nil {
			made++
		}
		return out, err
	}
	creates := make([]func() error, 200)
	for i := range creates {
		creates[i] = func() error {
			request := w.request("CREATE", props{"Command": "say:x"}, nil)
			request.LogicalID = fmt.Sprint("R", i)
			response, err := w.Drive(request)
			if err == nil && response.Status != engine.Success {
				err = fmt.Errorf("%s: %s", request.LogicalID, response.Message)
			}
			return err
		}
	}
	if err := w.Clock.Together(creates...); err != nil {
		t.Fatal(err)
	}
	if b := w.bucket(); made != 1 || b.Name != bucketName || len(b.Objects(bucket.AgentsPrefix)) == 0 || len(w.Cloud.Runs) != 200 {
		t.Errorf("%s was made %d times, and %d commands ran", b.Name, made, len(w.Cloud.Runs))
	}
}

func TestTheNextHandlerFinishesABucketThatIsHalfMade(t *testing.T) {
	for _, last := range []string{"s3:CreateBucket", "s3:PutLifecycleConfiguration", "s3:PutBucketPolicy", "s3:PutObject"} {
		w, died := newWorld(t), false
		w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
			w.forbidStoringUnprotected(call)
			out, err := next()
			if call.Action == last && !died {
				died = true
				return nil, call.Kill()
			}
			return out, err
		}
		w.deletesCleanly(w.succeeds(w.create(props{"Command": "say:x"})))
		if w.hasRun("say:x"); !died || len(w.bucket().Objects(bucket.AgentsPrefix)) == 0 {
			t.Errorf("after %s, the bucket has %d agents", last, len(w.bucket().Objects(bucket.AgentsPrefix)))
		}
	}
}

func TestABucketThatCannotBeHadStartsNothing(t *testing.T) {
	const bySCP = "User: x is not authorized to perform: s3:CreateBucket with an explicit deny in a service control policy"
	for name, c := range map[string]struct {
		region string
		spoil  func(*world)
		says   []string
	}{
		"an SCP": {"", func(w *world) {
			w.refuse("s3:CreateBucket", cloud.Error(http.StatusForbidden, "AccessDenied", bySCP))
		}, []string{bucketName + " could not be made", "service control policy", "bucket.yaml"}},
		"a stranger's bucket": {"me-south-1", func(w *world) {
			w.Cloud.AddBucket("commandrunner-123456789012-me-south-1", "999999999999")
		}, []string{"commandrunner-123456789012-me-south-1 belongs to another account", "AWS Support"}},
		"a role without the tag": {"", func(w *world) { w.Cloud.Untagged = true },
			[]string{"lacks the tag commandrunner:provider=true", "aws iam tag-role --role-name " + cloud.ExecutionRole}},
	} {
		for _, host := range []props{{}, {"InstanceId": serverID}} {
			t.Run(fmt.Sprint(name, host), func(t *testing.T) {
				w := newWorldIn(t, cloud.Options{Region: c.region})
				addServer(w.Cloud)
				c.spoil(w)
				w.deletesCleanly(w.fails(w.create(with(host, "Command", "say:x", "DeleteCommand", "remove")), "AccessDenied", c.says...))
				for _, b := range w.Cloud.Buckets() {
					if b.Owner == cloud.AccountID || len(b.Objects("")) > 0 {
						t.Errorf("%s was made or used", b.Name)
					}
				}
				if len(w.Cloud.Stacks)+len(w.Cloud.Commands) > 0 {
					t.Error("something was started")
				}
			})
		}
	}
}

func TestARoleThatLosesItsTagIsToldSo(t *testing.T) {
	w := newWorld(t)
	w.deletesCleanly(w.succeeds(w.create(props{"Command": "say:x"})))
	w.Cloud.Untagged = true
	w.fails(w.create(props{"Command": "say:y"}), "AccessDenied", "lacks the tag commandrunner:provider=true")
	w.hasRun("say:x")
}

func TestTheBucketIsMadeInEveryKindOfRegion(t *testing.T) {
	for region, suffix := range map[string]string{"us-east-1": "-an", "ap-southeast-7": "-an", "cn-north-1": "-an", "us-gov-west-1": "-an", "me-central-1": ""} {
		w := newWorldIn(t, cloud.Options{Region: region})
		w.deletesCleanly(w.succeeds(w.create(props{"Command": "say:x"})))
		if b := w.bucket(); b.Name != "commandrunner-123456789012-"+region+suffix || !strings.Contains(b.Policy, "arn:"+w.Cloud.Partition+":s3:::") {
			t.Errorf("%s has the policy %s", b.Name, b.Policy)
		}
	}
}

func TestARoleWithoutTheBucketsActionsIsToldThatNothingRan(t *testing.T) {
	for _, host := range []props{{}, {"InstanceId": serverID}} {
		w := newWorld(t)
		addServer(w.Cloud)
		w.Cloud.Deny = []string{"s3:*"}
		failed := w.create(with(host, "Command", "say:x"))
		w.fails(failed, "AccessDenied", "s3:")
		if strings.Contains(failed.Message, "may or may not") {
			t.Errorf("got %s", failed.Message)
		}
		w.hasRun()
	}
}

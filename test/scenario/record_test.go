package scenario

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

func TestAWholeLifeWritesNothingToParameterStore(t *testing.T) {
	onEachHost(t, func(w *world, host props) {
		w.Cloud.AddKey("alias/records")
		w.Cloud.Deny = []string{"ssm:PutParameter", "ssm:Delete*", "ssm:*Tags*"}
		one := with(host, "Command", "say:one", "DeleteCommand", "remove", "KeyId", "alias/records", "Tags", tags("team", "data"))
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, with(one, "Command", "say:two")))
		w.deletesCleanly(id)
		w.deletesCleanly(w.fails(w.create(with(one, "Command", "exit:1")), "NotStabilized"))
		for action := range w.Cloud.Calls {
			if strings.HasPrefix(action, "ssm:") && strings.Contains(action, "Parameter") && !strings.HasPrefix(action, "ssm:Get") {
				w.t.Errorf("%s was called", action)
			}
		}
	})
}

func TestARoleWithEveryRightInS3CanNeitherReadNorPlantARecord(t *testing.T) {
	w := newWorld(t)
	key := records + w.succeeds(w.create(props{"Command": "say:x"}))
	w.Cloud.Permissions = map[string][]string{"ADMIN": {"s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:DeleteBucket", "s3:ListBucket", "s3:PutLifecycleConfiguration"}}
	try := func(change func(*cloud.Session)) (denied []bool) {
		ctx, session := w.Cloud.Begin("ADMIN", "", time.Minute)
		defer session.End()
		change(session)
		client, name, owner := s3.NewFromConfig(session.Config()), new(bucketName), new(cloud.AccountID)
		_, read := client.GetObject(ctx, &s3.GetObjectInput{Bucket: name, ExpectedBucketOwner: owner, Key: &key})
		_, planted := client.PutObject(ctx, &s3.PutObjectInput{Bucket: name, ExpectedBucketOwner: owner, Key: new(records + "a"), Body: strings.NewReader("{}")})
		_, deleted := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: name, ExpectedBucketOwner: owner, Key: &key})
		_, dropped := client.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: name, ExpectedBucketOwner: owner})
		_, expired := client.PutBucketLifecycleConfiguration(ctx, &s3.PutBucketLifecycleConfigurationInput{Bucket: name, ExpectedBucketOwner: owner,
			LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{{
				Status: types.ExpirationStatusEnabled, Filter: &types.LifecycleRuleFilter{Prefix: new(records)}, Expiration: &types.LifecycleExpiration{Days: new(int32(9))},
			}}}})
		return []bool{failure.IsDenied(read), failure.IsDenied(planted), failure.IsDenied(deleted), failure.IsDenied(dropped), failure.IsDenied(expired)}
	}
	for who, c := range map[string]struct {
		change func(*cloud.Session)
		denied []bool
	}{
		"a role without the tag":   {func(s *cloud.Session) { s.Tags = nil }, []bool{true, true, true, true, true}},
		"one whose tag is false":   {func(s *cloud.Session) { s.Tags = map[string]string{bucket.ProviderTag: "false"} }, []bool{true, true, true, true, true}},
		"the provider without TLS": {func(s *cloud.Session) { s.PlainHTTP = true }, []bool{true, true, true, true, true}},
		"the provider":             {func(*cloud.Session) {}, []bool{false, false, true, true, false}},
	} {
		if got := try(c.change); !slices.Equal(got, c.denied) {
			t.Errorf("%s is denied a read, a write, a deletion, the bucket's deletion and a rule of expiry: %v", who, got)
		}
	}
}

func TestARecordThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	replace := func(content string) func(*world, string) {
		return func(w *world, id string) { w.bucket().Put(records+id, []byte(content)) }
	}
	for name, c := range map[string]struct {
		spoil      func(w *world, id string)
		code, says string
	}{
		"damaged":        {replace(`{"format": 3, "owner": {"id": "a"`), "InternalFailure", "is damaged"},
		"no record":      {replace(`{}`), "InternalFailure", "is damaged"},
		"newer":          {replace(`{"format": 4}`), "InternalFailure", "newer version"},
		"denied":         {func(w *world, _ string) { w.Cloud.Deny = []string{"s3:GetObject"} }, "AccessDenied", "s3:GetObject"},
		"all denied":     {func(w *world, _ string) { w.Cloud.Deny = []string{"s3:*"} }, "AccessDenied", "s3:GetObject"},
		"without a tag":  {func(w *world, _ string) { w.Cloud.Untagged = true }, "AccessDenied", "lacks the tag"},
		"a disabled key": {func(w *world, _ string) { w.Cloud.DisabledKeys = []string{"alias/records"} }, "GeneralServiceException", "can't be decrypted"},
		"a denied key":   {func(w *world, _ string) { w.Cloud.Deny = []string{"kms:Decrypt"} }, "AccessDenied", "can't be decrypted"},
	} {
		t.Run(name, func(t *testing.T) {
			w, p := newWorld(t), props{"Command": "say:x", "DeleteCommand": "remove", "KeyId": "alias/records"}
			w.Cloud.AddKey("alias/records")
			id := w.succeeds(w.create(p))
			c.spoil(w, id)
			before := w.bucket().Object(records + id)
			for _, response := range []engine.Response{w.read(id), w.update(id, p, with(p, "Command", "say:y")), w.delete(id)} {
				w.fails(response, c.code, c.says)
			}
			if w.hasRun("say:x"); w.bucket().Object(records+id) != before {
				t.Error("the record was written")
			}
		})
	}
}

func TestADeleteThatCannotReadItsRecordLeavesNoStackAndNamesTheWayOut(t *testing.T) {
	w := newWorld(t)
	id := w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove", "WaitMode": "NoWait"}))
	w.bucket().Put(records+id, []byte("?"))
	w.fails(w.delete(id), "InternalFailure", "delete the bucket's policy", "aws s3 rm s3://"+bucketName+"/"+records+id)
	if left := w.Cloud.Leftovers(); len(left) != 1 {
		t.Errorf("the record alone should be left: %q", left)
	}
	b := w.bucket()
	b.Policy = ""
	b.Remove(records + id)
	w.deletesCleanly(id)
	w.bucket() // which has its policy again
}

func TestAKeyIsTriedBeforeAnythingStarts(t *testing.T) {
	for key, deny := range map[string]string{"alias/none": "", "alias/aws/ssm": "", "alias/records": "kms:Decrypt"} {
		w, one := newWorldIn(t, cloud.Options{Deny: []string{deny}}), props{"Command": "say:one"}
		w.Cloud.AddKey("alias/records")
		w.deletesCleanly(w.fails(w.create(with(one, "KeyId", key)), "InvalidRequest", "KeyId "+key+" can't encrypt the record"))
		id := w.succeeds(w.create(one))
		w.fails(w.update(id, one, props{"Command": "say:two", "KeyId": key}), "InvalidRequest", "can't encrypt the record")
		w.outputIs(id, "one")
		w.deletesCleanly(id)
		w.hasRun("say:one")
	}
}

func TestTheKeyEncryptsTheJobAndTheRecord(t *testing.T) {
	w, one := newWorld(t), props{"Command": "say:one", "DeleteCommand": "remove", "KeyId": "alias/first"}
	w.Cloud.AddKey("alias/first")
	w.Cloud.AddKey("alias/second")
	var keys []string
	w.atHandover(func() {
		for _, object := range slices.Concat(w.bucket().Objects(bucket.JobsPrefix), w.bucket().Objects(records)) {
			keys = append(keys, strings.TrimPrefix(object.KeyID, "alias/"))
		}
	})
	id := w.succeeds(w.create(one))
	two := with(one, "Command", "exit:1", "KeyId", "alias/second")
	w.fails(w.update(id, one, two), "NotStabilized")
	w.succeeds(w.update(id, two, one))
	w.Cloud.DisabledKeys = []string{"alias/second"} // as the rollback's clean-up may
	w.deletesCleanly(id)
	if got := strings.Join(keys, " "); got != "first first second second first first" {
		t.Errorf("the keys were %s", got)
	}
}

func TestATombstoneStopsALateCreateAndThenExpires(t *testing.T) {
	w := newWorld(t)
	request := w.request("CREATE", props{"Command": "say:x"}, nil)
	first, err := w.Invoke(request)
	if err != nil {
		t.Fatal(err)
	}
	id := idOf(first.Model)
	w.fails(w.delete(id), "NotFound")
	w.fails(w.drive(request.Callback(first)), "NotFound", "deleted during the operation")
	if w.hasRun(); len(w.listed()) > 0 || len(w.Cloud.Leftovers()) > 0 || w.bucket().Object(records+id) == nil {
		t.Errorf("listed %q, and left %q", w.listed(), w.Cloud.Leftovers())
	}
	if w.wait(25 * time.Hour); w.bucket().Object(records+id) != nil {
		t.Error("the tombstone stays")
	}
}

func (w *world) listed() (ids []string) {
	w.t.Helper()
	for request := w.request("LIST", props{}, nil); ; {
		response := w.drive(request)
		w.succeeds(response)
		for _, model := range response.Models {
			ids = append(ids, idOf(model))
		}
		if request.NextToken = response.NextToken; request.NextToken == "" {
			return ids
		}
	}
}

func TestListShowsEachResourceOnceWhereverItsRecordIs(t *testing.T) {
	w := newWorldIn(t, cloud.Options{EmptyPages: true})
	want := []string{w.succeeds(w.create(props{"DeleteCommand": "remove"}))}
	for i := range 2100 {
		id := fmt.Sprint("r", i)
		if i%3 != 0 { // the others are tombstones, or not in the bucket
			w.bucket().Put(records+id, []byte("{}"))
		} else if i%2 == 0 {
			w.bucket().Put(records+id, nil)
		}
		if i < 40 {
			w.Cloud.AddParameter(cloud.Parameter{Name: earlierRecords + id, Value: "v2", KeyID: "alias/aws/ssm"})
		}
		if i%3 != 0 || i%2 != 0 && i < 40 {
			want = append(want, id)
		}
	}
	if got := w.listed(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("listed %d, want %d", len(got), len(want))
	}
}

func TestAnOperationThatFindsNothingOpenDoesNotWait(t *testing.T) {
	onEachHost(t, func(w *world, host props) {
		one := with(host, "Command", "say:one", "DeleteCommand", "remove")
		id := w.succeeds(w.create(one))
		w.fails(w.update(id, one, with(one, "Command", "exit:1")), "NotStabilized")
		w.succeeds(w.update(id, with(one, "Command", "exit:1"), one))
		w.deletesCleanly(id)
		if strings.Contains(w.log.String(), "Making sure") {
			w.t.Error(w.log.String())
		}
	})
}

func TestARollbackGetsItsOwnOutputBackIfItsQueriesNeedThat(t *testing.T) {
	for _, rerunOn := range []string{"Changes", "Triggers"} {
		w := newWorld(t)
		one := props{"Command": "say:ID=1", "UpdateCommand": "quiet", "Queries": map[string]any{"Value1": "ID"}, "RerunOn": rerunOn}
		two := props{"Command": "say:ID=1", "UpdateCommand": "say:X=2", "Queries": map[string]any{"Value1": "X"}}
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, two))
		w.succeeds(w.update(id, two, one))
		if got := w.read(id).Model; got["Output"] != "ID=1" || got["Value1"] != "1" {
			t.Error(got)
		}
	}
}

func TestANoWaitRunThatIsDeletedBeforeItStartsNeedsNoDeleteCommand(t *testing.T) {
	w := newWorld(t)
	id := w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove", "WaitMode": "NoWait"}))
	w.Cloud.Machine = func(ctx context.Context, _ *cloud.Instance) { _ = w.Clock.Sleep(ctx, time.Hour) } // it is slow to boot
	w.wait(30 * time.Second)
	w.deletesCleanly(id)
	if len(w.Cloud.Instances) != 1 {
		t.Errorf("%d instances were launched", len(w.Cloud.Instances))
	}
}

func TestANoWaitRunThatSucceededIsNotRepeatedForItsOutput(t *testing.T) {
	onEachHost(t, func(w *world, host props) {
		one := with(host, "Command", "huge", "WaitMode", "NoWait", "RerunOn", "Triggers")
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, with(one, "Timeout", "9")), "No command needed", "too long")
		w.hasRun("huge")
	})
}

func TestADeleteGoesOnWhenItsKeyNoLongerEncrypts(t *testing.T) {
	w := newWorld(t)
	w.Cloud.AddKey("alias/app")
	id := w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove", "KeyId": "alias/app"}))
	w.Cloud.Deny = []string{"kms:GenerateDataKey"}
	w.deletesCleanly(id)
	w.hasRun("say:x", "remove")
}

func TestAnyUpdatePutsTheBucketsPolicyBack(t *testing.T) {
	w := newWorld(t)
	before := props{"Command": "say:x"}
	id := w.succeeds(w.create(before))
	b := w.Cloud.Buckets()[0]
	policy := b.Policy
	b.Policy = ""
	w.succeeds(w.update(id, before, with(before, "Timeout", "5")))
	if b.Policy != policy {
		t.Errorf("the policy is %q", b.Policy)
	}
}

func TestACreateThatCouldNotMakeTheBucketRollsBack(t *testing.T) {
	w := newWorld(t)
	w.refuse("s3:CreateBucket", cloud.Error(http.StatusBadRequest, "TooManyBuckets", "You have attempted to create more buckets than allowed"))
	w.deletesCleanly(w.fails(w.create(props{"Command": "say:x"}), "ServiceLimitExceeded"))
}

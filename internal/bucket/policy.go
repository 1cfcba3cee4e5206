package bucket

import (
	"encoding/json"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/awsapi"
)

// bucket.yaml has the same policy and rules, and a test holds the two together.

const (
	// ProviderTag must be "true" on the execution role.
	ProviderTag = "commandrunner:provider"
	// TombstoneTag is "true" on the record of a resource that is gone.
	TombstoneTag = "commandrunner:tombstone"
)

type (
	policy struct {
		Version   string
		Statement []statement
	}
	statement struct {
		Sid, Effect, Principal string
		Action, Resource       []string
		Condition              condition `json:",omitempty"`
	}
	// A condition maps an operator and a key to values.
	condition map[string]map[string][]string
)

// Policy is the bucket's. It only denies, and never denies changing the policy, which is how to uninstall.
func (b *Bucket) Policy() string {
	bucket := "arn:" + awsapi.Partition(b.api.Region) + ":s3:::" + b.Name
	deny := func(sid string, actions, resources []string, when condition) statement {
		return statement{Sid: sid, Effect: "Deny", Principal: "*", Action: actions, Resource: resources, Condition: when}
	}
	strangers := condition{"StringNotEquals": {"aws:PrincipalTag/" + ProviderTag: {"true"}}}
	if b.UserID != "" {
		strangers = condition{"StringNotLike": {"aws:userid": {b.UserID, b.UserID + ":*"}}}
	}
	document, _ := json.Marshal(policy{"2012-10-17", []statement{ // strings always encode
		deny("OnlyTLS", []string{"s3:*"}, []string{bucket, bucket + "/*"}, condition{"Bool": {"aws:SecureTransport": {"false"}}}),
		// Otherwise any role with broad rights in S3 could read a job or a record, or plant one.
		deny("OnlyTheProvider", []string{"s3:*"}, []string{bucket + "/*"}, strangers),
		// A lost record would skip a DeleteCommand.
		deny("KeepTheBucket", []string{"s3:DeleteBucket"}, []string{bucket}, nil),
		deny("KeepTheRules", []string{"s3:PutLifecycleConfiguration"}, []string{bucket}, strangers),
		deny("KeepRecords", []string{"s3:DeleteObject", "s3:DeleteObjectVersion"}, []string{bucket + "/" + RecordsPrefix + "*"}, nil),
	}})
	return string(document)
}

// expiryRules are not bound by the policy.
func expiryRules() []types.LifecycleRule {
	afterADay := func(id string, filter types.LifecycleRuleFilter) types.LifecycleRule {
		return types.LifecycleRule{ID: &id, Status: types.ExpirationStatusEnabled, Filter: &filter, Expiration: &types.LifecycleExpiration{Days: aws.Int32(1)}}
	}
	return []types.LifecycleRule{
		afterADay("Jobs", types.LifecycleRuleFilter{Prefix: aws.String(JobsPrefix)}),
		afterADay("Tombstones", types.LifecycleRuleFilter{Tag: &types.Tag{Key: aws.String(TombstoneTag), Value: aws.String("true")}}),
	}
}

package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner"
)

func parse(t *testing.T, fields string) Properties {
	t.Helper()
	var p Properties
	if err := json.Unmarshal([]byte(`{"Command":"true",`+fields+`}`), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func repeated(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestEachLimitFromBothSides(t *testing.T) {
	const topic, tag = `"arn:aws:sns:us-east-1:123456789012:t%d"`, `{"Key":"k%d","Value":""}`
	const secret = "arn:aws:secretsmanager:us-east-1:123456789012:secret:rds!db-1-AbCdEf"
	text := strings.Repeat
	for _, c := range []struct{ good, bad, says string }{
		{`"Timeout":"1"`, `"Timeout":"0"`, "1 to 43200"},
		{`"Timeout":"43200"`, `"Timeout":"43201"`, "1 to 43200"},
		{`"Timeout":""`, `"Timeout":"10m"`, `"10m"`},
		{`"Retries":0`, `"Retries":-1`, "0 to 10"},
		{`"Retries":10`, `"Retries":11`, "0 to 10"},
		{`"VolumeSize":1`, `"VolumeSize":0`, "1 to 16384"},
		{`"VolumeSize":16384`, `"VolumeSize":16385`, "1 to 16384"},
		{`"SuccessExitCodes":["255","*"]`, `"SuccessExitCodes":["256"]`, "0 to 255"},
		{`"NotificationARNs":[` + repeated(topic, 5) + `]`, `"NotificationARNs":[` + repeated(topic, 6) + `]`, "up to 5"},
		{`"NotificationARNs":[]`, `"NotificationARNs":["topic"]`, "ARNs of SNS topics"},
		{`"SecurityGroupId":"` + repeated("sg-%d", 16) + `"`, `"SecurityGroupId":"` + repeated("sg-%d", 17) + `"`, "up to 16"},
		{`"SecurityGroupId":"sg-1, sg-2"`, `"SecurityGroupId":"default"`, "SecurityGroupId"},
		{`"Tags":[` + repeated(tag, 50) + `]`, `"Tags":[` + repeated(tag, 51) + `]`, "allows 50"},
		{`"Tags":[{"Key":"` + text("é", 128) + `"}]`, `"Tags":[{"Key":"` + text("é", 129) + `"}]`, "1 to 128"},
		{`"Tags":[{"Key":"k","Value":"` + text("v", 256) + `"}]`, `"Tags":[{"Key":"k","Value":"` + text("v", 257) + `"}]`, "more than 256"},
		{`"Tags":[{"Key":"a"},{"Key":"A"}]`, `"Tags":[{"Key":"a"},{"Key":"a"}]`, "twice"},
		{`"LogGroup":"` + text("g", 512) + `"`, `"LogGroup":"` + text("g", 513) + `"`, "up to 512"},
		{`"LogGroup":"/aws/mine"`, `"LogGroup":"aws/mine"`, "LogGroup"},
		{`"DisableTerminateInstancesCheck":"TRUE"`, `"DisableTerminateInstancesCheck":"yes"`, "true or false"},
		{`"WaitMode":""`, `"WaitMode":"nowait"`, "NoWait"},
		{`"Command":"","DeleteCommand":"true"`, `"Command":"","UpdateCommand":"true"`, "Command is required"},
		{`"DeleteCommand":"\u0001"`, `"DeleteCommand":"\u0000"`, "NUL"},
		{`"Role":"arn:aws-cn:iam::123456789012:role/a/b"`, `"Role":"arn:aws:iam::123456789012:user/b"`, "Role must be"},
		{`"SubnetId":""`, `"SubnetId":"{{resolve:ssm:x}}"`, "SubnetId"},
		{`"Environment":{"_a1":""}`, `"Environment":{"1a":""}`, `"1a"`},
		{`"Environment":{"A":"` + text("v", 131069) + `"}`, `"Environment":{"A":"` + text("v", 131070) + `"}`, "A in Environment is too large"},
		{`"Environment":{"PATH":"/"}`, `"Environment":{"COMMANDRUNNER_ID":"x"}`, "reserved"},
		{`"Role":"r","Secrets":{"A":"/a:3"}`, `"Secrets":{"A":"/a"}`, "needs a Role"},
		{`"Role":"r","Secrets":{"A":"` + secret + `:pass word::"}`, `"Role":"r","Secrets":{"A":"` + secret + `:password"}`, ":json-key::"},
		{`"Role":"r","Secrets":{"A":"a"},"Environment":{"B":""}`, `"Role":"r","Secrets":{"A":"a"},"Environment":{"A":""}`, "both"},
		{`"Role":"r","Source":"s3://bucket/a b+%20?#é.zip"`, `"Role":"r","Source":"./scripts"`, "commandrunner package TEMPLATE --bucket NAME"},
		{`"Source":""`, `"Source":"scripts"`, "local path"},
		{`"Role":"r","Source":"s3://bucket/k?versionId=3/L4k+q"`, `"Role":"r","Source":"s3://bucket/k?versionId="`, "s3://BUCKET/KEY"},
		{`"Role":"r","Source":"s3://bucket/` + text("k", 1024) + `"`, `"Role":"r","Source":"s3://bucket/` + text("k", 1025) + `"`, "s3://BUCKET/KEY"},
		{`"Role":"r","Source":"s3://bucket//k"`, `"Role":"r","Source":"s3://bucket"`, "s3://BUCKET/KEY"},
		{`"Role":"r","Source":"s3://a.b/k"`, `"Role":"r","Source":"https://bucket.s3.amazonaws.com/k?X-Amz-Signature=1"`, "not a web address."},
		{`"Role":"r","Source":"s3://bucket/file://b"`, `"Role":"r","Source":"s3://bucket/"`, "s3://BUCKET/KEY"},
		{`"Role":"r","Source":"s3://bucket/a/b"`, `"Role":"r","Source":"s3://bucket/a/"`, "is a prefix"},
		{`"InstanceId":"i-01234567","Source":"s3://bucket/k"`, `"Source":"s3://bucket/k"`, "Source needs a Role"},
		{`"InstanceId":"i-01234567","SecretOutputs":{"A":"` + secret + `"}`, `"SecretOutputs":{"A":"` + secret + `"}`, "SecretOutputs needs a Role"},
		{`"Role":"r","SecretOutputs":{"tls.key-1":"` + secret + `"}`, `"Role":"r","SecretOutputs":{"../a":"` + secret + `"}`, `"../a"`},
		{`"SecretOutputs":{}`, `"Role":"r","SecretOutputs":{"A":"` + secret + `:password::"}`, "no :json-key::"},
		{`"Role":"r","SecretOutputs":{"A":"` + secret + `","B":"` + secret + `2"}`, `"Role":"r","SecretOutputs":{"A":"` + secret + `","B":"` + secret + `"}`, "same secret"},
	} {
		check := func(fields string) error {
			p := parse(t, fields)
			err := Validate(p, MergeSettings(p, Config{}, nil), home)
			return err
		}
		if err := check(c.good); err != nil {
			t.Errorf("%.80s: %v", c.good, err)
		}
		if err := check(c.bad); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.80s: got %v, want %q", c.bad, err, c.says)
		}
	}
}

func TestASecretInPlaceOfItsReferenceIsNotRepeated(t *testing.T) {
	p := parse(t, `"Role":"r","Secrets":{"A":"hunter 2!"}`)
	if err := Validate(p, MergeSettings(p, Config{}, nil), home); err == nil || strings.Contains(err.Error(), "hunter") {
		t.Error(err)
	}
}

func TestACredentialInASourceIsNotRepeated(t *testing.T) {
	for _, source := range []string{"https://b.example/k?X-Amz-Signature=hush", "https://b.example/k?AWSAccessKeyId=a&Signature=hush", "HTTP://me:hush@b.example/k",
		"s3://bucket/k?X-Amz-Security-Token=" + strings.Repeat("hush", 300)} {
		p := parse(t, `"Role":"r","Source":"`+source+`"`)
		err := Validate(p, MergeSettings(p, Config{}, nil), home)
		if err == nil || strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), "not a web address.") {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestTimeoutsAreDecimalAndCapped(t *testing.T) {
	for text, want := range map[string]time.Duration{"": 600, "010": 10, "42000": 42000, "42001": 42000} {
		if got, err := parseTimeout(text); err != nil || got != want*time.Second {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

func TestTheResourceOverridesTheStackWhichOverridesTheAccount(t *testing.T) {
	config := Config{SubnetID: "subnet-1", InstanceType: "t4g.nano", KeyID: "alias/a", Tags: []Tag{{"a", "config"}, {"b", "config"}, {"c", "config"}}}
	p := parse(t, `"SubnetId":"","KeyId":"alias/b","SecurityGroupId":"sg-2, sg-1,sg-2","Tags":[{"Key":"c","Value":""},{"Key":"AWS:x","Value":"y"}]`)
	want := Settings{
		SubnetID: "subnet-1", SecurityGroups: []string{"sg-2", "sg-1"}, InstanceType: "t4g.nano", LogGroup: defaultLogGroup, KeyID: "alias/b",
		Tags: map[string]string{"a": "config", "b": "stack", "c": ""},
	}
	if diff := cmp.Diff(want, MergeSettings(p, config, map[string]string{"b": "stack", "c": "stack", "aws:z": "z"})); diff != "" {
		t.Error(diff)
	}
}

func TestOnlySomePropertiesRunTheCommandAgain(t *testing.T) {
	for fields, same := range map[string]bool{
		`"Command":"false"`: false, `"UpdateCommand":"x"`: false, `"Environment":{"A":""}`: false, `"Secrets":{"A":"a"}`: false, `"Triggers":[""]`: false,
		`"Source":"s3://bucket/k"`: false, `"SecretOutputs":{"A":"a"}`: false, `"Source":"","SecretOutputs":{}`: true,
		`"UpdateCommand":"","Environment":{},"Triggers":[]`: true, `"DeleteCommand":"x","Role":"r","Timeout":"5","Retries":1`: true,
	} {
		if got := !parse(t, `"Role":""`).DiffersFrom(parse(t, fields).Inputs()); got != same {
			t.Errorf("%s: got %v", fields, got)
		}
	}
}

func TestPropertiesAreThoseOfTheSchema(t *testing.T) {
	var schema struct {
		Properties         map[string]json.RawMessage
		ReadOnlyProperties []string
	}
	if err := json.Unmarshal(commandrunner.Schema, &schema); err != nil {
		t.Fatal(err)
	}
	for _, pointer := range schema.ReadOnlyProperties {
		delete(schema.Properties, strings.TrimPrefix(pointer, "/properties/"))
	}
	var names []string
	for field := range reflect.TypeFor[Properties]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" {
			name = field.Name
		}
		names = append(names, name)
	}
	slices.Sort(names)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(schema.Properties)), names); diff != "" {
		t.Error(diff)
	}
}

var home = Home{Account: "123456789012", Region: "us-east-1"}

func TestRerunOnTriggersSeesNothingElse(t *testing.T) {
	old := parse(t, `"Triggers":["a"]`).Inputs()
	for fields, differs := range map[string]bool{
		`"Triggers":["a"],"Environment":{"A":"b"},"UpdateCommand":"x"`: false,
		`"Triggers":["b"]`:     true,
		`"Triggers":["a", ""]`: true,
		`"Role":""`:            true,
	} {
		if got := parse(t, `"RerunOn":"Triggers",`+fields).DiffersFrom(old); got != differs {
			t.Errorf("%s: got %v", fields, got)
		}
	}
}

// Records hold these digests, so a release that changed them would run commands again.
func TestInputsKeepTheirDigests(t *testing.T) {
	p := Properties{Command: new("a"), UpdateCommand: new("b"), Environment: map[string]string{"C": "<d>"}, Secrets: map[string]string{"E": "/f"}, Triggers: []string{"g"}}
	if got, want := p.Inputs(), (Inputs{Changes: "384e82fb129dba26ec90b8c6fbacd394", Triggers: "395663ad9af962b6cab051bc4225ca54"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestALogGroupMayBeGivenAsAnARN(t *testing.T) {
	const prefix = "arn:aws:logs:us-east-1:123456789012:log-group:"
	for given, refusal := range map[string]string{
		"/app/a.b":                       "",
		prefix + "/app/a.b":              "",
		prefix + "/app/a.b:*":            "",
		prefix:                           "LogGroup must be",
		prefix + "/app/a.b:log-stream:x": "LogGroup must be",
		"arn:aws:logs:eu-west-1:123456789012:log-group:/app/a.b": "region eu-west-1",
		"arn:aws:logs:us-east-1:999999999999:log-group:/app/a.b": "account 999999999999",
	} {
		p := Properties{Command: new("true"), LogGroup: &given}
		settings := MergeSettings(p, Config{}, nil)
		err := Validate(p, settings, home)
		if name := Resolve(p, settings).LogGroup; refusal == "" && (err != nil || name != "/app/a.b") {
			t.Errorf("%s: got %q, %v", given, name, err)
		}
		if refusal != "" && (err == nil || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%s: got %v, want %q", given, err, refusal)
		}
	}
}

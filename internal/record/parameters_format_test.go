package record

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

func open(text string) (*Record, error) {
	head, err := parseHead(text)
	if err != nil {
		return nil, err
	}
	return unpack("k3x9", head.version, head.body)
}

func inline(document []byte) string {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, _ = compressor.Write(document)
	_ = compressor.Close()
	return "v2 inline " + base64.StdEncoding.EncodeToString(packed.Bytes())
}

// full is testdata/v2.txt, which has every field of that version set.
var full = Record{
	Version: Version{
		Properties: spec.Properties{
			Command: new("echo '{{ é }}'"), Role: new(""), Triggers: []string{}, Environment: map[string]string{"A": "b"},
			Retries: new(0), KeepOnFailure: new(false), SubnetID: new("subnet-1"), Tags: []spec.Tag{{Key: "k"}},
		},
		Settings: spec.Settings{
			SubnetID: "subnet-1", SecurityGroups: []string{"sg-1"}, InstanceType: "t3.medium", ImageID: "ami-1", LogGroup: "g", KeyID: "alias/k",
			Tags: map[string]string{"k": ""},
		},
		Output: "a\n\"b\"", ExitCode: "0", Hidden: true, Lenient: true,
	},
	Parent: "parent", Created: true,
	Open:   &Attempt{Token: "token", Operation: "operation", Action: spec.Update, Script: spec.Command, Since: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC), Detached: true},
	Last:   &Attempt{Token: "earlier", Action: spec.Create, Script: spec.Command, Effect: job.Applied, Accepted: true, Cause: "cause"},
	Inputs: &spec.Inputs{Changes: "changes", Triggers: "triggers"}, Reach: Established,
	Moved: true, DeleteToken: "delete-k3x9-2", Deleted: true, Original: true, place: inParameters,
}

func sample(t *testing.T, name string) *Record {
	t.Helper()
	head, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	rec, err := open(strings.TrimSpace(string(head)))
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func TestAVersion2RecordOpensWhole(t *testing.T) {
	if diff := cmp.Diff(&full, sample(t, "v2.txt"), cmp.AllowUnexported(Record{})); diff != "" {
		t.Error(diff)
	}
}

func TestAVersion2OutputThatWasWithheldStaysSo(t *testing.T) {
	rec, err := open(inline([]byte(`{"serial": 1, "output": "A=1", "exitCode": "0", "properties": {"Queries": {"Value1": "A"}}, "unaccepted": {"output": "c"}}`)))
	if err != nil || rec.PreviousOutput() != "c" || rec.Values["Value1"] != "1" {
		t.Errorf("got %+v and %v", rec, err)
	}
}

func TestDamageIsNamed(t *testing.T) {
	good := inline([]byte(`{"serial": 1}`))
	for head, says := range map[string]string{
		"":                              "no format version",
		"200":                           "no format version",
		"v1":                            "first words",
		"v1 parts ../../x 1":            "first words",
		"v1 parts 0123456789abcdef 33":  "first words",
		"v1 inline !":                   "EOF",
		good[:len(good)-8]:              "EOF",
		inline([]byte("[]")):            "cannot unmarshal",
		inline([]byte("{}")):            "no serial",
		inline(make([]byte, maxJSON+1)): "unpacks to more",
	} {
		if _, err := open(head); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40q: got %v, want %q", head, err, says)
		}
	}
	if _, err := open("v3 anything at all"); !errors.Is(err, errNewer) {
		t.Error(err)
	}
}

func FuzzMove(f *testing.F) {
	f.Add("v1 parts 0123456789abcdef 2", []byte(`{"serial":2,"properties":{"Tags":[null]}}`))
	f.Fuzz(func(t *testing.T, head string, document []byte) {
		for _, candidate := range []string{head, inline(document)} {
			rec, err := open(candidate)
			if err != nil {
				continue
			}
			rec.Owner.ID = "operation"
			if again, err := decode(encode(rec)); err != nil || again.Output != rec.Output {
				t.Errorf("what was read can't be written back: %v", err)
			}
		}
	})
}

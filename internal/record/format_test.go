package record

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/spec"
)

func TestAVersion3RecordOpensWhole(t *testing.T) {
	want, attempt := full, *full.Open
	want.Owner, want.Key = Operation{"operation", time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)}, "alias/k"
	want.Values, want.Withheld, want.place = map[string]string{"Value1": "v"}, new("c"), nowhere
	want.Before = &Version{Properties: spec.Properties{Command: new("before")}, Output: "b", ExitCode: "1"}
	want.Open, attempt.Offered = &attempt, true
	stored, err := os.ReadFile("testdata/v3.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range [][]byte{stored, encode(&want)} {
		got, err := decode(object)
		if diff := cmp.Diff(&want, got, cmp.AllowUnexported(Record{})); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestAnObjectThatIsNoRecordIsRefused(t *testing.T) {
	for _, object := range []string{" ", "null", "[]", "{}", `{"format": 3}`, `{"format": 2, "owner": {"id": "a"}}`, `{"format": 3, "owner": {"id": "a"}, "reach": "x"}`, `{"format": 3, "own`} {
		if _, err := decode([]byte(object)); err == nil || errors.Is(err, errNewer) {
			t.Errorf("%s: got %v", object, err)
		}
	}
	if _, err := decode([]byte(`{"owner": 7, "format": 4}`)); !errors.Is(err, errNewer) {
		t.Error(err)
	}
}

func TestPropertiesMayTakeHalfAMebibyte(t *testing.T) {
	sized := func(n int) error { return CheckSize(spec.Properties{Command: new(strings.Repeat("x", n))}) }
	if fits, over := sized(512<<10-len(`{"Command":""}`)), sized(512<<10); fits != nil || over == nil {
		t.Errorf("got %v and %v", fits, over)
	}
}

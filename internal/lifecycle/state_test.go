package lifecycle

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/spec"
)

func sample(t *testing.T, name string) string {
	t.Helper()
	stored, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(stored)
}

// opensAs wants the stored context, at that stage, to be written back as the wanted one.
func opensAs(t *testing.T, stored, storedStage, wanted, wantedStage string) {
	t.Helper()
	at := func(text, stage string) string {
		return strings.Replace(text, `"stage": "clear"`, `"stage": "`+stage+`"`, 1)
	}
	state, err := DecodeState(spec.Update, at(stored, storedStage))
	if err != nil {
		t.Fatalf("%s: %v", storedStage, err)
	}
	var want, got map[string]any
	if json.Unmarshal([]byte(at(wanted, wantedStage)), &want) != nil || json.Unmarshal([]byte(state.Encode()), &got) != nil {
		t.Fatalf("%s: not JSON", storedStage)
	}
	if want["version"] == 2.0 { // the serial number was for stale reads, and the record says whether it is the original's
		want["version"], want["inherited"] = 3.0, true
		delete(want, "serial")
		delete(want, "original")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", storedStage, diff)
	}
}

// test/scenario takes real contexts of the first release to their operations' ends.
func TestAVersion1ContextOpensWhole(t *testing.T) {
	for old, now := range map[string]string{
		"mint": "plan", "plan": "plan", "survey": "plan", "clear": "clear", "check": "check", "launch": "start", "await": "await", "store": "store",
		"doubt": "confirm", "abandon": "abandon", "release": "release", "drain": "drain", "finish": "finish",
	} {
		opensAs(t, sample(t, "v1.json"), old, sample(t, "v1-as-v2.json"), now)
	}
}

func TestAVersion2ContextOpensWhole(t *testing.T) {
	for name := range strings.FieldsSeq("plan recover clear check start await store confirm abandon release drain finish") {
		opensAs(t, sample(t, "v2.json"), name, sample(t, "v2.json"), name)
	}
}

func TestAVersion3ContextOpensWhole(t *testing.T) {
	opensAs(t, sample(t, "v3.json"), "clear", sample(t, "v3.json"), "clear")
}

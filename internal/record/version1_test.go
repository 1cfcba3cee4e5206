package record

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

func TestAVersion1RecordOpensWhole(t *testing.T) {
	want, attempt := full, *full.Open
	attempt.Since = time.Time{}
	want.Open, want.Inputs = &attempt, nil
	want.Last = &Attempt{Token: "token", Action: spec.Update, Script: spec.Command, Detached: true, Effect: job.Failed}
	want.Settings.InstanceType = "" // it was the default
	if diff := cmp.Diff(&want, sample(t, "v1.txt"), cmp.AllowUnexported(Record{})); diff != "" {
		t.Error(diff)
	}
}

// The samples are named by the flags that are set in them.
func TestEveryStateOfAVersion1RecordKeepsItsMeaning(t *testing.T) {
	const first, again = spec.Command, spec.UpdateCommand
	want := map[string]answers{
		"created":                              {Found: true, Deletes: true, Script: ""},
		"created deleted":                      {Found: true},
		"created token exitCode":               {Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"},
		"created token exitCode deleted":       {Found: true, Script: again, Output: "one", Previous: "one"},
		"created token exitCode failedDeletes": {Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"},
		"created token exitCode pending":       {Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "one"},

		"created token exitCode unwaited":                  {Found: true, Deletes: true, Script: again, Previous: "one"},
		"created token exitCode unwaited deleted":          {Found: true, Script: again, Previous: "two"},
		"created token exitCode pending unwaited":          {Found: true, Deletes: true, Runs: true, Script: again, Previous: "one"},
		"created token exitCode pending detached unwaited": {Found: true, Deletes: true, Runs: true, Script: again, Previous: "one"},
		"created token pending detached unwaited":          {Found: true, Deletes: true, Runs: true, Script: again},

		"token pending":                   {Deletes: true, Runs: true, Script: again},
		"token pending deleted":           {Runs: true, Script: again},
		"token failed":                    {Runs: true, Script: first},
		"token pending detached unwaited": {Found: true, Deletes: true, Runs: true, Script: again},
		"token pending unwaited":          {Found: true, Deletes: true, Runs: true, Script: again},
		"token pending unwaited failed":   {Found: true, Deletes: true, Runs: true, Script: again},
		"token unwaited failed":           {Found: true, Runs: true, Script: first},
	}
	stored, err := os.ReadFile("testdata/v1-states.json")
	var heads map[string]string
	if err != nil || json.Unmarshal(stored, &heads) != nil || len(heads) != len(want) {
		t.Fatalf("%d samples: %v", len(heads), err)
	}
	for flags, head := range heads {
		rec, err := open(head)
		if err != nil {
			t.Fatalf("%s: %v", flags, err)
		}
		if diff := cmp.Diff(want[flags], ask(rec, rec.Properties)); diff != "" {
			t.Errorf("%s: %s", flags, diff)
		}
	}
}

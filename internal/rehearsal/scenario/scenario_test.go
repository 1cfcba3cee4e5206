package scenario_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/scenario"
)

const first = "steps:\n  - template: app.yaml\n"

// load reads a scenario that stands beside app.yaml, and bare.yaml, which has no parameters.
func load(t *testing.T, text string) (*scenario.Scenario, error) {
	t.Helper()
	folder := t.TempDir()
	const app = "Parameters: {A: {Type: String}, B: {Type: String}}\nResources: {R: {Type: A::B::C}}"
	path := filepath.Join(folder, "s.yaml")
	for name, content := range map[string]string{"s.yaml": text, "app.yaml": app, "bare.yaml": "Resources: {R: {Type: A::B::C}}"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scenario.Load(path)
	if err != nil {
		return nil, err
	}
	return s, s.Check(false)
}

func TestAScenarioIsRead(t *testing.T) {
	t.Setenv("TOKEN", "tulip")
	s, err := load(t, "\ufeff"+strings.ReplaceAll(`configuration: {AllowedRoles: [migrations]}
secrets: {/app/db: 010, /app/token: {env: TOKEN}}
assume: {Db.Port: 5432}
env: [TOKEN, B=c]
faults: no-role
network: true
steps:
  - template: app.yaml
    parameters: &first {A: 1.10, B: [x, y]}
  - parameters: {A: ""}
  -
  - parameters: *first
  - <<: {parameters: {A: z, <<: [{B: w}, *first]}}
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(s.Configuration, s.Secrets, s.Assume, s.Sandbox.Env, s.Faults, s.Sandbox.Network)
	for _, step := range s.Steps {
		got += fmt.Sprint(" ", filepath.Base(step.Template.Name), step.Parameters)
	}
	const want = "map[AllowedRoles:[migrations]] map[/app/db:010 /app/token:tulip] map[Db.Port:5432] [TOKEN=tulip B=c] [no-role] true" +
		" app.yamlmap[A:1.10 B:x,y] app.yamlmap[A: B:x,y] app.yamlmap[A: B:x,y] app.yamlmap[A:1.10 B:x,y] app.yamlmap[A:z B:w]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if err := s.Check(true); !strings.Contains(fmt.Sprint(err), "--aws can't go with env, faults, network, secrets") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAParameterThatCarriesOverMayBeUndeclared(t *testing.T) {
	const steps = first + "    parameters: {A: a}\n  - template: bare.yaml\n"
	if _, err := load(t, steps); err != nil {
		t.Error(err)
	}
	if _, err := load(t, steps+"    parameters: {A: b}"); !strings.Contains(fmt.Sprint(err), "s.yaml:5: this step's template") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInAScenario(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "is empty",
		"steps: []":                        "needs steps",
		"steps: {template: app.yaml}":      "must be a list",
		"steps: [{parameters: {A: a}}]":    "first step needs a template",
		"steps: [{template: gone.yaml}]":   "s.yaml:1: can't read the template",
		"Resources: {}":                    "commandrunner try",
		"a: &a [*a]":                       "contains itself",
		first + "---\n" + first:            "second YAML document",
		first + first:                      "already defined",
		first + "secret: {}":               `s.yaml:3: a scenario has no key "secret". Did you mean secrets?`,
		first + "    outputs: {}":          "It may have expect, parameters, template",
		first + "    expect: {output: {}}": "Did you mean outputs?",
		first + "    expect: passed":       "must be a map",
		first + "delete: {template: a}":    "delete has no key",

		first + "    expect:":                                                   "s.yaml:3: this checks nothing",
		first + "    expect: null":                                              "checks nothing",
		first + "    expect: {}":                                                "checks nothing",
		first + "    expect: {outputs: {}}":                                     "checks nothing",
		first + "    expect: {resources: {R: {}}}":                              "checks nothing",
		first + "    expect: {resources: {R: {attributes: {}}}}":                "checks nothing",
		first + "    expect: {resources: {R: {properties: {A: {}}}}}":           "checks nothing",
		first + "    expect:\n      outputs:\n        O:":                       "s.yaml:5: this checks nothing",
		first + "    expect: {outputs: {O}}":                                    "checks nothing",
		first + "delete:":                                                       "checks nothing",
		first + "leftovers:":                                                    "checks nothing",
		first + "    expect: {resources: {R: {properties: {QueueName:wrong}}}}": "Put a space after the colon",
		first + "    expect: {resources: {R: {log: !Not {contains: ERROR}}}}":   "s.yaml:3: a scenario has no tags such as !Not",
		first + "    parameters: {A: !Ref B}":                                   "no tags such as !Ref",
		first + "\texpect: {status: x}":                                         "s.yaml:3: invalid YAML",
		"steps:\n\t- template: app.yaml":                                        "Indent with spaces",
		"```yaml\n" + first + "```":                                             "Remove the Markdown fences",
		first + "\u00a0\u00a0\u00a0\u00a0expect: {status: x}":                   "no-break spaces",
		first + "# caf\xe9":                                                     "line 3: this line is not UTF-8",

		first + "    expect: {resources: {R: {run: 1}}}":                                 `no key "run"`,
		first + "    expect: {outputs: {O: {contain: a}}}":                               `no key "contain"`,
		first + "    expect: {outputs: {O: {}}}":                                         "checks nothing",
		first + "    expect: {resources: {R: {log: {contains: a, lacks: b}}}}":           `no key "lacks"`,
		first + "    expect: {resources: {R: {log: {contains: ''}}}}":                    "contains needs some text",
		first + "    expect: {resources: {R: {properties: {A: {B: [{contains: []}]}}}}}": "contains needs some text",
		first + "    expect: {resources: {R: {attributes: {Ouptut: null}}}}":             "Did you mean Output?",
		first + "leftovers: [{contains: [a, '']}]":                                       "contains needs some text",
		first + "    parameters: {C: c}":                                                 "app.yaml, has no parameter C",
		first + "    parameters: {A: }":                                                  `Write ""`,
		first + "secrets: {/a: {env: SURELY_UNSET}}":                                     "SURELY_UNSET is not set",
		first + "configuration: {AllowedRole: [a]}":                                      "Did you mean AllowedRoles?",
		first + "configuration: {AllowedRoles: a}":                                       "must be a list",
		first + "faults: [no-roles]":                                                     "no-role",
		first + "deny: [everything]":                                                     "deny everything",
		first + "ports: [http]":                                                          `ports: "http" is not a port`,
		first + "network: maybe":                                                         "true or false",
	} {
		if _, err := load(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestDifferencesShowTheWantedAndTheActualValue(t *testing.T) {
	resources := map[string]rehearsal.Resource{
		"Job":  {Status: "CREATE_COMPLETE", Runs: 1, Log: "all passed\n", Attributes: map[string]any{"OutputLines": []any{"a", "b"}}},
		"Odd":  {Status: "CREATE_COMPLETE", Runs: 1, Attributes: map[string]any{"ExitCode": "3", "OutputLines": []any{}}},
		"Idle": {Status: "CREATE_COMPLETE"},
	}
	created := rehearsal.Step{Action: "CREATE", Status: "CREATE_COMPLETE", Outputs: map[string]string{"Iops": "740"}, Resources: resources}
	deleted := rehearsal.Step{Action: "DELETE", Status: "DELETE_COMPLETE"}
	passed := rehearsal.Report{Steps: []rehearsal.Step{created, deleted}}
	failed := rehearsal.Report{Steps: []rehearsal.Step{{Action: "CREATE", Status: "ROLLBACK_COMPLETE", Failures: []rehearsal.Failure{{Resource: "Job", Status: "CREATE_FAILED", Reason: "locked"}}}}}
	leaked := rehearsal.Report{Steps: passed.Steps, Leftovers: []string{"parameter /records/a"}}
	leakedMore := rehearsal.Report{Steps: passed.Steps, Leftovers: []string{"parameter /records/a", "instance i-1"}}
	created.Resources = map[string]rehearsal.Resource{"Job": {Failure: "exited", ExitCode: new(7)}}
	unwaited := rehearsal.Report{Steps: []rehearsal.Step{created, deleted}}
	created.Resources = map[string]rehearsal.Resource{"Job": {Status: "CREATE_COMPLETE", Runs: 1, Failure: "timed out"}}
	timedOut := rehearsal.Report{Steps: []rehearsal.Step{created, deleted}}
	passed.Declared = rehearsal.Names{Resources: map[string]bool{"Seed": true, "Inner": true, "Inner/Seed": true}, Outputs: map[string]bool{"Gone": true}}
	for _, test := range []struct {
		report     rehearsal.Report
		rest, want string
	}{
		{passed, "", ""},
		{passed, "expect: {reason: '', outputs: {Iops: 740, Gone: null}, resources: {Job: {runs: 1, log: {contains: [all, passed]}, attributes: {OutputLines: [a, b]}}}}", ""},
		{passed, "expect: {resources: {Job: {attributes: {OutputLines: {contains: b}}}}}", ""},
		{passed, "expect: {outputs: {Iops: 74}}", `:3: step 1 (CREATE): outputs.Iops|wanted: 74|actual: "740"`},
		{passed, "expect: {outputs: {Iops: 740.0}}", `wanted: 740.0|actual: "740"`},
		{passed, "expect: {outputs: {iops: 740}}", "actual: nothing. Did you mean Iops?"},
		{passed, "expect: {resources: {Job: {runs: 0}}}", "resources.Job.runs|wanted: 0|actual: 1"},
		{passed, "expect: {resources: {Job: {exitCode: 0}, Odd: {exitCode: null, attributes: {OutputLines: null}}}}", ""},
		{passed, "expect: {resources: {Odd: {exitCode: 0}}}", "actual: nothing."},
		{passed, "expect: {resources: {Idle: {exitCode: 0}}}", "actual: nothing."},
		{passed, "expect: {resources: {Job: {attributes: {OutputLines: null}}}}", `actual: ["a","b"]`},
		{passed, "expect: {resources: {Seed: {runs: 0}, Inner/Seed: null, Seed/Unopened: {runs: 0}}}", ""},
		{passed, "expect: {resources: {Seed: {runs: 1}}}", "wanted: 1|actual: 0"},
		{passed, "expect: {resources: {Sead: {runs: 0}}}", "actual: nothing."},
		{passed, "expect: {resources: {Sead: null}}", "no template declares it. Did you mean Seed?"},
		{passed, "expect: {resources: {Inner/Sead: null}}", "Did you mean Inner/Seed?"},
		{passed, "expect: {outputs: {Goen: null}}", "no template declares it. Did you mean Gone?"},
		{timedOut, "expect: {resources: {Job: {exitCode: null}}}", "its NoWait run must succeed"},
		{timedOut, "expect: {resources: {Job: {exitCode: 0}}}", "actual: nothing."},
		{timedOut, "expect: {resources: {Job: {failure: {contains: timed}}}}", ""},
		{passed, "expect: {resources: {Job: {log: {contains: Passed}}}}", `wanted: something that contains "Passed"|actual: "all passed\n"`},
		{passed, "expect: {resources: {Job: {attributes: {OutputLines: [a]}}}}", `wanted: ["a"]|actual: ["a","b"]`},
		{passed, "expect: {status: ROLLBACK_COMPLETE}", `actual: "CREATE_COMPLETE"`},
		{passed, "\ndelete: {expect: {instances: 1}}", "delete: instances"},
		{failed, "expect: {outputs: {Iops: 740}}\n  - {}", `wanted: "CREATE_COMPLETE"|actual: "ROLLBACK_COMPLETE"|Job CREATE_FAILED: locked`},
		{failed, "expect: {status: {contains: ROLLBACK}}", ""},
		{failed, "expect: {status: ROLLBACK_COMPLETE}\n  - {}", "step 2|wanted: an update|actual: not reached"},
		{failed, "expect: {status: ROLLBACK_COMPLETE}\ndelete: {expect: {instances: 0}}", "wanted: a delete"},
		{leaked, "", `leftovers|wanted: []|actual: ["parameter /records/a"]`},
		{leaked, "\nleftovers: [{contains: records}]", ""},
		{leaked, "\nleftovers: {contains: records}", ""},
		{leakedMore, "\nleftovers: {contains: records}", `actual: also ["instance i-1"]`},
		{leakedMore, "\nleftovers: {contains: [records, instance]}", ""},
		{unwaited, "expect: {status: CREATE_COMPLETE}", "resources.Job.failure"},
		{unwaited, "expect: {resources: {Job: {exitCode: 7}}}", ""},
	} {
		s, err := load(t, first+"    "+test.rest)
		if err != nil {
			t.Fatal(err)
		}
		found := s.Compare(test.report, false)
		if got := strings.ReplaceAll(fmt.Sprint(found), "\n  ", "|"); len(found) != min(len(test.want), 1) || !strings.Contains(got, test.want) {
			t.Errorf("%s\ngot %s, want %s", test.rest, got, test.want)
		}
	}
}

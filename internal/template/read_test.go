package template_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/example/commandrunner/internal/template"
)

const (
	cleanYAML = `Resources:
  R:
    Type: A::B::C
    Properties:
      Timeout: 900
      Keep: true
      Command: !Sub |
        echo é😀 a/b
        echo	${AWS::Region}
`
	cleanJSON = `{
  "Resources": {"R": {"Type": "A::B::C", "Properties": {
    "Timeout": 900, "Keep": true,
    "Command": {"Fn::Sub": "echo \u00e9\ud83d\ude00 a\/b\necho\t${AWS::Region}\n"}
  }}}
}
`
)

func utf16(text string, bigEndian bool) string {
	encoded, _ := unicode.UTF16(unicode.Endianness(!bigEndian), unicode.IgnoreBOM).NewEncoder().String(text)
	return encoded
}

func TestEveryWayToSaveAFileGivesTheSameResult(t *testing.T) {
	const want = `{"Command":"echo é😀 a/b\necho\tus-east-1\n","Keep":"true","Timeout":"900"}`
	for format, clean := range map[string]string{"YAML": cleanYAML, "JSON": cleanJSON} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		for name, text := range map[string]string{
			"clean": clean, "mark": "\ufeff" + clean, "CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"),
			"UTF-16LE": utf16("\ufeff"+crlf, false), "UTF-16BE": utf16("\ufeff"+clean, true),
			"comment": "# About.\n\n" + clean,
			"tabs":    strings.ReplaceAll(clean, `  "`, "\t\""),
		} {
			t.Run(format+" "+name, func(t *testing.T) {
				if got := asJSON(t, properties(t, mustLoad(t, text, inputs(nil)), "R").Plain()); got != want {
					t.Errorf("got %s", got)
				}
			})
		}
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestWhatCDKAdds(t *testing.T) {
	stack := mustLoad(t, sample(t, "cdk.json"), inputs(nil))
	if stack.Resource("CDKMetadata") == nil || len(stack.Resource("R").Unknowns) > 0 {
		t.Errorf("resources are %+v", stack.Resources)
	}
	if len(stack.Warnings) > 0 {
		t.Errorf("what every CDK stack has gives the notes %v", stack.Warnings)
	}

	_, err := load(sample(t, "cdk.json"), inputs(map[string]string{"BootstrapVersion": "3"}))
	wantAll(t, fmt.Sprint(err), "Bootstrap again.")
}

func TestWhatSAMAdds(t *testing.T) {
	stack := mustLoad(t, sample(t, "sam.yaml"), inputs(nil))
	if got := properties(t, stack, "R").Get("Command").Text; got != "echo id-of-Worker" {
		t.Errorf("Command is %q", got)
	}
	for _, output := range stack.Outputs {
		value, err := output.Value(created{})
		if unknowns := value.Unknowns(); err != nil || len(unknowns) != 1 || unknowns[0].Source != template.Macro {
			t.Errorf("%s: unknowns are %v, error %v", output.Name, unknowns, err)
		}
	}
	_, err := load(strings.Replace(sample(t, "sam.yaml"), "${Worker}", "${HOME}", 1), inputs(nil))
	wantAll(t, fmt.Sprint(err), "${!HOME}")
}

func TestACycleThatSAMTakesApartIsNoMistake(t *testing.T) {
	const text = `Transform: AWS::Serverless-2016-10-31
Resources:
  Worker: {Type: AWS::Serverless::Function, Properties: {%s: {Alarms: [!Ref Errors]}}}
  Errors: {Type: AWS::CloudWatch::Alarm, Properties: {Dimensions: !Ref Worker}}`
	mustLoad(t, fmt.Sprintf(text, "DeploymentPreference"), inputs(nil))
	_, err := load(fmt.Sprintf(text, "Environment"), inputs(nil))
	wantAll(t, fmt.Sprint(err), "Worker -> Errors -> Worker")
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		cleanYAML, cleanJSON, utf16(cleanYAML, false), sample(f, "cdk.json"), sample(f, "sam.yaml"),
		withValue(`[!If [Either, !Sub ["${a}", {a: !Ref Db}], &a b], *a, !Cidr [10.0.0.0/8, 2, 8], !FindInMap [Sizes, prod, Db]]`),
		withValue(`{"Fn::ToJsonString": [!Select [0, !Split [",", !Join [",", !GetAZs ""]]], "{{resolve:ssm:a}}", !ImportValue a]}`),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stack, err := load(text, inputs(nil))
		if err != nil {
			if mistakes := template.Mistakes(nil); !errors.As(err, &mistakes) || len(mistakes) == 0 {
				t.Fatalf("the error %q holds no mistake", err)
			}
			return
		}
		for _, r := range stack.Resources {
			if value, err := r.Properties(onlyDependencies{t, r}); err == nil && value.Kind != template.Map {
				t.Fatalf("the properties of %s are %v", r.Name, value.Kind)
			}
		}
		for _, o := range stack.Outputs {
			if value, err := o.Value(created{}); err == nil && value.Kind != template.String {
				t.Fatalf("the output %s is %v", o.Name, value.Kind)
			}
		}
	})
}

// The reader must agree with encoding/json on every string that it accepts.
func FuzzJSONString(f *testing.F) {
	f.Add(`a\"\\\/\b\f\n\r\t\u00e9\n\ud83d\ude00`)
	f.Fuzz(func(t *testing.T, raw string) {
		var want string
		if json.Unmarshal([]byte(`"`+raw+`"`), &want) != nil || !utf8.ValidString(raw) || strings.Contains(want, "{{") {
			t.Skip()
		}
		stack := mustLoad(t, `{"Resources": {"R": {"Type": "A::B::C", "Properties": {"X": "`+raw+`"}}}}`, inputs(nil))
		if got := properties(t, stack, "R").Get("X").Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// onlyDependencies fails the test if it is asked about a resource that may not exist yet.
type onlyDependencies struct {
	t  *testing.T
	of *template.Resource
}

func (d onlyDependencies) Ref(resource string) (template.Value, error) {
	return d.GetAtt(resource, "Output")
}

func (d onlyDependencies) GetAtt(resource, attribute string) (template.Value, error) {
	if !slices.Contains(d.of.DependsOn, resource) {
		d.t.Fatalf("%s uses %s, but depends only on %v", d.of.Name, resource, d.of.DependsOn)
	}
	return created{}.GetAtt(resource, attribute)
}

func BenchmarkTemplate(b *testing.B) {
	child := strings.Replace(cleanJSON, "echo", strings.Repeat(strings.Repeat("A", 76)+`\n`, 100), 1)
	for _, c := range []struct{ name, text string }{{"8KB-JSON", child}, {"50-resources", chain(50)}, {"500-resources", chain(500)}} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				stack, err := load(c.text, inputs(nil))
				if err != nil {
					b.Fatal(err)
				}
				for _, r := range stack.Resources {
					if _, err := r.Properties(created{}); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

package template

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// withSource is a template whose Source is written as given.
func withSource(source string) string {
	return "# é 😀\nResources:\n  R:\n    Type: A::B::CommandRunner\n    Properties:\n      Source: " + source + "\n      Command: ./x   # ./x\n"
}

func replaceAll(text, value string) (string, error) {
	f, err := ReadFile("t.yaml", strings.NewReader(text))
	if err != nil {
		return "", err
	}
	values := map[Path]string{}
	for _, path := range f.Paths() {
		values[path] = value
	}
	result, err := f.Replace(values)
	return string(result), err
}

func TestReplacingAPathKeepsEveryOtherByte(t *testing.T) {
	// «before|after» is the one stretch that may differ.
	for name, text := range map[string]string{
		"plain":               withSource("«./x|s3://b/k»   # ./x"),
		"double quotes":       withSource(`"«.\x2fx\"|s3://b/k»"`),
		"single quotes":       withSource(`'«it''s|s3://b/k»'`),
		"on the next line":    withSource("# here\n        «./x|s3://b/k»"),
		"folded":              withSource("«./my\n        files|s3://b/k»"),
		"block":               withSource(">-  # ./x\n        «./x|s3://b/k»\n"),
		"a number":            withSource("«2026|s3://b/k»"),
		"this folder":         withSource("«.|s3://b/k»"),
		"tags":                withSource("!!str &mine # ./x\n        «./x|s3://b/k»"),
		"an idle Sub":         withSource("!Sub «./x|s3://b/k»"),
		"If":                  withSource(`!If [C, «./x|"s3://b/k"», !If [D, s3://other/k, '«y|s3://b/k»']]`),
		"If in a block":       withSource("!If\n        - C\n        - «./x|s3://b/k»\n        - !Ref AWS::NoValue"),
		"flow":                `Resources: {Größe😀: 1, R: {Type: A::B::CommandRunner, Properties: {Source: «x|"s3://b/k"», Command: x}}}`,
		"CRLF and a mark":     "\ufeff" + strings.ReplaceAll(withSource("«./x|s3://b/k»"), "\n", "\r\n"),
		"a line separator":    "Description: \"a\u2028b\"\n" + withSource("«./x|s3://b/k»"),
		"JSON":                "{\r\n\t\"Resources\": {\"é\": 1.10, \"R\": {\"Properties\": {\"Source\" :\t\"«.\\u002fx|s3://b/k»\"}, \"Type\": \"A::B::CommandRunner\"}}}",
		"merged":              "Metadata: {M: &m {Source: '«x|s3://b/k»'}}\nResources:\n  R: {Type: A::B::CommandRunner, Properties: {<<: *m}}\n  S: {Type: A::B::CommandRunner, Properties: *m}",
		"an anchor of a pair": withSource("&x «./x|s3://b/k»") + "  S: {Type: A::B::CommandRunner, Properties: {Source: *x}}",
		"a loop":              "Resources:\n  Fn::ForEach::L:\n    - N\n    - [a]\n    - R${N}: {Type: A::B::CommandRunner, Properties: {Source: '«x|s3://b/k»'}}",
		"a macro beside it":   withSource("«./x|s3://b/k»") + "  Fn::Transform: {Name: M}",
		"another type":        "Resources: {R: {Type: AWS::CodeBuild::Project, Properties: {Source: ./x}}}",
		"a dynamic reference": withSource("'{{resolve:ssm:/source}}'"),
		"nothing":             withSource(`""`),
	} {
		var before, after strings.Builder
		for piece := range strings.SplitSeq(text, "»") {
			same, change, _ := strings.Cut(piece, "«")
			old, replacement, _ := strings.Cut(change, "|")
			before.WriteString(same + old)
			after.WriteString(same + replacement)
		}
		if got, err := replaceAll(before.String(), "s3://b/k"); err != nil || got != after.String() {
			t.Errorf("%s: got %q, %v\nwant %q", name, got, err, &after)
		}
	}
}

func TestAValueIsQuotedWhereItNeedsTo(t *testing.T) {
	const value = `s3://b/it's #1: "é" <&>`
	for written, want := range map[string]string{`x`: `"s3://b/it's #1: \"é\" <&>"`, `'x'`: `'s3://b/it''s #1: "é" <&>'`} {
		if got, err := replaceAll(withSource(written), value); err != nil || got != withSource(want) {
			t.Errorf("%s: got %q, %v", written, got, err)
		}
	}
}

func TestAWideFileComesBackAsUTF8(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(withSource("x"))
	if got, err := replaceAll(wide, "s3://b/k"); err != nil || got != withSource("s3://b/k") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhatCannotBeReplacedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		withSource("&x ./x") + "      Environment: {DIR: *x}": "t.yaml:6: the Source of R shares its value",
		withSource("|\n        ./x"):                          "in double quotes",
		"":                                                    "empty",
		"steps: []":                                           "not a template",
		"Resources: [":                                        "t.yaml:1",
		"Resources: \xff":                                     "not UTF-8",
	} {
		if _, err := replaceAll(text, "s3://b/k"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAPathThatAFunctionGivesIsFound(t *testing.T) {
	const sections = `
Parameters:
  Local: {Type: String, Default: ./x}
  Remote: {Type: String, Default: s3://b/k}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: /app/source}
Mappings: {M: {dev: {Key: ./dev}, prod: {Key: s3://b/k}}}`
	computed, byDefault := func(start string) string { return fmt.Sprint(start, " ", Computed) }, fmt.Sprint("./x ", FromDefault)
	for written, want := range map[string]string{
		"!Sub ./sql/${Env}": computed("./sql/"), "!Sub s3://${Bucket}/k": "", "!Sub ${Remote}": "", "!Sub ${Local}/sql": byDefault,
		"!Sub ['${D}/sql', {D: here}]": computed("here"), "!Sub ['${D}/k', {D: !GetAtt B.Url}]": "",
		"!Ref Local": byDefault, "!Ref Remote": "", "!Ref Stored": "", "!ImportValue source": "", "!GetAtt A.Output": "",
		"!Join [/, [sql, !Ref Env]]": computed("sql/"), "!Join [':', [s3, //b/k]]": "", "!Join ['', ['s3://', !Ref B]]": "",
		"!FindInMap [M, !Ref Env, Key]": computed("./dev"), "!FindInMap [M, prod, Key]": "",
		"!Join []": "", "!Sub []": "", "[./x]": "", "": "",
	} {
		f, err := ReadFile("t.yaml", strings.NewReader(withSource(written)+sections))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, path := range f.Paths() {
			got += fmt.Sprint(path.Text, " ", path.Spelling)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}

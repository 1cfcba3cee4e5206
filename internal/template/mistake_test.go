package template_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/template"
)

const (
	oneResource = "Resources: {R: {Type: A::B::C}}\n"
	looping     = "Transform: AWS::LanguageExtensions\nResources:\n"
)

func TestMistakesHaveALineACauseAndAFix(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		line int
		want string
	}{
		"shell variable":              {withValue(`!Sub echo ${HOME}`), 5, "write ${!HOME}"},
		"shell expansion in block":    {withValue("!Sub |\n        a\n        ${file%.*}"), 7, "write ${!file%.*}"},
		"misspelt variable":           {withValue(`!Sub ${Stgae}`), 5, "did you mean Stage?"},
		"list in Sub":                 {withValue(`!Sub ${S.OutputLines}`), 5, "Fn::Join"},
		"misspelt Ref":                {withValue(`!Ref stage`), 5, "Did you mean Stage?"},
		"misspelt pseudo parameter":   {withValue(`!Ref AWS::AccountID`), 5, "AWS::AccountId?"},
		"Ref to an attribute":         {withValue(`!Ref S.Output`), 5, "!GetAtt S.Output"},
		"in the untaken branch":       {withValue(`!If [Prod, a, !Ref Nothing]`), 5, "Declare it"},
		"misspelt attribute":          {withValue(`!GetAtt S.Ouput`), 5, "Did you mean Output?"},
		"no attribute":                {withValue(`!GetAtt S`), 5, "Resource.Attribute"},
		"misspelt function":           {withValue(`!GetAttr S.Output`), 5, "Did you mean GetAtt?"},
		"Ref with a prefix":           {withValue(`{"Fn::Ref": Stage}`), 5, "Write Ref, without Fn::"},
		"misspelt condition":          {withValue(`!If [Prd, a, b]`), 5, "no condition Prd"},
		"too few arguments":           {withValue(`!Join [a]`), 5, "[delimiter, list]"},
		"function beside a key":       {withValue(`{"Fn::Sub": a, b: c}`), 5, "only key"},
		"test in a property":          {withValue(`!Equals [a, b]`), 5, "Fn::If"},
		"inactive resource":           {withValue(`!Ref Skipped`), 5, "condition Dev is false"},
		"missing mapping key":         {withValue(`!FindInMap [Sizes, prod, db]`), 5, `Did you mean "Db"?`},
		"NoEcho mapping key":          {withValue(`!FindInMap [Sizes, !Ref Password, Db]`), 5, "finds no ****"},
		"index out of range":          {withValue(`!Select [2, !Ref Names]`), 5, "list of 2"},
		"blocks that don't fit":       {withValue(`!Cidr [10.0.0.0/24, 3, 7]`), 5, "fit"},
		"null":                        {withValue(``), 5, `Write ""`},
		"own output":                  {withValue(`!GetAtt R.Output`), 2, "R -> R"},
		"colon in a command":          {withValue(`echo a: b`), 5, "| block"},
		"bracket in a command":        {withValue(`[ -f a ] && b`), 5, "| block"},
		"two short forms":             {withValue(`!Base64 !Sub a`), 5, "Fn::Base64: !Sub"},
		"glob":                        {withValue(`*txt`), 5, "Quote"},
		"backslash":                   {withValue(`"expr 1 \* 2"`), 5, "single quotes"},
		"tab":                         {withValue("a\n\tY: b"), 6, "not tabs"},
		"uneven indentation":          {withValue("a\n      Y: b\n     Z: c"), 7, "indentation"},
		"control character":           {withValue("a\x1b"), 5, "invisible"},
		"legacy encoding":             {withValue("caf\xe9"), 5, "UTF-8"},
		"duplicate key":               {withValue("a\n      X: b"), 6, "duplicate key X: it is also on line 5"},
		"misplaced property":          {withValue("a\n    Command: b"), 6, "under Properties"},
		"misspelt DependsOn":          {withValue("a\n    DependsOn: DB"), 6, "Did you mean Db?"},
		"inactive DependsOn":          {withValue("a\n    DependsOn: Skipped"), 6, `is false. Put what uses it under the same condition, or take it out of DependsOn, and add: Metadata: {AfterSkipped: !If [Dev, !Ref Skipped, ""]}`},
		"bad policy":                  {withValue("a\n    DeletionPolicy: Keep"), 6, "Retain"},
		"snapshot of a command":       {withValue("a\n    DeletionPolicy: Snapshot"), 6, "has no snapshots"},
		"a scenario":                  {"steps: [{template: app.yaml}]", 1, "commandrunner test t.yaml"},
		"unknown existence":           {withValue("a\n    Condition: Unsure"), 6, "-p Stored=VALUE"},
		"cycle":                       {"Resources:\n  A: {Type: A::B::C, DependsOn: B}\n  B: {Type: A::B::C, Properties: {X: !Ref A}}", 2, "A -> B -> A"},
		"cycle of conditions":         {oneResource + "Conditions:\n  A: !Not [!Condition A]", 3, "depends on itself"},
		"resource in a condition":     {oneResource + "Conditions:\n  A: !Equals [!Ref R, a]", 3, "Use a parameter"},
		"missing parameter":           {oneResource + "Parameters:\n  P: {Type: String}", 3, "-p P=VALUE"},
		"parameter type":              {oneResource + "Parameters:\n  P: {Type: string}", 3, "Did you mean String?"},
		"list as an output":           {oneResource + "Outputs:\n  O: {Value: [a]}", 3, "Fn::Join"},
		"output without a value":      {oneResource + "Outputs:\n  O: !Ref R", 3, "no Value"},
		"misspelt section":            {oneResource + "Output: {}", 2, "Did you mean Outputs?"},
		"broken rule":                 {oneResource + "Rules:\n  A: {Assertions: [{Assert: !Contains [[a], b], AssertDescription: Not b.}]}", 3, "Not b."},
		"second document":             {oneResource + "---\n" + oneResource, 2, "second YAML document"},
		"macro for resources":         {"Resources:\n  Fn::Transform: {Name: M}", 2, "macro"},
		"loop without its transform":  {"Resources:\n  Fn::ForEach::A: [X, [a], {}]", 2, "Add Transform"},
		"loop of two parts":           {looping + "  Fn::ForEach::A: [X, [a]]", 3, "[identifier, list"},
		"loop over a string":          {looping + "  Fn::ForEach::A: [X, a, {}]", 3, "Fn::Split"},
		"loop over a resource":        {looping + "  R: {Type: A::B::C}\n  Fn::ForEach::A: [X, !Ref R, {}]", 4, "Use a parameter"},
		"loop with one name":          {looping + "  Fn::ForEach::A: [X, [a, b], {R: {Type: A::B::C}}]", 3, "duplicate key R"},
		"loop with a bad name":        {looping + "  Fn::ForEach::A: [X, [a-b], {'R${X}': {Type: A::B::C}}]", 3, "letters and digits"},
		"mistake inside a loop":       {looping + "  Fn::ForEach::A: [X, [a], {'R${X}': {Type: A::B::C, Properties: {P: !Sub '${Y}'}}}]", 3, "${!Y}"},
		"loop in a mapping":           {looping + "  R: {Type: A::B::C}\nMappings:\n  Fn::ForEach::A: [X, [a], {}]", 5, "can't be used in Mappings"},
		"loop over an unknown":        {looping + "  Fn::ForEach::A: [X, !Ref P, {}]\nParameters: {P: {Type: 'AWS::SSM::Parameter::Value<List<String>>', Default: /p}}", 3, "-p P=VALUE"},
		"bad name":                    {"Resources:\n  my-run: {Type: A::B::C}", 2, "letters and digits"},
		"no type":                     {"Resources:\n  R: {type: A::B::C}", 2, "no Type"},
		"no resources":                {"Description: a", 1, "no Resources"},
		"empty":                       {"", 0, "is empty"},
		"prose":                       {"hello", 1, "not a template"},
		"Markdown fence":              {"```yaml\n" + oneResource + "```", 1, "Markdown"},
		"no-break space":              {withValue("a\n      Y:\u00a0b"), 6, "no-break"},
		"JSON without a comma":        {"{\"a\": 1\n\"b\": 2}", 2, "missing comma"},
		"JSON cut short":              {"{\"a\": [\n", 2, "never closed"},
		"JSON with a line break":      {"{\n\"a\": \"b\nc\"}", 2, `\n`},
		"JSON with a tab in a string": {"// a\n{\"a\": \"b\tc\"}", 2, `\t`},
		"JSON with a bad escape":      {`{"a": "\*"}`, 1, `\\`},
		"JSON with a duplicate key":   {"{\"a\": 1,\n\"a\": 2}", 2, "duplicate key a"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(c.text, inputs(nil))
			var mistakes template.Mistakes
			if !errors.As(err, &mistakes) || len(mistakes) != 1 || mistakes[0].At != (template.Position{File: "t.yaml", Line: c.line}) {
				t.Fatalf("want one mistake on line %d, got: %v", c.line, err)
			}
			wantAll(t, err.Error(), c.want)
		})
	}
}

func TestOneRunShowsSeveralMistakes(t *testing.T) {
	_, err := load(withValue("!Sub ${A}\n      Y: !Sub ${B}"), inputs(nil))
	wantAll(t, fmt.Sprint(err), "t.yaml:5: ${A}", "t.yaml:6: ${B}")
}

func TestWhatCloudFormationMayReadDifferentlyIsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		withValue(`1.10`):                                 "keeps 1.10 as written",
		withValue(`012345678901`):                         "keeps 012345678901 as written",
		withValue(`no`):                                   "unquoted no as false",
		withValue(`[&a b, *a]`):                           "aliases",
		oneResource + "Outputs:":                          "empty Outputs",
		oneResource + "Transform: Mine\nAnything: a":      "Mine is not run",
		`{"Resources": {"R": {"Type": "A::B::C"},}}`:      "comma",
		`{"Resources": {"R": {"Type": "A::B::C"}}} // hi`: "comments",
	} {
		parsed, err := template.Parse("t.yaml", []byte(text))
		if err != nil || len(parsed.Warnings) != 1 {
			t.Fatalf("want one warning with %q, got %+v, %v", want, parsed, err)
		}
		wantAll(t, parsed.Warnings[0].Message, want)
	}
}

func TestLimits(t *testing.T) {
	padded := func(size int) string { return oneResource + "#" + strings.Repeat("x", size-len(oneResource)-1) }
	for _, within := range []string{padded(1 << 20), utf16("\ufeff"+padded(1<<20), false), chain(500)} {
		mustLoad(t, within, inputs(nil))
	}
	laughs, doubling := "Metadata:\n  a0: &a0 []\n", "ha"
	for i := range 40 {
		laughs += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		doubling = `!Sub ["${a}${a}", {a: ` + doubling + `}]`
	}
	for _, c := range []struct{ text, want string }{
		{padded(1<<20 + 1), "1 MB"},
		{chain(501), "limit is 500"},
		{looping + "  " + strings.Repeat("Fn::ForEach::A: [X, [a, b, c, d], {", 30) + strings.Repeat("}]", 30), "expand to more than"},
		{laughs, "aliases expanded"},
		{"a: &a [*a]", "inside its own anchor"},
		{withValue(doubling), "expand to more than"},
		{strings.Repeat("[", 500_000), "nested"},
		{strings.Repeat(`{"a":`, 100_000), "nested"},
	} {
		_, err := load(c.text, inputs(nil))
		wantAll(t, fmt.Sprint(err), c.want)
	}
}

// chain is a template in which each resource uses the one before.
func chain(count int) string {
	var text strings.Builder
	text.WriteString("Resources:\n  R0: {Type: " + runner + "}\n")
	for i := 1; i < count; i++ {
		fmt.Fprintf(&text, "  R%d: {Type: %s, Properties: {Command: !Sub 'echo ${R%d.Output}'}}\n", i, runner, i-1)
	}
	return text.String()
}

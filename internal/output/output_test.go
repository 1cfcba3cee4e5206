package output

import (
	"strings"
	"testing"
)

func evaluate(expression, output string) (string, error) {
	values, err := Evaluate(map[string]string{"Value1": expression}, output)
	return values["Value1"], err
}

const document = `{"Db": {"Port": 5432, "Host": "a<b>&é"}, "Id": 123456789012345678, "Next": 123456789012345679, "Price": 1.10, "Big": 1e3,
	"On": true, "Empty": [], "Blank": "", "Mixed": [1, null], "db-host": "h",
	"Zones": [{"Name": "b", "Free": 2.0}, {"Name": "a", "Free": 10}, {"Name": "c", "Free": 1.50}]}`

func TestValues(t *testing.T) {
	for expression, want := range map[string]string{
		"Db.Host": "a<b>&é", `"db-host"`: "h", "Blank": "", "On": "true", "Empty": "", "Missing || ''": "",
		"Db": `{"Host":"a<b>&é","Port":5432}`, "Mixed": "[1,null]", "Zones[:1]": `[{"Free":2.0,"Name":"b"}]`, "Zones[].Name": "b,a,c",

		// Numbers keep their spelling.
		"[Id, Next]": "123456789012345678,123456789012345679", "Price": "1.10", "Big": "1e3", "to_number(Price)": "1.10",
		"to_string(Id)": "123456789012345678", "join('/', map(&to_string(Free), Zones))": "2.0/10/1.50",
		"sort(Zones[].Free)": "1.50,2.0,10", "max(Zones[].Free)": "10", "min(Zones[].Free)": "1.50", "min_by(Zones, &Free).Free": "1.50",
		"not_null(Missing, Price)": "1.10", "merge(Db, {Port: Price}).Port": "1.10",

		// And they are numbers to filters and functions.
		"Zones[?Free > `1.5`].Name": "b,a", "Zones[?Free == `2`].Name": "b", "Db.Port > `1024`": "true", "Big == `1000`": "true",
		"sum(Zones[].Free)": "13.5", "length(Zones)": "3", "ceil(Zones[0].Free)": "2", "type(Price)": "number", "Db.Port + `1`": "5433",
		"contains(Zones[].Free, `10`)": "true", "sort_by(Zones, &Free)[].Name": "c,b,a", "sort(Zones[].Name)": "a,b,c", "Big * Big": "1000000",

		// As the AWS CLI takes them.
		"Zones[?Name == `a`].Free": "10", "join(`, `, Zones[].Name)": "b, a, c", "['`a`', ` b\\`c`, `\"d\"`, ``]": "`a`,b`c,d,",
		"Zones[?Name >= 'b'].Name": "b,c", "length(Zones[?Name < `b`])": "1", "'2024-02-01' > '2024-01-31'": "true", "Zones[?Name > `1`] || 'none'": "none",

		// Lists and objects are compared by their content.
		"contains(Zones, `{\"Name\": \"b\", \"Free\": 2}`)": "true", "contains(Zones, Db)": "false", "contains([Mixed], Mixed)": "true",
		"contains([Mixed], Empty)": "false", "contains(Mixed, Missing)": "true", "contains(Db.Host, '&')": "true",

		// A search that starts after its end finds nothing.
		"find_first('abcb', 'b', `2`)": "3", "find_first('abc', 'b', `9`) || 'none'": "none", "find_last('abc', 'b', `2`, `1`) || 'none'": "none",

		// Objects are walked in the order of their keys, and sorting leaves the document alone.
		"keys(Db)": "Host,Port", "Db.*": "a<b>&é,5432", "values(Db)[1]": "5432", "items(Db)[0][0]": "Host",
		"[sort_by(Zones, &Name)[0].Name, reverse(Zones)[0].Name, Zones[0].Name]": "a,c,b",
	} {
		for range 5 { // a random order would show
			if got, err := evaluate(expression, document); got != want || err != nil {
				t.Fatalf("%s: got %q, %v; want %q", expression, got, err, want)
			}
		}
	}
}

const reservations = `{"Empty": [], "Nested": [[]], "Reservations": [
	{"Instances": [{"Id": "i-1", "State": "stopped", "Tags": []}]}, {"Instances": [{"Id": "i-2", "State": "pending", "Tags": []}]}]}`

func TestNoMatchAtAnyDepthIsNothingAndTakesADefault(t *testing.T) {
	const running = "Reservations[].Instances[?State == 'running']"
	for _, expression := range []string{
		running, running + ".Id", running + ".[Id, State]", running + ".Id[]", running + ".Id | [0]", running + ".Id | [:1]", running + " | @",
		running + "[] | [0] | [Id, State]", running + "[] | [0] | {id: Id}", "Missing || " + running, running + " || " + running,
		"sort(Reservations[?Missing].Id)", "Reservations[?Missing] | sort_by(@, &Id) | reverse(@)",
		"Reservations[*].Instances[*].Tags[?Key == 'Name'].Value", "Reservations[*].Instances[*].Missing", "Reservations[*].*[?Missing]",
	} {
		if got, err := evaluate(expression, reservations); err == nil || !strings.Contains(err.Error(), "found nothing") {
			t.Errorf("%s: got %q, %v", expression, got, err)
		}
		if got, err := evaluate(expression+" || 'none'", reservations); got != "none" || err != nil {
			t.Errorf("%s, with a default: got %q, %v", expression, got, err)
		}
	}
}

func TestAListThatIsEmptyInTheOutputIsSomething(t *testing.T) {
	for expression, want := range map[string]string{
		"Empty": "", "sort(Empty)": "", "Nested": "[[]]", "Nested[0]": "", "Nested[*]": "[[]]", "Nested || 'none'": "[[]]", "[Empty]": "[[]]", "[Missing, Empty]": "[null,[]]",
		"Reservations[].Instances[].Tags": "[[],[]]", "Reservations[].Instances[].Tags | [0]": "", "Reservations[*].Instances[*].Tags": "[[[]],[[]]]",
		"Reservations[].Instances[?State == 'pending'].Id || 'none'": `[[],["i-2"]]`,
	} {
		if got, err := evaluate(expression, reservations); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", expression, got, err, want)
		}
	}
}

func TestAdviceOnLinesIsNotGivenForJSON(t *testing.T) {
	if _, err := evaluate("abs(Missing)", document); err == nil || strings.Contains(err.Error(), "NAME=VALUE") {
		t.Errorf("got %v", err)
	}
}

func TestOutputAsToolsWriteIt(t *testing.T) {
	for _, output := range []string{
		`{"A":"it's x=1"}`, "\ufeff{\r\n  \"A\": \"it's x=1\"\r\n}\r", "\n\n {\"A\": \"it's x=1\"} ",
		"A=it's x=1", "\ufeffB=2\r\nA=it's x=1\r", "# made by a tool\n\n  export A=\"it's x=1\"\n", `A='it'\''s x=1'`, `A='it'"'"'s x=1'`,
		`A = "it's x=1"`, `declare -x A="it's x=1"`, `A="it's x=1" # a comment`, "A=old\nA=it's x=1  ", "B='two\nA=lines'\nA=it's x=1",
	} {
		if got, err := evaluate("A", output); got != "it's x=1" || err != nil {
			t.Errorf("%q: got %q, %v", output, got, err)
		}
	}
	for output, want := range map[string]string{
		"A=": "", "A=\nB=1": "", `A=""`: "", "A=a # b": "a # b", `A="a" and "b"`: `"a" and "b"`, `A="C:\new \"x\" \\ \$"`: `C:\new "x" \ $`,
		"A='one\n\n# two'": "one\n\n# two", "A=007": "007", `A={"b": 1}`: `{"b": 1}`, "export=1\nA=2": "2",
		`A=\'`: "'", `A=''\'''\'''`: "''", `A=\'a`: `\'a`,
		`A=$'it\'s\n\t\303\251é\E\\\q'`: "it's\n\téé\x1b\\\\q", "A=$5": "$5", "declare -x A=\"1\"\ndeclare -x OLDPWD\nexport A": "1",
	} {
		if got, err := evaluate("A", output); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", output, got, err, want)
		}
	}
}

func TestMistakesAreShown(t *testing.T) {
	for _, c := range []struct{ expression, output, says string }{
		{"A", "", "Output is empty"},
		{"A", "A=1\nDone in 3 s", "neither JSON nor NAME=VALUE lines. At line 2, column 1, there is no NAME=VALUE: Done in 3 s"},
		{"A", "A=1\nDone", "line 2, column 1"},
		{"A", `A=$'\377'`, "line 1, column 3, the escapes give no UTF-8 text"},
		{"A", "Set x=1", "line 1, column 1"},
		{"A", "A='open\nB=1", "line 1, column 3, a quote is never closed"},
		{"A", "{\n \"é\": 1,\n \"é\": ,}", "looks like JSON, but is not. At line 3, column 7, invalid character ','"},
		{"A", `{"A": 1`, "it ends too early"},
		{"A", "{\"A\": 1}\n{\"A\": 2}", "At line 2, column 1, more follows the first value"},
		{"Hots", "Host=h\nPort=1", "found nothing in Output. Output is an object with the keys Host, Port."},
		{"db-host", "db-host=h\nport=1", `the keys "db-host", port.`},
		{"db.host", "db.host=h", "goes in double quotes"},
		{`Zones[?Name == "a"]`, document, "Text goes in single quotes"},
		{"Db.Hots", document, "an object with the keys Host, Port."},
		{"Zones[].Nmae", document, "a list of 3, whose first is an object with the keys Free, Name."},
		{"Zones[?Name == 'z'].Name", document, "found nothing"},
		{"Zones[7].Name", document, "a list of 3"},
		{"A", "12", "a single value"},
		{"abs(Port)", "Port=1", "to_number()"},
		{"[A, A]", "A=" + strings.Repeat("x", 9000), "more than 16384 bytes"},
		{strings.Repeat("[@, @] | ", 60) + "@", "A=1", "more than 16384 bytes"},
	} {
		if _, err := evaluate(c.expression, c.output); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.40s on %.40q: got %v, want %q", c.expression, c.output, err, c.says)
		}
	}
}

func TestABadQueryIsRefusedWithoutAnOutput(t *testing.T) {
	for expression, says := range map[string]string{
		"Db.": "at character 4", "a[": "at character 3", ".Db": "at character 1", "lenght(a)": "no function lenght", "length(a, b)": "doesn't take 2", "a[?sort()]": "doesn't take 0",
	} {
		if err := CheckQueries(map[string]string{"Value2": expression}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %q", expression, err, says)
		}
	}
	if err := CheckQueries(map[string]string{"Host": "a"}); err == nil || !strings.Contains(err.Error(), "Value1 to Value10") {
		t.Error(err)
	}
	if err := CheckQueries(map[string]string{"Value10": "not_null(a, b, c)", "Value1": ""}); err != nil {
		t.Error(err)
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add("Zones[?Free > `1`].Name", document)
	f.Add("*", "export A='b'\\''c' # d\nE=\"f\\\"\"")
	f.Fuzz(func(t *testing.T, expression, output string) {
		first, err := evaluate(expression, output)
		if again, _ := evaluate(expression, output); err == nil && (again != first || len(first) > maxValue) {
			t.Errorf("got %q, then %q", first, again)
		}
	})
}

func TestADefaultHidesNoMisspeltKey(t *testing.T) {
	const output = `{"Port": 5432, "Host1": "a", "Db": {"Users": [{"Name": "app"}]}}`
	for expression, want := range map[string]string{
		"Prot || ''": "Did you mean Port?", "port || '80'": "Did you mean Port?", "db.Users || ''": "Did you mean Db?",
		"Db.Users[*].name | [0] || ''": "Did you mean Name?", "Socket || Prot || ''": "Did you mean Port?",
		"Port || ''": "", "Socket || ''": "", "Host2 || ''": "", "port || Port": "", "not_null(Prot, '')": "",
	} {
		err := CheckSpelling(map[string]string{"Value1": expression}, output)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
	if err := CheckSpelling(map[string]string{"Value1": "Port", "Value2": "Ports || ''", "Value3": ""}, output); err != nil {
		t.Errorf("a key that another query asks for is taken for a slip: %v", err)
	}
}

func TestAValueThatBase64WrappedIsRefused(t *testing.T) {
	line, digest := strings.Repeat("QUJD", 19), strings.Repeat("0a", 32)
	for output, refused := range map[string]bool{
		"A=1\nKEY=" + line + "\nQQ==": true, "KEY=" + line[:64] + "\r\nQUI=\r\nB=2": true, "KEY=" + line + " " + line + " QQ==": true,
		"export KEY=" + line + "\n" + line: true,
		"KEY=" + line + "QQ==\nB=2":        false, "KEY=" + line + "\nPORT=1": false, "SUM=" + digest + "\nTAG=": false, `KEY="` + line + "\nQQ==\"": false,
	} {
		if err := CheckUnwrapped(output); (err != nil) != refused || refused && !strings.Contains(err.Error(), "base64 -w0") {
			t.Errorf("%q gives %v", output, err)
		}
	}
}

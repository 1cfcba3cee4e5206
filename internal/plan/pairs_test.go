package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/example/commandrunner/internal/template"
)

// object is a map of a template.
type object = map[string]any

var servers = []string{"i-0123456789abcdef0", "i-0123456789abcdef1"}

// A sketch is a template in the making: a queue, commands, and perhaps a nested stack that has some of them.
type sketch struct {
	commands []sketched
	// queue, files and switches are the versions of the queue, of the folder for Source and of the conditions.
	queue, files int
	switches     [2]bool
	nested       bool
	nestedPolicy string
}

type sketched struct {
	name       string
	isNested   bool
	isOther    bool // it has another type
	attributes object
	properties object
}

func (s sketch) clone() sketch {
	s.commands = slices.Clone(s.commands)
	for i, c := range s.commands {
		s.commands[i].attributes, s.commands[i].properties = maps.Clone(c.attributes), maps.Clone(c.properties)
	}
	return s
}

// dice make a pair of sketches. The first two commands are always there, so that the others can refer to them:
// to a query of the first, and to the output of the second.
type dice struct {
	*rand.Rand
	// rewires lets an edit put one reference in the place of another, or of a text.
	rewires bool
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pair() (old, next sketch) {
	old = sketch{switches: [2]bool{!d.oneIn(4), d.oneIn(2)}, nested: !d.oneIn(6), nestedPolicy: pick(d, "Delete", "Retain")}
	for i := range 6 {
		old.commands = append(old.commands, d.command(i))
	}
	next = old.clone()
	for range 1 + d.IntN(16) {
		d.edit(&next)
	}
	return old, next
}

func (d dice) command(i int) sketched {
	c := sketched{name: fmt.Sprint("C", i), isNested: i >= 4, attributes: object{}}
	c.properties = object{"Command": "Command 0", "InstanceId": servers[0]}
	if i == 0 {
		c.properties["Queries"] = object{"Value1": "a"}
	}
	if d.oneIn(3) {
		delete(c.properties, "InstanceId")
	}
	for range d.IntN(7) {
		d.editCommand(&c, i)
	}
	if i > 0 && !d.oneIn(3) {
		d.wire(&c, i)
	}
	return c
}

func (d dice) edit(s *sketch) {
	i := pick(d, 0, 0, 1, 1, 2, 3, 4, 5)
	switch c := &s.commands[i]; d.IntN(20) {
	case 0:
		s.queue++
	case 1:
		s.files++
	case 2:
		s.switches[i%2] = !s.switches[i%2]
	case 3:
		s.nested = !s.nested
	case 4:
		s.commands[2+i%4].name += "Renamed"
	case 5:
		s.commands[2+i%4].isOther = true
	case 6, 7:
		if d.rewires && i > 0 {
			d.wire(c, i)
		}
	default:
		d.editCommand(c, i)
	}
}

func (d dice) editCommand(c *sketched, i int) {
	p, version := c.properties, fmt.Sprint(d.IntN(3))
	toggle := func(in object, name string, value any) {
		if in[name] != nil && d.oneIn(3) {
			delete(in, name)
		} else {
			in[name] = value
		}
	}
	// setItem keeps the reference that may follow in the list.
	setItem := func(name string) {
		items, _ := p[name].([]any)
		p[name] = append([]any{version}, items[min(1, len(items)):]...)
	}
	switch choice := d.IntN(19); {
	case choice < 5:
		script := pick(d, "Command", "Command", "UpdateCommand", "DeleteCommand", "DeleteCommand", "RollbackCommand")
		toggle(p, script, script+" "+version)
	case choice == 5:
		p["DeleteCommand"] = "DeleteCommand " + version
	case choice == 6:
		setItem("Triggers")
	case choice == 7:
		setItem("ReplaceOn")
	case choice == 8:
		variables, _ := p["Environment"].(object)
		p["Environment"] = object{"TEXT": version}
		if variables["WIRED"] != nil {
			p["Environment"] = object{"TEXT": version, "WIRED": variables["WIRED"]}
		}
	case choice == 9:
		toggle(p, "Timeout", "10"+version)
	case choice == 10:
		toggle(p, "RerunOn", pick(d, "Triggers", "Changes", ""))
	case choice == 11:
		toggle(p, "WaitMode", pick(d, "NoWait", "NoWait", "FullWait"))
	case choice == 12 && i == 0:
		p["Queries"] = object{"Value1": pick(d, "a", "b")}
	case choice == 13 && p["InstanceId"] != nil:
		p["InstanceId"] = pick(d, servers...)
	case choice == 14 && p["InstanceId"] != nil:
		toggle(p, "Source", "files")
	case choice == 15:
		toggle(c.attributes, "DeletionPolicy", pick(d, "Retain", "RetainExceptOnCreate", "Delete"))
	case choice == 16:
		toggle(c.attributes, "UpdateReplacePolicy", "Retain")
	case choice == 17 && i >= 2:
		toggle(c.attributes, "Condition", pick(d, "Switch0", "Switch1"))
	case choice == 18 && d.oneIn(4):
		p["Command"], p["UpdateCommand"] = "", "UpdateCommand "+version
	}
	if p["Command"] == nil || p["Command"] == "" {
		p["DeleteCommand"] = "DeleteCommand 0"
	}
}

// wire makes a property refer to the queue, or to an earlier command.
func (d dice) wire(c *sketched, i int) {
	from := fmt.Sprint("C", d.IntN(min(i, 2)))
	result := map[string]string{"C0": "C0.Value1", "C1": "C1.Output"}[from]
	references := []any{
		object{"Ref": "Queue"}, object{"Ref": from}, object{"Fn::GetAtt": from + ".ExitCode"}, object{"Fn::GetAtt": result},
		object{"Fn::Sub": "at ${" + result + "}."}, object{"Fn::Base64": object{"Fn::GetAtt": result}},
	}
	if from == "C1" {
		references = append(references, object{"Fn::Join": []any{"+", object{"Fn::GetAtt": "C1.OutputLines"}}})
	}
	reference := pick(d, references...)
	if c.isNested {
		reference = object{"Ref": pick(d, "FromCommand", "FromQueue")}
	}
	if i == 3 && d.rewires && d.oneIn(2) {
		reference = object{"Fn::If": []any{"HasInner", object{"Fn::GetAtt": "Inner.Outputs.Passed"}, "none"}}
	}
	switch name := pick(d, "Triggers", "Triggers", "Environment", "ReplaceOn", "Tags"); name {
	case "Environment":
		c.properties[name] = object{"TEXT": "0", "WIRED": reference}
	case "Tags":
		c.properties[name] = []any{object{"Key": "wired", "Value": reference}}
	default:
		c.properties[name] = []any{"0", reference}
	}
}

// write makes the sketch's files in a new folder. An edit of the queue renames it, or else leaves its id alone.
func (s sketch) write(t testing.TB, renamesQueue bool) *template.Template {
	queue := object{"DelaySeconds": s.queue}
	if renamesQueue {
		queue = object{"QueueName": fmt.Sprint("queue-", s.queue)}
	}
	conditions := object{}
	for name, holds := range map[string]bool{"Switch0": s.switches[0], "Switch1": s.switches[1], "HasInner": s.nested} {
		conditions[name] = object{"Fn::Equals": []any{holds, true}}
	}
	outer, inner := object{"Queue": object{"Type": "AWS::SQS::Queue", "Properties": queue}}, object{"Topic": object{"Type": "AWS::SNS::Topic"}}
	outer["Inner"] = object{
		"Type": "AWS::CloudFormation::Stack", "Condition": "HasInner", "DeletionPolicy": s.nestedPolicy,
		"Properties": object{"TemplateURL": "inner.json", "Parameters": object{
			"FromCommand": object{"Fn::GetAtt": "C1.Output"}, "FromQueue": object{"Ref": "Queue"},
		}},
	}
	for _, c := range s.commands {
		resource := object{"Type": ownType, "Properties": c.properties}
		if c.isOther {
			resource = object{"Type": "AWS::SNS::Topic"}
		}
		maps.Copy(resource, c.attributes)
		if c.isNested {
			inner[c.name] = resource
		} else {
			outer[c.name] = resource
		}
	}
	text := object{"Type": "String"}
	return load(t, map[string]string{
		"t.yaml": encode(t, object{"Conditions": conditions, "Resources": outer}),
		"inner.json": encode(t, object{
			"Conditions": conditions, "Resources": inner, "Parameters": object{"FromCommand": text, "FromQueue": text},
			"Outputs": object{"Passed": object{"Value": object{"Fn::Sub": "${FromCommand}-${FromQueue}"}}},
		}),
		"files/version": fmt.Sprint(s.files),
	})
}

func encode(t testing.TB, value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// load writes files into a new folder, and reads the template t.yaml, or else the folder as CDK's.
func load(t testing.TB, files map[string]string) *template.Template {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if files["t.yaml"] != "" {
		folder = filepath.Join(folder, "t.yaml")
	}
	loaded, err := template.Load(folder)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

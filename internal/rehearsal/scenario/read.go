package scenario

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
	"github.com/example/commandrunner/internal/text"
)

const maxFileSize = 1 << 20

// Load reads a scenario, and the templates that it names. Its error is template.Mistakes.
func Load(path string) (*Scenario, error) {
	root, err := readYAML(path)
	if err != nil {
		return nil, template.At(template.Position{File: path}, err)
	}
	r := &reader{Scenario: &Scenario{File: path}}
	if r.scenario(root); len(r.mistakes) > 0 {
		return nil, r.mistakes
	}
	return r.Scenario, nil
}

func readYAML(path string) (*yaml.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("can't read the scenario: %w", errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("can't read the scenario: %w", errors.Unwrap(err))
	case len(data) > maxFileSize:
		return nil, errors.New("a scenario may have 1 MB at most")
	}
	written, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(written))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, errors.New("the scenario is empty. It needs steps")
	} else if err != nil {
		return nil, template.ExplainYAML(path, written, err)
	}
	if !errors.Is(decoder.Decode(&second), io.EOF) {
		return nil, errors.New("there is a second YAML document. Give each scenario a file of its own")
	}
	// Decoding finds duplicate keys, and aliases that loop or multiply.
	if err := document.Decode(new(any)); err != nil {
		return nil, err
	}
	return withoutAliases(document.Content[0]), nil
}

// withoutAliases also writes out each <<.
func withoutAliases(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	for i, child := range n.Content {
		n.Content[i] = withoutAliases(child)
	}
	if i := slices.IndexFunc(pairsOf(n), func(entry []*yaml.Node) bool { return entry[0].ShortTag() == "!!merge" }); i >= 0 {
		merged := oneOrMany(n.Content[2*i+1])
		n.Content = slices.Delete(n.Content, 2*i, 2*i+2)
		for _, other := range merged {
			for _, entry := range pairsOf(other) {
				if find(n, entry[0].Value) == nil { // the first of a key counts
					n.Content = append(n.Content, entry...)
				}
			}
		}
	}
	return n
}

// reader collects every mistake of a file, so that one run shows them all.
type reader struct {
	*Scenario
	mistakes template.Mistakes
}

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	r.check(n, fmt.Errorf(format, args...))
}

func (r *reader) check(n *yaml.Node, err error) {
	if err != nil {
		r.mistakes = append(r.mistakes, template.At(template.Position{File: r.File, Line: n.Line}, err)...)
	}
}

func (r *reader) scenario(root *yaml.Node) {
	if find(root, "Resources") != nil {
		r.fail(root, "this is a template. Rehearse it with: commandrunner try %s", failure.Quote(r.File))
		return
	}
	r.refuseMisread(root)
	if len(r.mistakes) > 0 {
		return
	}
	each := func(separator string, add func(string) error) func(*yaml.Node) {
		return func(n *yaml.Node) {
			for _, setting := range r.settings(n, separator) {
				r.check(n, add(setting))
			}
		}
	}
	r.keys(root, "a scenario", map[string]func(*yaml.Node){
		"configuration": r.configuration,
		"assume":        func(n *yaml.Node) { r.Assume = r.values(n) },
		"secrets":       func(n *yaml.Node) { r.Secrets = r.values(n) },
		"faults":        func(n *yaml.Node) { r.Faults = r.texts(n) },
		"deny":          func(n *yaml.Node) { r.Deny = r.texts(n) },
		"network": func(n *yaml.Node) {
			if n.Decode(&r.Sandbox.Network) != nil {
				r.fail(n, "network must be true or false")
			}
		},
		"env": each("=", r.AddEnv), "stubs": each("=", r.AddStub), "mounts": each(":", r.AddMount),
		"ports": func(n *yaml.Node) {
			for _, port := range r.texts(n) {
				r.check(n, r.AddPort(port))
			}
		},
		"steps": r.steps,
		"delete": func(n *yaml.Node) {
			r.refuseEmpty(n)
			r.keys(n, "delete", map[string]func(*yaml.Node){"expect": func(n *yaml.Node) { r.delete = r.expect(n) }})
		},
		"leftovers": func(n *yaml.Node) { r.leftovers = r.expectation(n, reflect.TypeFor[[]string]()) },
	})
	if len(r.Steps) == 0 && len(r.mistakes) == 0 {
		r.fail(root, "the scenario needs steps: a list, whose first item has a template")
	}
}

// refuseMisread finds what is valid YAML, but would be taken for something that its author didn't mean.
func (r *reader) refuseMisread(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		r.fail(n, "a scenario has no tags such as %s. Put quotes around text that starts with !", n.Tag)
	}
	for _, entry := range pairsOf(n) {
		switch key, value := entry[0], entry[1]; {
		case strings.Contains(key.Value, "\u00a0"):
			r.fail(key, "replace the no-break spaces on this line with ordinary ones")
		case n.Style&yaml.FlowStyle != 0 && isBlank(value) && strings.Contains(key.Value, ":"):
			r.fail(key, "%s is a key without a value. Put a space after the colon", key.Value)
		}
	}
	for _, child := range n.Content {
		r.refuseMisread(child)
	}
}

func (r *reader) steps(list *yaml.Node) {
	if list.Kind != yaml.SequenceNode {
		r.fail(list, "steps must be a list, whose first item has a template")
		return
	}
	var last rehearsal.Deployment
	for i, n := range list.Content {
		step := Step{Deployment: rehearsal.Deployment{Template: last.Template, Parameters: map[string]string{}}, line: n.Line}
		maps.Copy(step.Parameters, last.Parameters)
		r.keys(n, "a step", map[string]func(*yaml.Node){
			"template": func(n *yaml.Node) {
				var err error
				step.Template, err = template.Load(r.path(r.text(n)))
				r.check(n, err)
			},
			"parameters": func(n *yaml.Node) { maps.Copy(step.Parameters, r.values(n)) },
			"expect":     func(n *yaml.Node) { step.expect = r.expect(n) },
		})
		if i == 0 && find(n, "template") == nil {
			r.fail(n, "the first step needs a template")
		}
		if step.Template != nil {
			r.refuseUndeclared(find(n, "parameters"), step.Template)
		}
		r.Steps, last = append(r.Steps, step), step.Deployment
	}
}

// refuseUndeclared checks the parameters that are written on a step. Those that carry over need not be declared.
func (r *reader) refuseUndeclared(parameters *yaml.Node, t *template.Template) {
	declared := t.ParameterNames()
	for _, entry := range pairsOf(parameters) {
		if name := entry[0].Value; !slices.Contains(declared, name) {
			r.fail(entry[0], "this step's template, %s, has no parameter %s.%s", t.Name, name, spelling.DidYouMean(name, declared))
		}
	}
}

func (r *reader) configuration(n *yaml.Node) {
	value := valueOf(n)
	if value.Kind != template.Map {
		r.fail(n, "configuration must be a map")
		return
	}
	r.check(n, rehearsal.Schema().Configuration.Validate(value))
	r.Configuration = value.Plain().(map[string]any)
}

func valueOf(n *yaml.Node) template.Value {
	switch n.Kind {
	case yaml.MappingNode:
		v := template.Value{Kind: template.Map}
		for entry := range slices.Chunk(n.Content, 2) {
			v.Fields = append(v.Fields, template.Field{Name: entry[0].Value, Value: valueOf(entry[1])})
		}
		return v
	case yaml.SequenceNode:
		v := template.Value{Kind: template.List}
		for _, item := range n.Content {
			v.Items = append(v.Items, valueOf(item))
		}
		return v
	}
	return template.Text(n.Value)
}

// keys hands each value of a map to the reader of its key, and refuses any other key.
func (r *reader) keys(n *yaml.Node, what string, readers map[string]func(*yaml.Node)) {
	known := slices.Sorted(maps.Keys(readers))
	for _, entry := range r.entries(n, what) {
		if read := readers[entry[0].Value]; read != nil {
			read(entry[1])
		} else if hint := spelling.DidYouMean(entry[0].Value, known); hint != "" {
			r.fail(entry[0], "%s has no key %q.%s", what, entry[0].Value, hint)
		} else {
			r.fail(entry[0], "%s has no key %q. It may have %s.", what, entry[0].Value, strings.Join(known, ", "))
		}
	}
}

// entries returns a map's keys and values, in pairs. Nothing at all counts as an empty map.
func (r *reader) entries(n *yaml.Node, what string) [][]*yaml.Node {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		r.fail(n, "%s must be a map", what)
	}
	return pairsOf(n)
}

// pairsOf returns nothing if n is nil or no map.
func pairsOf(n *yaml.Node) [][]*yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	return slices.Collect(slices.Chunk(n.Content, 2))
}

func (r *reader) text(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || isNull(n) {
		r.fail(n, `this must be text. Write "" for none, and put quotes around text that starts with { or [`)
	}
	return n.Value
}

// texts also takes one text for a list of one.
func (r *reader) texts(n *yaml.Node) (texts []string) {
	if n.Kind != yaml.SequenceNode {
		return []string{r.text(n)}
	}
	for _, item := range n.Content {
		texts = append(texts, r.text(item))
	}
	return texts
}

// values reads a map of names to values. A list is joined with commas, and {env: NAME} is a variable of this environment.
func (r *reader) values(n *yaml.Node) map[string]string {
	values := map[string]string{}
	for _, entry := range r.entries(n, "this") {
		variable := find(entry[1], "env")
		if variable == nil || len(entry[1].Content) > 2 {
			values[r.text(entry[0])] = strings.Join(r.texts(entry[1]), ",")
			continue
		}
		value, set := os.LookupEnv(r.text(variable))
		if values[r.text(entry[0])] = value; !set {
			r.fail(variable, "the variable %s is not set. Export it", variable.Value)
		}
	}
	return values
}

// settings reads a list of what a flag takes, or a map whose keys and values the separator joins into such.
func (r *reader) settings(n *yaml.Node, separator string) (settings []string) {
	if n.Kind != yaml.MappingNode {
		return r.texts(n)
	}
	values := r.values(n)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		settings = append(settings, name+separator+values[name])
	}
	return settings
}

// find returns the value of a key, or nil if n is nil, no map, or has no such key.
func find(n *yaml.Node, key string) *yaml.Node {
	if n != nil && n.Kind == yaml.MappingNode {
		for entry := range slices.Chunk(n.Content, 2) {
			if entry[0].Value == key {
				return entry[1]
			}
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// isBlank is true where nothing is written, not even null.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

// Package template reads and evaluates CloudFormation templates.
//
// Parse finds the mistakes that the text alone shows. Bind adds parameters and
// finds the rest that can be known before anything runs. Properties and outputs
// are then evaluated through a Resolver, once the resources they need exist.
//
// What only AWS could evaluate is never guessed in silence: it is an Unknown,
// which marks every value that is made from it.
package template

import (
	"iter"
	"slices"
	"strings"
)

// Template is a parsed template. It does not change, so it can be bound often.
type Template struct {
	// Name is the path of the template's file, as messages show it.
	Name        string
	Description string
	// Environment holds AWS::AccountId and AWS::Region, if CDK synthesized the template for certain ones.
	Environment map[string]string
	// Warnings name what this package accepts but CloudFormation may refuse or read another way.
	Warnings []Mistake

	parent     *Template // the one that it is nested in
	assets     []asset
	hasLoops   bool // so most checks wait for Bind, which writes them out
	root       *node
	transforms []string
	parameters map[string]*node
	conditions map[string]*node
	resources  map[string]*node
}

const (
	serverless         = "AWS::Serverless-2016-10-31"
	languageExtensions = "AWS::LanguageExtensions"
)

// ParameterNames lists the template's parameters in file order.
func (t *Template) ParameterNames() []string { return slices.Collect(t.Names("Parameters")) }

// Names yields the names in a section, such as Resources. Those that a loop makes are only in a Stack's template.
func (t *Template) Names(section string) iter.Seq[string] { return t.root.get(section).keys() }

// TypeOf returns the type of the resource of this name, whatever its condition, or "".
func (t *Template) TypeOf(name string) string {
	if kind := t.resources[name].get("Type"); kind != nil {
		return kind.text
	}
	return ""
}

// WhereType returns the line of the Type of a resource that has one.
func (t *Template) WhereType(name string) Position {
	return Position{t.Name, t.resources[name].get("Type").line}
}

func (t *Template) section(name string) []pair { return t.root.get(name).entries() }

// foreignMacro returns a transform that could do anything to the template, or "".
func (t *Template) foreignMacro() string {
	for _, name := range t.transforms {
		if !strings.HasPrefix(name, "AWS::") {
			return name
		}
	}
	return ""
}

// macroThatAdds returns the transform that may add a resource of this name, or "".
func (t *Template) macroThatAdds(name string) string {
	// SAM names what it adds after the resource that it is for.
	for _, r := range t.section("Resources") {
		kind := r.value.get("Type")
		if kind.is(String) && strings.HasPrefix(kind.text, "AWS::Serverless::") &&
			(strings.HasPrefix(name, r.key) || strings.HasPrefix(name, "Serverless")) {
			return serverless
		}
	}
	return t.foreignMacro()
}

// moduleThatAdds returns the module whose resources have names like this one, or "".
func (t *Template) moduleThatAdds(name string) string {
	for _, r := range t.section("Resources") {
		if strings.HasPrefix(name, r.key) && strings.HasSuffix(t.TypeOf(r.key), "::MODULE") {
			return r.key
		}
	}
	return ""
}

// mayHave tells whether the stack may have a resource of this name, once macros and modules are written out.
func (t *Template) mayHave(name string) bool {
	return t.resources[name] != nil || t.moduleThatAdds(name) != "" || t.macroThatAdds(name) != ""
}

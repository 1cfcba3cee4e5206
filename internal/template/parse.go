package template

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/failure"
)

// The keys that CloudFormation allows at each level.
var (
	templateKeys = []string{
		"AWSTemplateFormatVersion", "Description", "Metadata", "Transform", "Hooks",
		"Parameters", "Rules", "Mappings", "Conditions", "Resources", "Outputs",
	}
	resourceKeys = []string{
		"Type", "Properties", "Condition", "DependsOn", "Metadata", "DeletionPolicy", "UpdateReplacePolicy",
		"CreationPolicy", "UpdatePolicy", "Version", "Description",
	}
	outputKeys = []string{"Value", "Description", "Condition", "Export"}

	resourceType = regexp.MustCompile(`^(Custom::[\w@-]+|[[:alnum:]]+(::[[:alnum:]]+){2}(::MODULE)?)$`)
)

// Parse reads a template in YAML or JSON. The name is for messages. Its error is Mistakes.
func Parse(name string, data []byte) (*Template, error) {
	p := parser{Template: &Template{Name: name}, findings: &findings{file: name}}
	p.root = read(data, p.findings)
	if p.run(p.header); p.hasLoops {
		p.run(p.onlyParameters)
	} else {
		p.run(p.sections, p.definitions)
	}
	if p.failed() {
		return nil, p.err()
	}
	p.Warnings = p.warnings
	return p.Template, nil
}

// parser checks a template's structure.
type parser struct {
	*Template
	*findings
}

func (p parser) header() {
	if p.root.is(None) {
		p.fail(0, "the template is empty. It needs a Resources section.")
		return
	}
	if !p.root.is(Map) {
		p.fail(p.root.line, "this is not a template, which is a map with a Resources section.")
		return
	}
	if p.root.get("steps") != nil && p.root.get("Resources") == nil {
		p.fail(p.root.line, "this is a scenario, not a template. Play it with: commandrunner test %s", failure.Quote(p.Name))
		return
	}
	for _, transform := range p.root.get("Transform").oneOrMany() {
		p.transform(transform)
	}
	p.findLoops()
	if p.foreignMacro() == "" {
		keys := templateKeys
		if slices.Contains(p.transforms, serverless) {
			keys = slices.Concat(keys, []string{"Globals"})
		}
		p.onlyKeys(p.root, "a template", keys, "Check its indentation.")
	}
	if version := p.root.get("AWSTemplateFormatVersion"); version != nil && version.text != "2010-09-09" {
		p.fail(version.line, "the only AWSTemplateFormatVersion is 2010-09-09.")
	}
	if description := p.root.get("Description"); description != nil {
		p.Description = description.text
		if len(description.text) > 1024 || description.kind > String {
			p.fail(description.line, "Description must be text of at most 1,024 bytes.")
		}
	}
}

func (p parser) transform(n *node) {
	if name := n.get("Name"); name != nil {
		n = name
	}
	if n.text == "" {
		p.fail(n.line, "Transform must be a macro's name, or a list of them.")
		return
	}
	p.transforms = append(p.transforms, n.text)
	if n.text != languageExtensions {
		p.warn(n.line, "the transform %s is not run: the template is taken as written, and what the transform would add is unknown.", n.text)
	}
}

const unlimited = maxSize

// onlyParameters checks what the collections of loops need.
func (p parser) onlyParameters() {
	p.parameters, p.resources = p.index("Parameters", 200), map[string]*node{}
	for _, r := range p.section("Resources") {
		p.resources[r.key] = r.value
	}
	for _, entry := range p.section("Parameters") {
		p.parameter(entry)
	}
}

func (p parser) sections() {
	p.parameters = p.index("Parameters", 200)
	p.conditions = p.index("Conditions", unlimited)
	p.resources = p.index("Resources", 500)
	p.index("Mappings", 200)
	p.index("Outputs", 200)
	p.index("Rules", unlimited)
	if len(p.resources) == 0 && !p.failed() {
		p.fail(p.root.line, "the template has no Resources. It needs at least one.")
	}
}

// index checks a section's size and names, and returns its entries by name.
func (p parser) index(section string, limit int) map[string]*node {
	n := p.root.get(section)
	switch {
	case n == nil:
		return nil
	case n.kind == None:
		p.warn(n.line, "CloudFormation refuses an empty %s section. Remove it before you deploy.", section)
	case n.kind != Map:
		p.fail(n.line, "%s must be a map of names to definitions, not %v.", section, n.kind)
	case len(n.pairs) > limit:
		p.fail(n.pairs[limit].line, "the template has %d %s, and CloudFormation's limit is %d. Split it into several stacks.", len(n.pairs), strings.ToLower(section), limit)
		return nil
	}
	entries := make(map[string]*node, len(n.pairs))
	for _, entry := range n.pairs {
		p.entryName(section, entry)
		entries[entry.key] = entry.value
	}
	return entries
}

func (p parser) entryName(section string, entry pair) {
	switch {
	case isMacro(entry.key) && (section == "Outputs" || section == "Mappings"):
		p.warn(entry.line, "%s is a macro, which is not run: the %s that it would add are unknown.", entry.key, section)
	case isMacro(entry.key):
		p.fail(entry.line, "%s is a macro, which only AWS can run, so the %s are unknown. Write them out, or use the processed template of a deployed stack: aws cloudformation get-template --stack-name STACK --template-stage Processed --query TemplateBody --output json", entry.key, section)
	case section == "Conditions" || section == "Rules" || section == "Mappings":
	case !isLogicalID(entry.key):
		p.fail(entry.line, "%+q can't be a name in %s. Use only letters and digits, at most 255.", abridge(entry.key), section)
	}
}

func isLogicalID(name string) bool {
	return name != "" && len(name) <= 255 && !strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) })
}

func (p parser) definitions() {
	for _, section := range []struct {
		name  string
		check func(pair)
	}{
		{"Parameters", p.parameter}, {"Rules", p.rule}, {"Conditions", p.condition},
		{"Resources", p.resource}, {"Outputs", p.output},
	} {
		for _, entry := range p.section(section.name) {
			if !isMacro(entry.key) && !p.full() {
				section.check(entry)
			}
		}
	}
}

func (p parser) condition(c pair) { p.test(c.value, inCondition) }

func (p parser) rule(r pair) {
	if when := r.value.get("RuleCondition"); when != nil {
		p.test(when, inRule)
	}
	assertions := r.value.get("Assertions")
	if !assertions.is(List) {
		p.fail(r.line, "the rule %s needs a list of Assertions.", r.key)
		return
	}
	for _, assertion := range assertions.items {
		if assert := assertion.get("Assert"); assert != nil {
			p.test(assert, inRule)
		} else {
			p.fail(assertion.line, "each assertion of the rule %s needs an Assert.", r.key)
		}
	}
}

func (p parser) resource(r pair) {
	kind := r.value.get("Type")
	switch {
	case !kind.is(String) && p.foreignMacro() != "":
		p.warn(r.line, "%s has no Type, so what the transform %s would make of it is unknown.", r.key, p.foreignMacro())
		return
	case !kind.is(String):
		p.fail(r.line, "the resource %s has no Type. Add one, or check the spelling and the indentation.", r.key)
		return
	case !resourceType.MatchString(kind.text) && p.foreignMacro() == "":
		p.fail(kind.line, "%q is not a resource type, which looks like Example::CloudFormation::CommandRunner.", abridge(kind.text))
	case p.parameters[r.key] != nil:
		p.fail(r.line, "%s is both a parameter and a resource. Rename one of them.", r.key)
	case p.foreignMacro() == "" && !strings.HasPrefix(kind.text, "AWS::Serverless::"):
		p.onlyKeys(r.value, "a resource", resourceKeys, "If it is a property, indent it under Properties.")
	}
	p.properties(r.value.get("Properties"))
	p.expression(r.value.get("Metadata"), inMetadata)
	p.expression(r.value.get("DeletionPolicy"), inResource)
	p.expression(r.value.get("UpdateReplacePolicy"), inResource)
	p.conditionName(r.value.get("Condition"))
	for _, other := range r.value.get("DependsOn").oneOrMany() {
		if other.kind != String {
			p.fail(other.line, "DependsOn takes the names of resources, without Ref or any other function.")
		} else if !p.mayHave(other.text) {
			p.fail(other.line, "%s depends on %s, which is not a resource. %s", r.key, other.text, advise(other.text, maps.Keys(p.resources), "Declare it, or remove it from DependsOn."))
		}
	}
}

func (p parser) properties(n *node) {
	switch {
	case n == nil:
	case n.kind == None:
		p.warn(n.line, "CloudFormation refuses an empty Properties. Remove it, or indent the properties under it.")
	case n.kind != Map:
		p.fail(n.line, "Properties must be a map of names to values, not %v.", n.kind)
	default:
		p.expression(n, inResource)
	}
}

func (p parser) output(o pair) {
	if _, rewritten := o.value.macro(); rewritten {
		p.warn(o.line, "the output %s comes from a macro, which is not run, so it is left out.", o.key)
		return
	}
	if o.value.get("Value") == nil {
		p.fail(o.line, "the output %s has no Value. Write what it returns under Value.", o.key)
		return
	}
	p.onlyKeys(o.value, "an output", outputKeys, "Check its indentation.")
	p.expression(o.value.get("Value"), inResource)
	p.expression(o.value.get("Export"), inResource)
	p.conditionName(o.value.get("Condition"))
}

func (p parser) onlyKeys(n *node, what string, allowed []string, fallback string) {
	for _, entry := range n.pairs {
		switch {
		case p.full(), slices.Contains(allowed, entry.key):
		case isMacro(entry.key):
			p.fail(entry.line, "%s is a macro, which only AWS can run. Write out what it would add to %s.", entry.key, what)
		default:
			p.fail(entry.line, "%s can't have the key %+q. %s", what, abridge(entry.key), advise(entry.key, slices.Values(allowed), fallback))
		}
	}
}

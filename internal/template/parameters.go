package template

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxParameterSize = 4096

var (
	parameterKeys = []string{
		"Type", "Default", "Description", "NoEcho", "ConstraintDescription",
		"AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue",
	}
	plainTypes       = []string{"String", "Number", "CommaDelimitedList", "List<Number>", "List<String>"}
	awsType          = regexp.MustCompile(`^(AWS(::\w+)+|List<AWS(::\w+)+>)$`)
	decimal          = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$`)
	pseudoParameters = []string{
		"AWS::AccountId", "AWS::NoValue", "AWS::NotificationARNs", "AWS::Partition",
		"AWS::Region", "AWS::StackId", "AWS::StackName", "AWS::URLSuffix",
	}
)

func (in *Inputs) pseudoParameter(name string) (Value, bool) {
	if !slices.Contains(pseudoParameters, name) {
		return Value{}, false
	}
	text, assumed := in.Assumption(name)
	if name == "AWS::Region" {
		return Value{Kind: String, Text: cmp.Or(text, in.Region), origins: OwnRegion}, true
	}
	if assumed {
		return Value{Kind: String, Text: text, assumed: true}, true
	}
	switch name {
	case "AWS::AccountId":
		return Text(in.AccountID), true
	case "AWS::NoValue":
		return Value{}, true
	case "AWS::NotificationARNs":
		return Strings(nil), true
	case "AWS::Partition":
		return Text(in.Partition), true
	case "AWS::StackId":
		return Text(in.StackID), true
	case "AWS::StackName":
		return Text(in.StackName), true
	case "AWS::URLSuffix":
		if in.Partition == "aws-cn" {
			return Text("amazonaws.com.cn"), true
		}
		return Text("amazonaws.com"), true
	default:
		return Value{}, false
	}
}

// parameterType is a parameter's Type, less any AWS::SSM::Parameter::Value<> around it.
type parameterType struct {
	name   string
	stored bool // in Parameter Store
}

func typeOf(definition *node) parameterType {
	name := definition.getOrNull("Type").text
	if inner, stored := strings.CutPrefix(name, "AWS::SSM::Parameter::Value<"); stored {
		return parameterType{strings.TrimSuffix(inner, ">"), true}
	}
	return parameterType{name, false}
}

func (t parameterType) value(text string) Value {
	if t.name == "CommaDelimitedList" || strings.HasPrefix(t.name, "List<") {
		return commaList(text)
	}
	return Text(text)
}

func (p parser) parameter(entry pair) {
	definition := entry.value
	switch kind := typeOf(definition).name; {
	case kind == "":
		p.fail(entry.line, "the parameter %s has no Type. Add Type: String.", entry.key)
		return
	case !slices.Contains(plainTypes, kind) && !awsType.MatchString(kind) && p.foreignMacro() == "":
		p.fail(definition.get("Type").line, "%s is not a parameter type. %s", abridge(kind), advise(kind, slices.Values(plainTypes), "Use String, Number, CommaDelimitedList, List<Number> or an AWS:: type."))
	}
	p.onlyKeys(definition, "a parameter", parameterKeys, "Check its indentation.")
	for _, setting := range definition.pairs {
		switch key := setting.key; {
		case key == "AllowedValues" && setting.value.kind != List:
			p.fail(setting.line, "AllowedValues must be a list.")
		case key == "Default" && setting.value.kind != String:
			p.fail(setting.line, `Default must be plain text, with no functions. Write a list as "a,b", and nothing as "".`)
		case slices.Contains([]string{"MinLength", "MaxLength", "MinValue", "MaxValue"}, key) && !decimal.MatchString(setting.value.text):
			p.fail(setting.line, "%s must be a number.", key)
		}
	}
}

func (b *binder) parameter(entry pair) Value {
	kind, fallback := typeOf(entry.value), entry.value.get("Default")
	given := b.inputs.Passed.Get(entry.key)
	if text, ok := b.inputs.Parameters[entry.key]; ok {
		given = Text(text)
	}
	source := given
	switch {
	case given.Kind == None && fallback == nil:
		b.found.fail(entry.line, "the parameter %s has no value. Give it a Default, or set it%s.", entry.key, b.howToSet(entry.key))
		return Value{}
	case given.Kind == None:
		source = Text(fallback.text)
	}
	value := kind.value(source.Text).From(source)
	if kind.stored {
		value = b.stored(entry, source.Text, given.Kind != None)
	}
	value.shapeless = value.shapeless || source.shapeless
	if strings.EqualFold(entry.value.getOrNull("NoEcho").text, "true") {
		value.origins |= NoEcho
	}
	if len(source.Text) > maxParameterSize {
		b.found.fail(entry.line, "the parameter %s is longer than CloudFormation's limit of 4,096 bytes.", entry.key)
	} else if !kind.stored && source.known() {
		b.constrain(entry, value)
	}
	return value
}

// howToSet allows for nested stacks, which no flag reaches.
func (b *binder) howToSet(parameter string) string {
	if b.inputs.Path != "" {
		return " under the Parameters of " + strings.TrimSuffix(b.inputs.Path, "/")
	}
	return b.inputs.with(parameter, true)
}

// stored binds an SSM-typed parameter. Its Default, or what a parent stack gives, is the name of
// an SSM parameter. What the user gives is the value itself, unless it is a name that Inputs.SSM knows.
func (b *binder) stored(entry pair, text string, given bool) Value {
	kind, reason := typeOf(entry.value), fmt.Sprintf("the SSM parameter %s, which the parameter %s names", text, entry.key)
	value := standIn(entry.key, Unknown{SSMParameter, entry.key, reason, Position{b.Name, entry.line}})
	switch {
	case b.inputs.holds(text):
		held, _ := b.inputs.SSM(text)
		value = Text(held)
	case b.inputs.Path != "":
		value = b.unknown(entry.line, Dynamic, dynamicStart+"ssm:"+text+"}}", reason)
	case given:
		if strings.HasPrefix(text, "/") {
			b.found.warn(entry.line, "what was passed for %s is taken as the value itself, not as the name of an SSM parameter.", entry.key)
		}
		value = Text(text)
	}
	return kind.value(value.Text).From(value)
}

func (b *binder) constrain(entry pair, value Value) {
	items := value.Items
	if value.Kind == String {
		items = []Value{value}
	}
	pattern := b.pattern(entry)
	for _, item := range items {
		need := unmet(entry.value, pattern, item.Text)
		if need == "" {
			continue
		}
		if description := entry.value.get("ConstraintDescription"); description != nil {
			need += " (" + strings.TrimSpace(description.text) + ")"
		}
		b.found.fail(entry.line, "the parameter %s is %s, but must %s. Set another value %s.", entry.key, item.From(value).quoted(), need, b.howToSet(entry.key))
		return
	}
}

// pattern compiles AllowedPattern, which is in Java's dialect. Go's lacks parts of it.
func (b *binder) pattern(entry pair) *regexp.Regexp {
	source := entry.value.get("AllowedPattern")
	if source == nil {
		return nil
	}
	pattern, err := regexp.Compile(`^(?:` + source.text + `)$`)
	if err != nil {
		b.found.warn(source.line, "the AllowedPattern of %s is not checked: %v.", entry.key, err)
	}
	return pattern
}

// unmet returns the first constraint that text breaks, as what it must do, or "".
func unmet(definition *node, pattern *regexp.Regexp, text string) string {
	numeric := strings.Contains(typeOf(definition).name, "Number")
	if numeric && !decimal.MatchString(text) {
		return "be a number"
	}
	if allowed := definition.get("AllowedValues"); allowed != nil {
		var choices []string
		for _, choice := range allowed.items {
			choices = append(choices, choice.text)
		}
		if !slices.ContainsFunc(choices, func(c string) bool { return c == text || numeric && number(c) == number(text) }) {
			return "be one of its AllowedValues: " + abridge(strings.Join(choices, ", "))
		}
	}
	if numeric {
		return outOfRange(definition, "MinValue", "MaxValue", number(text))
	}
	if pattern != nil && !pattern.MatchString(text) {
		return "match its AllowedPattern, " + definition.get("AllowedPattern").text
	}
	return outOfRange(definition, "MinLength", "MaxLength", float64(utf8.RuneCountInString(text)))
}

func outOfRange(definition *node, least, most string, amount float64) string {
	if limit := definition.get(least); limit != nil && amount < number(limit.text) {
		return "reach its " + least + " of " + limit.text
	}
	if limit := definition.get(most); limit != nil && amount > number(limit.text) {
		return "not pass its " + most + " of " + limit.text
	}
	return ""
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

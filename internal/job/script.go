package job

import (
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A script for an instance is a line name='value' for each of its fields, and then the stub.
// The stub starts the agent, which reads the same lines from the script's file.

//go:embed stub/install.sh
var installStub string

// A field is one such line. Its value is a pointer to a string, a bool, a duration or a time.
type field struct {
	name  string
	value any
}

func (f field) text() string {
	switch value := f.value.(type) {
	case *bool:
		return strconv.FormatBool(*value)
	case *time.Duration:
		return strconv.Itoa(int(value.Seconds()))
	case *time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	}
	return *f.value.(*string)
}

func (f field) set(text string) (err error) {
	switch value := f.value.(type) {
	case *bool:
		*value, err = strconv.ParseBool(text)
	case *time.Duration:
		*value, err = time.ParseDuration(text + "s")
	case *time.Time:
		*value, err = time.Parse(time.RFC3339Nano, text)
	case *string:
		*value = text
	}
	return err
}

// writeScript refuses a value to which the shell, CloudFormation or the SSM Agent would give a meaning.
func writeScript(head string, fields []field, stub string) (string, error) {
	var script strings.Builder
	script.WriteString(head)
	for _, f := range fields {
		if strings.ContainsAny(f.text(), "'\n{$") {
			return "", fmt.Errorf("the %s holds a character that an instance can't be sent", f.name)
		}
		fmt.Fprintf(&script, "%s='%s'\n", f.name, f.text())
	}
	return script.String() + installStub + stub, nil
}

var assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(\w+)='(.*)'$`) })

func readScript(script string, fields []field) error {
	texts := map[string]string{}
	head, _, _ := strings.Cut(script, installStub)
	for _, match := range assignment().FindAllStringSubmatch(head, -1) {
		texts[match[1]] = match[2]
	}
	for _, f := range fields {
		text, found := texts[f.name]
		if !found {
			return errors.New("the script has no " + f.name)
		}
		if err := f.set(text); err != nil {
			return fmt.Errorf("read the script's %s: %w", f.name, err)
		}
	}
	return nil
}

package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/example/commandrunner/internal/template"
)

// Schema is what CloudFormation knows of a resource type.
type Schema struct {
	TypeName string
	// Identifier is the name of the primary identifier.
	Identifier string
	CreateOnly []string
	// Attributes has the shape of each read-only property.
	Attributes map[string]template.Kind
	// Permissions lists IAM actions by handler: CREATE, READ, UPDATE, DELETE and LIST.
	Permissions map[string][]string

	// Configuration validates the type configuration. It is nil if the type takes none.
	Configuration *Schema

	minutes map[string]int
	root    *jsonschema.Schema
}

// ParseSchema reads a resource type's schema.
func ParseSchema(data []byte) (*Schema, error) {
	var document struct {
		TypeName                                                    string
		PrimaryIdentifier, CreateOnlyProperties, ReadOnlyProperties []string
		Properties                                                  map[string]struct{ Type string }
		TypeConfiguration                                           json.RawMessage
		Handlers                                                    map[string]struct {
			Permissions      []string
			TimeoutInMinutes int
		}
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("read the schema: %w", err)
	}
	if len(document.PrimaryIdentifier) != 1 {
		return nil, fmt.Errorf("the schema has %d primary identifiers, not one", len(document.PrimaryIdentifier))
	}
	root, err := compile(data, "")
	if err != nil {
		return nil, fmt.Errorf("compile the schema: %w", err)
	}
	s := &Schema{
		TypeName: document.TypeName, Identifier: path.Base(document.PrimaryIdentifier[0]), root: root,
		Attributes: map[string]template.Kind{}, Permissions: map[string][]string{}, minutes: map[string]int{},
	}
	if document.TypeConfiguration != nil {
		s.Configuration = &Schema{}
		if s.Configuration.root, err = compile(data, "#/typeConfiguration"); err != nil {
			return nil, fmt.Errorf("compile the type configuration's schema: %w", err)
		}
	}
	for _, pointer := range document.CreateOnlyProperties {
		s.CreateOnly = append(s.CreateOnly, path.Base(pointer))
	}
	for _, pointer := range document.ReadOnlyProperties {
		name := path.Base(pointer)
		s.Attributes[name] = template.String
		if document.Properties[name].Type == "array" {
			s.Attributes[name] = template.List
		}
	}
	for name, handler := range document.Handlers {
		s.Permissions[strings.ToUpper(name)], s.minutes[strings.ToUpper(name)] = handler.Permissions, handler.TimeoutInMinutes
	}
	return s, nil
}

func compile(data []byte, fragment string) (*jsonschema.Schema, error) {
	const location = "urn:resource-schema"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location + fragment)
}

// Timeout returns how long a handler's whole operation may take.
func (s *Schema) Timeout(action string) time.Duration {
	return time.Duration(cmp.Or(s.minutes[action], 120)) * time.Minute
}

// InvocationLimit returns how long one invocation of a handler may take.
func InvocationLimit(action string) time.Duration {
	if action == "READ" || action == "LIST" {
		return 30 * time.Second
	}
	return time.Minute
}

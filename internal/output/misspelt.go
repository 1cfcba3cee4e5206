package output

import (
	"maps"
	"slices"
	"strings"

	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/spelling"
)

// CheckSpelling refuses a query whose default would hide a slip: it asks for a key that the output
// lacks, and the output has one of nearly that name, which no query asks for.
func CheckSpelling(queries map[string]string, output string) error {
	read, err := parse(output)
	if err != nil {
		return err
	}
	present, asked := keysIn(read.document), []string{}
	compiled := map[string]query{}
	for name, expression := range queries {
		compiled[name], _ = compile(expression) // Evaluate reports a bad one
		asked = append(asked, fieldsIn(compiled[name].root)...)
	}
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		for _, field := range defaultedIn(compiled[name].root) {
			unasked := slices.DeleteFunc(slices.Clone(present), func(key string) bool {
				return slices.Contains(asked, key) || withoutDigits(key) == withoutDigits(field) // Host2 is no slip for Host1
			})
			if likely := spelling.Closest(field, slices.Values(unasked)); likely != "" && !slices.Contains(present, field) {
				return failure.Invalid("%s in Queries (%s) asks for %s, which Output lacks. Did you mean %s?",
					name, queries[name], asIdentifier(field), asIdentifier(likely)).
					WithAdvice("If it is meant, give the default with not_null(%s, '') in place of ||.", asIdentifier(field))
			}
		}
	}
	return nil
}

// defaultedIn lists the keys that stand to the left of a ||.
func defaultedIn(n node) (fields []string) {
	if n.NodeType == parsing.ASTOrExpression {
		return append(fieldsIn(n.Children[0]), defaultedIn(n.Children[1])...)
	}
	if n.NodeType == parsing.ASTPipe {
		if defaulted := defaultedIn(n.Children[1]); len(defaulted) > 0 || n.Children[1].NodeType == parsing.ASTOrExpression {
			return append(fieldsIn(n.Children[0]), defaulted...)
		}
	}
	return nil
}

func fieldsIn(n node) (fields []string) {
	if name, isText := n.Value.(string); isText && n.NodeType == parsing.ASTField {
		return []string{name}
	}
	for _, child := range n.Children {
		fields = append(fields, fieldsIn(child)...)
	}
	return fields
}

func keysIn(value any) (keys []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			keys = append(append(keys, key), keysIn(field)...)
		}
	case []any:
		for _, item := range value {
			keys = append(keys, keysIn(item)...)
		}
	}
	return keys
}

func withoutDigits(key string) string { return strings.TrimRight(key, "0123456789") }

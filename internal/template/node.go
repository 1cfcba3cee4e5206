package template

import (
	"iter"
	"strings"
)

// node is a piece of a template as it was written, whether in JSON or in YAML,
// with short forms such as !Ref already long. Kind None is null.
type node struct {
	kind  Kind
	bare  bool // a number or a boolean
	block bool // a YAML | scalar, whose lines are the file's
	flow  bool // inside YAML's { } or [ ]
	line  int
	start int // in YAML its column, and in JSON its offset
	text  string
	items []*node
	pairs []pair
}

type pair struct {
	key   string
	line  int
	value *node
}

// get returns nil if n is nil, or has no such key.
func (n *node) get(key string) *node {
	for _, p := range n.entries() {
		if p.key == key {
			return p.value
		}
	}
	return nil
}

// getOrNull is get for a key that must be there: null fails where it is used.
func (n *node) getOrNull(key string) *node {
	if value := n.get(key); value != nil {
		return value
	}
	return &node{line: n.line}
}

func (n *node) entries() []pair {
	if n == nil {
		return nil
	}
	return n.pairs
}

func (n *node) keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, p := range n.entries() {
			if !yield(p.key) {
				return
			}
		}
	}
}

func (n *node) is(kind Kind) bool { return n != nil && n.kind == kind }

// oneOrMany reads the places where a string stands for a list of one.
func (n *node) oneOrMany() []*node {
	switch {
	case n == nil:
		return nil
	case n.kind == List:
		return n.items
	default:
		return []*node{n}
	}
}

// call returns the function that n calls. "Condition" is left to the caller,
// because outside conditions it is an ordinary key, as in an IAM policy.
func (n *node) call() (pair, bool) {
	if len(n.pairs) != 1 {
		return pair{}, false
	}
	p := n.pairs[0]
	return p, p.key == "Ref" || strings.HasPrefix(p.key, "Fn::")
}

// macro returns the entry by which a macro would rewrite the map n.
func (n *node) macro() (pair, bool) {
	for _, p := range n.entries() {
		if isMacro(p.key) {
			return p, true
		}
	}
	return pair{}, false
}

// argumentMacro returns a macro that would write a function's arguments, or the text or the variables of an Fn::Sub.
func (call pair) argumentMacro() (pair, bool) {
	candidates := []*node{call.value}
	if call.key == "Fn::Sub" {
		candidates = call.value.oneOrMany()
	}
	for _, n := range candidates {
		if macro, rewritten := n.macro(); rewritten {
			return macro, true
		}
	}
	return pair{}, false
}

func isMacro(key string) bool {
	return key == "Fn::Transform" || strings.HasPrefix(key, "Rain::")
}

// refuseDuplicates reports each key that a map has twice.
func refuseDuplicates(pairs []pair, found *findings) {
	lines := make(map[string]int)
	for _, p := range pairs {
		if first, twice := lines[p.key]; twice {
			found.fail(p.line, "duplicate key %s: it is also on line %d. Remove or rename one of them.", abridge(p.key), first)
		}
		lines[p.key] = p.line
	}
}

// find returns the first entry, at any depth under n, whose key is wanted.
func (n *node) find(wanted func(key string) bool) (pair, bool) {
	for _, entry := range n.pairs {
		if wanted(entry.key) {
			return entry, true
		}
		if inner, found := entry.value.find(wanted); found {
			return inner, true
		}
	}
	for _, item := range n.items {
		if inner, found := item.find(wanted); found {
			return inner, true
		}
	}
	return pair{}, false
}

package template

import (
	"os"
	"path/filepath"
	"slices"
)

// withIncludes returns n as AWS::Include would make it from local files, and notes the nodes that came from those.
// It follows no include inside another, and neither does CloudFormation.
func (f *File) withIncludes(n *node, included map[*node]bool) *node {
	if len(n.pairs)+len(n.items) == 0 {
		return n
	}
	whole := *n
	whole.pairs, whole.items = nil, nil
	for _, item := range n.items {
		whole.items = append(whole.items, f.withIncludes(item, included))
	}
	for _, p := range n.pairs {
		if p.key != "Fn::Transform" {
			whole.pairs = append(whole.pairs, pair{p.key, p.line, f.withIncludes(p.value, included)})
			continue
		}
		for _, part := range f.includedBy(p.value) {
			if part.mark(included, p.line); part.kind != Map {
				return part
			}
			whole.pairs = append(whole.pairs, part.pairs...)
		}
	}
	return &whole
}

// includedBy leaves a file that can't be read for the tool that uploads it to report.
func (f *File) includedBy(transforms *node) (parts []*node) {
	for _, transform := range transforms.oneOrMany() {
		location := transform.get("Parameters").get("Location")
		if transform.getOrNull("Name").text != "AWS::Include" || !location.is(String) || !isLocal(location.text) {
			continue
		}
		path := location.text
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(f.Name), path)
		}
		data, err := os.ReadFile(path)
		found := &findings{file: path}
		if part := read(data, found); err == nil && !found.failed() {
			parts = append(parts, part)
		}
	}
	return parts
}

// mark gives n and all under it the line of the include.
func (n *node) mark(included map[*node]bool, line int) {
	included[n], n.line = true, line
	children := slices.Clone(n.items)
	for _, p := range n.pairs {
		children = append(children, p.value)
	}
	for _, child := range children {
		child.mark(included, line)
	}
}

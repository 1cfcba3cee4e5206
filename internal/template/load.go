package template

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Stdin is the name of a template that has no file, and so no folder.
const Stdin = "stdin"

// Load reads a template from a file, or the stack of a folder that CDK synthesized.
func Load(path string) (*Template, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if path, err = chooseStack(path); err != nil {
			return nil, err
		}
	}
	t, err := loadFile(path)
	if err != nil {
		return nil, err
	}
	return t, t.joinAssembly()
}

func loadFile(path string) (*Template, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("can't read the template: %w", err)
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

// Read is Parse for a stream. It stops just past the limit, so that a huge file costs nothing to refuse.
func Read(name string, source io.Reader) (*Template, error) {
	data, err := readAll(source)
	if err != nil {
		return nil, err
	}
	return Parse(name, data)
}

func readAll(source io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("can't read the template: %w", err)
	}
	return data, nil
}

// Locate returns where on this computer an address in the template leads. A path is relative
// to the template's own folder, and a URL is local only if it is that of one of CDK's assets.
func (t *Template) Locate(address string) (path string, local bool) {
	switch {
	case filepath.IsAbs(address):
		return address, true
	case !strings.Contains(address, "://"):
		return filepath.Join(filepath.Dir(t.Name), address), true
	}
	for _, a := range t.assets {
		if a.isAt(address) {
			return a.path, true
		}
	}
	return "", false
}

// Nested reads the template of a nested stack, from a path that Locate gave.
func (t *Template) Nested(path string) (*Template, error) {
	for outer := t; outer != nil; outer = outer.parent {
		if sameFile(outer.Name, path) {
			return nil, fmt.Errorf("%s would be nested in itself without end", path)
		}
	}
	nested, err := loadFile(path)
	if err == nil {
		nested.parent, nested.assets = t, t.assets
	}
	return nested, err
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a) // nil is the same as no file
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

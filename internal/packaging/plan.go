// Package packaging uploads each local Source of a template, and writes the template that names the uploads.
package packaging

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/localsource"
	"github.com/example/commandrunner/internal/template"
)

// A Plan is all that packaging a template takes. Making it uploads and writes nothing.
type Plan struct {
	// Template is the packaged template.
	Template []byte
	// Sources are what it and its nested templates need uploaded.
	Sources []*localsource.Source
	// Nested holds the packaged copy of each nested template that has a local Source, by its path. A copy
	// lies beside its original, so that its other local paths still lead where they did.
	Nested map[string][]byte
}

// Options say how to plan.
type Options struct {
	Destination
	Voice
	// LeaveOut lists files that are never part of a Source, such as the one that the template goes to.
	LeaveOut []fs.FileInfo
}

type planner struct {
	Plan
	Options
	ctx      context.Context
	read     map[string]*localsource.Source // by path
	mistakes template.Mistakes
}

// NewPlan reads every local Source of a template and of its nested ones. Its error is template.Mistakes, or the context's.
func NewPlan(ctx context.Context, file *template.File, options Options) (*Plan, error) {
	p := planner{Plan: Plan{Nested: map[string][]byte{}}, Options: options, ctx: ctx, read: map[string]*localsource.Source{}}
	p.Template, _ = p.pack(file, nil)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(p.mistakes) > 0:
		return nil, p.mistakes
	}
	return &p.Plan, nil
}

// pack returns a packaged template. Outer lists those that it is nested in.
func (p *planner) pack(file *template.File, outer []fs.FileInfo) (packed []byte, changed bool) {
	if info, err := os.Stat(file.Name); err == nil {
		outer = append(slices.Clip(outer), info)
	}
	values := map[template.Path]string{}
	for _, path := range file.Paths() {
		var value string
		var err error
		if path.Property == "Source" {
			value, err = p.source(path, outer)
		} else {
			value, err = p.nested(file, path, outer)
		}
		if err != nil {
			p.fail(path.At, err)
		} else if value != "" {
			values[path] = value
		}
	}
	packed, err := file.Replace(values)
	if err != nil {
		p.fail(template.Position{File: file.Name}, err)
	}
	return packed, len(values) > 0
}

func (p *planner) fail(at template.Position, err error) {
	for _, mistake := range template.At(at, err) {
		if !slices.Contains(p.mistakes, mistake) { // a template may be nested twice
			p.mistakes = append(p.mistakes, mistake)
		}
	}
}

func locate(path template.Path) string {
	if filepath.IsAbs(path.Text) {
		return path.Text
	}
	return filepath.Join(filepath.Dir(path.At.File), path.Text)
}

// source returns the address that a Source will have, or "" to leave it alone.
func (p *planner) source(path template.Path, templates []fs.FileInfo) (string, error) {
	const advice = "Write the path out, and choose between several with Fn::If"
	switch path.Spelling {
	case template.Computed:
		return "", fmt.Errorf("the Source of %s is a local path (%q) that a function gives, and only CloudFormation evaluates those. %s", path.Resource, path.Text, advice)
	case template.Passed:
		return "", fmt.Errorf("the Source of %s is a local path (%q) that a nested stack's parameter gives, so it would not be uploaded. %s", path.Resource, path.Text, advice)
	case template.Included:
		return "", fmt.Errorf("the Source of %s is a local path (%q) that AWS::Include adds, so it would not be uploaded. Write Source in the template itself", path.Resource, path.Text)
	case template.FromDefault:
		p.Note(fmt.Sprintf("%v: the Source of %s is not uploaded, because its path (%q) is a parameter's default. %s, or deploy with an s3:// address for that parameter.",
			path.At, path.Resource, path.Text, advice))
		return "", nil
	}
	at := locate(path)
	if p.read[at] == nil {
		defer p.Progress("")
		source, err := localsource.Read(p.ctx, at, localsource.Options{LeaveOut: p.LeaveOut, Progress: func(bytes int64) {
			p.Progress(fmt.Sprintf("Reading %s: %s", at, localsource.Size(bytes)))
		}})
		if err != nil {
			return "", fmt.Errorf("the Source of %s: %w", path.Resource, err)
		}
		for _, note := range source.Notes {
			p.Note(fmt.Sprintf("%v: %s", path.At, note))
		}
		if slices.ContainsFunc(templates, source.Holds) {
			p.Note(fmt.Sprintf("%v: the Source of %s holds the template itself, so every edit of the template runs the command again. Give its files a folder of their own.",
				path.At, path.Resource))
		}
		p.read[at], p.Sources = source, append(p.Sources, source)
	}
	return p.Address(p.read[at]), nil
}

// nested returns the path of a nested template's packaged copy, or "" if it needs none.
func (p *planner) nested(parent *template.File, path template.Path, outer []fs.FileInfo) (string, error) {
	if path.Spelling != template.Literal && path.Spelling != template.Included {
		p.Note(fmt.Sprintf("%v: the template of %s is not searched for a local Source, because a function gives its path.", path.At, path.Resource))
		return "", nil
	}
	at := locate(path)
	if info, err := os.Stat(at); err == nil && slices.ContainsFunc(outer, func(o fs.FileInfo) bool { return os.SameFile(o, info) }) {
		return "", fmt.Errorf("%s would be nested in itself without end", at)
	}
	file, err := Load(at)
	if err != nil {
		return "", err
	}
	file.NestIn(parent, path)
	packed, changed := p.pack(file, outer)
	if !changed {
		return "", nil
	}
	if path.Spelling == template.Included {
		return "", fmt.Errorf("%s has a local Source, but AWS::Include adds its path, which so can't be changed. Write %s in the template itself", at, path.Resource)
	}
	p.Nested[copyName(at, packed)] = packed
	return copyName(path.Text, packed), nil
}

// copyName is made from the content, so that packaging again, as for another region, never changes what an earlier result names.
func copyName(original string, content []byte) string {
	ending, sum := filepath.Ext(original), sha256.Sum256(content)
	return fmt.Sprintf("%s%s-%x%s", strings.TrimSuffix(original, ending), localsource.PackagedMark, sum[:6], ending)
}

// Load reads a template from a file.
func Load(path string) (*template.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder. Name the template whose Source it is. A cdk.out needs no packaging: cdk deploy uploads its assets", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("can't read the template: %w", err)
	}
	defer func() { _ = file.Close() }()
	return template.ReadFile(path, file)
}

// Apply uploads the sources, and then writes the nested templates, so that none names an object that is missing.
func (p *Plan) Apply(ctx context.Context, bucket *Bucket) error {
	for _, source := range p.Sources {
		if _, err := bucket.Upload(ctx, source); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(p.Nested)) {
		if err := WriteFile(path, p.Nested[path]); err != nil {
			return err
		}
		bucket.voice.Say("Wrote " + path)
	}
	return nil
}

// WriteFile writes a template, and leaves no part of one behind.
func WriteFile(path string, content []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("can't write the packaged template: %w", err)
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Truncate(path, 0) // the error that matters is the first
		return fmt.Errorf("can't write the packaged template: %w", err)
	}
	return nil
}

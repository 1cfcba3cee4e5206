package plan

import (
	"fmt"
	"os"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/localsource"
	"github.com/example/commandrunner/internal/template"
)

// packaged are the properties of AWS's own types that `aws cloudformation package` and SAM upload a local path for.
var packaged = []string{
	"Code", "CodeUri", "Content", "ContentUri", "SourceBundle",
	"DefinitionUri", "DefinitionS3Location", "BodyS3Location",
}

// readLocalFiles puts an address in the place of each local path. Its bucket is not known, and its key is the
// content's. One of CDK's assets has such an address already.
func (s *stack) readLocalFiles(r *resource, declared *template.Resource) error {
	names := packaged
	if r.isCommand() {
		names = []string{"Source"}
	}
	for _, name := range names {
		value := r.Properties.Get(name)
		if !job.IsLocalSource(value.Text) || value.HasTerm() || strings.HasPrefix(value.Text, "{{resolve:") {
			continue
		}
		path, _ := declared.Template().Locate(value.Text)
		if _, err := os.Stat(path); err != nil && !r.isCommand() { // then it is no path
			continue
		}
		key, err := s.keyOf(path, !r.isCommand())
		if err != nil {
			return template.At(declared.Where("Properties", name), fmt.Errorf("the %s of %s: %w", name, r.path, err))
		}
		bucket := template.Term(template.AnyValue, "the bucket that a local path is uploaded to", "")
		address := template.Concatenate(template.Text("s3://"), bucket, template.Text("/"+key))
		r.Properties = propertiesOf(r.Properties).with(name, address).value()
	}
	return nil
}

func (d *deployment) keyOf(path string, readsAll bool) (string, error) {
	name := fmt.Sprint(readsAll, path)
	if d.keys[name] == "" {
		stdout, _ := os.Stdout.Stat() // the plan may be written into the folder; nil is the same as no file
		stderr, _ := os.Stderr.Stat()
		options := localsource.Options{LikeCDK: readsAll, LeaveOut: []os.FileInfo{stdout, stderr}}
		source, err := localsource.Read(d.ctx, path, options)
		if err != nil {
			return "", err
		}
		d.keys[name] = source.Key("")
	}
	return d.keys[name], nil
}

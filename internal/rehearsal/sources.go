package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/localsource"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// A Bucket takes the local sources of a rehearsal in a real account.
type Bucket interface {
	Address(*localsource.Source) string
	Upload(context.Context, *localsource.Source) (address string, err error)
}

// embeddedBucket is where the embedded cloud has a local Source.
const embeddedBucket = "rehearsal"

// sources does for a rehearsal what `commandrunner package` or `cdk deploy` does for a
// deployment, so that the handlers see only addresses in S3.
type sources struct {
	*Rehearsal
	ctx  context.Context
	stop context.CancelFunc
	// read holds what this step or preview has read, so that the next one sees what has changed since.
	read map[onDisk]*localsource.Source
	// archives holds the embedded cloud's objects, by the key of their content. A delete or a rollback needs the earlier ones.
	archives map[string]*os.File
}

// onDisk is where a Source is on this computer.
type onDisk struct {
	path    string
	isAsset bool // of CDK's
}

func newSources(r *Rehearsal) *sources {
	s := &sources{Rehearsal: r, read: map[onDisk]*localsource.Source{}, archives: map[string]*os.File{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

func (s *sources) close() {
	s.stop()
	for _, archive := range s.archives {
		_, _ = archive.Close(), os.Remove(archive.Name()) // most systems have removed it already
	}
}

// review gives a command's Source its address in S3. Unless this is a preview, it also puts the object there.
func (s *sources) review(command *engine.Resource, preview bool) error {
	i := slices.IndexFunc(command.Properties.Fields, func(f template.Field) bool { return f.Name == "Source" })
	if i < 0 || command.Properties.Fields[i].Value.IsPending() {
		return nil
	}
	value, at := &command.Properties.Fields[i].Value, command.Definition().Where("Properties", "Source")
	written := value.Text // if it is no address, a local copy is stored under its own name
	if job.IsLocalSource(value.Text) && len(value.Unknowns()) > 0 && !value.Uses(template.Result) {
		value.Text = job.SourceRef{Bucket: embeddedBucket, Key: value.Text}.String() // no path comes from a placeholder
	}
	place, found := s.locate(command, *value, at)
	if !found {
		return nil
	}
	source, err := s.open(place, at)
	if err == nil {
		value.Text, err = s.put(source, written, preview)
	}
	if err != nil {
		return template.At(at, fmt.Errorf("the Source of %s: %w", command.Path(), err))
	}
	return nil
}

// locate finds a Source on this computer. It leaves what is malformed for the handler to refuse.
func (s *sources) locate(command *engine.Resource, value template.Value, at template.Position) (place onDisk, found bool) {
	path, local := command.Definition().Template().Locate(value.Text)
	if job.IsLocalSource(value.Text) {
		if value.Uses(template.Result) { // a command's output can't name a path of this computer
			return place, false
		}
		if !command.Definition().IsLiteral("Source", value.Text) {
			s.journal.NoteAt(at, "the Source of %s is a local path that a parameter or a function gives, so commandrunner package can't upload it. "+
				"Write the path out, and choose between several with Fn::If.", command.Path())
		}
		return onDisk{path: path}, true
	}
	name := command.Path() + ".Source"
	assumed := cmp.Or(s.inputs.AssumedText(value.Text), s.inputs.AssumedText(name))
	if assumed != "" && s.options.Locate != nil {
		assumed = s.options.Locate(assumed)
	}
	switch ref, valid := job.ParseSource(value.Text); {
	case !valid:
	case local && s.Cloud == nil && s.options.Bucket == nil:
		s.journal.NoteAt(at, "%s assumes that CDK has already uploaded its Source. To upload it now, add --bucket NAME.", command.Path())
	case s.Cloud == nil:
		return onDisk{path, true}, local
	case assumed != "":
		return onDisk{path: assumed}, true
	case local:
		return onDisk{path, true}, true
	case s.Cloud.Storage.Object(ref) == nil && s.options.Sandbox != nil:
		s.journal.NoteAt(at, "the Source of %s is %s, and a rehearsal can't see into S3, so here that object is missing. "+
			"Name a local copy of it, as a folder or a file, with %s.", command.Path(), value.Shown(), s.options.Style.Pair("--assume", name, "PATH"))
	}
	return place, false
}

func (s *sources) open(place onDisk, at template.Position) (*localsource.Source, error) {
	if s.read[place] == nil {
		source, err := localsource.Read(s.ctx, place.path, localsource.Options{LikeCDK: place.isAsset, LeaveOut: ownOutput()})
		if err != nil {
			return nil, err
		}
		for _, note := range source.Notes {
			s.journal.NoteAt(at, "%s", note)
		}
		s.read[place] = source
	}
	return s.read[place], nil
}

// ownOutput returns the files that this program prints to. They may be in a Source, and grow while it is read.
func ownOutput() []os.FileInfo {
	stdout, _ := os.Stdout.Stat() // nil is the same as no file
	stderr, _ := os.Stderr.Stat()
	return []os.FileInfo{stdout, stderr}
}

// put returns the object's address. In the embedded cloud, one that the template gives stays as it is.
func (s *sources) put(source *localsource.Source, written string, preview bool) (address string, err error) {
	switch bucket := s.options.Bucket; {
	case s.Cloud != nil:
	case bucket == nil:
		return "", errors.New("a real instance can't fetch a local path. Add --bucket NAME, to upload it to a bucket that Role may read")
	case preview:
		return bucket.Address(source), nil
	default:
		return bucket.Upload(s.ctx, source)
	}
	ref, isAddress := job.ParseSource(written)
	if !isAddress {
		ref = job.SourceRef{Bucket: embeddedBucket, Key: source.Key(localsource.DefaultPrefix)}
	}
	if preview {
		return ref.String(), nil
	}
	archive, err := s.archive(source)
	if err != nil {
		return "", err
	}
	s.Cloud.Storage.PutObject(ref, func(to io.Writer) error {
		_, err := io.Copy(to, io.NewSectionReader(archive, 0, 1<<62)) // several machines may read at once
		return err
	})
	return ref.String(), nil
}

// archive keeps the object in a temporary file, so that memory doesn't grow with it.
func (s *sources) archive(source *localsource.Source) (*os.File, error) {
	key := source.Key("")
	if s.archives[key] != nil {
		return s.archives[key], nil
	}
	file, err := os.CreateTemp("", "commandrunner-source-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can be, not even a crash leaves it behind
	if err := source.Write(s.ctx, file, nil); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.archives[key] = file
	return file, nil
}

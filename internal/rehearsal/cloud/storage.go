package cloud

import (
	"io"
	"slices"
	"sync"

	"github.com/example/commandrunner/internal/job"
)

// Storage is the objects that the agent reads and the secrets that it stores. Handlers never call it.
// Unlike the rest of the cloud it may be used from any goroutine, as real machines do.
type Storage struct {
	objects sync.Map // what writes each, by job.SourceRef

	mutex   sync.Mutex
	secrets []SecretVersion
}

// PutObject adds an object, or one version of it. Its content is asked for at each fetch, so it takes no memory here.
func (s *Storage) PutObject(ref job.SourceRef, write func(io.Writer) error) {
	s.objects.Store(ref, write)
}

// Object returns what writes an object, or nil if there is none.
func (s *Storage) Object(ref job.SourceRef) func(io.Writer) error {
	stored, _ := s.objects.Load(ref)
	write, _ := stored.(func(io.Writer) error)
	return write
}

// SecretVersion is a value that an instance has stored.
type SecretVersion struct{ ARN, Value string }

// PutSecret adds a version to a secret.
func (s *Storage) PutSecret(version SecretVersion) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.secrets = append(s.secrets, version)
}

// SecretVersions lists what has been stored, oldest first.
func (s *Storage) SecretVersions() []SecretVersion {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.secrets)
}

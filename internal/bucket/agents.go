package bucket

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

// Agent is the agent for one architecture, gzipped. The zero Agent is none.
type Agent struct {
	SHA256 string
	// etag is what S3 shows for these bytes, under its own encryption.
	etag string
	read func() ([]byte, error)
}

// NewAgent reads the agent once for its digests, and again whenever the bucket lacks it, so that it takes no memory meanwhile.
func NewAgent(read func() ([]byte, error)) (Agent, error) {
	content, err := read()
	if err != nil {
		return Agent{}, err
	}
	return Agent{SHA256: job.Digest(content), etag: fmt.Sprintf(`"%x"`, md5.Sum(content)), read: read}, nil
}

func (a Agent) key() string { return AgentsPrefix + a.SHA256 }

// Agents returns the agents of this release. The instance's stub picks the one that it can run.
type Agents func() (AgentPair, error)

// AgentPair may lack one of the two.
type AgentPair struct{ AMD64, ARM64 Agent }

// AgentsBeside are the files commandrunner-agent-ARCH.gz beside this program. They are read when they are first needed.
func AgentsBeside() Agents {
	return sync.OnceValues(func() (pair AgentPair, err error) {
		program, err := os.Executable()
		if err != nil {
			return pair, err
		}
		for architecture, agent := range map[string]*Agent{"amd64": &pair.AMD64, "arm64": &pair.ARM64} {
			file := filepath.Join(filepath.Dir(program), "commandrunner-agent-"+architecture+".gz")
			*agent, err = NewAgent(func() ([]byte, error) { return os.ReadFile(file) })
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return pair, err
			}
		}
		return pair, nil
	})
}

// Prepare makes the bucket, and gives it the agents, as far as it lacks them. It replaces an agent that was altered.
func (b *Bucket) Prepare(ctx context.Context) error {
	if b.stocked {
		return nil
	}
	pair, err := b.Agents()
	if err == nil && pair.AMD64.SHA256+pair.ARM64.SHA256 == "" {
		err = failure.New(failure.InternalFailure, "The provider was packaged without its agents, so nothing was started.").
			WithAdvice("Build it with make build, which puts them in bin/, and register it again.")
	}
	if err != nil {
		return err
	}
	var stored []types.Object
	var unlisted error
	err = b.api.Clock.Together(
		func() error { return b.Ensure(ctx) },
		func() error { stored, unlisted = b.list(ctx, AgentsPrefix); return nil },
	)
	switch {
	case err != nil:
		return err
	case unlisted != nil:
		return b.explain(ctx, unlisted)
	}
	err = b.api.Clock.Together(
		func() error { return b.stock(ctx, pair.AMD64, stored) },
		func() error { return b.stock(ctx, pair.ARM64, stored) },
	)
	b.stocked = err == nil
	return err
}

func (b *Bucket) stock(ctx context.Context, agent Agent, stored []types.Object) error {
	isIt := func(o types.Object) bool {
		return aws.ToString(o.Key) == agent.key() && aws.ToString(o.ETag) == agent.etag
	}
	if agent.SHA256 == "" || slices.ContainsFunc(stored, isIt) {
		return nil
	}
	content, err := agent.read()
	if err == nil {
		_, err = b.put(ctx, s3.PutObjectInput{Key: aws.String(agent.key()), Body: bytes.NewReader(content)}, "")
	}
	return err
}

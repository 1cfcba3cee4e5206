package account

import (
	"crypto/rand"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
)

// standInAgents take the agents' place in the embedded cloud's bucket. A sandbox has the real one already, in this very program.
var standInAgents = sync.OnceValues(func() (bucket.AgentPair, error) {
	agent, err := bucket.NewAgent(func() ([]byte, error) { return []byte("a rehearsal's agent"), nil })
	return bucket.AgentPair{AMD64: agent, ARM64: agent}, err
})

// agentKey keeps other users of this computer from a rehearsal's secrets, where machines share its network.
var agentKey = rand.Text()

// awsFor is what a machine's agent reaches in place of AWS. signals gets the requests for wait conditions.
func (e *Embedded) awsFor(i *cloud.Instance, signals http.Handler) http.Handler {
	presigned := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && signals != nil {
			signals.ServeHTTP(w, r)
			return
		}
		var content []byte
		refused := &endpoint.Error{Status: http.StatusServiceUnavailable, Code: "ServiceUnavailable", Message: "The rehearsal has ended."}
		e.inSimulation(func() { content, refused = e.Cloud.Presigned(r.Method, r.RequestURI) })
		if refused != nil {
			refused.WriteXML(w)
		}
		_, _ = w.Write(content) // the machine may be gone
	}
	secret := func(ref job.SecretRef) (string, *endpoint.Error) {
		if refused := e.unreachable(i, ref); refused != nil {
			return "", refused
		}
		return e.secret(ref)
	}
	putSecret := func(ref job.SecretRef, value, token string) *endpoint.Error {
		if refused := e.unreachable(i, ref); refused != nil {
			return refused
		}
		return e.putSecret(ref, value, token)
	}
	return endpoint.Account{
		Key: agentKey, Object: e.object, Secret: secret, IsPlain: e.isPlain, PutSecret: putSecret,
		Image:     func(name string) (container.Image, *job.Failure) { return e.pull(i, name) },
		Presigned: http.HandlerFunc(presigned),
	}
}

// inSimulation has the simulation call f, for a machine's goroutine, and waits for that unless the rehearsal has ended.
func (e *Embedded) inSimulation(f func()) {
	done := make(chan struct{})
	e.Clock.Post(func() { f(); close(done) })
	select {
	case <-done:
	case <-e.closed:
	}
}

func (e *Embedded) object(ref job.SourceRef) (func(io.Writer) error, *endpoint.Error) {
	if write := e.Cloud.Storage.Object(ref); write != nil {
		return write, nil
	}
	return nil, endpoint.NoSuchKey("a rehearsal can't read your account's objects. Give Source the path of a local folder or file, or use --aws")
}

// secret lets one that was given without a version stand for every version.
func (e *Embedded) secret(ref job.SecretRef) (string, *endpoint.Error) {
	var values map[string]string
	e.inSimulation(func() { values, _ = e.secrets(e.options.Secrets) })
	stored := secretStore(values)
	for _, key := range []string{ref.ID + ref.VersionStage + ref.VersionID, ref.ID} {
		if value, found := stored[key]; found {
			return value, nil
		}
	}
	return "", endpoint.NoSuchSecret(ref, "this rehearsal has no such secret. Give it one with "+e.options.Style.Pair("--secret", ref.ID, "VALUE")+".")
}

// isPlain holds for each parameter that the template declares, since CloudFormation can't make a SecureString.
func (e *Embedded) isPlain(ref job.SecretRef) (plain bool) {
	declares := func(r *engine.Resource) bool {
		return r.Type == placeholder.ParameterType && slices.Contains(e.Placeholders.SecretOf(r).IDs, ref.ID)
	}
	e.inSimulation(func() { plain = slices.ContainsFunc(e.Engine.Remaining(), declares) })
	return plain
}

// missingSecret ends the ARN of a secret that a rehearsal does not take to exist.
const missingSecret = "-000000"

func (e *Embedded) putSecret(ref job.SecretRef, value, _ string) *endpoint.Error {
	if strings.HasSuffix(ref.ID, missingSecret) {
		return endpoint.NoSuchSecret(ref, "this rehearsal has no such secret. Declare it as an AWS::SecretsManager::Secret")
	}
	if strings.HasSuffix(value, "\n") {
		e.inSimulation(func() { e.Note("The value stored in %s has several lines, so it keeps its last line end.", ref.ID) })
	}
	e.Cloud.Storage.PutSecret(cloud.SecretVersion{ARN: ref.ID, Value: value})
	return nil
}

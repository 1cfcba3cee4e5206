package rehearsal

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// standInAgents take the agents' place in the embedded cloud's bucket. A sandbox has the real one already, in this very program.
var standInAgents = sync.OnceValues(func() (bucket.AgentPair, error) {
	agent, err := bucket.NewAgent(func() ([]byte, error) { return []byte("a rehearsal's agent"), nil })
	return bucket.AgentPair{AMD64: agent, ARM64: agent}, err
})

// agentKey keeps other users of this computer from a rehearsal's secrets, where machines share its network.
var agentKey = rand.Text()

// awsFor is what a machine's agent reaches in place of AWS. signals gets the requests for wait conditions.
func (e *embedded) awsFor(i *cloud.Instance, signals http.Handler) http.Handler {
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
		Presigned: http.HandlerFunc(presigned),
	}
}

// inSimulation has the simulation call f, for a machine's goroutine, and waits for that unless the rehearsal has ended.
func (e *embedded) inSimulation(f func()) {
	done := make(chan struct{})
	e.Clock.Post(func() { f(); close(done) })
	select {
	case <-done:
	case <-e.closed:
	}
}

func (e *embedded) object(ref job.SourceRef) (func(io.Writer) error, *endpoint.Error) {
	if write := e.Cloud.Storage.Object(ref); write != nil {
		return write, nil
	}
	return nil, endpoint.NoSuchKey("a rehearsal can't read your account's objects. Give Source the path of a local folder or file, or use --aws")
}

// secret lets one that was given without a version stand for every version.
func (e *embedded) secret(ref job.SecretRef) (string, *endpoint.Error) {
	var values map[string]string
	e.inSimulation(func() { values, _ = e.secrets(e.options.Secrets) })
	stored := secretStore(values)
	for _, key := range []string{ref.ID + ref.VersionStage + ref.VersionID, ref.ID} {
		if value, found := stored[key]; found {
			return value, nil
		}
	}
	return "", endpoint.NoSuchSecret(ref, fmt.Sprintf("this rehearsal has no such secret. Give it one with --secret '%s=VALUE'.", ref.ID))
}

// isPlain holds for each parameter that the template declares, since CloudFormation can't make a SecureString.
func (e *embedded) isPlain(ref job.SecretRef) (plain bool) {
	declares := func(r *engine.Resource) bool {
		return r.Type == parameterType && slices.Contains(e.types.placeholders.secretOf(r).ids, ref.ID)
	}
	e.inSimulation(func() { plain = slices.ContainsFunc(e.Engine.Remaining(), declares) })
	return plain
}

// missingSecret ends the ARN of a secret that a rehearsal does not take to exist.
const missingSecret = "-000000"

func (e *embedded) putSecret(ref job.SecretRef, value, _ string) *endpoint.Error {
	if strings.HasSuffix(ref.ID, missingSecret) {
		return endpoint.NoSuchSecret(ref, "this rehearsal has no such secret. Declare it as an AWS::SecretsManager::Secret")
	}
	e.Cloud.Storage.PutSecret(cloud.SecretVersion{ARN: ref.ID, Value: value})
	return nil
}

// secretStore maps a secret's id and version to what AWS would hold there. A
// value given for a JSON key becomes a field, for the agent to pick out.
func secretStore(secrets map[string]string) map[string]string {
	store := map[string]string{}
	for _, text := range slices.Sorted(maps.Keys(secrets)) { // a whole secret sorts before its keys
		ref := job.ParseSecretRef(text)
		key, value := ref.ID+ref.VersionStage+ref.VersionID, secrets[text]
		if ref.JSONKey != "" {
			value = withKey(store[key], ref.JSONKey, value)
		}
		store[key] = value
	}
	return store
}

func withKey(object, name, value string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(object), &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	fields[name], _ = json.Marshal(value) // a string always marshals,
	text, _ := json.Marshal(fields)       // and so does valid JSON
	return string(text)
}

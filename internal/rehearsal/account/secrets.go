package account

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/template"
)

// secrets returns what each reference holds: what commands have stored, over what the user gave, over what the placeholders hold.
// An attachment adds the keys that the last two lack.
// The user may name a secret by its resource. It also returns, by reference, the resources whose value is made up.
func (e *Embedded) secrets(given map[string]string) (values map[string]string, madeUp map[string]*engine.Resource) {
	values, madeUp = map[string]string{}, map[string]*engine.Resource{}
	p, idsOf := e.Placeholders, map[string][]string{}
	var attachments []placeholder.Secret
	for _, r := range e.Engine.Remaining() {
		s := p.SecretOf(r)
		idsOf[r.Path()], idsOf[r.Path()+"."+placeholder.ManagedSecret] = s.IDs, s.IDs
		if r.Type == placeholder.AttachmentType {
			attachments = append(attachments, s)
		}
		for _, id := range s.IDs {
			if s.Value != "" {
				values[id] = s.Value
			}
			if s.MadeUp {
				madeUp[id] = r
			}
		}
	}
	for reference, value := range given {
		name, _, _ := strings.Cut(reference, ":") // a JSON key may follow
		for _, id := range idsOf[name] {
			values[id+reference[len(name):]] = value
			delete(madeUp, id)
		}
		if idsOf[name] == nil && name != "arn" { // a parameter's name, which CDK writes as an ARN
			_, arn := placeholder.Identify(placeholder.ParameterType, e.Inputs, reference)
			values[arn] = value
		}
		delete(madeUp, job.ParseSecretRef(reference).ID)
	}
	maps.Copy(values, given)
	for _, s := range attachments {
		for _, id := range s.IDs {
			if fields := p.Connection(s.Owner); values[id] != "" && fields != nil {
				values[id] = placeholder.WithFields(values[id], fields)
			}
		}
	}
	for _, version := range e.Cloud.Storage.SecretVersions() {
		for _, id := range placeholder.Aliases(version.ARN) {
			addVersion(values, id, version.Value)
			delete(madeUp, id)
		}
	}
	return values, madeUp
}

// addVersion makes a value the current one, in place of any fields that the user gave for it.
func addVersion(values map[string]string, id, value string) {
	maps.DeleteFunc(values, func(reference, _ string) bool {
		ref := job.ParseSecretRef(reference)
		return reference != id && ref.ID == id && ref.VersionID == "" && cmp.Or(ref.VersionStage, "AWSCURRENT") == "AWSCURRENT"
	})
	if previous, ok := values[id]; ok {
		values[id+"::AWSPREVIOUS:"] = previous
	}
	values[id] = value
}

// overwriteSecret replaces what a command has stored in a secret, if an update changes how the template sets its value.
func (e *Embedded) overwriteSecret(r *engine.Resource, old template.Value) {
	if r.Type != placeholder.SecretType {
		return
	}
	s := e.Placeholders.SecretOf(r)
	isOwn := func(version cloud.SecretVersion) bool { return slices.Contains(s.IDs, version.ARN) }
	if !slices.ContainsFunc(e.Cloud.Storage.SecretVersions(), isOwn) {
		return
	}
	for _, property := range []string{"GenerateSecretString", "SecretString"} {
		now := r.Properties.Get(property)
		if now.Kind != template.None && !reflect.DeepEqual(now.Plain(), old.Get(property).Plain()) {
			e.Cloud.Storage.PutSecret(cloud.SecretVersion{ARN: r.PhysicalID, Value: s.Value})
			e.Note("The update changes the %s of %s, which overwrites the value that a command stored, as on AWS. "+
				"Leave that property as it was, or have the command run again, by its Triggers.", property, r.Path())
		}
	}
}

// assumeSecretOutputs notes each secret to be stored that the template doesn't declare.
func (e *Embedded) assumeSecretOutputs(r *engine.Resource) {
	for _, field := range r.Properties.Get("SecretOutputs").Fields {
		arn := field.Value.Text
		declares := func(other *engine.Resource) bool {
			return slices.Contains(e.Placeholders.SecretOf(other).IDs, arn)
		}
		if strings.HasPrefix(arn, "arn:") && !strings.HasSuffix(arn, missingSecret) && !slices.ContainsFunc(e.Engine.Remaining(), declares) {
			e.assumed(r, "SecretOutputs", "the secret "+arn+" exists", "one that ends in "+missingSecret)
		}
	}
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

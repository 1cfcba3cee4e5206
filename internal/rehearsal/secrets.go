package rehearsal

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

const (
	parameterType  = "AWS::SSM::Parameter"
	secretType     = "AWS::SecretsManager::Secret"
	attachmentType = "AWS::SecretsManager::SecretTargetAttachment"
	// managedSecret is the attribute of a database whose password RDS keeps.
	managedSecret = "MasterUserSecret.SecretArn"
)

// A secret is what a placeholder holds for a command's Secrets.
type secret struct {
	owner  *engine.Resource
	ids    []string // each reference to it
	value  string
	madeUp bool
}

// secretOf returns one with no ids for a resource that is no secret.
func (p *placeholders) secretOf(r *engine.Resource) secret {
	s := secret{owner: r}
	switch generate := r.Properties.Get("GenerateSecretString"); {
	case r.Type == parameterType:
		s.ids, s.value = []string{r.PhysicalID, p.attribute(r, "Arn").Text}, r.Properties.Get("Value").Text
	case r.Type == secretType, r.Type == attachmentType:
		s.ids, s.value = []string{r.PhysicalID, strings.TrimSuffix(r.PhysicalID, secretSuffix)}, r.Properties.Get("SecretString").Text
		if s.madeUp = generate.Kind == template.Map; s.madeUp {
			s.value = password(r, generate.Get("PasswordLength").Text)
		}
		if key := generate.Get("GenerateStringKey").Text; key != "" {
			s.value = withFields(generate.Get("SecretStringTemplate").Text, map[string]any{key: s.value})
		}
	case strings.EqualFold(r.Properties.Get("ManageMasterUserPassword").Text, "true"):
		s.ids, s.madeUp = []string{p.attribute(r, managedSecret).Text}, true
		s.value = withFields("{}", map[string]any{"username": r.Properties.Get("MasterUsername").Text, "password": password(r, "28")})
	}
	return s
}

// overwriteSecret replaces what a command has stored in a secret, if an update changes how the template sets its value.
func (p *placeholders) overwriteSecret(r *engine.Resource, old template.Value) {
	if r.Type != secretType || p.cloud == nil {
		return
	}
	s := p.secretOf(r)
	isOwn := func(version cloud.SecretVersion) bool { return slices.Contains(s.ids, version.ARN) }
	if !slices.ContainsFunc(p.cloud.Storage.SecretVersions(), isOwn) {
		return
	}
	for _, property := range []string{"GenerateSecretString", "SecretString"} {
		now := r.Properties.Get(property)
		if now.Kind != template.None && !reflect.DeepEqual(now.Plain(), old.Get(property).Plain()) {
			p.cloud.Storage.PutSecret(cloud.SecretVersion{ARN: r.PhysicalID, Value: s.value})
			p.onEvent(Event{Kind: Note, Text: "The update changes the " + property + " of " + r.Path() +
				", which overwrites the value that a command stored, as on AWS. " +
				"Leave that property as it was, or have the command run again, by its Triggers."})
		}
	}
}

func password(r *engine.Resource, length string) string {
	count, _ := strconv.Atoi(length)
	count = min(max(cmp.Or(count, 32), 1), 4096)
	return strings.Repeat(ec2ID("MadeUp", r.Path()), count)[:count]
}

// withFields adds to a JSON object the fields that have a value and are not in it. Other text stays as it is.
func withFields(object string, fields map[string]any) string {
	var all map[string]any
	if json.Unmarshal([]byte(object), &all) != nil || all == nil {
		return object
	}
	for name, value := range fields {
		if all[name] == nil && value != "" {
			all[name] = value
		}
	}
	text, _ := json.Marshal(all) // it was JSON
	return string(text)
}

// attachedKeys are the keys that an attachment adds to its secret. Each gives its value for a database, or "" if that has none.
var attachedKeys = map[string]func(p *placeholders, db *engine.Resource) any{
	"host": func(p *placeholders, db *engine.Resource) any { return p.attribute(db, "Endpoint.Address").Text },
	"port": func(p *placeholders, db *engine.Resource) any {
		port, _ := strconv.Atoi(p.attribute(db, "Endpoint.Port").Text)
		return port
	},
	"engine": func(_ *placeholders, db *engine.Resource) any { return db.Properties.Get("Engine").Text },
	"dbname": func(_ *placeholders, db *engine.Resource) any {
		return cmp.Or(db.Properties.Get("DBName").Text, db.Properties.Get("DatabaseName").Text)
	},
	"dbInstanceIdentifier": func(_ *placeholders, db *engine.Resource) any { return idOfKind(db, "Instance") },
	"dbClusterIdentifier":  func(_ *placeholders, db *engine.Resource) any { return idOfKind(db, "Cluster") },
}

func idOfKind(db *engine.Resource, kind string) string {
	if strings.HasSuffix(db.Type, kind) {
		return db.PhysicalID
	}
	return ""
}

// connection is what an attachment adds to its secret.
func (p *placeholders) connection(attachment *engine.Resource) map[string]any {
	for _, db := range attachment.Stack.Root().All() {
		if db.PhysicalID == attachment.Properties.Get("TargetId").Text {
			fields := map[string]any{}
			for key, valueFor := range attachedKeys {
				fields[key] = valueFor(p, db)
			}
			return fields
		}
	}
	return nil
}

// secrets returns what each reference holds: what commands have stored, over what the user gave, over what the placeholders hold.
// An attachment adds the keys that the last two lack.
// The user may name a secret by its resource. It also returns, by reference, the resources whose value is made up.
func (e *embedded) secrets(given map[string]string) (values map[string]string, madeUp map[string]*engine.Resource) {
	values, madeUp = map[string]string{}, map[string]*engine.Resource{}
	p, idsOf := e.types.placeholders, map[string][]string{}
	var attachments []secret
	for _, r := range e.Engine.Remaining() {
		s := p.secretOf(r)
		idsOf[r.Path()], idsOf[r.Path()+"."+managedSecret] = s.ids, s.ids
		if r.Type == attachmentType {
			attachments = append(attachments, s)
		}
		for _, id := range s.ids {
			if s.value != "" {
				values[id] = s.value
			}
			if s.madeUp {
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
			_, arn := formOf(parameterType).fill(p.inputs, reference, "", "")
			values[arn] = value
		}
		delete(madeUp, job.ParseSecretRef(reference).ID)
	}
	maps.Copy(values, given)
	for _, s := range attachments {
		for _, id := range s.ids {
			if fields := p.connection(s.owner); values[id] != "" && fields != nil {
				values[id] = withFields(values[id], fields)
			}
		}
	}
	for _, version := range e.Cloud.Storage.SecretVersions() {
		for _, id := range aliases(version.ARN) {
			addVersion(values, id, version.Value)
			delete(madeUp, id)
		}
	}
	return values, madeUp
}

// aliases lists a secret's ARN with and without the ending that a placeholder's has.
func aliases(arn string) []string {
	partial := strings.TrimSuffix(arn, secretSuffix)
	return []string{partial, partial + secretSuffix}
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

// assumeSecretOutputs notes each secret to be stored that the template doesn't declare.
func (e *embedded) assumeSecretOutputs(r *engine.Resource) {
	for _, field := range r.Properties.Get("SecretOutputs").Fields {
		arn := field.Value.Text
		declares := func(other *engine.Resource) bool {
			return slices.Contains(e.types.placeholders.secretOf(other).ids, arn)
		}
		if strings.HasPrefix(arn, "arn:") && !strings.HasSuffix(arn, missingSecret) && !slices.ContainsFunc(e.Engine.Remaining(), declares) {
			e.assumed(r, "SecretOutputs", "the secret "+arn+" exists", "one that ends in "+missingSecret)
		}
	}
}

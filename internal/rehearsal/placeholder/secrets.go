package placeholder

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// ManagedSecret is the attribute of a database whose password RDS keeps.
const ManagedSecret = "MasterUserSecret.SecretArn"

// A Secret is what a placeholder holds for a command's Secrets.
type Secret struct {
	Owner  *engine.Resource
	IDs    []string // each reference to it
	Value  string
	MadeUp bool
}

// SecretOf returns one with no ids for a resource that is no secret.
func (p *Set) SecretOf(r *engine.Resource) Secret {
	s := Secret{Owner: r}
	switch generate := r.Properties.Get("GenerateSecretString"); {
	case r.Type == ParameterType:
		s.IDs, s.Value = []string{r.PhysicalID, p.Attribute(r, "Arn").Text}, r.Properties.Get("Value").Text
	case r.Type == SecretType, r.Type == AttachmentType:
		s.IDs, s.Value = []string{r.PhysicalID, strings.TrimSuffix(r.PhysicalID, secretSuffix)}, r.Properties.Get("SecretString").Text
		if s.MadeUp = generate.Kind == template.Map; s.MadeUp {
			s.Value = password(r, generate.Get("PasswordLength").Text)
		}
		if key := generate.Get("GenerateStringKey").Text; key != "" {
			s.Value = WithFields(generate.Get("SecretStringTemplate").Text, map[string]any{key: s.Value})
		}
	case strings.EqualFold(r.Properties.Get("ManageMasterUserPassword").Text, "true"):
		s.IDs, s.MadeUp = []string{p.Attribute(r, ManagedSecret).Text}, true
		s.Value = WithFields("{}", map[string]any{"username": r.Properties.Get("MasterUsername").Text, "password": password(r, "28")})
	}
	return s
}

func password(r *engine.Resource, length string) string {
	count, _ := strconv.Atoi(length)
	count = min(max(cmp.Or(count, 32), 1), 4096)
	return strings.Repeat(EC2ID("MadeUp", r.Path()), count)[:count]
}

// WithFields adds to a JSON object the fields that have a value and are not in it. Other text stays as it is.
func WithFields(object string, fields map[string]any) string {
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
var attachedKeys = map[string]func(p *Set, db *engine.Resource) any{
	"host": func(p *Set, db *engine.Resource) any { return p.Attribute(db, "Endpoint.Address").Text },
	"port": func(p *Set, db *engine.Resource) any {
		port, _ := strconv.Atoi(p.Attribute(db, "Endpoint.Port").Text)
		return port
	},
	"engine": func(_ *Set, db *engine.Resource) any { return db.Properties.Get("Engine").Text },
	"dbname": func(_ *Set, db *engine.Resource) any {
		return cmp.Or(db.Properties.Get("DBName").Text, db.Properties.Get("DatabaseName").Text)
	},
	"dbInstanceIdentifier": func(_ *Set, db *engine.Resource) any { return idOfKind(db, "Instance") },
	"dbClusterIdentifier":  func(_ *Set, db *engine.Resource) any { return idOfKind(db, "Cluster") },
}

// IsAttachedKey reports whether an attachment adds that key to its secret.
func IsAttachedKey(key string) bool { return attachedKeys[key] != nil }

func idOfKind(db *engine.Resource, kind string) string {
	if strings.HasSuffix(db.Type, kind) {
		return db.PhysicalID
	}
	return ""
}

// Connection is what an attachment adds to its secret.
func (p *Set) Connection(attachment *engine.Resource) map[string]any {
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

// Aliases lists a secret's ARN with and without the ending that a placeholder's has.
func Aliases(arn string) []string {
	partial := strings.TrimSuffix(arn, secretSuffix)
	return []string{partial, partial + secretSuffix}
}

package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// The values of RerunOn.
const (
	rerunOnChanges  = "Changes"
	rerunOnTriggers = "Triggers"
)

func validRerunOn(value string) bool { return value == rerunOnChanges || value == rerunOnTriggers }

// Inputs are digests of the properties that make a command run again, one for each value of RerunOn.
// They are stored, so the same properties must give the same digests in every release.
type Inputs struct {
	Changes  string `json:"changes"`
	Triggers string `json:"triggers"`
}

// Inputs digests the properties. An empty value counts as an absent one, so a new property changes no digest.
func (p Properties) Inputs() Inputs {
	type inputs struct {
		Command, UpdateCommand string            `json:",omitempty"`
		Environment, Secrets   map[string]string `json:",omitempty"`
		Triggers               []string          `json:",omitempty"`
		Source                 string            `json:",omitempty"`
		SecretOutputs          map[string]string `json:",omitempty"`
		ContainerImage         string            `json:",omitempty"`
	}
	return Inputs{
		Changes: digest(inputs{
			Command: valueOf(p.Command), UpdateCommand: valueOf(p.UpdateCommand),
			Environment: p.Environment, Secrets: p.Secrets, Triggers: p.Triggers,
			Source: valueOf(p.Source), SecretOutputs: p.SecretOutputs, ContainerImage: valueOf(p.ContainerImage),
		}),
		Triggers: digest(inputs{Triggers: p.Triggers}),
	}
}

// DiffersFrom reports whether the properties that RerunOn selects are not those of other.
func (p Properties) DiffersFrom(other Inputs) bool {
	if valueOf(p.RerunOn) == rerunOnTriggers {
		return p.Inputs().Triggers != other.Triggers
	}
	return p.Inputs().Changes != other.Changes
}

func digest(value any) string {
	document, _ := json.Marshal(value) // strings always encode
	sum := sha256.Sum256(document)
	return hex.EncodeToString(sum[:16])
}

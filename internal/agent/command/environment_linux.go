package command

import (
	"maps"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
)

const region, defaultRegion = "AWS_REGION", "AWS_DEFAULT_REGION"

// Environment is a command's variables, by name.
type Environment map[string]string

// NewEnvironment gives what the command inherits, then the variables that every command gets, and then the user's own.
func NewEnvironment(inherited []string, j job.Job, secrets map[string]string) Environment {
	e := Environment{}
	for _, entry := range inherited {
		if name, value, ok := strings.Cut(entry, "="); ok {
			e[name] = value
		}
	}
	maps.Copy(e, Environment{
		"PYTHONUNBUFFERED": "1", region: j.Region, defaultRegion: j.Region,
		"COMMANDRUNNER_ID": j.ID, "COMMANDRUNNER_STACK_ID": j.StackID, "COMMANDRUNNER_ACTION": j.Action,
	})
	if j.Rollback {
		e["COMMANDRUNNER_ROLLBACK"] = "true"
	}
	if j.Previous != nil {
		e[job.PreviousOutputVariable] = job.PreviousOutputFile
	}
	if len(j.SecretOutputs) > 0 {
		e[job.SecretsVariable] = job.SecretsFolder
	}
	own := Environment{}
	maps.Copy(own, j.Environment)
	maps.Copy(own, secrets)
	// Programs differ in which name they prefer, so the stack's region under the other would override the user's for some.
	for given, other := range map[string]string{region: defaultRegion, defaultRegion: region} {
		if own[given] != "" {
			e[other] = own[given]
		}
	}
	maps.Copy(e, own)
	return e
}

func (e Environment) entries() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

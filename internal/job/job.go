// Package job is what the handler and the agent share: the Job that goes to an instance, the scripts
// that send the instance to fetch it, and the Report that comes back.
package job

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	// MaxOutput is the most bytes of output, trailing newlines aside.
	MaxOutput = 16384
	// MaxSecret is the most bytes that Secrets Manager stores in a secret.
	MaxSecret = 65536
	// MaxVariable is the longest NAME=VALUE that Linux hands to a process.
	MaxVariable = 128<<10 - 1
	// MaxTimeout is the longest that a command may run. A longer Timeout counts as this.
	MaxTimeout = 42000 * time.Second

	// OutputFile is where the command writes its output.
	OutputFile = "/command-output.txt"
	// Folder holds the agent's files. Commands like to empty /run, /tmp and /var/lib/cloud, so it is none of those.
	Folder = "/var/lib/commandrunner/"
	// ScriptFile is the command, as its interpreter gets it.
	ScriptFile = Folder + "command"
	// PreviousOutputFile holds the previous output.
	PreviousOutputFile = Folder + "previous"
	// PreviousOutputVariable names that file.
	PreviousOutputVariable = "COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"
	// SourceFolder is the working folder of a command that has a Source.
	SourceFolder = Folder + "source"
	// SecretsFolder is where a command writes its SecretOutputs. /run is in memory.
	SecretsFolder = "/run/commandrunner-secrets"
	// SecretsVariable names that folder.
	SecretsVariable = "COMMANDRUNNER_SECRETS_DIR"

	// overhead covers the boot, fetching secrets and the Source, storing secrets, and sending the result again.
	overhead = 1200 * time.Second
)

// Job is one run of one command on one instance. It holds all that is the user's, and travels through
// the bucket. The agent that reads it is always of the handler's own release, so it is no stored format.
type Job struct {
	ID              string
	StackID         string // the parent's; empty under Cloud Control
	Action          string // Create, Update or Delete
	Account, Region string
	Rollback        bool // the stack is rolling back

	Command     string
	Lenient     bool              // an earlier release deployed it: it goes on after a failing line, any zip is unpacked, and Output may hold its Secrets
	Source      string            // as ParseSource reads it; empty means none
	Environment map[string]string // name to value
	Secrets     map[string]string // name to reference
	Previous    *string           // the previous output; nil on create

	// ContainerImage is what the command runs in, as ParseImage reads it. Empty means the instance itself.
	ContainerImage string `json:",omitempty"`

	// SecretOutputs maps a file's name to the ARN of the secret that it is stored in.
	SecretOutputs map[string]string
	// SecretsRequired fails a run that leaves one of those files out.
	SecretsRequired bool
	// IgnoresOutput is for RollbackCommand, after which the attributes return to what they were.
	IgnoresOutput bool

	Timeout      time.Duration
	Retries      int
	SuccessCodes []string // decimal, or "*"; none means 0 alone

	LogGroup, LogStream string // empty means no streaming
}

// Encode gives the job's object. The same job always gives the same bytes, which a repeated start relies on.
func (j Job) Encode() []byte {
	object, _ := json.Marshal(j) // strings, numbers and booleans always encode
	return object
}

// Decode reads a job's object, unless that is not what the handler wrote.
func Decode(object []byte, digest string) (j Job, err error) {
	if Digest(object) != digest {
		return j, fmt.Errorf("its SHA-256 is not %s", digest)
	}
	err = json.Unmarshal(object, &j)
	return j, err
}

// Digest is an object's SHA-256, as sha256sum prints it.
func Digest(object []byte) string { return fmt.Sprintf("%x", sha256.Sum256(object)) }

// WantsOutput is false on delete, where the output file is ignored and no secret is stored.
func (j Job) WantsOutput() bool { return j.Action != "Delete" }

// Succeeds reports whether an exit code counts as a success.
func (j Job) Succeeds(code int) bool {
	if len(j.SuccessCodes) == 0 {
		return code == 0
	}
	return slices.Contains(j.SuccessCodes, "*") || slices.Contains(j.SuccessCodes, strconv.Itoa(code))
}

// ResultTimeout is the Timeout of the Result wait condition: 43200 s at most.
func (j Job) ResultTimeout() time.Duration {
	work := max(j.Timeout.Truncate(time.Second), time.Second)
	if j.ContainerImage != "" {
		work += PullLimit
	}
	return min(work, MaxTimeout) + overhead
}

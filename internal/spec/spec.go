package spec

import (
	"cmp"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// WaitMode says when CREATE and UPDATE return.
type WaitMode string

// The wait modes.
const (
	NoWait      WaitMode = "NoWait"
	DefaultWait WaitMode = "Default"
	FullWait    WaitMode = "FullWait"
)

// Action is the operation that a command runs for, as the command is told it.
type Action string

// The actions.
const (
	Create Action = "Create"
	Update Action = "Update"
	Delete Action = "Delete"
)

// ScriptKind is the property that holds a command.
type ScriptKind string

// The commands.
const (
	Command         ScriptKind = "Command"
	UpdateCommand   ScriptKind = "UpdateCommand"
	DeleteCommand   ScriptKind = "DeleteCommand"
	RollbackCommand ScriptKind = "RollbackCommand"
)

// Script is one of a resource's commands. Its text is empty if the resource has none.
type Script struct {
	Kind ScriptKind
	Text string
}

// Spec is a resource with every default filled in.
type Spec struct {
	Settings

	OnCreate, OnUpdate, OnDelete, OnRollback Script

	// UsesServer says that there is an InstanceID, or InstanceTags.
	UsesServer           bool
	InstanceID           string
	InstanceTags         map[string]string
	Role                 string
	Environment, Secrets map[string]string
	Source               string
	ContainerImage       string
	SecretOutputs        map[string]string
	Queries              map[string]string
	Timeout              time.Duration
	Retries              int
	SuccessCodes         []string
	WaitMode             WaitMode
	KeepOnFailure        bool
	SkipPermissionCheck  bool
	VolumeSize           int   // 0 means the image's
	PublicAddress        *bool // nil means the subnet's setting
	Topics               []string
}

// Script returns the command of that kind. Command stands in for an UpdateCommand that is not set.
func (s Spec) Script(kind ScriptKind) Script {
	switch kind {
	case UpdateCommand:
		return s.OnUpdate
	case DeleteCommand:
		return s.OnDelete
	case RollbackCommand:
		return s.OnRollback
	}
	return s.OnCreate
}

// Resolve fills in the defaults. It refuses nothing, so that a resource which was
// valid when it was stored stays deletable under any later rule: see Validate.
func Resolve(p Properties, settings Settings) Spec {
	s := Spec{
		Settings:       settings,
		OnCreate:       Script{Command, valueOf(p.Command)},
		OnUpdate:       Script{UpdateCommand, valueOf(p.UpdateCommand)},
		OnDelete:       Script{DeleteCommand, valueOf(p.DeleteCommand)},
		OnRollback:     Script{RollbackCommand, valueOf(p.RollbackCommand)},
		UsesServer:     p.UsesServer(),
		InstanceID:     p.Instance(),
		InstanceTags:   p.InstanceTags,
		Role:           valueOf(p.Role),
		Environment:    p.Environment,
		Secrets:        p.Secrets,
		Source:         valueOf(p.Source),
		ContainerImage: valueOf(p.ContainerImage),
		SecretOutputs:  p.SecretOutputs,
		Queries:        p.Queries,
		Retries:        valueOf(p.Retries),
		WaitMode:       cmp.Or(WaitMode(valueOf(p.WaitMode)), DefaultWait),
		KeepOnFailure:  valueOf(p.KeepOnFailure),
		VolumeSize:     valueOf(p.VolumeSize),
		PublicAddress:  p.AssociatePublicIPAddress,
		Topics:         p.NotificationARNs,
	}
	if s.OnUpdate.Text == "" {
		s.OnUpdate = s.OnCreate
	}
	s.LogGroup = parseLogGroup(settings.LogGroup).name
	// Each of these gives the nearest usable value together with its error.
	s.Timeout, _ = parseTimeout(valueOf(p.Timeout))
	s.SuccessCodes, _ = parseExitCodes(p.SuccessExitCodes)
	s.SkipPermissionCheck, _ = parseSwitch(valueOf(p.DisableTerminateInstancesCheck))
	if s.ContainerImage != "" {
		s.Timeout = min(s.Timeout, job.MaxTimeout-job.PullLimit)
	}
	return s
}

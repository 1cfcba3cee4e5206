// Package spec takes a resource's properties and the account's defaults, and
// gives a valid Spec. It also says what makes a command run again.
package spec

// Properties are a resource's properties as they were declared. An empty value
// and an absent one mean the same to a run, but drift detection tells them
// apart, so both survive JSON. That JSON is part of the stored record.
type Properties struct {
	Command                        *string           `json:",omitzero"`
	Role                           *string           `json:",omitzero"`
	LogGroup                       *string           `json:",omitzero"`
	SubnetID                       *string           `json:"SubnetId,omitzero"`
	SecurityGroupID                *string           `json:"SecurityGroupId,omitzero"`
	KeyID                          *string           `json:"KeyId,omitzero"`
	Timeout                        *string           `json:",omitzero"`
	InstanceType                   *string           `json:",omitzero"`
	DisableTerminateInstancesCheck *string           `json:",omitzero"`
	UpdateCommand                  *string           `json:",omitzero"`
	DeleteCommand                  *string           `json:",omitzero"`
	Triggers                       []string          `json:",omitzero"`
	ReplaceOn                      []string          `json:",omitzero"`
	Environment                    map[string]string `json:",omitzero"`
	Secrets                        map[string]string `json:",omitzero"`
	SuccessExitCodes               []string          `json:",omitzero"`
	Retries                        *int              `json:",omitzero"`
	WaitMode                       *string           `json:",omitzero"`
	KeepOnFailure                  *bool             `json:",omitzero"`
	ImageID                        *string           `json:"ImageId,omitzero"`
	VolumeSize                     *int              `json:",omitzero"`
	AssociatePublicIPAddress       *bool             `json:"AssociatePublicIpAddress,omitzero"`
	NotificationARNs               []string          `json:",omitzero"`
	Tags                           []Tag             `json:",omitzero"`
	RerunOn                        *string           `json:",omitzero"`
	Queries                        map[string]string `json:",omitzero"`
	InstanceID                     *string           `json:"InstanceId,omitzero"`
	DeleteAfterFailure             *bool             `json:",omitzero"`
	Source                         *string           `json:",omitzero"`
	SecretOutputs                  map[string]string `json:",omitzero"`
	RollbackCommand                *string           `json:",omitzero"`
	InstanceTags                   map[string]string `json:",omitzero"`
	ContainerImage                 *string           `json:",omitzero"`
}

// Tag is one declared tag.
type Tag struct {
	Key   string
	Value string
}

// Given reports whether these are a resource's properties at all: a request may carry only an Id.
func (p Properties) Given() bool {
	return valueOf(p.Command) != "" || p.HasDeleteCommand()
}

// Instance is the id of the existing instance that the commands run on, or "".
func (p Properties) Instance() string { return valueOf(p.InstanceID) }

// ByTags reports whether each run goes to an instance that InstanceTags finds.
func (p Properties) ByTags() bool { return len(p.InstanceTags) > 0 }

// UsesServer reports whether the commands run on an existing instance, so that nothing is launched.
func (p Properties) UsesServer() bool { return p.Instance() != "" || p.ByTags() }

// HasRollbackCommand reports whether an update to these properties can undo itself.
func (p Properties) HasRollbackCommand() bool { return valueOf(p.RollbackCommand) != "" }

// HasDeleteCommand reports whether anything runs on delete.
func (p Properties) HasDeleteCommand() bool { return valueOf(p.DeleteCommand) != "" }

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

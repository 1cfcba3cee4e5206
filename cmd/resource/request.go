package resource

import (
	"strconv"

	"github.com/aws-cloudformation/cloudformation-cli-go-plugin/cfn/cfnerr"
	"github.com/aws-cloudformation/cloudformation-cli-go-plugin/cfn/handler"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/lifecycle"
	"github.com/example/commandrunner/internal/spec"
)

// stateKey is the callback context's one entry.
const stateKey = "state"

func requestOf(action spec.Action, req handler.Request, previous, desired *Model) (lifecycle.Request, error) {
	request := lifecycle.Request{
		ID:        aws.ToString(desired.Id),
		Desired:   propertiesOf(desired),
		Previous:  propertiesOf(previous),
		StackTags: req.RequestContext.StackTags,
		Account:   req.RequestContext.AccountID,
		StackID:   req.RequestContext.StackID,
		LogicalID: req.LogicalResourceID,
	}
	readDecimals(req, &request.Desired)
	var err error
	if request.Config, err = configOf(req); err != nil || len(req.CallbackContext) == 0 {
		return request, err
	}
	encoded, _ := req.CallbackContext[stateKey].(string)
	request.State, err = lifecycle.DecodeState(action, encoded)
	return request, err
}

func propertiesOf(m *Model) spec.Properties {
	p := spec.Properties{
		Command:                        m.Command,
		Role:                           m.Role,
		LogGroup:                       m.LogGroup,
		SubnetID:                       m.SubnetId,
		SecurityGroupID:                m.SecurityGroupId,
		KeyID:                          m.KeyId,
		Timeout:                        m.Timeout,
		InstanceType:                   m.InstanceType,
		DisableTerminateInstancesCheck: m.DisableTerminateInstancesCheck,
		UpdateCommand:                  m.UpdateCommand,
		DeleteCommand:                  m.DeleteCommand,
		Triggers:                       m.Triggers,
		ReplaceOn:                      m.ReplaceOn,
		Environment:                    m.Environment,
		Secrets:                        m.Secrets,
		SuccessExitCodes:               m.SuccessExitCodes,
		Retries:                        m.Retries,
		WaitMode:                       m.WaitMode,
		KeepOnFailure:                  m.KeepOnFailure,
		ImageID:                        m.ImageId,
		VolumeSize:                     m.VolumeSize,
		AssociatePublicIPAddress:       m.AssociatePublicIpAddress,
		NotificationARNs:               m.NotificationARNs,
		Source:                         m.Source,
		ContainerImage:                 m.ContainerImage,
		SecretOutputs:                  m.SecretOutputs,
		Queries:                        m.Queries,
		InstanceID:                     m.InstanceId,
		InstanceTags:                   m.InstanceTags,
		RollbackCommand:                m.RollbackCommand,
		RerunOn:                        m.RerunOn,
		DeleteAfterFailure:             m.DeleteAfterFailure,
	}
	if m.Tags != nil {
		p.Tags = []spec.Tag{}
	}
	for _, tag := range m.Tags {
		p.Tags = append(p.Tags, tagOf(tag))
	}
	return p
}

func tagOf(tag Tag) spec.Tag {
	return spec.Tag{Key: aws.ToString(tag.Key), Value: aws.ToString(tag.Value)}
}

// readDecimals reads the integers again, because the plugin takes "030" for octal.
func readDecimals(req handler.Request, p *spec.Properties) {
	var texts struct{ Retries, VolumeSize string }
	if p.Retries == nil && p.VolumeSize == nil || req.Unmarshal(&texts) != nil {
		return
	}
	if n, err := strconv.Atoi(texts.Retries); err == nil {
		p.Retries = &n
	}
	if n, err := strconv.Atoi(texts.VolumeSize); err == nil {
		p.VolumeSize = &n
	}
}

func configOf(req handler.Request) (spec.Config, error) {
	c, err := Configuration(req)
	// The plugin calls a missing configuration an error. Any other must not pass: it would lift AllowedRoles.
	if coded, ok := err.(cfnerr.Error); err != nil && (!ok || coded.Code() != "BodyEmpty") { //nolint:errorlint // the plugin wraps nothing
		return spec.Config{}, failure.Invalid("The type configuration can't be read:").Showing(err.Error()).
			WithAdvice("Set it again with aws cloudformation set-type-configuration.")
	}
	config := spec.Config{
		SubnetID:        aws.ToString(c.SubnetId),
		SecurityGroupID: aws.ToString(c.SecurityGroupId),
		InstanceType:    aws.ToString(c.InstanceType),
		ImageID:         aws.ToString(c.ImageId),
		LogGroup:        aws.ToString(c.LogGroup),
		KeyID:           aws.ToString(c.KeyId),
		AllowedRoles:    c.AllowedRoles,

		ContainerHostImageID: aws.ToString(c.ContainerHostImageId),
	}
	for _, tag := range c.Tags {
		config.Tags = append(config.Tags, tagOf(Tag(tag)))
	}
	return config, nil
}

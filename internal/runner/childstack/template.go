package childstack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/childstack/preflight"
	"github.com/example/commandrunner/internal/spec"
)

const maxTemplateBody = 51200

// Plan is all that goes into one child stack.
type Plan struct {
	runner.Run
	Placement preflight.Placement
	Links     job.Links
}

// instanceType is not in a placement of the first release's, and there is no placement for another operation's run.
func (p Plan) instanceType() string {
	return cmp.Or(p.Placement.InstanceType, p.Spec.InstanceType, defaultType)
}

type (
	template struct {
		AWSTemplateFormatVersion string
		Description              string
		Parameters               map[string]parameter
		Resources                map[string]resource
		Outputs                  map[string]output
	}
	parameter struct {
		Type, Default string
		NoEcho        bool
	}
	resource struct {
		Type       string
		DependsOn  string `json:",omitempty"`
		Properties any    `json:",omitempty"`
	}
	output struct{ Value any }

	ref    struct{ Ref string }
	getAtt struct {
		Path [2]string `json:"Fn::GetAtt"`
	}
	joined struct {
		Arguments [2]any `json:"Fn::Join"`
	}
	encoded struct {
		Text joined `json:"Fn::Base64"`
	}

	group struct {
		GroupDescription string
		VPCID            string     `json:"VpcId"`
		Tags             []spec.Tag `json:",omitempty"`
	}
	waitCondition struct {
		Handle  ref
		Count   int
		Timeout string
	}
	instance struct {
		ImageID                           string `json:"ImageId"`
		InstanceType                      string
		IamInstanceProfile                string             `json:",omitempty"`
		SubnetID                          string             `json:"SubnetId,omitempty"`
		SecurityGroupIDs                  []any              `json:"SecurityGroupIds,omitempty"`
		NetworkInterfaces                 []networkInterface `json:",omitempty"`
		BlockDeviceMappings               []disk
		MetadataOptions                   metadataOptions
		InstanceInitiatedShutdownBehavior string
		PropagateTagsToVolumeOnCreation   bool
		Tags                              []spec.Tag `json:",omitempty"`
		UserData                          encoded
	}
	networkInterface struct {
		DeviceIndex              string
		SubnetID                 string `json:"SubnetId"`
		GroupSet                 []any
		AssociatePublicIPAddress bool `json:"AssociatePublicIpAddress"`
	}
	disk struct {
		DeviceName string
		Ebs        volume
	}
	volume struct {
		Encrypted           bool
		DeleteOnTermination bool
		VolumeSize          int `json:",omitempty"`
	}
	metadataOptions struct {
		HTTPTokens string `json:"HttpTokens"`
	}
)

// Template returns the child stack's template.
func (p Plan) Template() (string, error) {
	userData, err := p.userData()
	if err != nil {
		return "", err
	}
	resources := map[string]resource{
		StartedHandlePart: {Type: "AWS::CloudFormation::WaitConditionHandle"},
		ResultHandlePart:  {Type: "AWS::CloudFormation::WaitConditionHandle"},
		InstancePart:      {Type: "AWS::EC2::Instance", Properties: p.instance(userData)},
		StartedPart:       waitFor(StartedHandlePart, 1, job.StartTimeout),
		ResultPart:        waitFor(ResultHandlePart, job.Signals, p.Run.Job().ResultTimeout()),
	}
	if len(p.Spec.SecurityGroups) == 0 {
		resources[GroupPart] = resource{Type: "AWS::EC2::SecurityGroup", Properties: group{
			GroupDescription: "Lets nothing in to a CommandRunner instance", VPCID: p.Placement.VPCID, Tags: p.resourceTags(),
		}}
	}
	document, err := json.Marshal(template{
		AWSTemplateFormatVersion: "2010-09-09",
		Description:              descriptionOf(p.Label(), p.Token),
		Parameters:               declaredParameters(),
		Resources:                resources,
		Outputs:                  map[string]output{ResultPart: {getAtt{[2]string{ResultPart, "Data"}}}},
	})
	body := inASCII(document)
	if len(body) > maxTemplateBody {
		return "", failure.Invalid("With its Tags, the child stack's template has %d bytes, and CloudFormation allows %d.", len(body), maxTemplateBody).
			WithAdvice("Use fewer or shorter tags.")
	}
	return body, err
}

// waitFor depends on the instance alone: a wait condition's clock starts when it is created.
func waitFor(handle string, count int, timeout time.Duration) resource {
	return resource{
		Type: "AWS::CloudFormation::WaitCondition", DependsOn: InstancePart,
		Properties: waitCondition{Handle: ref{handle}, Count: count, Timeout: strconv.Itoa(int(timeout.Seconds()))},
	}
}

func (p Plan) instance(userData []any) instance {
	machine := instance{
		ImageID:                           p.Placement.ImageID,
		InstanceType:                      p.instanceType(),
		IamInstanceProfile:                p.Placement.Profile,
		MetadataOptions:                   metadataOptions{HTTPTokens: "required"},
		InstanceInitiatedShutdownBehavior: "terminate",
		PropagateTagsToVolumeOnCreation:   true,
		Tags:                              p.resourceTags(),
		UserData:                          encoded{joined{[2]any{"", userData}}},
	}
	for _, device := range p.Placement.Disks {
		machine.BlockDeviceMappings = append(machine.BlockDeviceMappings, disk{device, volume{Encrypted: true, DeleteOnTermination: true}})
	}
	machine.BlockDeviceMappings[0].Ebs.VolumeSize = p.Spec.VolumeSize
	// Only a network interface can ask for an address, and it must then carry the subnet and groups too.
	if public := p.Spec.PublicAddress; public != nil {
		machine.NetworkInterfaces = []networkInterface{{"0", p.Placement.SubnetID, p.groups(), *public}}
	} else {
		machine.SubnetID, machine.SecurityGroupIDs = p.Placement.SubnetID, p.groups()
	}
	return machine
}

func (p Plan) groups() []any {
	if len(p.Spec.SecurityGroups) == 0 {
		return []any{getAtt{[2]string{GroupPart, "GroupId"}}}
	}
	var groups []any
	for _, id := range p.Spec.SecurityGroups {
		groups = append(groups, id)
	}
	return groups
}

// inASCII escapes the rest of Unicode, which CloudFormation may turn into question marks in a TemplateBody.
func inASCII(document []byte) string {
	var body strings.Builder
	body.Grow(len(document))
	for _, r := range string(document) {
		if r < utf8.RuneSelf {
			body.WriteByte(byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&body, `\u%04x`, unit)
		}
	}
	return body.String()
}

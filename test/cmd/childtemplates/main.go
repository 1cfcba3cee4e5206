// Command childtemplates writes every form of the child stack's template to a folder, for cfn-lint.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/childstack"
	"github.com/example/commandrunner/internal/runner/childstack/preflight"
	"github.com/example/commandrunner/internal/spec"
)

// options are the choices that change the template's shape. Every combination of them is a form.
var options = []struct {
	name  string
	apply func(*childstack.Plan)
}{
	{"groups", func(p *childstack.Plan) {
		p.Spec.SecurityGroups = []string{"sg-0123456789abcdef0", "sg-0123456789abcdef1"}
	}},
	{"address", func(p *childstack.Plan) { p.Spec.PublicAddress = aws.Bool(true) }},
	{"role", func(p *childstack.Plan) { p.Placement.Profile = "runner" }},
	{"disks", func(p *childstack.Plan) {
		p.Placement.Disks, p.Spec.VolumeSize = []string{"/dev/sda1", "/dev/sdf"}, 100
	}},
	{"tags", func(p *childstack.Plan) { p.Spec.Tags = map[string]string{"Name": "Größe", "empty": ""} }},
	{"longest", func(p *childstack.Plan) { p.Spec.Timeout = job.MaxTimeout }},
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: childtemplates FOLDER")
	}
	for chosen := range 1 << len(options) {
		name, plan := form(chosen)
		body, err := plan.Template()
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
		if err := os.WriteFile(filepath.Join(os.Args[1], name+".json"), []byte(body), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// form applies the options whose bits are set.
func form(chosen int) (name string, plan childstack.Plan) {
	name, plan = "child", childstack.Plan{
		Run: runner.Run{
			Token: "token", Origin: runner.Origin{ID: "abcdefghij0123456789", Region: "us-east-1"}, Action: spec.Create,
			Script: spec.Script{Kind: spec.Command, Text: "echo '${Not} {{resolve:ssm:this}}'"},
		},
		Placement: preflight.Placement{
			SubnetID: "subnet-0123456789abcdef0", VPCID: "vpc-0123456789abcdef0", ImageID: "ami-0123456789abcdef0", Disks: []string{"/dev/xvda"},
		},
	}
	for bit, option := range options {
		if chosen>>bit&1 == 1 {
			name += "-" + option.name
			option.apply(&plan)
		}
	}
	return name, plan
}

package rehearsal

import (
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/setting"
	"github.com/example/commandrunner/internal/template"
)

// Options say where a rehearsal takes place. Only Provider is needed.
type Options struct {
	// Provider is the resource provider to drive: inprocess.Invoke.
	Provider Provider
	// TypeConfiguration goes with every request.
	TypeConfiguration engine.Model
	// Assumed gives values to what only AWS could evaluate: see template.Inputs.
	// The embedded cloud moves to an assumed AWS::Region and AWS::AccountId.
	// For a Source in S3, its address or RESOURCE.Source gives the path of a local copy.
	Assumed map[string]string
	// Locate, if set, says where such a path leads.
	Locate func(path string) string

	// Bucket, if set, takes each local Source. Only a real account needs one.
	Bucket Bucket
	// AWS, if set, is the real account to use. The next five options are for the embedded cloud, and then have no effect.
	AWS *aws.Config
	// Cloud describes the account. Its Permissions default to the schema's.
	Cloud cloud.Options
	// Sandbox, if set, runs the real user data in place of Cloud.Script. The binary must call sandbox.Init.
	Sandbox *sandbox.Options
	// Secrets maps a reference to what it holds. A Secrets Manager ARN without a JSON key holds the whole
	// secret; with one, that field. A placeholder's name stands for the secret that it holds.
	Secrets map[string]string
	// Lenient assumes that the roles, subnets, groups, keys, images and topics that a template names exist.
	Lenient bool
	// NoRole takes roles from what Lenient assumes.
	NoRole bool

	// Style is how messages spell a setting.
	Style setting.Style
	// OnEvent, if set, hears of everything as it happens. Calls never overlap.
	OnEvent func(Event)
	// Logf, if set, gets the handlers' log.
	Logf func(format string, args ...any)
}

// Deployment is what one create or update is given.
type Deployment struct {
	Template *template.Template
	// Parameters may hold some that the template does not declare.
	Parameters map[string]string
}

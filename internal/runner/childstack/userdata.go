package childstack

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/job"
)

// urlsIn gives the parts of the links that let their holder act, by the names of the stack's
// parameters for them. Those are NoEcho, since a stack's template and events show its user data.
func urlsIn(links *job.Links) map[string]*string {
	return map[string]*string{
		"AgentAmd64": &links.AMD64.URL, "AgentArm64": &links.ARM64.URL,
		"Job": &links.Job.URL, "DeleteJob": &links.DeleteJob, "Session": &links.Session,
	}
}

func declaredParameters() map[string]parameter {
	declared := map[string]parameter{}
	for name := range urlsIn(&job.Links{}) {
		declared[name] = parameter{Type: "String", NoEcho: true}
	}
	return declared
}

func (p Plan) parameters() (given []types.Parameter) {
	urls := urlsIn(&p.Links)
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		if *urls[name] != "" {
			given = append(given, types.Parameter{ParameterKey: &name, ParameterValue: urls[name]})
		}
	}
	return given
}

// userData gives the pieces for Fn::Join: text, and a Ref for each URL.
func (p Plan) userData() ([]any, error) {
	const mark = "\x00"
	data := job.UserData{
		Links: p.Links, Token: p.Token, StartedURL: mark + StartedHandlePart + mark, ResultURL: mark + ResultHandlePart + mark,
		Lifetime: p.Run.Job().ResultTimeout() + job.Linger, AfterFailure: job.Linger, Patience: job.BootPatience,
		MasksECS: p.Spec.ContainerImage != "",
	}
	if p.Spec.KeepOnFailure {
		data.AfterFailure = job.KeepFor
	}
	for name, url := range urlsIn(&data.Links) {
		*url = mark + name + mark
	}
	script, err := data.Script()
	var pieces []any
	for i, piece := range strings.Split(script, mark) {
		if i%2 == 0 {
			pieces = append(pieces, piece)
		} else {
			pieces = append(pieces, ref{piece})
		}
	}
	return pieces, err
}

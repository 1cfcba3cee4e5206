package plan

import (
	"regexp"
	"strings"

	"github.com/example/commandrunner/internal/template"
)

// The moments tell a term from what it becomes in the deployment.
const (
	beforeDeploy = "before the deployment"
	afterDeploy  = "after the deployment"
)

var (
	dynamicReference = regexp.MustCompile(`\{\{resolve:(ssm|ssm-secure|secretsmanager):[^{}]*\}\}`)
	// pinned matches a reference to one version of a parameter or a secret.
	pinned = regexp.MustCompile(`^\{\{resolve:ssm.*:\d+\}\}$|:SecretString:[^:]*::[^:]+\}\}$`)
)

// references gives values to dynamic references: those that are assumed, and terms to the rest.
type references struct{ inputs template.Inputs }

// resolve takes a resource's properties before and after the deployment. CloudFormation reads a plain
// parameter for every deployment, but a secret only for a resource that it updates in any case.
func (r references) resolve(before, after template.Value, isUpdated bool) (old, next template.Value) {
	old = r.at(before, beforeDeploy, beforeDeploy)
	next = r.at(after, afterDeploy, beforeDeploy)
	if isUpdated || template.Compare(old, next) != template.Same {
		next = r.at(after, afterDeploy, afterDeploy)
	}
	return old, next
}

// at resolves the references in a value, given the moments at which parameters and secrets were read.
func (r references) at(v template.Value, ofParameters, ofSecrets string) template.Value {
	return mapTexts(v, func(text template.Value) template.Value {
		if !strings.Contains(text.Text, "{{resolve:") {
			return text
		}
		parts := []template.Value{text}
		resolved := dynamicReference.ReplaceAllStringFunc(text.Text, func(reference string) string {
			moment := ofSecrets
			if strings.HasPrefix(reference, "{{resolve:ssm:") {
				moment = ofParameters
			}
			parts = append(parts, r.valueOf(reference, moment))
			return parts[len(parts)-1].Text
		})
		return template.Text(resolved).From(parts...)
	})
}

// valueOf keeps the reference out of the term's name, since it may be all of a value of Environment.
func (r references) valueOf(reference, moment string) template.Value {
	if text, isAssumed := r.inputs.Assumption(reference); isAssumed {
		return template.Secret(text)
	}
	if pinned.MatchString(reference) {
		moment = ""
	}
	return template.Term(template.AnyValue, "a dynamic reference", reference+" "+moment)
}

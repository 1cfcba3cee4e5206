package runner

import (
	"fmt"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/script"
)

const notPulled = "the ContainerImage could not be pulled, so the instance ran its own copy, which may be older. " +
	"The log says why."

// warning words a report's notes for the message of a run that has succeeded.
func (e Explainer) warning(notes job.Notes) string {
	var sentences []string
	if _, first, isLast := script.CommandAt(e.Run.Script.Text, notes.Line); notes.Line > 0 && !isLast {
		sentences = append(sentences, fmt.Sprintf("Warning: the script stopped at line %d, whose exit code SuccessExitCodes allows. To go on after that line, end it with: || true", first))
	}
	if notes.Killed != "" {
		sentences = append(sentences, "Warning: "+notes.AboutKilled())
	}
	if notes.NotPulled {
		sentences = append(sentences, "Warning: "+notPulled)
	}
	if notes.LogProblem != "" {
		sentences = append(sentences, "Warning: "+e.lostLog(notes))
	}
	return strings.Join(sentences, " ")
}

func (e Explainer) lostLog(notes job.Notes) string {
	var cure string
	switch notes.LogProblem {
	case job.LogKeyRefused:
		cure = "the group's KMS key refused it. Allow " + e.Role + " kms:GenerateDataKey and kms:Decrypt on that key"
	case job.LogNoCredentials:
		cure = "the instance has no AWS credentials. Give it a role that may write the log"
	case job.LogLate:
		return fmt.Sprintf("CloudWatch Logs had not answered when the command ended. If the log doesn't arrive in %s, the subnet needs NAT or a VPC endpoint for logs.", e.Run.Spec.LogGroup)
	case job.LogNoAnswer:
		cure = "CloudWatch Logs did not answer. The subnet needs NAT or a VPC endpoint for logs"
	default:
		cure = "AWS answered " + notes.LogProblem + ". Check that " + e.Role + " is allowed logs:CreateLogStream and logs:PutLogEvents on it, and logs:CreateLogGroup if it doesn't exist"
	}
	return fmt.Sprintf("the log could not be written to %s, because %s.", e.Run.Spec.LogGroup, cure)
}

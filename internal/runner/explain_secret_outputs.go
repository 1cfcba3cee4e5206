package runner

import (
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

func (e Explainer) secretNotStored(f job.Failure) *failure.Error {
	script, file := e.Run.Script.Kind, "$"+job.SecretsVariable+"/"+f.Secret
	refused := func(why string) *failure.Error {
		return Failure("%s succeeded %s, but %s of SecretOutputs was not stored: %s %s.", script, e.Place, f.Secret, file, why)
	}
	switch f.Tail {
	case job.SecretNotWritten:
		return e.WithLog(refused("was not written").WithAdvice("Command must write every file of SecretOutputs. Only UpdateCommand may leave one out."))
	case job.SecretEmpty:
		return e.WithLog(refused("is empty, or is no regular file").WithAdvice("Check the line that writes it."))
	case job.SecretTooLarge:
		return refused("is too large").WithAdvice("Secrets Manager takes %d bytes (64 KiB) at most.", job.MaxSecret)
	case job.SecretNotText:
		return refused("is not UTF-8 text").WithAdvice("Encode it, for example with base64 -w0.")
	}
	err := Failure("%s succeeded %s, but %s of SecretOutputs could not be stored in %s. The instance has kept no copy.", script, e.Place, f.Secret, e.Run.Spec.SecretOutputs[f.Secret]).
		Showing(f.Tail)
	return err.WithAdvice("Check that the secret exists, that %s is allowed secretsmanager:PutSecretValue on it (and kms:GenerateDataKey and kms:Decrypt on a key of your own), "+
		"and that the subnet has NAT or a VPC endpoint for secretsmanager.", e.Role)
}

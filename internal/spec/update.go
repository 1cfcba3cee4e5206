package spec

import "github.com/example/commandrunner/internal/failure"

// CheckUpdate refuses a change that needs a new resource, though the schema can't tell CloudFormation so.
func CheckUpdate(present, desired Properties) error {
	if desired.ByTags() == present.ByTags() {
		return nil
	}
	return failure.Invalid("InstanceTags can be changed, but adding or removing it needs a new resource.").
		WithAdvice("Change ReplaceOn in the same update. " +
			"The new resource then runs Command, and the old one DeleteCommand.")
}

// Command amend adds to two files of cfn generate what that can't write. It changes nothing the second time.
//
// The role gets the tag that the bucket's policy asks for, and its S3 actions are held to that bucket. It may
// write parameters only on the type's own path, where the handler of an earlier release does so during an upgrade.
// makebuild goes on to the Makefile, which runs this and builds the agents too.
//
// Usage: go run ./tools/amend FOLDER
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	note = "# Written by cfn generate, and amended by tools/amend. Edit the schema or that program, not this.\n"

	conditions = `Conditions:
  HasNoBucketNamespace: !Or [!Equals [!Ref AWS::Region, me-central-1], !Equals [!Ref AWS::Region, me-south-1]]

Resources:
`
	tags = `      Tags:
        - Key: commandrunner:provider
          Value: "true"
      Policies:
`
	ownStatements = `              - Effect: Allow
                Action:
S3                Resource:
                - !Sub
                  - arn:${AWS::Partition}:s3:::commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}
                  - Suffix: !If [HasNoBucketNamespace, "", -an]
                - !Sub
                  - arn:${AWS::Partition}:s3:::commandrunner-${AWS::AccountId}-${AWS::Region}${Suffix}/*
                  - Suffix: !If [HasNoBucketNamespace, "", -an]
              - Effect: Allow
                Action:
SSM                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/commandrunner/TYPE/*
Outputs:
`
	makebuild = note + `
.PHONY: build
build:
	cfn generate
	$(MAKE) --file Makefile build
`
)

var (
	s3Action       = regexp.MustCompile(`(?m)^ +- "s3:\w+"\n`)
	parameterWrite = regexp.MustCompile(`(?m)^ +- "ssm:(PutParameter|AddTagsToResource|RemoveTagsFromResource)"\n`)
	typeName       = regexp.MustCompile(`type/resource/([\w-]+)/`)
)

func amendRole(role string) (string, error) {
	if strings.HasPrefix(role, note) {
		return role, nil
	}
	name := typeName.FindStringSubmatch(role)
	if name == nil {
		return "", errors.New("resource-role.yaml is not as cfn generate used to write it: it names no type")
	}
	all := func(actions *regexp.Regexp) string { return strings.Join(actions.FindAllString(role, -1), "") }
	statement := strings.NewReplacer("S3", all(s3Action), "SSM", all(parameterWrite), "TYPE", name[1]).Replace(ownStatements)
	role = parameterWrite.ReplaceAllString(s3Action.ReplaceAllString(role, ""), "")
	for line, amended := range map[string]string{"Resources:\n": conditions, "      Policies:\n": tags, "Outputs:\n": statement} {
		if strings.Count(role, "\n"+line) != 1 {
			return "", errors.New("resource-role.yaml is not as cfn generate used to write it: it lacks the line " + strings.TrimSpace(line))
		}
		role = strings.Replace(role, "\n"+line, "\n"+amended, 1)
	}
	return note + role, nil
}

// rewrite leaves a file alone that is as it should be, so that a checkout may be read-only.
func rewrite(path string, amend func(string) (string, error)) error {
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	after, err := amend(strings.ReplaceAll(string(before), "\r\n", "\n"))
	if err != nil || after == string(before) {
		return err
	}
	return os.WriteFile(path, []byte(after), 0o644)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("Usage: amend FOLDER")
	}
	err := errors.Join(
		rewrite(filepath.Join(os.Args[1], "resource-role.yaml"), amendRole),
		rewrite(filepath.Join(os.Args[1], "makebuild"), func(string) (string, error) { return makebuild, nil }),
	)
	if err != nil {
		log.Fatal(err)
	}
}

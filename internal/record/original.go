package record

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/parent"
)

// originalType is AWS's Java provider. It kept a resource's bare output in a
// SecureString named by the resource's id, which is ten lower-case letters.
const originalType = "AWSUtility::CloudFormation::CommandRunner"

// isOriginals is the only gate to parameters outside the type's own path. Anyone's may have such a name, so a stack must vouch for it.
func (s Store) isOriginals(ctx context.Context, id string) (bool, error) {
	if s.typeName != originalType || len(id) != 10 || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz") != "" {
		return false, nil
	}
	return parent.Stack{API: s.api, ID: s.stackID}.Holds(ctx, parent.Resource{Type: s.typeName, PhysicalID: id})
}

func (s Store) loadOriginal(ctx context.Context, id string) (*Record, error) {
	if isIts, err := s.isOriginals(ctx, id); err != nil || !isIts {
		return nil, err
	}
	parameter, err := s.getFresh(ctx, id)
	if err != nil || parameter == nil || parameter.Type != types.ParameterTypeSecureString {
		return nil, err
	}
	rec := &Record{Original: true, Created: true, Reach: Established, place: inOriginal}
	rec.Output, rec.Lenient = aws.ToString(parameter.Value), true
	return rec, nil
}

func (s Store) removeOriginal(ctx context.Context, id string) error {
	if isIts, err := s.isOriginals(ctx, id); err != nil || !isIts {
		return err
	}
	return s.deleteParameter(ctx, id)
}

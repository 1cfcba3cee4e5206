package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/failure"
)

// Earlier releases kept records in Parameter Store. This reads and deletes them, and writes nothing there.

// batch is how many parameters one call may name or return.
const batch = 10

var errPartMissing = errors.New("one of its parts is missing")

func (s Store) heads() string            { return "/commandrunner/" + s.folder() + "/records" }
func (s Store) head(id string) string    { return s.heads() + "/" + id }
func (s Store) partsOf(id string) string { return "/commandrunner/" + s.folder() + "/parts/" + id }

// loadParameters returns nil if there is no record.
func (s Store) loadParameters(ctx context.Context, id string) (*Record, error) {
	at := s.inParameters(id)
	parameter, err := s.getFresh(ctx, s.head(id))
	if err != nil {
		return nil, at.unreached(err)
	}
	if parameter == nil {
		return s.loadOriginal(ctx, id)
	}
	head, err := parseHead(aws.ToString(parameter.Value))
	if err != nil {
		return nil, at.unreadable(err)
	}
	if head.parts > 0 {
		head.body, err = s.getParts(ctx, id, head)
	}
	if errors.Is(err, errPartMissing) && s.api.CatchUp(ctx) == nil { // it may not be readable yet
		head.body, err = s.getParts(ctx, id, head)
	}
	switch {
	case errors.Is(err, errPartMissing):
		return nil, at.unreadable(err)
	case err != nil:
		return nil, at.unreached(err)
	}
	rec, err := unpack(id, head.version, head.body)
	if err != nil {
		return nil, at.unreadable(err)
	}
	return rec, nil
}

// getFresh believes no single read, since any may be stale: it takes the newer
// of two, and lets a third decide when they disagree on whether there is anything.
func (s Store) getFresh(ctx context.Context, name string) (*types.Parameter, error) {
	last, err := s.get(ctx, name)
	for reads := 2; err == nil; reads++ {
		if last == nil {
			if err := s.api.CatchUp(ctx); err != nil {
				return nil, err
			}
		}
		var now *types.Parameter
		now, err = s.get(ctx, name)
		switch {
		case last != nil && now != nil && last.Version > now.Version:
			return last, nil
		case (last == nil) == (now == nil) || reads == 3:
			return now, err
		}
		last = now
	}
	return nil, err
}

func (s Store) get(ctx context.Context, name string) (*types.Parameter, error) {
	out, err := s.api.SSM().GetParameter(ctx, &ssm.GetParameterInput{Name: &name, WithDecryption: aws.Bool(true)})
	if failure.Is(err, "ParameterNotFound") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return out.Parameter, nil
}

func (s Store) getParts(ctx context.Context, id string, h head) (string, error) {
	names := make([]string, h.parts)
	for i := range names {
		names[i] = fmt.Sprintf("%s/%s-%d", s.partsOf(id), h.digest, i)
	}
	values := make([]string, h.parts)
	for some := range slices.Chunk(names, batch) {
		out, err := s.api.SSM().GetParameters(ctx, &ssm.GetParametersInput{Names: some, WithDecryption: aws.Bool(true)})
		if err != nil {
			return "", err
		}
		for _, part := range out.Parameters {
			if i := slices.Index(names, aws.ToString(part.Name)); i >= 0 {
				values[i] = aws.ToString(part.Value)
			}
		}
	}
	if slices.Contains(values, "") {
		return "", errPartMissing
	}
	return strings.Join(values, ""), nil
}

// page doesn't decrypt, so a key that is out of reach hides no name.
func (s Store) page(ctx context.Context, under, token string) (names []string, next string, err error) {
	input := &ssm.GetParametersByPathInput{Path: &under, MaxResults: aws.Int32(batch)}
	if token != "" {
		input.NextToken = &token
	}
	page, err := s.api.SSM().GetParametersByPath(ctx, input)
	if err != nil {
		return nil, "", err
	}
	for _, parameter := range page.Parameters {
		names = append(names, aws.ToString(parameter.Name))
	}
	return names, aws.ToString(page.NextToken), nil
}

// RemoveParameters deletes what an earlier release, or the Java provider, kept of the resource.
func (s Store) RemoveParameters(ctx context.Context, id string, rec *Record) error {
	if rec.Original {
		if err := s.removeOriginal(ctx, id); err != nil {
			return err
		}
	}
	if !rec.Moved {
		return nil
	}
	if err := s.deleteParameter(ctx, s.head(id)); err != nil {
		return err
	}
	return s.RemoveParts(ctx, id)
}

// RemoveParts deletes the parts of a record that has no head any more, or never had one.
func (s Store) RemoveParts(ctx context.Context, id string) error {
	var parts []string
	for token, isFirst := "", true; isFirst || token != ""; isFirst = false {
		names, next, err := s.page(ctx, s.partsOf(id), token)
		if err != nil {
			return err
		}
		parts, token = append(parts, names...), next
	}
	for some := range slices.Chunk(parts, batch) {
		if _, err := s.api.SSM().DeleteParameters(ctx, &ssm.DeleteParametersInput{Names: some}); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) deleteParameter(ctx context.Context, name string) error {
	_, err := s.api.SSM().DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &name})
	if failure.Is(err, "ParameterNotFound") {
		return nil
	}
	return err
}

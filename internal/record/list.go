package record

import (
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/failure"
)

// A page's token says where the list goes on: after an id in the bucket, or at a token of Parameter Store's.
const (
	afterID      = "id:"
	amongUnmoved = "parameters:"
)

// List returns one page of ids: those in the bucket, and then those that have yet to be moved. A page may be empty and still not be the last.
func (s Store) List(ctx context.Context, token string) (ids []string, next string, err error) {
	if rest, isLater := strings.CutPrefix(token, amongUnmoved); isLater {
		return s.listUnmoved(ctx, rest)
	}
	last, isOurs := strings.CutPrefix(token, afterID)
	if token != "" && !isOurs {
		return nil, "", invalidToken()
	}
	objects, hasMore, err := s.bucket.Page(ctx, s.key(""), s.key(last))
	if err != nil {
		return nil, "", err
	}
	for _, object := range objects {
		if last = path.Base(aws.ToString(object.Key)); aws.ToInt64(object.Size) > 0 {
			ids = append(ids, last)
		}
	}
	if hasMore {
		return ids, afterID + last, nil
	}
	unmoved, next, err := s.listUnmoved(ctx, "")
	return append(ids, unmoved...), next, err
}

// listUnmoved leaves out the parameters that a move has left behind.
func (s Store) listUnmoved(ctx context.Context, token string) (ids []string, next string, err error) {
	names, next, err := s.page(ctx, s.heads(), token)
	if failure.Is(err, "InvalidNextToken") {
		err = invalidToken()
	}
	if err != nil {
		return nil, "", err
	}
	for _, name := range names {
		id := path.Base(name)
		isMoved, err := s.bucket.Has(ctx, s.key(id))
		if err != nil {
			return nil, "", err
		}
		if !isMoved {
			ids = append(ids, id)
		}
	}
	if next != "" {
		next = amongUnmoved + next
	}
	return ids, next, nil
}

func invalidToken() error {
	return failure.Invalid("The next token is not one that LIST gave out, or it has expired.").WithAdvice("List again from the start.")
}

package record

import (
	"context"
	"strings"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
)

// Store holds the records of one resource type. Every write is conditional: it gives
// bucket.ErrChanged, and does nothing, if the record is no longer as it was loaded.
type Store struct {
	api      *awsapi.API
	bucket   *bucket.Bucket
	typeName string
	// stackID is the stack that is calling, if the request names one.
	stackID string
}

// NewStore returns the store of the type with this name, for one request.
func NewStore(api *awsapi.API, b *bucket.Bucket, typeName, stackID string) Store {
	return Store{api, b, typeName, stackID}
}

func (s Store) folder() string { return strings.ReplaceAll(s.typeName, "::", "-") }

func (s Store) key(id string) string { return bucket.RecordsPrefix + s.folder() + "/" + id }

// Load returns a resource's record, or a blank one of which Exists is false.
func (s Store) Load(ctx context.Context, id string) (*Record, error) {
	rec, err := s.LoadNew(ctx, id)
	if err != nil || rec.place != nowhere {
		return rec, err
	}
	earlier, err := s.loadParameters(ctx, id)
	if earlier != nil {
		return earlier, nil
	}
	// Another operation may have moved the record between the two looks.
	if rec, again := s.LoadNew(ctx, id); again != nil || rec.place != nowhere {
		return rec, again
	}
	return rec, err
}

// LoadNew is Load for a resource that no earlier release has known.
func (s Store) LoadNew(ctx context.Context, id string) (*Record, error) {
	object, err := s.bucket.Get(ctx, s.key(id))
	switch {
	case err != nil:
		return nil, s.inBucket(id).unreached(err)
	case object == nil:
		return &Record{}, nil
	case len(object.Content) == 0:
		return &Record{place: tombstone, etag: object.ETag}, nil
	}
	rec, err := decode(object.Content)
	if err != nil {
		return nil, s.inBucket(id).unreadable(err)
	}
	rec.place, rec.etag = inBucket, object.ETag
	return rec, nil
}

// Save writes the record. If that moves it to the bucket, it then deletes the parameters.
func (s Store) Save(ctx context.Context, id string, rec *Record) error {
	etag, err := s.bucket.Replace(ctx, s.key(id), rec.etag, encode(rec), rec.Key)
	if failure.IsKeyRefusal(err) {
		return s.keyRefused(rec.Key, err)
	}
	if err != nil {
		return err
	}
	isMove := rec.place != inBucket
	if rec.place, rec.etag = inBucket, etag; isMove {
		_ = s.RemoveParameters(ctx, id, rec) // the bucket's record hides them, and a later step tries again
	}
	return nil
}

// UseKey has the record written under a KMS key, or with none under S3's own. It tries a key
// before its first use, so that one which can't decrypt never locks a record away. The trial is a job of that name.
func (s Store) UseKey(ctx context.Context, id string, rec *Record, keyID, trial string) error {
	if keyID != "" && keyID != rec.Key {
		if err := s.bucket.TryKey(ctx, id, trial, keyID); failure.IsKeyRefusal(err) {
			return s.keyRefused(keyID, err)
		} else if err != nil {
			return err
		}
	}
	rec.Key = keyID
	return nil
}

// Bury replaces the record, or the lack of one, by a tombstone. So no late writer can bring the resource back.
func (s Store) Bury(ctx context.Context, id string, rec *Record) error {
	if rec.IsBuried() {
		return nil
	}
	if err := s.RemoveParameters(ctx, id, rec); err != nil {
		return err
	}
	etag, err := s.bucket.Replace(ctx, s.key(id), rec.etag, nil, "")
	if err == nil {
		*rec = Record{place: tombstone, etag: etag}
	}
	return err
}

package packaging

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfertypes "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/localsource"
)

// A Destination is where objects go.
type Destination struct {
	Bucket, Prefix string
	// KeyID, if set, is the KMS key to encrypt with, in place of the bucket's default.
	KeyID string
}

// prefixForm keeps to characters that mean nothing to YAML, Fn::Sub or a shell.
var prefixForm = regexp.MustCompile(`^/?([\w=+-][\w.=+-]*(/|$))*$`)

const maxPrefix = 256

// Check finds what is wrong with the names.
func (d Destination) Check() error {
	if ref, valid := job.ParseSource("s3://" + d.Bucket + "/key"); !valid || ref.Bucket != d.Bucket {
		return fmt.Errorf("--bucket takes a bucket's name alone, such as my-artifacts, and %q is not one. A folder in it goes in --prefix", d.Bucket)
	}
	if !prefixForm.MatchString(d.Prefix) || len(d.Prefix) > maxPrefix {
		return fmt.Errorf("--prefix takes a folder such as team/scripts, of at most %d letters, digits and /._-=+, and %q is not one", maxPrefix, d.Prefix)
	}
	return nil
}

// Address returns the value of Source for a folder or a file, once it is uploaded.
func (d Destination) Address(source *localsource.Source) string {
	return job.SourceRef{Bucket: d.Bucket, Key: source.Key(d.Prefix)}.String()
}

// A Bucket takes uploads, one at a time.
type Bucket struct {
	Destination
	account aws.Config
	voice   Voice
	done    map[string]bool // by key
}

// Voice is how the user hears what is going on.
type Voice struct {
	// Say gets a line that stays, and Note one that may need the user's attention.
	Say, Note func(line string)
	// Progress gets a line that the next one replaces, very often, and "" when there is nothing under way.
	Progress func(line string)
}

// NewBucket makes no call yet.
func NewBucket(account aws.Config, to Destination, voice Voice) *Bucket {
	return &Bucket{Destination: to, account: account, voice: voice, done: map[string]bool{}}
}

// Upload puts the object there, unless it is there already, and returns its address.
func (b *Bucket) Upload(ctx context.Context, source *localsource.Source) (address string, err error) {
	key, address := source.Key(b.Prefix), b.Address(source)
	if b.done[key] {
		return address, nil
	}
	there, err := b.has(ctx, key)
	if err == nil && !there {
		b.voice.Say(fmt.Sprintf("Uploading %s (%s) to %s", source.Path, source.Summary(), address))
		there, err = b.put(ctx, key, source)
	}
	if err != nil {
		return "", b.explain(source, address, err)
	}
	if b.done[key] = true; there {
		b.voice.Say(fmt.Sprintf("Skipped %s: it is already at %s", source.Path, address))
	}
	return address, nil
}

func (b *Bucket) client() *s3.Client {
	return s3.NewFromConfig(b.account, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil && !strings.Contains(*o.BaseEndpoint, ".amazonaws.") // an emulator has no host for each bucket
	})
}

// has takes a refusal for a no: without s3:ListBucket, S3 answers 403 for a key that is missing.
// It also moves to the bucket's own region, which S3 names when it is asked in another.
func (b *Bucket) has(ctx context.Context, key string) (bool, error) {
	head := func() (status int, region string, err error) {
		_, err = b.client().HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.Bucket, Key: &key})
		if answer, answered := errors.AsType[*smithyhttp.ResponseError](err); answered {
			return answer.HTTPStatusCode(), answer.Response.Header.Get("X-Amz-Bucket-Region"), err
		}
		return 0, "", err
	}
	status, region, err := head()
	if region != "" && region != b.account.Region {
		b.voice.Note(fmt.Sprintf("the bucket %s is in %s, not in %s. An instance that reaches S3 only through a VPC endpoint can fetch only from its own region.",
			b.Bucket, region, b.account.Region))
		b.account.Region = region
		status, _, err = head()
	}
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		return false, nil // an answer to HEAD has no words, so the upload finds out whether anything is wrong
	}
	return err == nil, err
}

const (
	// conflictTries bounds the uploads that meet another of the same key, which S3 asks to be made again.
	conflictTries = 3
	// abortTime is how long an upload that failed or was interrupted may take to remove its parts.
	abortTime = 30 * time.Second
)

// put never overwrites, and reports whether S3 had the object after all.
func (b *Bucket) put(ctx context.Context, key string, source *localsource.Source) (wasThere bool, err error) {
	for range conflictTries {
		if err = b.stream(ctx, key, source); !failure.Is(err, "ConditionalRequestConflict") {
			break
		}
	}
	if failure.Is(err, "PreconditionFailed") {
		return true, nil
	}
	return false, err
}

// stream sends the archive as it is made, a few parts at a time. If the archive fails, S3 gets no object.
func (b *Bucket) stream(ctx context.Context, key string, source *localsource.Source) error {
	defer b.voice.Progress("")
	body, archive := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		archive.CloseWithError(source.Write(ctx, archive, func(done int64) {
			b.voice.Progress(fmt.Sprintf("Uploading %s: %d%% of %s", source.Path, 100*done/max(source.Bytes, 1), localsource.Size(source.Bytes)))
		}))
	}()
	input := &transfermanager.UploadObjectInput{Bucket: &b.Bucket, Key: &key, Body: body, IfNoneMatch: new("*")}
	if b.KeyID != "" {
		input.ServerSideEncryption, input.SSEKMSKeyID = transfertypes.ServerSideEncryptionAwsKms, &b.KeyID
	}
	_, err := transfermanager.New(b.client(), func(o *transfermanager.Options) {
		o.FailTimeout, o.RequestChecksumCalculation = abortTime, b.account.RequestChecksumCalculation
	}).UploadObject(ctx, input)
	_ = body.Close() // never fails; it ends a Write that nobody reads any more
	<-written
	// If the abort fails too, its error is joined before the upload's own.
	if joined, isJoined := errors.AsType[interface {
		error
		Unwrap() []error
	}](err); isJoined && len(joined.Unwrap()) > 1 {
		b.voice.Note("the parts of an upload could not be removed, and stay until the bucket's rules expire them: " + joined.Unwrap()[0].Error())
		return joined.Unwrap()[len(joined.Unwrap())-1]
	}
	return err
}

func (b *Bucket) explain(source *localsource.Source, address string, err error) error {
	api, fromAWS := errors.AsType[smithy.APIError](err)
	if !fromAWS {
		return fmt.Errorf("can't upload %s to %s: %w", source.Path, address, err)
	}
	advice := ""
	switch api.ErrorCode() {
	case "NoSuchBucket":
		advice = "\nCheck the name, or create it: " + failure.Command(b.account.Region, "s3", "mb", "s3://"+b.Bucket)
	case "AccessDenied":
		advice = "\nUploading needs s3:PutObject on that key. If the bucket has a KMS key, it needs kms:GenerateDataKey and kms:Decrypt too, " +
			"and if the bucket's policy asks for one, --kms-key-id."
	}
	return fmt.Errorf("can't upload %s to %s. S3 said: %s: %s%s", source.Path, address, api.ErrorCode(), api.ErrorMessage(), advice)
}

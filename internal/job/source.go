package job

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// SourceRef is the object that Source names.
type SourceRef struct{ Bucket, Key, VersionID string }

const (
	sourceScheme, versionOption = "s3://", "?versionId="

	maxKey, maxVersionID = 1024, 1024
	maxFileName          = 255
)

// bucketName also takes the capitals and underscores of the oldest buckets.
var bucketName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{2,254}$`) })

// IsLocalSource reports whether a Source is a path on the author's computer, which has to be uploaded first.
func IsLocalSource(source string) bool { return source != "" && !strings.Contains(source, "://") }

// ParseSource reads s3://BUCKET/KEY, which may end in ?versionId=ID. The key is
// taken as it is written, as the AWS CLI takes it: nothing in it is percent-decoded.
func ParseSource(source string) (ref SourceRef, ok bool) {
	rest, isS3 := strings.CutPrefix(source, sourceScheme)
	if at := strings.LastIndex(rest, versionOption); at >= 0 {
		if rest, ref.VersionID = rest[:at], rest[at+len(versionOption):]; ref.VersionID == "" {
			return ref, false
		}
	}
	ref.Bucket, ref.Key, _ = strings.Cut(rest, "/")
	return ref, isS3 && bucketName().MatchString(ref.Bucket) && ref.Key != "" && len(ref.Key) <= maxKey &&
		len(ref.VersionID) <= maxVersionID && !strings.ContainsFunc(source, isControl)
}

func isControl(r rune) bool { return r < ' ' }

// String is the reference as Source spells it.
func (r SourceRef) String() string {
	if r.VersionID == "" {
		return sourceScheme + r.Bucket + "/" + r.Key
	}
	return sourceScheme + r.Bucket + "/" + r.Key + versionOption + r.VersionID
}

// FileName is the name on the instance of an object that is no archive: the end of its key, if a file can have that.
func (r SourceRef) FileName() string {
	if name := path.Base(r.Key); len(name) <= maxFileName && !slices.Contains([]string{".", "..", "/"}, name) {
		return name
	}
	return "source"
}

var ending = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\d?[a-z][a-z0-9]{0,11}$`) })

// MayBeZipArchive is false for a name such as app.jar, whose file is meant to stay whole though it is a zip.
func (r SourceRef) MayBeZipArchive() bool {
	archives := []string{"", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz2", ".xz", ".txz", ".zst"}
	return slices.Contains(archives, ending().FindString(strings.ToLower(r.Key)))
}

// LooksLikeOtherArchive reports whether the name is that of an archive which the agent can't unpack.
func (r SourceRef) LooksLikeOtherArchive() bool {
	return slices.ContainsFunc([]string{".tar.lz4", ".tar.lz", ".tar.lzma", ".tar.z", ".7z", ".rar"}, func(ending string) bool {
		return strings.HasSuffix(strings.ToLower(r.Key), ending)
	})
}

// OtherArchiveAdvice is for a file of which LooksLikeOtherArchive is true.
func OtherArchiveAdvice(name string) string {
	return name + " is not unpacked, and arrives as one file. Unpack it in the command, or use zip, or tar that is plain or compressed with gzip, bzip2, xz or zstd."
}

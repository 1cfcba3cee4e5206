package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/example/commandrunner/internal/job"
)

type files = map[string]string

// unpacked gives the files that an object named "object" leaves.
func unpacked(t *testing.T, content []byte) (files, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "object"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Unpack(t.Context(), filepath.Join(dir, "object"), true); err != nil {
		return nil, err
	}
	found := files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(filepath.Join(dir, path))
			found[path] = string(text)
		}
		return err
	})
	return found, err
}

// Each sample has the same files. GNU tar, Info-ZIP, git archive, zstd and Python's zipfile made them.
func TestArchivesOfOtherPrograms(t *testing.T) {
	samples, _ := filepath.Glob("testdata/*")
	if len(samples) < 12 {
		t.Fatalf("the samples are %q", samples)
	}
	for _, sample := range samples {
		want := files{"a": "first\n", "sql/ö.sql": "select 1;\n", "empty": ""}
		if strings.Contains(sample, "no-files") {
			want = files{}
		}
		content, _ := os.ReadFile(sample)
		if got, err := unpacked(t, content); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s gives %q, %v", sample, got, err)
		}
	}
}

func zipOf(t *testing.T, header zip.FileHeader) []byte {
	t.Helper()
	var made bytes.Buffer
	archive := zip.NewWriter(&made)
	content, err := archive.CreateHeader(&header)
	if err == nil {
		_, err = io.WriteString(content, "text")
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return made.Bytes()
}

func TestNamesInAZip(t *testing.T) {
	unicodePath := func(standsFor, name string) []byte {
		field := binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(name)), 0, 1}, crc32.ChecksumIEEE([]byte(standsFor)))
		return append(field, name...)
	}
	const unix, ntfs, ntfsOfInfoZIP = 3 << 8, 10 << 8, 11 << 8
	for want, header := range map[string]zip.FileHeader{
		"flagged ö":   {Name: "flagged ö"},
		"unflagged ö": {Name: "unflagged ö", NonUTF8: true},
		"Größe":       {Name: "Gr\x94\xe1e", NonUTF8: true},
		"Привет":      {Name: "\x8f\xe0\xa8\xa2\xa5\xe2", NonUTF8: true, Extra: unicodePath("\x8f\xe0\xa8\xa2\xa5\xe2", "Привет")},
		"renamed":     {Name: "renamed", Extra: unicodePath("before", "stale")},
		"fat/a":       {Name: `fat\a`},
		"ntfs/a":      {Name: `ntfs\a`, CreatorVersion: ntfs},
		"info/a":      {Name: `info\a`, CreatorVersion: ntfsOfInfoZIP},
		`unix\a`:      {Name: `unix\a`, CreatorVersion: unix},
	} {
		if got, err := unpacked(t, zipOf(t, header)); err != nil || !maps.Equal(got, files{want: "text"}) {
			t.Errorf("want %q, got %q, %v", want, got, err)
		}
	}
}

func TestWhatIsNoArchiveStaysAsItIs(t *testing.T) {
	zeros := string(make([]byte, 1<<20))
	for _, text := range []string{"", "PK", strings.Repeat("#", 256) + "mustard", "#!/usr/bin/python3\n" + string(zipOf(t, zip.FileHeader{Name: "a"})), zeros, zeros[:2048] + "a disk"} {
		if got, err := unpacked(t, []byte(text)); err != nil || !maps.Equal(got, files{"object": text}) {
			t.Errorf("%.20q gives %.40q, %v", text, got, err)
		}
	}
}

// This cuts an archive, and changes a byte, at each place after the four by which it is told. No checksum covers a zip's names.
func TestNoDamageGivesOtherContent(t *testing.T) {
	var tarred bytes.Buffer
	compressor := gzip.NewWriter(&tarred)
	archive := tar.NewWriter(compressor)
	_ = archive.WriteHeader(&tar.Header{Name: "file", Size: 4})
	_, _ = io.WriteString(archive, "text")
	_, _ = archive.Close(), compressor.Close()
	for _, whole := range [][]byte{tarred.Bytes(), zipOf(t, zip.FileHeader{Name: "file", Method: zip.Deflate})} {
		name := bytes.LastIndex(whole, []byte("file"))
		for at := 4; at < len(whole); at++ {
			changed := bytes.Clone(whole)
			if at < name || at >= name+len("file") {
				changed[at] ^= 0x40
			}
			for _, damaged := range [][]byte{whole[:at], changed} {
				if got, err := unpacked(t, damaged); err == nil && !maps.Equal(got, files{"file": "text"}) {
					t.Errorf("damage at %d of %q gives %q", at, whole[:2], got)
				}
			}
		}
	}
}

type bucket func(ctx context.Context, region string) error

func (b bucket) GetObject(ctx context.Context, _ *s3.GetObjectInput, options ...func(*s3.Options)) (*s3.GetObjectOutput, error) {
	client := s3.Options{Region: "eu-west-1"}
	options[0](&client)
	return &s3.GetObjectOutput{Body: io.NopCloser(strings.NewReader("text"))}, b(ctx, client.Region)
}

func TestHowLongAFetchIsTried(t *testing.T) {
	for code, want := range map[string]struct {
		cause job.Cause
		after time.Duration
	}{
		"AccessDenied": {job.Denied, 61 * time.Second}, "InvalidAccessKeyId": {"", 61 * time.Second},
		"NoSuchBucket": {job.Missing, 0}, "InvalidArgument": {job.Missing, 0}, "InvalidObjectState": {job.Archived, 0},
		"it hangs": {job.TooSlow, 7 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := Prepare(bucket(func(ctx context.Context, _ string) error {
				if code == "it hangs" {
					<-ctx.Done()
				}
				return &smithy.GenericAPIError{Code: code}
			}), job.SourceRef{Key: "a"}, t.TempDir(), true)
			if f, _ := errors.AsType[*job.Failure](err); f.Kind != job.SourceUnavailable || f.Cause != want.cause || time.Since(start) != want.after {
				t.Errorf("%s gives %+v after %v", code, f, time.Since(start))
			}
		})
	}
}

func TestBucketInAnotherRegionIsFollowed(t *testing.T) {
	moved := &http.Response{StatusCode: http.StatusMovedPermanently, Header: http.Header{"X-Amz-Bucket-Region": {"us-west-2"}}}
	err := Prepare(bucket(func(_ context.Context, region string) error {
		if region == "us-west-2" {
			return nil
		}
		return &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: moved}, Err: &smithy.GenericAPIError{Code: "NoSuchBucket"}}
	}), job.SourceRef{Key: "a"}, t.TempDir(), true)
	if err != nil {
		t.Error(err)
	}
}

//go:build linux

package agent_test

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

// writeArchive streams so many files of bytes that don't compress, a hundred to a folder.
func writeArchive(b *testing.B, to io.Writer, kind string, files int, size int64) {
	b.Helper()
	random := rand.NewChaCha8([32]byte{})
	compressed, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	must(b, err)
	zipped := zip.NewWriter(to)
	tarred := tar.NewWriter(compressed)
	for i := range files {
		name := fmt.Sprintf("node_modules/package-%d/file-%d.js", i/100, i)
		var content io.Writer = tarred
		if kind == "zip" {
			content, err = zipped.Create(name)
		} else {
			err = tarred.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size})
		}
		must(b, err)
		_, err = io.CopyN(content, random, size)
		must(b, err)
	}
	if kind == "zip" {
		must(b, zipped.Close())
	} else {
		must(b, tarred.Close())
		must(b, compressed.Close())
	}
}

// The target is that the agent's peak memory stays under 40 MB, whatever the size.
// The time includes the fetch from a stand-in, and removing the folder. The machine's disk is in memory.
func BenchmarkAgentSource(b *testing.B) {
	const command = `echo $(find . -type f | wc -l) $(grep VmHWM /proc/$PPID/status | tr -dc 0-9) >/command-output.txt`
	for _, c := range []struct {
		name  string
		files int
		size  int64
	}{{"1kB", 1, 1000}, {"500MB", 1, 500e6}, {"20000-files", 20000, 1000}} {
		for _, kind := range []string{"zip", "tar.gz"} {
			b.Run(c.name+"/"+kind, func(b *testing.B) {
				file, err := os.Create(filepath.Join(b.TempDir(), "archive"))
				must(b, err)
				defer func() { _ = file.Close() }()
				writeArchive(b, file, kind, c.files, c.size)
				_, err = file.Seek(0, io.SeekStart)
				must(b, err)
				in := new(instance)
				in.Object = func(job.SourceRef) (func(io.Writer) error, *endpoint.Error) {
					return func(to io.Writer) error { _, err := io.Copy(to, file); return err }, nil
				}
				start, cpuBefore := time.Now(), childrenCPU(b)
				var files, kibibytes int
				_, err = fmt.Sscan(in.run(b, sourced(command)).result(b).Output, &files, &kibibytes)
				must(b, err)
				equal(b, files, c.files)
				b.ReportMetric(0, "ns/op")
				measured{ms: in.reported.Sub(start).Seconds() * 1000, cpuMS: (childrenCPU(b) - cpuBefore).Seconds() * 1000}.report(b)
				b.ReportMetric(float64(kibibytes)*1024/1e6, "MB")
			})
		}
	}
}

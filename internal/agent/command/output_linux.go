package command

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/job"
)

func outputSize() int64 {
	if info, err := os.Stat(job.OutputFile); err == nil {
		return info.Size()
	}
	return 0
}

// MarkUnwritten dates a file 1970, which lasts until anything writes to it or truncates it.
func MarkUnwritten(path string) { _ = unix.Lutimes(path, make([]unix.Timeval, 2)) }

// IsWritten reports whether a file is there, and has lost that date.
func IsWritten(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Unix() != 0
}

func dropUnwrittenOutput() {
	if info, err := os.Lstat(job.OutputFile); err == nil && info.Size() == 0 && !IsWritten(job.OutputFile) {
		_ = os.Remove(job.OutputFile) // on a disk that has become read-only, it reads as an empty output
	}
}

// ReadOutput returns the output less its trailing newlines, if there is a file. One that can't be sent whole is a *job.Failure.
func ReadOutput() (output string, wrote bool, err error) {
	if _, err := os.Lstat(job.OutputFile); os.IsNotExist(err) {
		return "", false, nil
	}
	info, err := os.Stat(job.OutputFile)
	if err != nil || !info.Mode().IsRegular() {
		return "", false, &job.Failure{Kind: job.OutputNotFile}
	}
	file, err := os.Open(job.OutputFile)
	if err != nil {
		return "", false, err
	}
	defer func() { _ = file.Close() }()
	size, err := sizeLessNewlines(file, info.Size())
	if size > job.MaxOutput {
		return "", false, &job.Failure{Kind: job.OutputTooLong, Size: size}
	}
	if err != nil {
		return "", false, err
	}
	content, err := io.ReadAll(io.LimitReader(file, job.MaxOutput))
	return string(bytes.TrimRight(content, "\n")), true, err
}

// sizeLessNewlines reads backwards as far as the limit, so that a huge file costs no more than a small one.
func sizeLessNewlines(file *os.File, size int64) (int64, error) {
	const block = 100_000
	for size > job.MaxOutput {
		start := max(job.MaxOutput, size-block)
		end, err := io.ReadAll(io.NewSectionReader(file, start, size-start))
		if text := bytes.TrimRight(end, "\n"); len(text) > 0 || err != nil {
			return start + int64(len(text)), err
		}
		size = start
	}
	return size, nil
}

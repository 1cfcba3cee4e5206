package secrets

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/job"
)

// maxSeen bounds the memory that the values of one attempt take.
const maxSeen = 4 << 20

// Folder is where one attempt writes its SecretOutputs. It is watched, so that a
// value is masked even if the command overwrites or removes its file.
type Folder struct {
	path    string
	events  *os.File
	inotify int
	stopped chan struct{}

	watched map[int32]string    // folders, by their watch
	seen    map[string][]string // each file's values so far
	size    int
	// missed says that something was written which can't be masked.
	missed bool
}

// OpenFolder makes an empty folder for root alone, and starts to watch it.
func OpenFolder(path string) (*Folder, error) {
	if err := os.Mkdir(path, 0o700); err != nil {
		return nil, err
	}
	inotify, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("watch "+path, err)
	}
	f := &Folder{
		path: path, events: os.NewFile(uintptr(inotify), "inotify"), inotify: inotify, stopped: make(chan struct{}),
		watched: map[int32]string{}, seen: map[string][]string{},
	}
	f.look(path)
	go f.watch()
	return f, nil
}

func (f *Folder) watch() {
	defer close(f.stopped)
	buffer := make([]byte, 64<<10)
	for {
		n, err := f.events.Read(buffer)
		if err != nil {
			return
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			size, _ := binary.Decode(rest, binary.NativeEndian, &event) // the kernel sends whole events
			name := bytes.TrimRight(rest[size:size+int(event.Len)], "\x00")
			rest = rest[size+int(event.Len):]
			if folder, known := f.watched[event.Wd]; known {
				f.look(filepath.Join(folder, string(name)))
			}
		}
	}
}

// look reads the file at a path, or watches the folder there and reads all that is in it.
func (f *Folder) look(path string) {
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			f.note(err)
		case entry.IsDir():
			watch, err := unix.InotifyAddWatch(f.inotify, path, unix.IN_CREATE|unix.IN_MODIFY|unix.IN_MOVED_TO)
			f.watched[int32(watch)] = path
			f.note(err)
		default:
			f.remember(path)
		}
		return nil
	})
}

func (f *Folder) note(err error) {
	f.missed = f.missed || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// remember keeps a file's value in place of an earlier one that it continues.
func (f *Folder) remember(path string) {
	value, err := readValue(path)
	f.note(err)
	values := f.seen[path]
	if last := len(values) - 1; last >= 0 && strings.HasPrefix(value, values[last]) {
		values, f.size = values[:last], f.size-len(values[last])
	}
	f.size += len(value)
	f.missed = f.missed || len(value) > job.MaxSecret || f.size > maxSeen
	if f.size <= maxSeen {
		f.seen[path] = append(values, value)
	}
}

// readValue returns enough of a file to tell if it is too large. A single line loses its end, and several keep theirs,
// as OpenSSH wants of a key. What is no file is empty.
func readValue(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", nil //nolint:nilerr // a broken link holds no value
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	value, err := io.ReadAll(io.LimitReader(file, job.MaxSecret+2))
	if line := strings.TrimSuffix(string(value), "\n"); !strings.Contains(line, "\n") {
		return line, err
	}
	return string(value), err
}

// Close adds the attempt's values to those of earlier ones. names are the job's SecretOutputs.
func (f *Folder) Close(names map[string]string, written *Written) {
	_ = f.events.SetReadDeadline(time.Now()) // it is pollable
	<-f.stopped
	f.look(f.path)
	go func() { _ = f.events.Close() }() // the kernel takes milliseconds over it
	for _, values := range f.seen {
		for _, value := range values {
			written.Seen = append(written.Seen, []byte(value))
		}
	}
	written.Files, written.Missed = map[string][]byte{}, written.Missed || f.missed
	for name := range names {
		path := filepath.Join(f.path, name)
		if _, err := os.Lstat(path); err == nil {
			value, _ := readValue(path) // one that can't be read is empty
			written.Files[name] = []byte(value)
		}
	}
}

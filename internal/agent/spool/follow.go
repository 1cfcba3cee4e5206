package spool

import (
	"bytes"
	"time"

	"github.com/example/commandrunner/internal/agent/mask"
)

const (
	// chunk is the most that is handed on at a time. Only a line that is longer is ever cut.
	chunk = 800_000
	// maxBacklog is how far a reader may fall behind before it skips ahead. The spool holds a little more.
	maxBacklog = 16_000_000
	interval   = 200 * time.Millisecond

	skipNotice = "commandrunner: output skipped\n"
)

// Follow calls send with masked output, in whole lines, until the spool is closed and all of it has been sent or
// skipped. An unfinished line is held back, since it may end in half of a secret. Once hurry is closed, a reader
// that is behind at all skips to the end.
func (s *Spool) Follow(hurry <-chan struct{}, send func([]byte)) {
	r := reader{Spool: s, chunk: chunk}
	for {
		backlog := int64(maxBacklog)
		select {
		case <-hurry:
			backlog = lastPart
		default:
		}
		text, done := r.next(backlog)
		if len(text) > 0 {
			send(text)
		}
		if done {
			return
		}
		select {
		case <-s.closed:
		case <-time.After(interval):
		}
	}
}

type reader struct {
	*Spool
	chunk    int
	position int64
	// skipping lasts from a skip to the end of the line that it has landed in.
	skipping bool
}

// next returns what can be sent now, and whether that was the last.
func (r *reader) next(backlog int64) (text []byte, done bool) {
	r.mutex.Lock()
	size, closed := r.size, r.isClosed()
	if size-r.position > backlog {
		r.position, r.skipping = size-lastPart, true
	}
	data, from := r.read(r.position, min(size, r.position+int64(r.chunk+mask.Context)))
	r.mutex.Unlock()

	length := bytes.LastIndexByte(data[from:min(len(data), from+r.chunk)], '\n') + 1
	switch full := len(data)-from == r.chunk+mask.Context; {
	case full && length == 0:
		length = r.chunk
	case closed && !full:
		length = len(data) - from
	}
	if length == 0 {
		return nil, closed
	}
	text = r.hide(data, from, from+length)
	r.position += int64(length)
	if r.skipping {
		_, rest, found := bytes.Cut(text, []byte("\n"))
		text, r.skipping = append([]byte(skipNotice), rest...), !found
	}
	return text, closed && r.position == size
}

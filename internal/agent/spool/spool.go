// Package spool keeps the last 16 MiB of what a command prints, in memory, as it came.
//
// It takes output as fast as it comes, so nothing that reads it can hold the command up. Secrets
// are masked on the way out, which spends no time on the parts of a flood that nobody will see.
package spool

import (
	"bytes"
	"sync"

	"github.com/example/commandrunner/internal/agent/mask"
)

const (
	capacity = 16 << 20
	// lastPart is how much of the end is searched for the last words, and is left to read after a skip.
	lastPart = 100_000
)

// Spool is safe for concurrent use.
type Spool struct {
	hide func(data []byte, from, to int) []byte

	mutex sync.Mutex
	ring  []byte // byte N of the output is at N % capacity
	size  int64
	// commandEnd is where the command's own output ends, once the spool is closed.
	commandEnd int64
	closed     chan struct{}
}

// New returns a spool whose readers get only what hide shows. That is like mask.Set's method.
func New(hide func(data []byte, from, to int) []byte) *Spool {
	return &Spool{hide: hide, ring: make([]byte, capacity), closed: make(chan struct{})}
}

// Write takes the command's output. What comes after Close is dropped.
func (s *Spool) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.isClosed() {
		s.add(data)
	}
	return len(data), nil
}

func (s *Spool) add(data []byte) {
	for len(data) > 0 {
		n := copy(s.ring[s.size%capacity:], data)
		data, s.size = data[n:], s.size+int64(n)
	}
}

// Close ends the output, with a last line of the agent's own unless that is empty.
func (s *Spool) Close(notice string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.commandEnd = s.size
	if notice != "" {
		if s.size > 0 && s.ring[(s.size-1)%capacity] != '\n' {
			notice = "\n" + notice
		}
		s.add([]byte(notice + "\n"))
	}
	close(s.closed)
}

// Closed is closed once the output has ended.
func (s *Spool) Closed() <-chan struct{} { return s.closed }

func (s *Spool) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// IsEmpty reports whether nothing has been printed.
func (s *Spool) IsEmpty() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.size == 0
}

// read returns the output from start to end, after the context that lies before it. A NUL reads as a space.
// The caller holds the mutex.
func (s *Spool) read(start, end int64) (data []byte, from int) {
	position := max(0, start-mask.Context)
	data, from = make([]byte, end-position), int(start-position)
	n := copy(data, s.ring[position%capacity:])
	copy(data[n:], s.ring)
	for i, b := range data {
		if b == 0 {
			data[i] = ' '
		}
	}
	return data, from
}

// LastWords returns the end of a closed spool's output, less any blank lines after it.
func (s *Spool) LastWords() string {
	s.mutex.Lock()
	data, from := s.read(max(0, s.commandEnd-lastPart), s.commandEnd)
	s.mutex.Unlock()
	return string(bytes.TrimRight(s.hide(data, from, len(data)), " \t\n\v\f\r"))
}

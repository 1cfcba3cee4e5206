package sandbox

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// relay calls Events one at a time.
type relay struct {
	Events
	mutex   sync.Mutex
	started bool
}

func (r *relay) console(from io.Reader) {
	lines := bufio.NewReader(from)
	for {
		line, err := lines.ReadSlice('\n') // an endless line comes in pieces
		if text := string(line); text != "" {
			r.tell(strings.HasPrefix(text, job.CommandStarts), r.Console, text)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (r *relay) output(from io.Reader) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		r.tell(true, r.Output, string(buffer[:n])) // output can overtake the console
	}
}

func (r *relay) tell(started bool, listener func(string), text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if started && !r.started && r.CommandStarted != nil {
		r.started = true
		r.CommandStarted()
	}
	if listener != nil {
		listener(text)
	}
}

func (r *relay) shutdown(after time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.Shutdown != nil {
		r.Shutdown(after)
	}
}

package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
)

// A machine that is a container has no right to mount an image. So a ContainerImage runs in a sibling: a container of
// the same engine, on the machine's network and with its volumes. The machine's agent asks for one at Origin, and the
// request's connection becomes the sibling's stdin and stdout.
const (
	siblingPath     = "/.sibling/" // and then the image's ID
	siblingProtocol = "commandrunner-sibling"
	siblingArgument = "sibling"
)

var isImageID = regexp.MustCompile(`^(sha256:)?[0-9a-f]{64}$`)

// siblings are those of one machine.
type siblings struct {
	engine  docker.Engine
	machine string
	// alive ends with the machine.
	alive context.Context
	end   context.CancelFunc
	// running is locked for reading by each sibling.
	running sync.RWMutex
}

func newSiblings(engine docker.Engine, machine string) *siblings {
	s := &siblings{engine: engine, machine: machine}
	s.alive, s.end = context.WithCancel(context.Background())
	return s
}

// remove returns when all are gone. None starts after it.
func (s *siblings) remove() {
	s.end()
	s.running.Lock()
	defer s.running.Unlock()
}

// before answers the requests for a sibling, and leaves the others to origin.
func (s *siblings) before(origin http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, isForSibling := strings.CutPrefix(r.URL.Path, siblingPath)
		if !isForSibling || !isImageID.MatchString(id) {
			origin.ServeHTTP(w, r)
			return
		}
		err := s.run(w, id)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
}

// run returns once the sibling is gone. Its error says why there was none.
func (s *siblings) run(w http.ResponseWriter, id string) error {
	s.running.RLock()
	defer s.running.RUnlock()
	if err := s.alive.Err(); err != nil {
		return err
	}
	image := &docker.Image{Engine: s.engine, Name: id}
	sibling, err := image.Start(s.alive, docker.Settings{
		Command: []string{containerProgram, siblingArgument}, Memory: container.MemoryFolder,
		NetworkOf: s.machine, VolumesFrom: s.machine,
	})
	if err != nil {
		return fmt.Errorf("its container doesn't start: %w", err)
	}
	defer func() { _, _ = sibling.Remove(), sibling.Close() }() // the agent sees how it has ended
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(s.alive, func() { _ = conn.Close() })()

	// Either side may hang up at any time, and that ends the other.
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n",
		siblingProtocol)
	go func() {
		_, _ = io.Copy(sibling, buffered)
		_ = sibling.Remove()
	}()
	_, _ = io.Copy(conn, sibling)
	go func() { _, _ = io.Copy(io.Discard, sibling) }() // the engine's client lives until all is read
	return nil
}

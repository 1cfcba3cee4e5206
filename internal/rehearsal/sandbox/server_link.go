package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// killed is the code of a script that got KILL.
const killed = 128 + 9

// server is a Server's supervisor, seen from outside.
type server struct {
	*process
	options Options
	power   func(PowerRequest)

	sending sync.Mutex
	mutex   sync.Mutex
	scripts map[int]*delivery
	lastID  int

	ended chan struct{} // closed when the supervisor has exited
	cause error
}

// A delivery is a script that has been sent, and has not ended.
type delivery struct {
	events *relay
	ended  chan Exit
}

func startServer(options Options, power func(PowerRequest), origin http.Handler) (*server, error) {
	o, err := newOrder(Machine{Options: options, AWS: origin})
	if err != nil {
		return nil, err
	}
	o.Server = true
	p, err := startSupervisor(context.Background(), o)
	if err != nil {
		return nil, err
	}
	s := &server{process: p, options: options, power: power, scripts: map[int]*delivery{}, ended: make(chan struct{})}
	ready := make(chan struct{})
	go s.follow(o, origin, ready)
	select {
	case <-ready:
		return s, nil
	case <-s.ended:
		return nil, s.cause
	}
}

// follow gives the supervisor its order, and relays its notices until it has exited.
func (s *server) follow(o order, origin http.Handler, ready chan<- struct{}) {
	go func() { _, _ = io.Copy(io.Discard, s.Console()) }()
	stopServing, err := s.boot(o, origin)
	if err == nil {
		defer stopServing()
		err = s.notices(s.options, func(n notice) {
			if n.Ready {
				close(ready)
			} else {
				s.relay(n)
			}
		})
	}
	err = s.end(err)
	s.Close()
	s.cause = cmp.Or(err, errors.New("the sandbox has ended"))
	close(s.ended)
}

func (s *server) relay(n notice) {
	s.mutex.Lock()
	d := s.scripts[n.Script]
	if n.Exit != nil {
		delete(s.scripts, n.Script)
	}
	s.mutex.Unlock()
	switch {
	case n.Power != nil:
		s.power(*n.Power)
	case d == nil: // a daemon of a script that has ended
	case n.Exit != nil:
		d.ended <- *n.Exit
	case n.Note != "":
		d.events.tell(false, d.events.Note, n.Note)
	case n.Output != "":
		d.events.tell(true, d.events.Output, n.Output)
	default:
		d.events.tell(true, nil, "")
	}
}

// send needs no error: a link that is broken ends follow, which says why.
func (s *server) send(r request) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.orders.Encode(r)
}

func (s *server) run(ctx context.Context, script Script) (Exit, error) {
	if s.options.NoSandbox {
		select {
		case hostTurn <- struct{}{}:
			defer func() { <-hostTurn }()
		case <-ctx.Done():
			return Exit{Code: killed}, nil
		}
	}
	d := &delivery{events: &relay{Events: script.Events}, ended: make(chan Exit, 1)}
	s.mutex.Lock()
	s.lastID++
	id := s.lastID
	s.scripts[id] = d
	s.mutex.Unlock()

	if script.Now.IsZero() {
		script.Now = time.Now()
	}
	s.send(request{Script: id, Text: script.Text, Now: script.Now})
	defer context.AfterFunc(ctx, func() { s.send(request{Script: id, Kill: true}) })()
	select {
	case exit := <-d.ended:
		return exit, nil
	case <-s.ended:
		return Exit{}, s.cause
	}
}

func (s *server) reboot() { s.send(request{Reboot: true}) }

func (s *server) close() {
	s.HangUp()
	<-s.ended
}

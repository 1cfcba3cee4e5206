package cloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

const (
	handleLength = 1500
	handleLife   = 43199 * time.Second
	maxSignal    = 4096
	maxWait      = 43200 // seconds
)

// A handle collects signals, whether or not a wait condition is there yet to read them.
type handle struct {
	expires time.Time
	data    map[string]string // by UniqueId
	failure error
	changed *sim.Flag // set, and replaced, by each signal
}

func (s *Stack) createHandle(ctx context.Context, r *engine.Resource) error {
	c := s.cloud
	origin := cmp.Or(c.Origin, "https://cloudformation-waitcondition-"+c.Region+".s3.amazonaws.com")
	uri := fmt.Sprintf("/%s/%s?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Expires=%.0f&X-Amz-SignedHeaders=host&X-Amz-Security-Token=",
		url.QueryEscape(s.ID), r.Name, handleLife.Seconds())
	uri += c.noise(handleLength - len(origin) - len(uri))
	c.handles.Store(uri, &handle{expires: c.Clock.Now().Add(handleLife), data: map[string]string{}, changed: c.Clock.NewFlag()})
	s.identify(r, origin+uri)
	return c.Clock.Sleep(ctx, c.vary(handleTime))
}

// noise returns text that compresses as badly as a session token.
func (c *Cloud) noise(length int) string {
	bytes := make([]byte, 0, length+8)
	for len(bytes) < length {
		bytes = binary.BigEndian.AppendUint64(bytes, c.random.Uint64())
	}
	return base64.RawURLEncoding.EncodeToString(bytes)[:length]
}

func (c *Cloud) findHandle(address string) *handle {
	if parsed, err := url.Parse(address); err == nil {
		if found, ok := c.handles.Load(parsed.RequestURI()); ok {
			return found.(*handle)
		}
	}
	return nil
}

func (s *Stack) createWaitCondition(ctx context.Context, r *engine.Resource) error {
	c, h := s.cloud, s.cloud.findHandle(r.Properties.Get("Handle").Text)
	count, countErr := strconv.Atoi(cmp.Or(r.Properties.Get("Count").Text, "1"))
	seconds, timeoutErr := strconv.Atoi(r.Properties.Get("Timeout").Text)
	switch {
	case h == nil:
		return reason("The Handle of a WaitCondition must be the Ref of a WaitConditionHandle")
	case countErr != nil || count < 1:
		return reason("The Count of a WaitCondition must be a positive number")
	case timeoutErr != nil || seconds < 1 || seconds > maxWait:
		return reason("The Timeout of a WaitCondition must be a number from 1 to 43200")
	}
	s.identify(r, s.ID+"/"+r.Name)
	limited, cancel := c.Clock.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	for h.failure == nil && len(h.data) < count {
		if h.changed.Wait(limited) != nil {
			return cmp.Or[error](ctx.Err(), reason(fmt.Sprintf("WaitCondition timed out. Received %d conditions when expecting %d", len(h.data), count)))
		}
	}
	failure := h.failure
	data, err := json.Marshal(h.data)
	r.Attributes = map[string]template.Value{"Data": template.Text(string(data))}
	return cmp.Or(c.Clock.Sleep(ctx, c.vary(noticeTime)), failure, err)
}

// Signal sends a signal's body to a handle's URL, and reports whether it got there.
func (i *Instance) Signal(address string, body []byte) bool {
	h := i.cloud.findHandle(address)
	if h == nil || i.State != Running || !i.ReachesS3() || i.cloud.Clock.Now().After(h.expires) {
		return false
	}
	if h.failure == nil {
		h.failure = h.take(body)
	}
	changed := h.changed
	h.changed = i.cloud.Clock.NewFlag()
	changed.Set()
	return true
}

// take keeps a signal's data, or returns why the wait has failed.
func (h *handle) take(body []byte) error {
	var signal map[string]string // a struct would also take names in the wrong case
	if len(body) > maxSignal {
		return reason(fmt.Sprintf("WaitCondition received a signal of more than %d bytes", maxSignal))
	}
	err := json.Unmarshal(body, &signal)
	id, status := signal["UniqueId"], signal["Status"]
	_, hasData := signal["Data"]
	_, hasReason := signal["Reason"]
	if err != nil || id == "" || !hasData || !hasReason || status != "SUCCESS" && status != "FAILURE" {
		return reason("Unparsable WaitCondition data")
	}
	if _, repeated := h.data[id]; repeated {
		return nil
	}
	if status == "FAILURE" {
		return reason(fmt.Sprintf("WaitCondition received failed message: '%s' for uniqueId: %s", signal["Reason"], id))
	}
	h.data[id] = signal["Data"]
	return nil
}

// S3 serves the signals of a real machine. It answers at once, and has work deliver each at the time that it came.
func (i *Instance) S3(work *sim.Work) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The method and the empty content type are part of what the URL's signature covers.
		if r.Method != http.MethodPut || r.Header.Get("Content-Type") != "" || i.cloud.findHandle(r.RequestURI) == nil {
			http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code></Error>", http.StatusForbidden)
			return
		}
		if r.ContentLength < 0 {
			http.Error(w, "<Error><Code>MissingContentLength</Code></Error>", http.StatusLengthRequired)
			return
		}
		body, err := io.ReadAll(io.LimitReader(r.Body, maxSignal+1))
		if err != nil {
			http.Error(w, "<Error><Code>IncompleteBody</Code></Error>", http.StatusBadRequest)
			return
		}
		address := r.RequestURI
		work.Post(func() { i.Signal(address, body) })
	})
}

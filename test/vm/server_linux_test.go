package vm

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// secretValue is what every parameter holds.
const secretValue = "tulip's [ö] \"Kettle\""

// server is all that a machine can reach: its user data, the bucket, the two handles, Parameter Store and CloudWatch Logs.
type server struct {
	userData string
	bucket   *jobtest.Bucket
	noRoute  bool

	mutex sync.Mutex
	heard heard
}

// heard is what a machine has sent.
type heard struct {
	started, results []job.Signal
	log              []string
	logAtReport      int // how many events had come before the first result
	refused          []string
}

func (s *server) soFar() heard {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.heard
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/agents/") || strings.HasPrefix(r.URL.Path, "/jobs/") {
		s.bucket.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // a short one is refused as no JSON
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch r.URL.Path {
	case "/seed/meta-data":
		_, _ = io.WriteString(w, "instance-id: i-0test\n")
	case "/seed/user-data":
		_, _ = io.WriteString(w, s.userData)
	case "/seed/vendor-data":
	case "/started", "/result":
		w.WriteHeader(s.signal(r, body))
	default:
		s.aws(w, r.Header.Get("X-Amz-Target"), body)
	}
}

func (s *server) signal(r *http.Request, body []byte) (status int) {
	var signal job.Signal
	switch {
	case s.noRoute:
		return http.StatusServiceUnavailable
	case r.Method != http.MethodPut || r.Header.Get("Content-Type") != "" || r.URL.RawQuery != jobtest.HandleQuery || len(body) > 4096 || json.Unmarshal(body, &signal) != nil:
		s.heard.refused = append(s.heard.refused, string(body))
		return http.StatusForbidden
	case r.URL.Path == "/started":
		s.heard.started = append(s.heard.started, signal)
	default:
		if s.heard.results = append(s.heard.results, signal); len(s.heard.results) == 1 {
			s.heard.logAtReport = len(s.heard.log)
		}
	}
	return http.StatusOK
}

func (s *server) aws(w http.ResponseWriter, target string, body []byte) {
	var request struct{ LogEvents []struct{ Message string } }
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, event := range request.LogEvents {
		s.heard.log = append(s.heard.log, event.Message)
	}
	answer := map[string]any{}
	if strings.HasSuffix(target, ".GetParameter") {
		answer["Parameter"] = map[string]string{"Value": secretValue}
	}
	_ = json.NewEncoder(w).Encode(answer) // the machine may have gone
}

package vm

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// secretValue is what every parameter holds.
const secretValue = "tulip's [ö] \"Kettle\""

// sourceText is what the one Source holds.
const sourceText = "noted"

// server is all that a machine can reach: its user data, the bucket, the two handles, the services that the
// agent calls, and a registry.
type server struct {
	userData string
	bucket   *jobtest.Bucket
	noRoute  bool
	registry http.Handler

	mutex sync.Mutex
	heard heard
}

// heard is what a machine has sent.
type heard struct {
	started, results []job.Signal
	log              []string
	logAtReport      int // how many events had come before the first result
	refused          []string
	stored           string // the last value of SecretOutputs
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
	if name, found := strings.CutPrefix(r.URL.Path, "/build/"); found {
		http.ServeFile(w, r, filepath.Join(*buildFolder, name))
		return
	}
	if strings.HasPrefix(r.URL.Path, "/v2/") {
		s.registry.ServeHTTP(w, r)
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
	case "/files/note.txt":
		_, _ = io.WriteString(w, sourceText+"\n")
	case "/started", "/result":
		w.WriteHeader(s.signal(r, body))
	default:
		s.aws(w, r, body)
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

func (s *server) aws(w http.ResponseWriter, r *http.Request, body []byte) {
	var request struct {
		LogEvents    []struct{ Message string }
		SecretString string
	}
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for _, event := range request.LogEvents {
		s.heard.log = append(s.heard.log, event.Message)
	}
	answer := map[string]any{}
	switch _, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), "."); {
	case action == "GetParameter":
		answer["Parameter"] = map[string]string{"Value": secretValue}
	case action == "PutSecretValue":
		s.heard.stored = request.SecretString
	case action == "GetAuthorizationToken" && strings.Contains(r.Header.Get("Authorization"), "/"+ecrRegion+"/ecr/"):
		token := base64.StdEncoding.EncodeToString([]byte(registryUser + ":" + registryPassword))
		answer["authorizationData"] = []map[string]string{{"authorizationToken": token}}
	case action == "GetAuthorizationToken":
		w.WriteHeader(http.StatusBadRequest)
		answer["__type"], answer["message"] = "AccessDeniedException", "User: test is not authorized to perform: "+
			"ecr:GetAuthorizationToken"
	}
	_ = json.NewEncoder(w).Encode(answer) // the machine may have gone
}

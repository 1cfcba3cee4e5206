package job

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// LinkLife is how long a link works. The credentials that sign it may last no longer.
const LinkLife = 15 * time.Minute

// Links lead an instance to the agent and to its job. The URLs are presigned, and lack their session token.
type Links struct {
	// AMD64 and ARM64 are the agent, gzipped.
	AMD64, ARM64 Download
	// Job and DeleteJob are empty in an order that runs nothing.
	Job       Download
	DeleteJob string
	// Session completes each URL. It is kept apart because it can take 4 KB, and user data has 16.
	Session string
}

// Download is an object that is of use only if it has this SHA-256.
type Download struct{ URL, SHA256 string }

// AgentFile is where an instance keeps the agent that has this digest. The file's name becomes that of the process.
func AgentFile(digest string) string { return Folder + AgentPrefix + digest + "/commandrunner" }

// AgentPrefix starts the name of each agent's folder. No resource's folder has a dot.
const AgentPrefix = "agent."

// AgentArgument is the first argument of every start of the agent, so that another program can have the agent in it.
const AgentArgument = "agent"

func (l *Links) fields() []field {
	return []field{
		{"amd64_url", &l.AMD64.URL}, {"amd64_sha256", &l.AMD64.SHA256},
		{"arm64_url", &l.ARM64.URL}, {"arm64_sha256", &l.ARM64.SHA256},
		{"job_url", &l.Job.URL}, {"job_sha256", &l.Job.SHA256},
		{"delete_job_url", &l.DeleteJob}, {"session", &l.Session},
	}
}

// Refusal is an answer of S3's to a link that is no success.
type Refusal struct {
	Status        int
	Code, Message string
}

func (r *Refusal) Error() string {
	if r.Code == "" {
		return fmt.Sprintf("HTTP %d", r.Status)
	}
	return fmt.Sprintf("(%s) %s", r.Code, r.Message)
}

// Cause reads the refusal, as the stub does.
func (r *Refusal) Cause() Cause {
	switch {
	case r.Status >= http.StatusInternalServerError || r.Code == "RequestTimeout":
		return Unreachable
	case strings.Contains(r.Message, "has expired"): // the URL, or the credentials that signed it
		return Expired
	case r.Code == "NoSuchKey" || r.Code == "NoSuchBucket":
		return Missing
	}
	return Denied
}

// HostOf is the part of a URL that a message may show.
func HostOf(url string) string {
	_, rest, _ := strings.Cut(url, "//")
	host, _, _ := strings.Cut(rest, "/")
	return host
}

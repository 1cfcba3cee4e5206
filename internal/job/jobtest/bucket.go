package jobtest

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// Signature stands for the part of a URL that must stay private.
const Signature = "X-Amz-Signature=private"

// session is as long as the longest that a link can have.
var session = "&X-Amz-Security-Token=" + strings.Repeat("t", 4074)

// HandleQuery makes a handle's URL as long as it may be.
var HandleQuery = Signature + "&a=" + strings.Repeat("%2F", 580)

// Bucket serves links, for a test that has a real agent and no handler. It checks only that they come whole.
type Bucket struct {
	// Origin is how an instance reaches it.
	Origin string
	// Agent is gzipped. Without one, the links name Installed.
	Agent []byte

	objects sync.Map
}

// Installed is the digest of an agent that a sandbox is to have from the start.
const Installed = "installed"

// FreshBoot is a line of bash for the start of user data. An agent that was downloaded goes by the kernel's
// uptime, so this starts the script over in a namespace in which that is 30 seconds.
const FreshBoot = `[[ $FRESH ]] || FRESH=1 exec unshare --time --monotonic=-$(($(cut -d. -f1 /proc/uptime) - 30)) "$0"` + "\n"

// AgentLinks is for an order that runs nothing.
func (b *Bucket) AgentLinks() job.Links {
	agent := job.Download{URL: b.Origin + "/agents/a?a=%2F&" + Signature, SHA256: Installed}
	if b.Agent != nil {
		agent.SHA256 = job.Digest(b.Agent)
		b.objects.LoadOrStore("/agents/a", b.Agent)
	}
	return job.Links{AMD64: agent, ARM64: agent, Session: session}
}

// Links stores a job, and returns the links to it.
func (b *Bucket) Links(token string, j job.Job) job.Links {
	links, url := b.AgentLinks(), b.Origin+"/jobs/"+token+"?a=%2F&"+Signature
	links.Job, links.DeleteJob = job.Download{URL: url, SHA256: job.Digest(j.Encode())}, url
	b.Put("/jobs/"+token, j.Encode())
	return links
}

// UserData stores a job for a new instance, whose handles are /started and /result.
func (b *Bucket) UserData(j job.Job) job.UserData {
	query := "?" + HandleQuery
	return job.UserData{
		Links: b.Links("run", j), Token: "run", StartedURL: b.Origin + "/started" + query, ResultURL: b.Origin + "/result" + query,
		Lifetime: j.ResultTimeout() + job.Linger, AfterFailure: job.Linger, Patience: time.Second,
	}
}

// Put replaces the object at a path.
func (b *Bucket) Put(path string, content []byte) { b.objects.Store(path, content) }

// Has reports whether there is an object at a path.
func (b *Bucket) Has(path string) bool {
	_, found := b.objects.Load(path)
	return found
}

func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, found := b.objects.Load(r.URL.Path)
	switch {
	case !strings.HasSuffix(r.URL.RawQuery, Signature+session):
		Refuse(w, http.StatusForbidden, "SignatureDoesNotMatch", "The URL is not whole.")
	case r.Method == http.MethodDelete:
		b.objects.Delete(r.URL.Path)
	case !found:
		Refuse(w, http.StatusNotFound, "NoSuchKey", "The specified key does not exist.")
	default:
		w.Header().Set("Content-Length", strconv.Itoa(len(content.([]byte))))
		_, _ = w.Write(content.([]byte)) // the instance may be gone
	}
}

// Refuse answers as S3 does.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	http.Error(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Error><Code>"+code+"</Code><Message>"+message+"</Message><RequestId>1</RequestId></Error>", status)
}

// Gzip compresses a text.
func Gzip(text string) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, _ = compressor.Write([]byte(text)) // a buffer takes every write
	_ = compressor.Close()
	return packed.Bytes()
}

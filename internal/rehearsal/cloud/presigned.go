package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

// Presigned makes a GET or a DELETE by a URL that a handler has signed, as an instance does.
func (c *Cloud) Presigned(method, address string) ([]byte, *endpoint.Error) {
	content, err := c.presigned(method, address)
	if err == nil {
		return content, nil
	}
	refusal, _ := errors.AsType[smithy.APIError](err)
	answer, _ := errors.AsType[*smithyhttp.ResponseError](err)
	return nil, &endpoint.Error{Status: answer.HTTPStatusCode(), Code: refusal.ErrorCode(), Message: refusal.ErrorMessage()}
}

func (c *Cloud) presigned(method, address string) ([]byte, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, refuse("InvalidURI", "Couldn't parse the specified URI.")
	}
	query, path := parsed.Query(), strings.TrimPrefix(parsed.Path, "/")
	name, key, _ := strings.Cut(path, "/")
	if inHost, _, isVirtual := strings.Cut(parsed.Host, ".s3."); isVirtual {
		name, key = inHost, path
	}
	accessKey, _, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	signer := c.session(strings.TrimPrefix(accessKey, accessKeyStart), "")
	signed, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date")) // without it, the URL has expired
	life, _ := time.ParseDuration(query.Get("X-Amz-Expires") + "s")
	call := map[string]string{http.MethodGet: "GetObject", http.MethodDelete: "DeleteObject"}[method]
	switch {
	case query.Get("X-Amz-Security-Token") != sessionToken:
		return nil, Error(http.StatusForbidden, "InvalidAccessKeyId", "The AWS Access Key Id you provided does not exist in our records.")
	case query.Get("x-id") != call:
		return nil, Error(http.StatusForbidden, "SignatureDoesNotMatch", "The request signature we calculated does not match the signature you provided.")
	case c.Clock.Now().After(signed.Add(life)):
		return nil, accessDenied("Request has expired")
	case c.Faults.BucketBlocked:
		return nil, accessDenied(fmt.Sprintf("User: %s is not authorized to perform: s3:%s because no VPC endpoint policy allows the s3:%[2]s action", c.callerARN(), call))
	}
	if err := signer.need("s3:" + call); err != nil {
		return nil, err
	}
	owner := optional(query.Get("x-amz-expected-bucket-owner"))
	if method == http.MethodDelete {
		return nil, signer.remove(&name, owner, key)
	}
	object, err := signer.read(&name, owner, key)
	if err != nil {
		return nil, err
	}
	return object.Content, nil
}

// follow is how a scripted instance uses a link. kind is that of its failure.
func (c *Cloud) follow(ctx context.Context, kind job.Kind, method, link, session string, takes time.Duration) ([]byte, *job.Failure) {
	if err := c.Clock.Sleep(ctx, c.vary(takes)); err != nil {
		return nil, &job.Failure{Kind: kind, Cause: job.Unreachable, Tail: job.HostOf(link) + ": " + err.Error()}
	}
	content, refused := c.Presigned(method, link+session)
	if refused != nil {
		refusal := &job.Refusal{Status: refused.Status, Code: refused.Code, Message: refused.Message}
		return nil, &job.Failure{Kind: kind, Cause: refusal.Cause(), Tail: job.HostOf(link) + ": " + refusal.Error()}
	}
	return content, nil
}

func (c *Cloud) download(ctx context.Context, kind job.Kind, links job.Links, what job.Download, takes time.Duration) ([]byte, *job.Failure) {
	content, failure := c.follow(ctx, kind, http.MethodGet, what.URL, links.Session, takes)
	if failure == nil && job.Digest(content) != what.SHA256 {
		return nil, &job.Failure{Kind: kind, Cause: job.Damaged, Tail: job.HostOf(what.URL) + ": its SHA-256 is not " + what.SHA256}
	}
	return content, failure
}

// InstallAgent does what the stub does, in simulated time. An instance that has the agent already takes none.
func (i *Instance) InstallAgent(ctx context.Context, links job.Links) *job.Failure {
	agent := links.AMD64
	if i.Image.Architecture == "arm64" {
		agent = links.ARM64
	}
	if i.Gaps.block("s3") {
		return timedOut(agent.URL)
	}
	if i.Agent == agent.SHA256 {
		return nil
	}
	_, failure := i.cloud.download(ctx, job.AgentUnavailable, links, agent, callTime+agentTransferTime+agentUnpackTime)
	if failure == nil {
		i.Agent = agent.SHA256
	}
	return failure
}

func timedOut(url string) *job.Failure {
	tail := job.HostOf(url) + ": curl: (28) Connection timed out"
	return &job.Failure{Kind: job.AgentUnavailable, Cause: job.Unreachable, Tail: tail}
}

func (c *Cloud) fetchJob(ctx context.Context, links job.Links) (job.Job, *job.Failure) {
	content, failure := c.download(ctx, job.JobUnavailable, links, links.Job, callTime)
	j, _ := job.Decode(content, links.Job.SHA256) // the handler wrote it, or there is a failure
	return j, failure
}

func (c *Cloud) deleteJob(ctx context.Context, links job.Links) *job.Failure {
	_, failure := c.follow(ctx, job.JobUnavailable, http.MethodDelete, links.DeleteJob, links.Session, callTime)
	return failure
}

// PeekJob returns the job that the links lead to, or the zero Job if it can't be had.
func (c *Cloud) PeekJob(links job.Links) job.Job {
	content, _ := c.Presigned(http.MethodGet, links.Job.URL+links.Session)
	j, _ := job.Decode(content, links.Job.SHA256)
	return j
}

package agent

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/job"
)

const (
	requestLimit = 9 * time.Second
	// maxObject is well above what the largest properties make of a job.
	maxObject = 8 << 20
)

// request calls a presigned URL, which is signed for no Content-Type. Its error never holds the URL.
func request(method, address string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), requestLimit)
	defer cancel()
	var response *http.Response
	r, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err == nil {
		response, err = account.HTTPClient().Do(r)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxObject))
	if response.StatusCode >= http.StatusMultipleChoices {
		refused := &job.Refusal{Status: response.StatusCode}
		_ = xml.Unmarshal(content, refused) // a proxy's answer has only its status
		return nil, refused
	}
	return content, err
}

func causeOf(err error) job.Cause {
	if refused, answered := errors.AsType[*job.Refusal](err); answered {
		return refused.Cause()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return job.Damaged
	}
	return job.Unreachable
}

func isFinal(err error) bool { return causeOf(err) != job.Unreachable && causeOf(err) != job.Damaged }

// fetchJob tries for so long, unless S3 refuses.
func fetchJob(links job.Links, patience time.Duration) (job.Job, *job.Failure) {
	var object []byte
	err := account.Insist(context.Background(), time.Now().Add(patience), isFinal, func() (err error) {
		object, err = request(http.MethodGet, links.Job.URL+links.Session, nil)
		return err
	})
	cause := causeOf(err)
	var j job.Job
	if err == nil {
		cause = job.Damaged
		j, err = job.Decode(object, links.Job.SHA256)
	}
	if err != nil {
		return j, &job.Failure{Kind: job.JobUnavailable, Cause: cause, Tail: job.HostOf(links.Job.URL) + ": " + err.Error()}
	}
	return j, nil
}

// deleteJob leaves a copy of the order, or a late launch, nothing to run. It tries for so long, unless S3 refuses.
func deleteJob(links job.Links, patience time.Duration) *job.Failure {
	err := account.Insist(context.Background(), time.Now().Add(patience), isFinal, func() error {
		_, err := request(http.MethodDelete, links.DeleteJob+links.Session, nil)
		return err
	})
	if err != nil {
		return &job.Failure{Kind: job.JobUnavailable, Cause: causeOf(err), Tail: job.HostOf(links.DeleteJob) + ": " + err.Error()}
	}
	return nil
}

package endpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
)

// pullAction is the one call that AWS doesn't have. A rehearsal's agent makes it in place of docker pull.
const pullAction = "PullImage"

type pulled struct {
	Image   container.Image
	Failure *job.Failure
}

func (a Account) pull(name string) (answer pulled) {
	answer.Failure = &job.Failure{
		Kind: job.ImageUnavailable, Cause: job.Missing, Tail: "the rehearsal has no such image",
	}
	if a.Image != nil {
		answer.Image, answer.Failure = a.Image(name)
	}
	return answer
}

// PullImage asks the Account at an origin for an image.
func PullImage(origin, key, name string) (container.Image, error) {
	body, _ := json.Marshal(struct{ Name string }{name}) // a string always encodes
	request, err := http.NewRequest(http.MethodPost, origin, bytes.NewReader(body))
	if err != nil {
		return container.Image{}, err
	}
	request.Header.Set("Authorization", "Credential="+key)
	request.Header.Set("X-Amz-Target", "Rehearsal."+pullAction)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return container.Image{}, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer pulled
	err = json.NewDecoder(response.Body).Decode(&answer)
	switch {
	case err != nil:
		return container.Image{}, fmt.Errorf("ask the rehearsal for the image: %w", err)
	case answer.Failure != nil:
		return container.Image{}, answer.Failure
	}
	return answer.Image, nil
}

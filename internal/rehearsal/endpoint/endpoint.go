// Package endpoint is the HTTP side of AWS for a real agent that has no AWS: it reads the calls that
// the agent makes with the instance's own role, and hands each to a function.
package endpoint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
)

// Account answers the agent's calls. Its functions are called from several goroutines, and each may be nil.
type Account struct {
	// Key is the access key that calls must have, unless it is empty.
	Key string
	// Object returns what writes a Source.
	Object func(job.SourceRef) (func(io.Writer) error, *Error)
	// Secret returns a parameter's or a secret's whole value. PutSecret stores a new version.
	Secret    func(job.SecretRef) (string, *Error)
	PutSecret func(ref job.SecretRef, value, token string) *Error
	// IsPlain reports whether a parameter is a String. Any other is a SecureString.
	IsPlain func(job.SecretRef) bool
	// Image returns a ContainerImage, whose files the machine has already.
	Image func(name string) (container.Image, *job.Failure)
	// Log gets each call of CloudWatch Logs.
	Log func(LogCall) *Error
	// Presigned gets each request that has its signature in the URL, or none.
	Presigned http.Handler
}

// LogCall is CreateLogGroup, CreateLogStream or PutLogEvents.
type LogCall struct {
	Action                      string
	LogGroupName, LogStreamName string
	LogEvents                   []struct {
		Timestamp int64
		Message   string
	}
}

// Error is a refusal of AWS's.
type Error struct {
	Status        int // 400 unless it is set
	Code, Message string
}

// WriteXML answers as S3 does.
func (e *Error) WriteXML(w http.ResponseWriter) {
	w.WriteHeader(cmp.Or(e.Status, http.StatusBadRequest))
	_, _ = fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Error><Code>%s</Code><Message>%s</Message></Error>", e.Code, html.EscapeString(e.Message))
}

// NoSuchKey is S3's answer for an object that is not there.
func NoSuchKey(message string) *Error { return &Error{http.StatusNotFound, "NoSuchKey", message} }

// NoSuchSecret is the answer for a parameter or a secret that is not there.
func NoSuchSecret(ref job.SecretRef, message string) *Error {
	if ref.SecretsManager {
		return &Error{Code: "ResourceNotFoundException", Message: message}
	}
	return &Error{Code: "ParameterNotFound", Message: message}
}

func (a Account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, credential, isSigned := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := append(strings.Split(credential, "/"), "", "") // the key, the date and the region
	_, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch {
	case !isSigned && a.Presigned != nil:
		a.Presigned.ServeHTTP(w, r)
	case !isSigned || a.Key != "" && scope[0] != a.Key:
		(&Error{http.StatusForbidden, "InvalidAccessKeyId", "This endpoint is for the agent alone."}).WriteXML(w)
	case !isJSON:
		a.getObject(w, r)
	default:
		answer, refused := a.call(action, scope[2], json.NewDecoder(r.Body))
		w.Header().Set("Content-Type", "application/x-amz-json-1.1")
		if refused != nil {
			w.WriteHeader(cmp.Or(refused.Status, http.StatusBadRequest))
			answer = map[string]string{"__type": refused.Code, "message": refused.Message}
		}
		_ = json.NewEncoder(w).Encode(answer) // the caller may be gone
	}
}

func (a Account) getObject(w http.ResponseWriter, r *http.Request) {
	ref := job.SourceRef{VersionID: r.URL.Query().Get("versionId")}
	ref.Bucket, ref.Key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	var write func(io.Writer) error
	refused := NoSuchKey("The specified key does not exist.")
	if a.Object != nil {
		write, refused = a.Object(ref)
	}
	if refused != nil {
		refused.WriteXML(w)
	} else if write(w) != nil {
		panic(http.ErrAbortHandler) // which cuts the answer short
	}
}

func (a Account) call(action, region string, body *json.Decoder) (any, *Error) {
	var in struct {
		LogCall
		Name, SecretID, VersionStage, VersionID string
		SecretString, ClientRequestToken        string
	}
	if err := body.Decode(&in); err != nil {
		return nil, &Error{Code: "SerializationException", Message: err.Error()}
	}
	ref := job.SecretRef{ID: in.Name + in.SecretID, SecretsManager: in.Name == "", Region: region, VersionStage: in.VersionStage, VersionID: in.VersionID}
	switch isSecret := strings.Contains(action, "Secret") || action == "GetParameter"; {
	case action == pullAction:
		return a.pull(in.Name), nil
	case action == "PutSecretValue" && a.PutSecret != nil:
		return struct{}{}, a.PutSecret(ref, in.SecretString, in.ClientRequestToken)
	case isSecret && strings.HasPrefix(action, "Get") && a.Secret != nil:
		value, refused := a.Secret(ref)
		kind := "SecureString"
		if a.IsPlain != nil && a.IsPlain(ref) {
			kind = "String"
		}
		return map[string]any{"SecretString": value, "Parameter": map[string]string{"Value": value, "Type": kind}}, refused
	case isSecret:
		return nil, NoSuchSecret(ref, "There is no such secret.")
	case a.Log != nil:
		in.Action = action
		return struct{}{}, a.Log(in.LogCall)
	}
	return struct{}{}, nil
}

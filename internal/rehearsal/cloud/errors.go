package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const requestID = "6f1c2d3e-4a5b-4c6d-8e7f-901a2b3c4d5e"

// Error returns a service's error as the SDK hands it over.
func Error(status int, code, message string) error {
	return response(status, &smithy.GenericAPIError{Code: code, Message: message})
}

// Throttled returns the error with which the service of an action throttles it.
func Throttled(action string) error {
	switch serviceOf(action) {
	case "ec2":
		return Error(http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded.")
	case "s3":
		return Error(http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
	case "ssm":
		return refuse("ThrottlingException", "Rate exceeded")
	default:
		return refuse("Throttling", "Rate exceeded")
	}
}

// Unavailable returns the error with which the service of an action reports trouble of its own.
func Unavailable(action string) error {
	codes := map[string]string{"ec2": "InternalError", "s3": "InternalError", "ssm": "InternalServerError", "iam": "ServiceFailure"}
	code, ok := codes[serviceOf(action)]
	if !ok {
		code = "InternalFailure"
	}
	return Error(http.StatusInternalServerError, code, "An internal error has occurred.")
}

func serviceOf(action string) string {
	service, _, _ := strings.Cut(action, ":")
	return service
}

func response(status int, err error) error {
	return &awshttp.ResponseError{
		ResponseError: &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status}}, Err: err},
		RequestID:     requestID,
	}
}

// refuse is a client's mistake, for which the SDK has no type.
func refuse(code, format string, args ...any) error {
	return Error(http.StatusBadRequest, code, fmt.Sprintf(format, args...))
}

// refuseAs is a client's mistake, for which the SDK has a type.
func refuseAs(err smithy.APIError) error { return response(http.StatusBadRequest, err) }

func unsupported(format string, args ...any) error {
	return refuse("NotImplemented", "the embedded cloud does not implement "+format, args...)
}

// reason is the text of a stack event, in CloudFormation's words.
type reason string

func (r reason) Error() string { return string(r) }

// asReason words an error of EC2 as the event of a resource does. That has no error code of EC2's in it.
func asReason(err error) error {
	var api smithy.APIError
	var reply *awshttp.ResponseError
	if !errors.As(err, &api) || !errors.As(err, &reply) {
		return err
	}
	code := "InvalidRequest"
	if status := reply.HTTPStatusCode(); status == http.StatusForbidden {
		code = "AccessDenied"
	} else if status >= http.StatusInternalServerError {
		code = "GeneralServiceException"
	}
	return reason(fmt.Sprintf(`Resource handler returned message: "%s (Service: Ec2, Status Code: %d, Request ID: %s) (SDK Attempt Count: 1)" (RequestToken: %[3]s, HandlerErrorCode: %s)`,
		api.ErrorMessage(), reply.HTTPStatusCode(), requestID, code))
}

package failure

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// outagePatience is how long throttling or an outage may last before an operation gives up.
const outagePatience = 20 * time.Minute

var codesOfAWS = map[string]Code{
	"AccessDenied":          AccessDenied,
	"AccessDeniedException": AccessDenied,
	"UnauthorizedOperation": AccessDenied,

	"ExpiredToken":                InvalidCredentials,
	"ExpiredTokenException":       InvalidCredentials,
	"RequestExpired":              InvalidCredentials,
	"InvalidClientTokenId":        InvalidCredentials,
	"UnrecognizedClientException": InvalidCredentials,
	"InvalidAccessKeyId":          InvalidCredentials,
	"AuthFailure":                 InvalidCredentials,

	// The SDK takes LimitExceededException for throttling; from CloudFormation it is the quota of stacks.
	"LimitExceededException":           ServiceLimitExceeded,
	"ParameterLimitExceeded":           ServiceLimitExceeded,
	"ParameterMaxVersionLimitExceeded": ServiceLimitExceeded,

	"TooManyBuckets": ServiceLimitExceeded,

	// These say that another call was at work on the same thing.
	"TooManyUpdates":   Throttling,
	"OperationAborted": Throttling,

	"KMS.ThrottlingException": Throttling,

	"InternalError":       ServiceInternalError,
	"InternalFailure":     ServiceInternalError,
	"InternalServerError": ServiceInternalError,
	"ServiceFailure":      ServiceInternalError,
	"ServiceUnavailable":  ServiceInternalError,
	"Unavailable":         ServiceInternalError,
	"RequestTimeout":      NetworkFailure,

	"InvalidKeyId": InvalidRequest,
}

// From describes any error. It never invents NotFound: only the caller knows
// that the missing thing is the resource itself.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	action, detail := Describe(err)
	code := CodeOf(err)
	switch {
	case code == AccessDenied:
		return Denied(action, detail)
	case code.Transient():
		return New(code, "%s kept failing:", action).Showing(detail).
			WithAdvice("This is trouble on the way to AWS or inside it. Try again.").After(outagePatience)
	case code == InvalidCredentials: // every callback brings fresh ones
		return New(code, "AWS refused the execution role's credentials for %s:", action).Showing(detail).After(time.Minute)
	case code == ServiceLimitExceeded:
		return New(code, "%s reached a quota of the account:", action).Showing(detail).
			WithAdvice("Delete what you no longer need, or ask for a higher quota.")
	}
	return New(code, "%s failed:", action).Showing(detail)
}

// CodeOf classifies an error of an AWS call.
func CodeOf(err error) Code {
	api, fromAWS := errors.AsType[smithy.APIError](err)
	if fromAWS {
		if code, ok := codesOfAWS[api.ErrorCode()]; ok {
			return code
		}
		if _, ok := retry.DefaultThrottleErrorCodes[api.ErrorCode()]; ok {
			return Throttling
		}
	}
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	switch {
	case fromAWS && api.ErrorFault() == smithy.FaultServer, answered && response.HTTPStatusCode() >= 500:
		return ServiceInternalError
	case fromAWS:
		return GeneralServiceException
	case answered, errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled),
		retry.RetryableConnectionError{}.IsErrorRetryable(err) == aws.TrueTernary:
		return NetworkFailure
	}
	return InternalFailure
}

// Is reports whether AWS answered with one of these error codes of its own.
func Is(err error, codes ...string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode())
}

// IsDenied reports whether AWS refused a call for lack of a permission.
func IsDenied(err error) bool { return err != nil && CodeOf(err) == AccessDenied }

// IsKeyRefusal knows a refusal of KMS's, which S3 and Parameter Store pass on under several codes.
func IsKeyRefusal(err error) bool {
	answer, fromAWS := errors.AsType[smithy.APIError](err)
	if !fromAWS || CodeOf(err).Transient() {
		return false
	}
	return Is(err, "InvalidKeyId") || aboutKMS().MatchString(answer.ErrorCode()+" "+answer.ErrorMessage())
}

// aboutKMS takes no word for one that a random id or a role's name happens to hold.
var aboutKMS = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bkms:|KMS\b|(?i:ciphertext)`) })

// IsMissingStack reports whether CloudFormation knows no such stack. It has one error code for every refusal, so only the words tell.
func IsMissingStack(err error) bool {
	return Is(err, "ValidationError") && strings.Contains(err.Error(), "does not exist")
}

// Describe returns the call that failed, as service:Operation, and what AWS or the network said.
func Describe(err error) (action, detail string) {
	action, detail = "The handler", err.Error()
	if call, ok := errors.AsType[*smithy.OperationError](err); ok {
		action, detail = strings.ToLower(call.ServiceID)+":"+call.OperationName, call.Err.Error()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		detail = join(": ", api.ErrorCode(), api.ErrorMessage()) // some of Parameter Store's errors have no message
	} else if errors.Is(err, context.DeadlineExceeded) {
		detail = "no answer in time"
	}
	return action, detail
}

var denial = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`arn:\S+:assumed-role/([^/\s]+)/\S+ is not authorized to perform:? ([\w-]+:\w+)`)
})

// Denied describes a refusal. AWS's own words name the role, and the action more
// exactly than the call does: writing a parameter can be refused for kms:Encrypt.
func Denied(action, words string) *Error {
	role := "The type's execution role"
	if match := denial().FindStringSubmatch(words); match != nil {
		role, action = "The execution role "+match[1], match[2]
	}
	err := New(AccessDenied, "%s is not allowed %s.", role, action).Showing("AWS said: " + words)
	if strings.Contains(words, "explicit deny") {
		return err.WithAdvice("A policy denies %s, and no Allow overrides that: exempt the role from the Deny.", action)
	}
	return err.WithAdvice("Allow %s to that role, and check its permissions boundary and your service control policies.", action)
}

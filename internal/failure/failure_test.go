package failure

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/aws/smithy-go"
)

func fromAWS(code, message string) error {
	return &smithy.OperationError{ServiceID: "SSM", OperationName: "PutParameter", Err: &smithy.GenericAPIError{Code: code, Message: message}}
}

func TestErrorsGetTheirCodeAndPatience(t *testing.T) {
	for _, c := range []struct {
		err     error
		code    Code
		patient bool
	}{
		{fromAWS("AccessDeniedException", ""), AccessDenied, false},
		{fromAWS("UnauthorizedOperation", ""), AccessDenied, false},
		{fromAWS("ThrottlingException", ""), Throttling, true},
		{fromAWS("RequestLimitExceeded", ""), Throttling, true},
		{fromAWS("TooManyUpdates", ""), Throttling, true},
		{fromAWS("LimitExceededException", ""), ServiceLimitExceeded, false},
		{fromAWS("InternalServerError", ""), ServiceInternalError, true},
		{&smithy.GenericAPIError{Code: "Novel", Fault: smithy.FaultServer}, ServiceInternalError, true},
		{fromAWS("ExpiredToken", ""), InvalidCredentials, true},
		{fromAWS("ParameterNotFound", ""), GeneralServiceException, false},
		{fmt.Errorf("call: %w", context.DeadlineExceeded), NetworkFailure, true},
		{&net.OpError{Op: "dial", Err: errors.New("connection refused")}, NetworkFailure, true},
		{errors.New("a bug"), InternalFailure, false},
		{fmt.Errorf("wrapped: %w", Invalid("no")), InvalidRequest, false},
	} {
		if got := From(c.err); got.Code != c.code || (got.Patience > 0) != c.patient {
			t.Errorf("%v: got %s with patience %v, want %s, patient %v", c.err, got.Code, got.Patience, c.code, c.patient)
		}
	}
}

func TestADenialNamesTheRoleAndTheRealAction(t *testing.T) {
	got := From(fromAWS("AccessDeniedException", "User: arn:aws-cn:sts::123456789012:assumed-role/Runner/x is not authorized to perform: kms:Encrypt on resource: k. "+
		"Encoded authorization failure message: "+strings.Repeat("Z", 900))).Error()
	if !strings.HasPrefix(got, "The execution role Runner is not allowed kms:Encrypt.") || strings.Contains(got, "ZZZ") {
		t.Error(got)
	}
	if got := From(fromAWS("AccessDenied", "no")).Error(); !strings.Contains(got, "not allowed ssm:PutParameter") {
		t.Error(got)
	}
}

func TestALongMessageLosesTheStartOfItsEvidenceOnly(t *testing.T) {
	for size := MaxMessage - 40; size < MaxMessage+40; size++ {
		evidence := strings.Repeat("é", size/2) + strings.Repeat("x", size%2) + "END"
		got := New(NotStabilized, "It failed.").Showing(evidence).WithAdvice("Do this").Error()
		whole := "It failed. " + evidence + "\nDo this"
		switch {
		case len(whole) <= MaxMessage && got != whole:
			t.Fatalf("a message of %d bytes was changed", len(whole))
		case len(got) > MaxMessage || !utf8.ValidString(got) || !strings.HasPrefix(got, "It failed. ") || !strings.HasSuffix(got, "END\nDo this"):
			t.Fatalf("%d bytes: %q", len(got), got)
		}
	}
}

func TestAdviceIsDroppedWholeOrNotAtAll(t *testing.T) {
	got := New(NotStabilized, "%s", strings.Repeat("w", 2000)).WithAdvice("aws logs tail %s", strings.Repeat("g", 700)).WithAdvice("the way out").Error()
	if len(got) > MaxMessage || strings.Contains(got, "aws logs") || !strings.HasSuffix(got, "…\nthe way out") {
		t.Error(got)
	}
}

func TestPresignedURLsNeverShow(t *testing.T) {
	got := New(NotStabilized, "See https://example.com/a.").Showing("PUT https://bucket.example/key?X-Amz-Signature=abc failed").Error()
	if got != "See https://example.com/a. PUT (a presigned URL) failed" {
		t.Error(got)
	}
}

func TestAShellReadsACommandBackAsItsWords(t *testing.T) {
	words := []string{"#group", "it's", "$(exit 9)", "a b", "", "x[].y", "~", "*", "plain/ok-1"}
	out, err := exec.Command("bash", "-c", `aws() { printf '%s\n' "$@"; }; `+Command("eu-west-1", words...)).Output()
	if got := strings.Split(string(out), "\n"); err != nil || !slices.Equal(got, append(words, "--region", "eu-west-1", "")) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestAddingToAnErrorLeavesItAsItWas(t *testing.T) {
	first := Invalid("No.")
	second := first.Showing("Seen.").WithAdvice("Mend it.").After(time.Second)
	if *first != *Invalid("No.") || second.Error() != "No. Seen.\nMend it." {
		t.Errorf("the first is %+v, and the second %+v", first, second)
	}
}

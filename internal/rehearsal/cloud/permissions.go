package cloud

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Matches reports whether an IAM pattern, such as ec2:Describe*, covers an action.
func Matches(pattern, action string) bool {
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(action)) // a bad pattern matches nothing
	return matched
}

func (c *Cloud) allows(handler, action string) bool {
	denied := slices.ContainsFunc(c.Deny, func(pattern string) bool { return Matches(pattern, action) })
	return !denied && slices.Contains(c.Permissions[handler], action)
}

const callerID = "AROAEXAMPLEROLEID:" + requestID

func (c *Cloud) callerARN() string {
	return c.ARN("sts", "assumed-role/"+ExecutionRole+"/"+requestID)
}

// need refuses, in the manner of the first action's service, unless the session may take all the actions.
func (s *Session) need(actions ...string) error { return s.needIn(serviceOf(actions[0]), actions...) }

func (s *Session) needIn(service string, actions ...string) error {
	i := slices.IndexFunc(actions, func(action string) bool { return !s.cloud.allows(s.Handler, action) })
	if i < 0 {
		return nil
	}
	message := fmt.Sprintf("User: %s is not authorized to perform: %s on resource: * because no identity-based policy allows the %[2]s action", s.cloud.callerARN(), actions[i])
	switch service {
	case "ec2":
		return Error(http.StatusForbidden, "UnauthorizedOperation",
			"You are not authorized to perform this operation. "+message+". Encoded authorization failure message: "+strings.Repeat("c2VjcmV0", 88))
	case "ssm", "kms":
		return Error(http.StatusBadRequest, "AccessDeniedException", message)
	default:
		return Error(http.StatusForbidden, "AccessDenied", message)
	}
}

func (c *Cloud) getCallerIdentity(*Call, *sts.GetCallerIdentityInput) (*sts.GetCallerIdentityOutput, error) {
	return &sts.GetCallerIdentityOutput{Account: new(AccountID), Arn: new(c.callerARN()), UserId: new(callerID)}, nil
}

package awsapi

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// Principal returns the caller, or its role if it is a session of one. That ARN lacks the role's path, since IAM finds a role by its name.
func (a *API) Principal(ctx context.Context) (arn.ARN, error) {
	identity, err := a.STS().GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return arn.ARN{}, err
	}
	caller, err := arn.Parse(aws.ToString(identity.Arn))
	if session, ok := strings.CutPrefix(caller.Resource, "assumed-role/"); ok {
		role, _, _ := strings.Cut(session, "/")
		caller.Service, caller.Resource = "iam", "role/"+role
	}
	return caller, err
}

// partitions are those beside aws, by how the names of their regions start.
var partitions = map[string]string{
	"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc",
	"us-iso-": "aws-iso", "us-isob-": "aws-iso-b", "eu-isoe-": "aws-iso-e", "us-isof-": "aws-iso-f",
}

// Partition returns the partition that a region is in.
func Partition(region string) string {
	for start, partition := range partitions {
		if strings.HasPrefix(region, start) {
			return partition
		}
	}
	return "aws"
}

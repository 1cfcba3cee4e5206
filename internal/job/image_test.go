package job_test

import (
	"testing"

	"github.com/example/commandrunner/internal/job"
)

func TestWhichImagesAreInECR(t *testing.T) {
	const account = "123456789012"
	for host, want := range map[string]job.ECR{
		account + ".dkr.ecr.eu-west-1.amazonaws.com":          {Account: account, Region: "eu-west-1"},
		account + ".dkr.ecr.cn-north-1.amazonaws.com.cn":      {Account: account, Region: "cn-north-1"},
		account + ".dkr.ecr-fips.us-gov-west-1.amazonaws.com": {Account: account, Region: "us-gov-west-1", FIPS: true},
		account + ".dkr-ecr.us-east-1.on.aws":                 {Account: account, Region: "us-east-1", DualStack: true},
		// The role's token must go to nobody else.
		account + ".dkr.ecr.eu-west-1.amazonaws.com.example": {},
		"registry.example:5000":                              {},
		"team":                                               {},
	} {
		ref, valid := job.ParseImage(host + "/app:1")
		if got, inECR := ref.ECR(); !valid || got != want || inECR != (want != job.ECR{}) {
			t.Errorf("%s: got %+v", host, got)
		}
	}
}

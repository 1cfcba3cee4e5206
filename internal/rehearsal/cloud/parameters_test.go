package cloud_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func TestASecureStringIsReadOnlyWithDecryption(t *testing.T) {
	a := newAccount(t, cloud.Options{Deny: []string{"kms:Decrypt"}})
	a.AddKey("alias/app")
	a.WriteParameter(cloud.Parameter{Name: "/a", Value: "text"})
	a.WriteParameter(cloud.Parameter{Name: "/b", Value: "text", KeyID: "alias/app"})
	for _, decrypt := range []bool{true, false} {
		out, err := a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: new("/a"), WithDecryption: &decrypt})
		if err != nil || (*out.Parameter.Value == "text") != decrypt {
			t.Errorf("with decryption %v: got %v, %v", decrypt, out, err)
		}
	}
	_, err := a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: new("/b"), WithDecryption: new(true)})
	a.expect(err, "not authorized to perform: kms:Decrypt")
	_, err = a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: new("/c")})
	if _, ok := errors.AsType[*types.ParameterNotFound](err); !ok {
		t.Errorf("got %v, want the SDK's own type", err)
	}
}

func TestPagesOfAPathMayBeEmpty(t *testing.T) {
	a := newAccount(t, cloud.Options{EmptyPages: true})
	for i := range 21 {
		a.AddParameter(cloud.Parameter{Name: fmt.Sprint("/p/", i), Value: "x"})
	}
	a.AddParameter(cloud.Parameter{Name: "/p/deeper/x", Value: "x"})
	a.AddParameter(cloud.Parameter{Name: "/pp/x", Value: "x"})
	var sizes []int
	for pages := ssm.NewGetParametersByPathPaginator(a.ssm, &ssm.GetParametersByPathInput{Path: new("/p")}); pages.HasMorePages(); {
		page, err := pages.NextPage(a.ctx)
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, len(page.Parameters))
	}
	if want := []int{0, 10, 0, 10, 0, 1}; !slices.Equal(sizes, want) {
		t.Errorf("got pages of %v, want %v", sizes, want)
	}
}

package cloud_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func TestEachHandlerHasItsOwnPermissions(t *testing.T) {
	a := newAccount(t, cloud.Options{Region: "cn-north-1"})
	a.expect(a.as("READ").remove("/a"), "AccessDeniedException: User: arn:aws-cn:sts::123456789012:assumed-role/"+cloud.ExecutionRole)
	a.expect(a.remove("/a"), "")
	_, err := a.as("LIST").ec2.DescribeSubnets(a.ctx, nil)
	a.expect(err, "UnauthorizedOperation")
	_, err = a.ec2.DescribeVpcs(a.ctx, &ec2.DescribeVpcsInput{})
	a.expect(err, "does not implement *ec2.DescribeVpcsInput")
	_, err = a.ssm.GetParameter(a.ctx, nil)
	a.expect(err, "missing required field")
}

func TestParameterStoreTakesThreeWritesASecond(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	for i := 0; a.Clock.Elapsed() < 10*time.Second; i++ {
		if err := a.remove(fmt.Sprint("/p", i)); err != nil {
			a.expect(err, "ThrottlingException")
		}
	}
	if taken, calls := 100-len(a.Parameters()), a.CallCount(); taken != 32 || calls != 100 {
		t.Errorf("%d of %d writes were taken, want 32 (a burst, then 3 a second) of 100", taken, calls)
	}
}

func TestTimesVaryByTheSeed(t *testing.T) {
	sample := func(seed uint64) time.Duration {
		return newAccount(t, cloud.Options{Seed: seed, Vary: true}).CallbackLatency()
	}
	seen := map[time.Duration]bool{}
	for seed := range uint64(20) {
		d := sample(seed)
		if seen[d] || d != sample(seed) || d < 700*time.Millisecond || d > 1300*time.Millisecond {
			t.Errorf("seed %d gives %v", seed, d)
		}
		seen[d] = true
	}
}

func TestAHookCanHangAndKill(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.Hook = func(ctx context.Context, call *cloud.Call, _ func() (any, error)) (any, error) {
		return nil, call.Hang(ctx)
	}
	limited, cancel := a.Clock.WithTimeout(a.ctx, 5*time.Second)
	defer cancel()
	if _, err := a.ec2.DescribeSubnets(limited, nil); !errors.Is(err, context.DeadlineExceeded) || a.Clock.Elapsed() != 5*time.Second {
		t.Errorf("got %v after %v", err, a.Clock.Elapsed())
	}
	a.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		_, _ = next()
		return nil, call.Kill()
	}
	for _, name := range []string{"/first", "/second"} {
		a.expect(a.remove(name), "killed")
	}
	if a.Parameter("/first") != nil || a.Parameter("/second") == nil {
		t.Errorf("got %v, want only the write before the kill", a.Leftovers())
	}
}

func TestAStaleReadSeesThePreviousState(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		call.Stale = 5 * time.Second
		return next()
	}
	read := func() string {
		out, err := a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: new("/a"), WithDecryption: new(true)})
		if err != nil {
			return "absent"
		}
		return *out.Parameter.Value
	}
	var got string
	for _, value := range []string{"1", "2"} {
		a.WriteParameter(cloud.Parameter{Name: "/a", Value: value})
		got += read() + " "
	}
	a.wait(5 * time.Second)
	if got += read(); got != "absent 1 2" {
		t.Errorf("read %q", got)
	}
	_, _ = a.cfn.CreateStack(a.ctx, stackInput(nil))
	_, err := a.describe("s")
	a.expect(err, "does not exist")
	a.wait(time.Minute)
	a.Stack("s").Delete()
	if s, _ := a.describe("s"); s.StackStatus != "CREATE_IN_PROGRESS" {
		t.Errorf("the stack is %s", s.StackStatus)
	}
}

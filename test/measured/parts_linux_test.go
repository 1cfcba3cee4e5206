package measured

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkPart reports what each SDK client adds to the handler, and the plugin with its SDK v1.
//
// disk-MB is the growth of testdata/part when it makes one call with the client.
// The first client brings the SDK's core, which the others share: "core" is that with STS, the smallest.
// init-ms is the time that the part's packages take to initialise in bin/bootstrap.
func BenchmarkPart(b *testing.B) {
	const v2 = "github.com/aws/aws-sdk-go-v2/"
	inits := initTimes(b)
	empty, core := sizeWith(b, ""), sizeWith(b, "core")
	for _, c := range []struct {
		name, tags string
		base       float64
		packages   []string
	}{
		{"plugin", "plugin", empty, []string{"github.com/aws/aws-sdk-go/", "github.com/aws/aws-lambda-go/", "github.com/aws-cloudformation/"}},
		{"core", "core", empty, []string{v2 + "aws", v2 + "internal/", v2 + "service/sts", "github.com/aws/smithy-go"}},
		{"cloudformation", "core,cloudformation", core, []string{v2 + "service/cloudformation"}},
		{"ec2", "core,ec2", core, []string{v2 + "service/ec2"}},
		{"iam", "core,iam", core, []string{v2 + "service/iam"}},
		{"s3", "core,s3", core, []string{v2 + "service/s3"}},
		{"ssm", "core,ssm", core, []string{v2 + "service/ssm"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			report(b, map[string]float64{"disk-MB": sizeWith(b, c.tags) - c.base, "init-ms": inits.of(c.packages...)})
		})
	}
	b.Run("all", func(b *testing.B) {
		report(b, map[string]float64{"disk-MB": sizeOf(b, built(b, "bin/bootstrap")), "init-ms": inits.of("")})
	})
}

func sizeWith(b *testing.B, tags string) float64 {
	b.Helper()
	binary := filepath.Join(b.TempDir(), "part")
	build := exec.Command("go", "build", "-buildvcs=false", "-tags=lambda.norpc,"+tags, "-ldflags=-s -w", "-o", binary, "./testdata/part")
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return sizeOf(b, binary)
}

// packageTimes holds each package's milliseconds in several starts.
type packageTimes map[string][]float64

func initTimes(b *testing.B) packageTimes {
	b.Helper()
	times := packageTimes{}
	for range coldStarts {
		handler := exec.Command(built(b, "bin/bootstrap"))
		handler.Env = []string{"GODEBUG=inittrace=1"}
		trace, _ := handler.CombinedOutput() // outside Lambda it fails as soon as main starts
		for line := range strings.Lines(string(trace)) {
			var name string
			var at, took float64
			if _, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock", &name, &at, &took); err == nil {
				times[name] = append(times[name], took)
			}
		}
	}
	if len(times) == 0 {
		b.Fatal("bin/bootstrap printed no trace of its initialisation")
	}
	return times
}

func (p packageTimes) of(prefixes ...string) (total float64) {
	for name, times := range p {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				total += median(times)
			}
		}
	}
	return total
}

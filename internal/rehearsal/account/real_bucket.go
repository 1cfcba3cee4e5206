package account

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/failure"
)

// prepareBucket uploads the agents before any handler runs. From this computer that may take longer than a handler has.
func (a *Real) prepareBucket(ctx context.Context) error {
	api := awsapi.NewWithRetries(*a.config, clock.Real{}, nil, awsapi.Retries{
		CallLimit: 15 * time.Minute, FirstPause: time.Second, MaxPause: 4 * time.Second,
		WorthRepeating: func(_ failure.Code, attempt int, _ bool) bool { return attempt < 5 },
	})
	own := bucket.New(api, a.bucket)
	if _, err := a.bucket.Agents(); err != nil {
		return err
	}
	if err := own.Prepare(ctx); err != nil {
		return failure.From(err)
	}
	a.Say(fmt.Sprintf("Jobs go through the bucket %s, which only you may use. It stays for your next rehearsal.", own.Name))
	return nil
}

// agentsForAWS are those beside this program. Where there are none, a build for Linux is itself the agent for its architecture.
var agentsForAWS = sync.OnceValues(func() (bucket.AgentPair, error) {
	pair, err := bucket.AgentsBeside()()
	own := map[string]*bucket.Agent{"linux/amd64": &pair.AMD64, "linux/arm64": &pair.ARM64}[runtime.GOOS+"/"+runtime.GOARCH]
	switch {
	case err != nil || pair.AMD64.SHA256+pair.ARM64.SHA256 != "":
	case own == nil:
		err = errors.New("a real instance needs the agent, and commandrunner-agent-amd64.gz and commandrunner-agent-arm64.gz are not beside this program. " +
			"Copy them there from a release's archive, or install with make install")
	default:
		*own, err = bucket.NewAgent(sync.OnceValues(gzipSelf))
	}
	return pair, err
})

func gzipSelf() ([]byte, error) {
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer func() { _ = program.Close() }()
	var packed bytes.Buffer
	compressor, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	_, err = io.Copy(compressor, program)
	err = errors.Join(err, compressor.Close())
	return packed.Bytes(), err
}

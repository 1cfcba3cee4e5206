package s3

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/failure"
)

var weed = flag.String("weed", "", "the SeaweedFS program")

const (
	account    = "123456789012"
	identities = `{"identities": [{"name": "` + account + `", "account": {"id": "` + account + `"},
		"credentials": [{"accessKey": "test", "secretKey": "testtest"}], "actions": ["Admin", "Read", "Write", "List", "Tagging"]}],
		"accounts": [{"id": "` + account + `"}]}`
	// policy stands in for the provider's, which would deny this server's plain HTTP and its one user.
	policy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteBucket", "Resource": "arn:aws:s3:::NAME"}]}`
)

// endpoint is empty while no server runs.
var endpoint string

func TestMain(m *testing.M) {
	if flag.Parse(); *weed != "" {
		stop, err := startServer()
		if err != nil {
			stop()
			log.Fatal(err)
		}
		defer stop()
	}
	m.Run()
}

func startServer() (stop func(), err error) {
	dir, err := os.MkdirTemp("", "s3")
	if err != nil {
		return func() {}, err
	}
	server := exec.Command(*weed, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.volumeSizeLimitMB=64",
		"-master.telemetry=false", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0")
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port := freePort()
		server.Args = append(server.Args, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, freePort()))
		endpoint = fmt.Sprint("http://127.0.0.1:", port)
	}
	server.Dir = dir
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600), server.Start()); err != nil {
		return func() {}, err
	}
	return func() { _, _, _ = server.Process.Kill(), server.Wait(), os.RemoveAll(dir) }, makeBucket()
}

func freePort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().(*net.TCPAddr).Port
}

// makeBucket does what an administrator may do beforehand, as soon as the server answers.
func makeBucket() error {
	api := connect(clock.Real{})
	name := bucket.New(api, bucket.Options{Account: account}).Name
	_, err := api.S3().CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: &name})
	if err == nil {
		_, err = api.S3().PutBucketPolicy(context.Background(), &s3.PutBucketPolicyInput{Bucket: &name, Policy: new(strings.Replace(policy, "NAME", name, 1))})
	}
	return err
}

func connect(c clock.Clock) *awsapi.API {
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "testtest", "")}
	return awsapi.NewWithRetries(config, c, nil, awsapi.Retries{
		CallLimit: 6 * time.Second, FirstPause: 50 * time.Millisecond, MaxPause: time.Second,
		WorthRepeating: func(_ failure.Code, attempt int, _ bool) bool { return attempt < 60 },
	})
}

var agent = []byte(strings.Repeat("an agent ", 500_000))

// open returns the bucket as a handler with that clock sees it.
func open(t *testing.T, c clock.Clock) *bucket.Bucket {
	t.Helper()
	if endpoint == "" {
		t.Skip("make test-s3 runs this")
	}
	return bucket.New(connect(c), bucket.Options{Account: account, Agents: func() (pair bucket.AgentPair, err error) {
		pair.AMD64, err = bucket.NewAgent(func() ([]byte, error) { return agent, nil })
		return pair, err
	}})
}

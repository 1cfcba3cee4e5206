package measured

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const coldStarts = 21

// BenchmarkColdStart times a new process from its first request, on which the
// emulator starts it, to its answer. CREATE's first answer needs no AWS call;
// LIST asks S3 and Parameter Store, which are a server on loopback.
func BenchmarkColdStart(b *testing.B) {
	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") == "" {
			_, _ = io.WriteString(w, "<ListBucketResult/>")
			return
		}
		_, _ = io.WriteString(w, `{"Parameters": []}`)
	}))
	defer aws.Close()
	for _, c := range []struct{ action, status string }{{"CREATE", "IN_PROGRESS"}, {"LIST", "SUCCESS"}} {
		b.Run(c.action, func(b *testing.B) {
			var times, memory []float64
			for range coldStarts {
				f := startFunction(b, aws.URL)
				start := time.Now()
				event := f.invoke(b, c.action, nil)
				times = append(times, milliseconds(time.Since(start)))
				if event.Status != c.status {
					b.Fatalf("got %s (%s), want %s", event.Status, event.Message, c.status)
				}
				memory = append(memory, f.peakMemory(b))
				f.stop()
			}
			report(b, map[string]float64{"median-ms": median(times), "worst-ms": slices.Max(times), "resident-MB": slices.Max(memory)})
		})
	}
}

// BenchmarkWarmHandler reports the memory of a process that has served many
// creates, each refused by AWS, and the binary's size.
func BenchmarkWarmHandler(b *testing.B) {
	aws := httptest.NewServer(http.HandlerFunc(refuse))
	defer aws.Close()
	f := startFunction(b, aws.URL)
	for range 200 {
		event := f.invoke(b, "CREATE", nil)
		for range 2 { // the checks, and then the look for a stack that a failure always takes
			event = f.invoke(b, "CREATE", event)
		}
		if !strings.Contains(event.Message, "role is not allowed") {
			b.Fatalf("CREATE gave %s (%s), want the denial", event.Status, event.Message)
		}
	}
	report(b, map[string]float64{"resident-MB": f.peakMemory(b), "disk-MB": sizeOf(b, built(b, "bin/bootstrap"))})
}

// BenchmarkPackage reports the sizes of what cfn submit puts in the handler's zip, which it doesn't compress.
func BenchmarkPackage(b *testing.B) {
	sizes := map[string]float64{}
	for _, name := range []string{"bootstrap", "commandrunner-agent-amd64.gz", "commandrunner-agent-arm64.gz"} {
		sizes[name+"-MB"] = sizeOf(b, built(b, "bin/"+name))
		sizes["zip-MB"] += sizes[name+"-MB"]
	}
	report(b, sizes)
}

// refuse denies a call in the protocol of Parameter Store, of S3, or of EC2 and the other services at once.
func refuse(w http.ResponseWriter, r *http.Request) {
	const denied = "<Error><Code>AccessDenied</Code></Error>"
	body := "<Response>" + denied + "<Errors>" + denied + "</Errors></Response>"
	if r.Header.Get("X-Amz-Target") != "" {
		body = `{"__type": "AccessDeniedException"}`
	} else if r.URL.Path != "/" {
		body = denied
	}
	http.Error(w, body, http.StatusForbidden)
}

// function is bin/bootstrap under aws-lambda-rie.
type function struct {
	emulator *exec.Cmd
	address  string
}

func startFunction(b *testing.B, endpoint string) function {
	b.Helper()
	front, runtime := freeAddresses(b)
	f := function{address: front, emulator: exec.Command(built(b, ".tools/bin/aws-lambda-rie"),
		"--runtime-interface-emulator-address", front, "--runtime-api-address", runtime, built(b, "bin/bootstrap"))}
	// Nothing is inherited: an AWS_CA_BUNDLE, which Lambda doesn't set, would double the time.
	f.emulator.Env = []string{"AWS_SAM_LOCAL=true", "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1", "AWS_ENDPOINT_URL=" + endpoint}
	if err := f.emulator.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(f.stop)
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		connection, err := net.Dial("tcp", front)
		if err == nil {
			_ = connection.Close()
			return f
		}
		if time.Now().After(deadline) {
			b.Fatal(err)
		}
	}
}

func freeAddresses(b *testing.B) (one, other string) {
	b.Helper()
	var addresses []string
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			b.Fatal(err)
		}
		defer listener.Close() //nolint:errcheck // nothing was accepted
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses[0], addresses[1]
}

// stop may be called again.
func (f function) stop() {
	_ = f.emulator.Process.Signal(syscall.SIGTERM)
	_ = f.emulator.Wait()
}

type progressEvent struct {
	Status, ErrorCode, Message     string
	CallbackContext, ResourceModel json.RawMessage
}

// invoke calls the handler, as the callback of last if there is one.
func (f function) invoke(b *testing.B, action string, last *progressEvent) *progressEvent {
	b.Helper()
	if last == nil {
		last = &progressEvent{CallbackContext: []byte("null"), ResourceModel: []byte(`{"Command": "true"}`)}
	}
	request := fmt.Sprintf(`{"action": %q, "awsAccountId": "123456789012", "region": "us-east-1", "bearerToken": "token",
		"resourceType": "Example::CloudFormation::CommandRunner", "callbackContext": %s, "requestData": {"resourceProperties": %s,
		"callerCredentials": {"accessKeyId": "dummy", "secretAccessKey": "dummy", "sessionToken": "dummy"}}}`,
		action, last.CallbackContext, last.ResourceModel)
	response, err := http.Post("http://"+f.address+"/2015-03-31/functions/function/invocations", "application/json", strings.NewReader(request))
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	var event progressEvent
	if err := json.NewDecoder(response.Body).Decode(&event); err != nil {
		b.Fatal(err)
	}
	return &event
}

// peakMemory is the most that the emulator's child has had resident.
func (f function) peakMemory(b *testing.B) float64 {
	b.Helper()
	children := childrenOf(f.emulator.Process.Pid)
	if len(children) != 1 {
		b.Fatalf("the emulator's children are %v, want the handler alone", children)
	}
	return memoryOf(children[0], "status", "VmHWM")
}

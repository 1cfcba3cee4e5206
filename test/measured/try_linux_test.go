package measured

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkTryIops rehearses the README's example.
func BenchmarkTryIops(b *testing.B) {
	var times []float64
	for range 11 {
		times = append(times, milliseconds(rehearse(b, built(b, "examples/iops.yaml"), nil).elapsed))
	}
	report(b, map[string]float64{"median-ms": median(times), "worst-ms": slices.Max(times)})
}

// BenchmarkTryMany rehearses stacks of 20 and 200 resources. CPU and memory include the sandboxes.
func BenchmarkTryMany(b *testing.B) {
	few, many := rehearse(b, stackOf(b, 20), nil), rehearse(b, stackOf(b, 200), nil)
	// Watching takes CPU from the rehearsal, so it has a run of its own.
	var total float64
	rehearse(b, stackOf(b, 200), func(pid int) { total = max(total, treeMemory(pid)) })
	report(b, map[string]float64{
		"200-s": many.elapsed.Seconds(), "200-largest-process-MB": many.peak, "200-all-processes-MB": total,
		"20-cpu-s": few.cpu.Seconds(), "200-cpu-s": many.cpu.Seconds(), "cpu-ratio": many.cpu.Seconds() / few.cpu.Seconds(),
	})
}

func stackOf(b *testing.B, resources int) string {
	b.Helper()
	text := []byte("Resources:\n")
	for i := range resources {
		text = fmt.Appendf(text, "  R%d: {Type: 'Example::CloudFormation::CommandRunner', Properties: {Command: 'echo %[1]d > /command-output.txt'}}\n", i)
	}
	path := filepath.Join(b.TempDir(), "stack.yaml")
	if err := os.WriteFile(path, text, 0o644); err != nil {
		b.Fatal(err)
	}
	return path
}

type cost struct {
	elapsed, cpu time.Duration
	peak         float64
}

// rehearse calls watch, if there is one, every 50 ms while the rehearsal runs.
func rehearse(b *testing.B, template string, watch func(pid int), flags ...string) cost {
	b.Helper()
	var output strings.Builder
	try := exec.Command(built(b, "build/commandrunner"), append([]string{"try", template}, flags...)...)
	try.Stdout, try.Stderr = &output, &output
	start := time.Now()
	if err := try.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- try.Wait() }()
	for watch != nil && len(ended) == 0 {
		watch(try.Process.Pid)
		time.Sleep(50 * time.Millisecond)
	}
	if err := <-ended; err != nil {
		b.Fatalf("%v\n%s", err, &output)
	}
	state := try.ProcessState
	return cost{time.Since(start), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / megabyte}
}

// treeMemory sums the proportional set sizes of a process and its descendants, so a shared page counts once.
func treeMemory(pid int) float64 {
	total := memoryOf(pid, "smaps_rollup", "Pss")
	for _, child := range childrenOf(pid) {
		total += treeMemory(child)
	}
	return total
}

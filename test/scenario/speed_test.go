package scenario

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// Every figure here is simulated: manual/performance.md has the method.

var seeds = flag.Int("seeds", 200, "how many seeds each simulated figure is taken over")

// sample is one create, in simulated seconds.
type sample struct{ total, stack, lag, calls float64 }

func overSeeds(measure func(seed uint64) sample) []sample {
	samples := make([]sample, *seeds)
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() {
			for seed := worker; seed < len(samples); seed += workers {
				samples[seed] = measure(uint64(seed))
			}
		})
	}
	group.Wait()
	return samples
}

func mean(samples []sample) (m sample) {
	n := float64(len(samples))
	for _, s := range samples {
		m = sample{m.total + s.total/n, m.stack + s.stack/n, m.lag + s.lag/n, m.calls + s.calls/n}
	}
	return m
}

func percentile(samples []sample, percent int, of func(sample) float64) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, of(s))
	}
	slices.Sort(values)
	return values[(len(values)*percent+99)/100-1]
}

// schedule returns how long to wait for a callback, given its number and the delay that the handler asked for.
type schedule func(c *cloud.Cloud, callback int, asked time.Duration) time.Duration

func asAsked(c *cloud.Cloud, _ int, asked time.Duration) time.Duration {
	return asked + c.CallbackLatency()
}

// asTheOriginal launches in its first invocation, looks after 90 s, and then every 30 s.
func asTheOriginal(c *cloud.Cloud, callback int, _ time.Duration) time.Duration {
	switch callback {
	case 0:
		return 0
	case 1:
		return 90*time.Second + c.CallbackLatency()
	}
	return 30*time.Second + c.CallbackLatency()
}

// warmUp leaves the account as an earlier resource would: with the bucket, and with the agent on any server that it used.
func warmUp(simulator *rehearsal.Rehearsal, host props) {
	request := engine.Request{Action: "CREATE", RequestData: engine.RequestData{Properties: with(host, "Command", "say:x", "WaitMode", "FullWait")}}
	_, _ = simulator.Drive(request) // a failure shows in the figures
}

// timeCreate times a create in an account that has the bucket.
func timeCreate(b *testing.B, command string, fastBoot bool, wait schedule) []sample {
	return timeCreateAfter(b, func(simulator *rehearsal.Rehearsal) { warmUp(simulator, props{}) }, command, fastBoot, wait)
}

func timeCreateAfter(b *testing.B, prepare func(*rehearsal.Rehearsal), command string, fastBoot bool, wait schedule) []sample {
	return overSeeds(func(seed uint64) sample {
		simulator := newSimulator(rehearsal.Options{Cloud: cloud.Options{Seed: seed, Vary: true, FastBoot: fastBoot}})
		defer simulator.Close()
		prepare(simulator)
		began, callsBefore := simulator.Clock.Now(), simulator.Cloud.CallCount()
		request := engine.Request{Action: "CREATE", RequestData: engine.RequestData{Properties: props{"Command": command, "Timeout": "43200"}}}
		response, err := simulator.Invoke(request)
		for callback := 0; err == nil && response.Status == engine.InProgress; callback++ {
			_ = simulator.Clock.Sleep(context.Background(), wait(simulator.Cloud, callback, time.Duration(response.CallbackDelay)*time.Second))
			request = request.Callback(response)
			response, err = simulator.Invoke(request)
		}
		if err != nil || (response.Status == engine.Failed) != strings.Contains(command, "exit:") {
			b.Errorf("seed %d: %s %v", seed, response.Message, err)
			return sample{}
		}
		events := simulator.Cloud.Stacks[len(simulator.Cloud.Stacks)-1].Events
		end := events[slices.IndexFunc(events, func(e cloud.StackEvent) bool { return e.LogicalID == "" && e.Status != "CREATE_IN_PROGRESS" })].At
		s := sample{total: simulator.Clock.Now().Sub(began).Seconds(), stack: end.Sub(events[0].At).Seconds(), lag: simulator.Clock.Now().Sub(end).Seconds()}
		// The READ that serves Fn::GetAtt is part of the cost.
		_, _ = simulator.Invoke(engine.Request{Action: "READ", RequestData: engine.RequestData{Properties: props{"Id": idOf(response.Model)}}})
		s.calls = float64(simulator.Cloud.CallCount() - callsBefore)
		return s
	})
}

func BenchmarkSimulatedAgainstTheOriginal(b *testing.B) {
	for b.Loop() {
		ours, theirs := mean(timeCreate(b, "sleep:1", false, asAsked)), mean(timeCreate(b, "sleep:1", false, asTheOriginal))
		b.ReportMetric(ours.total, "sim-s")
		b.ReportMetric(mean(timeCreateAfter(b, func(*rehearsal.Rehearsal) {}, "sleep:1", false, asAsked)).total, "first-in-account-sim-s")
		b.ReportMetric(theirs.total, "baseline-sim-s")
		b.ReportMetric(theirs.total/ours.total, "times-faster")
		b.ReportMetric(mean(timeCreate(b, "sleep:1 exit:1", false, asAsked)).total-ours.total, "sim-s-more-to-fail")
	}
}

func BenchmarkSimulatedLag(b *testing.B) {
	for _, fastBoot := range []bool{false, true} {
		for _, takes := range []time.Duration{time.Second, time.Minute, 10 * time.Minute, 11 * time.Hour} {
			b.Run(fmt.Sprintf("%v/fastBoot=%v", takes, fastBoot), func(b *testing.B) {
				for b.Loop() {
					samples := timeCreate(b, fmt.Sprintf("sleep:%.0f", takes.Seconds()), fastBoot, asAsked)
					b.ReportMetric(percentile(samples, 95, func(s sample) float64 { return s.lag }), "p95-lag-sim-s")
					b.ReportMetric(max(5, mean(samples).stack/20), "allowed-sim-s")
					b.ReportMetric(mean(samples).calls, "calls")
				}
			})
		}
	}
}

// extras gives what the ith resource of a stack has besides its command: more properties, and more keys.
type extras func(i int) (properties, keys string)

// timeStack creates a stack of n commands of one second each, in an account that has the bucket.
func timeStack(b *testing.B, n int, more extras) []sample {
	var text strings.Builder
	text.WriteString("Resources:\n")
	for i := range n {
		properties, keys := more(i)
		fmt.Fprintf(&text, "  R%d: {Type: \"Example::CloudFormation::CommandRunner\", Properties: {Command: \"say:%d\"%s}%s}\n", i, i, properties, keys)
	}
	parsed, err := template.Parse("crowd.yaml", []byte(text.String()))
	if err != nil {
		b.Fatal(err)
	}
	return overSeeds(func(seed uint64) sample {
		simulator := newSimulator(rehearsal.Options{Cloud: cloud.Options{Seed: seed, Vary: true}})
		defer simulator.Close()
		addServers(simulator.Cloud)
		warmUp(simulator, props{})
		step, err := simulator.Deploy(rehearsal.Deployment{Template: parsed})
		if err != nil || !step.OK() || len(simulator.Cloud.Runs) != n+1 {
			b.Errorf("seed %d: %s after %d runs: %v", seed, step.Status, len(simulator.Cloud.Runs), err)
		}
		return sample{total: step.Seconds, calls: float64(step.AWSCalls)}
	})
}

// benchmarkCrowd compares a stack's time with the floor that AWS's quota on the calls which start and end runs sets.
func benchmarkCrowd(b *testing.B, n int, floorOf func(alone float64) float64, more extras) {
	for b.Loop() {
		floor := floorOf(mean(timeStack(b, 1, more)).total)
		samples := timeStack(b, n, more)
		b.ReportMetric(mean(samples).total, "sim-s")
		b.ReportMetric(percentile(samples, 95, func(s sample) float64 { return s.total }), "p95-sim-s")
		b.ReportMetric(floor, "floor-sim-s")
		b.ReportMetric(mean(samples).total/floor, "times-floor")
		b.ReportMetric(mean(samples).calls/float64(n), "calls/resource")
	}
}

func BenchmarkSimulatedCrowd(b *testing.B) {
	for _, n := range []int{20, 200, 500} {
		// CloudFormation takes five creates or deletes a second. The last create comes a whole run before the end.
		floorOf := func(alone float64) float64 { return max(alone+float64(n-1)/5, float64(2*n)/5) }
		b.Run(fmt.Sprint(n), func(b *testing.B) { benchmarkCrowd(b, n, floorOf, func(int) (string, string) { return "", "" }) })
	}
}

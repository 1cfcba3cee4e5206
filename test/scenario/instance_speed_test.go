package scenario

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// The simulated figures of existing instances: manual/performance.md has the method.

const servers = 20

func serverNumber(n int) string { return fmt.Sprintf("i-0123456789abcd%03x", n%servers) }

func addServers(c *cloud.Cloud) {
	for n := range servers {
		c.AddServer(cloud.ServerOptions{ID: serverNumber(n), Tags: map[string]string{"commandrunner:allow": "true"}})
	}
}

// criticalPath is one create on an existing instance, cut at the moments that its steps end.
type criticalPath struct{ toSend, toStart, toShow, toNotice, toStore, calls float64 }

// timeOnServer times an account's first create, or else one whose server has the agent already.
func timeOnServer(b *testing.B, seed uint64, isFirst bool) criticalPath {
	simulator := newSimulator(rehearsal.Options{Cloud: cloud.Options{Seed: seed, Vary: true}})
	defer simulator.Close()
	c := simulator.Cloud
	addServer(c)
	if !isFirst {
		warmUp(simulator, props{"InstanceId": serverID})
	}
	var noticed time.Time
	c.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		out, err := next()
		if call.Action == "ssm:GetCommandInvocation" {
			noticed = c.Clock.Now()
		}
		return out, err
	}
	began, callsBefore := c.Clock.Now(), c.CallCount()
	response, err := simulator.Drive(engine.Request{Action: "CREATE", RequestData: engine.RequestData{Properties: props{"Command": "sleep:1", "InstanceId": serverID}}})
	if err != nil || response.Status != engine.Success {
		b.Fatalf("seed %d: %s %v", seed, response.Message, err)
	}
	run := c.Runs[len(c.Runs)-1]
	sent, started, shown := run.Command.Requested, run.Started, run.Command.EndedAt
	path := criticalPath{
		toSend: sent.Sub(began).Seconds(), toStart: started.Sub(sent).Seconds(), toShow: shown.Sub(started).Seconds(),
		toNotice: noticed.Sub(shown).Seconds(), toStore: c.Clock.Now().Sub(noticed).Seconds(),
	}
	// The READ that serves Fn::GetAtt is part of the cost.
	_, _ = simulator.Invoke(engine.Request{Action: "READ", RequestData: engine.RequestData{Properties: props{"Id": idOf(response.Model)}}})
	path.calls = float64(c.CallCount() - callsBefore)
	return path
}

func BenchmarkSimulatedExistingInstance(b *testing.B) {
	b.Run("first", func(b *testing.B) { benchmarkOnServer(b, true) })
	b.Run("later", func(b *testing.B) { benchmarkOnServer(b, false) })
}

func benchmarkOnServer(b *testing.B, isFirst bool) {
	for b.Loop() {
		means, total, mostCalls := map[string]float64{}, 0.0, 0.0
		for seed := range *seeds {
			path, n := timeOnServer(b, uint64(seed), isFirst), float64(*seeds)
			for step, seconds := range map[string]float64{
				"1-send": path.toSend, "2-deliver": path.toStart, "3-run-and-show": path.toShow, "4-notice": path.toNotice, "5-store": path.toStore,
			} {
				means[step+"-sim-s"] += seconds / n
				total += seconds / n
			}
			means["calls"] += path.calls / n
			mostCalls = max(mostCalls, path.calls)
		}
		for unit, value := range means {
			b.ReportMetric(value, unit)
		}
		b.ReportMetric(total, "sim-s")
		b.ReportMetric(mostCalls, "most-calls")
		b.ReportMetric(mean(timeCreate(b, "sleep:1", false, asTheOriginal)).total/total, "times-faster")
	}
}

// BenchmarkSimulatedDeleteOnAnExistingInstance times a whole stack's deletion, whose one DeleteCommand takes a second.
func BenchmarkSimulatedDeleteOnAnExistingInstance(b *testing.B) {
	parsed, err := template.Parse("one.yaml", []byte(`Resources: {R: {Type: "Example::CloudFormation::CommandRunner",
  Properties: {InstanceId: `+serverID+`, Command: make, DeleteCommand: remove}}}`))
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		b.ReportMetric(mean(overSeeds(func(seed uint64) sample {
			simulator := newSimulator(rehearsal.Options{Cloud: cloud.Options{Seed: seed, Vary: true}})
			defer simulator.Close()
			addServer(simulator.Cloud)
			report, err := simulator.Run(b.Context(), rehearsal.Deployment{Template: parsed})
			if err != nil || !report.OK() {
				b.Errorf("seed %d: %+v %v", seed, report, err)
				return sample{}
			}
			return sample{total: report.Steps[1].Seconds}
		})).total, "sim-s")
	}
}

func BenchmarkSimulatedChain(b *testing.B) {
	chain := func(properties string) float64 {
		return mean(timeStack(b, 10, func(i int) (string, string) {
			if i == 0 {
				return properties, ""
			}
			return properties, fmt.Sprintf(", DependsOn: R%d", i-1)
		})).total
	}
	for b.Loop() {
		existing, launched := chain(", InstanceId: "+serverNumber(0)), chain("")
		b.ReportMetric(existing, "sim-s")
		b.ReportMetric(launched, "new-instances-sim-s")
		b.ReportMetric(launched/existing, "times-faster")
	}
}

func BenchmarkSimulatedCrowdOnExistingInstances(b *testing.B) {
	const n, sendsPerSecond = 200, 3.0
	benchmarkCrowd(b, n, func(alone float64) float64 { return alone + (n-1)/sendsPerSecond }, func(i int) (string, string) { return ", InstanceId: " + serverNumber(i), "" })
}

package scenario

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
)

var (
	histories = flag.Int("histories", 200, "how many random histories to play")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random history")
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// command mostly succeeds. Its first word says which it is, and the rest how it ends.
func (d dice) command(name string) string {
	if !d.oneIn(2) {
		return "say:ID=" + name
	}
	return "say:ID=" + name + " " + pick(d, "exit:37", "exit:37", "sleep:45", "noise:5000", "die", "binary", "huge", "say:OTHER="+name)
}

// edit returns the ith version of a resource, given the one before.
func (d dice) edit(version props, i int) props {
	version = with(version, "Timeout", fmt.Sprint(600+i))
	if i > 0 && d.oneIn(12) {
		version["Timeout"] = "0" // which is refused
	}
	if i == 0 && version["DeleteCommand"] != nil && d.oneIn(8) {
		return version // a DeleteCommand alone
	}
	if version["Command"] == nil || d.oneIn(2) {
		version["Command"] = d.command(fmt.Sprint("c", i))
	}
	if d.oneIn(3) {
		version["UpdateCommand"] = pick(d, d.command(fmt.Sprint("u", i)), d.command(fmt.Sprint("u", i)), fmt.Sprint("quiet:", i))
	}
	if d.oneIn(3) {
		version["Triggers"] = []any{fmt.Sprint(i)}
	}
	if d.oneIn(4) {
		version["WaitMode"] = pick(d, waitModes...)
	}
	if d.oneIn(4) {
		version["RerunOn"] = pick(d, "Changes", "Triggers", "Triggers")
	}
	if d.oneIn(8) {
		version["ReplaceOn"] = []any{fmt.Sprint(i)}
	}
	return version
}

func randomHistory(seed uint64) history {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	version := props{"WaitMode": pick(d, waitModes...), "KeepOnFailure": fmt.Sprint(d.oneIn(8))}
	if !d.oneIn(3) {
		version["DeleteCommand"], version["DeleteAfterFailure"] = readsPrevious, fmt.Sprint(d.oneIn(3))
	}
	if d.oneIn(3) {
		version["Queries"] = map[string]any{"Value1": "ID"}
	}
	h := history{seed: seed, faults: faults{calls: map[int]fault{}, writes: map[int]fault{}, invocations: map[int]fault{}}}
	for i := range 1 + d.IntN(4) {
		version = d.edit(version, i)
		h.versions = append(h.versions, version)
	}
	if d.oneIn(5) {
		h.failedDeletes = 1
	}
	if d.oneIn(10) {
		h.noCapacity = 1 + d.IntN(2)
	}
	callsEach, invocationsEach := 35, 12
	if d.oneIn(2) {
		h, callsEach, invocationsEach = h.onServer(), 20, 4
		h.faults.commands = map[int]fault{}
		for range d.IntN(4) {
			h.faults.commands[d.IntN(2*len(h.versions)+2)] = pick(d, commandFaults...)
		}
	}
	for range d.IntN(3) {
		h.faults.writes[d.IntN(3*(len(h.versions)+1))] = pick(d, writeFaults...)
	}
	h = h.withDayTwo(dice{rand.New(rand.NewPCG(seed, 3))})
	// Faults come in bursts, since the hard cases are those in which one hits the recovery from another.
	for range d.IntN(3) + d.IntN(2) {
		call, invocation := d.IntN(callsEach*(len(h.versions)+1)), d.IntN(invocationsEach*(len(h.versions)+1))
		for range 1 + d.IntN(3) {
			h.faults.calls[call+d.IntN(12)] = pick(d, callFaults...)
		}
		h.faults.invocations[invocation] = pick(d, invocationFaults...)
	}
	return h
}

// withDayTwo adds RollbackCommand, siblings that fail, and InstanceTags.
func (h history) withDayTwo(d dice) history {
	h.siblingFails, h.failedUndos = map[int]bool{}, d.IntN(6)/5
	for i := range h.versions {
		h.siblingFails[i] = d.oneIn(4)
		if d.oneIn(3) {
			h.versions[i] = with(h.versions[i], "RollbackCommand", fmt.Sprint("undo:", i))
		}
	}
	if h.versions[0]["InstanceId"] != nil && d.oneIn(3) {
		return h.onFleet()
	}
	return h
}

func TestRandomHistories(t *testing.T) {
	workers, count := runtime.GOMAXPROCS(0), *histories
	if testing.Short() {
		count /= 10
	}
	for worker := range workers {
		t.Run(fmt.Sprint(worker), func(t *testing.T) {
			t.Parallel()
			for i := worker; i < count; i += workers {
				if p := randomHistory(*firstSeed + uint64(i)).play(); len(p.broken) > 0 {
					t.Error(p.report())
				}
			}
		})
	}
}

// Each of these has a combination that a sample of the usual size would miss.
func TestRareHistories(t *testing.T) {
	for what, seed := range map[string]uint64{
		"every try to remove a result is refused":            27683,
		"an unknown outcome comes after a failed NoWait run": 43903,
		"a rollback's query can't use a NoWait run's output": 49017,
		"an unknown outcome is undone at the second attempt": 87128,
	} {
		if p := randomHistory(seed).play(); len(p.broken) > 0 {
			t.Errorf("%s: %s", what, p.report())
		}
	}
}

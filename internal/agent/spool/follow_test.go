package spool

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/agent/mask"
)

// printed gives what a reader sends that catches up after each piece, and at the end.
func printed(r *reader, backlog int64, pieces ...string) (sent []string) {
	catchUp := func() {
		for {
			text, done := r.next(backlog)
			if len(text) > 0 {
				sent = append(sent, string(text))
			}
			if done || len(text) == 0 {
				return
			}
		}
	}
	for _, piece := range pieces {
		_, _ = r.Write([]byte(piece))
		catchUp()
	}
	r.Close("")
	catchUp()
	return sent
}

func newReader(masks *mask.Set) *reader { return &reader{Spool: New(masks.Hide), chunk: chunk} }

func TestFollowing(t *testing.T) {
	const line, short = "a line of 23 characters\n", "123456789\n"
	long := strings.Repeat("x", chunk+5000)
	var round []string
	for i := range 2 * capacity / 700_000 {
		round = append(round, fmt.Sprint(i, " ", strings.Repeat("x", 700_001), "\n"))
	}
	for name, c := range map[string]struct {
		backlog      int64
		pieces, want []string
	}{
		"an unfinished line is held":       {maxBacklog, []string{"a\nb", "c", "d\ne"}, []string{"a\n", "bcd\n", "e"}},
		"only a line past a chunk is cut":  {maxBacklog, []string{"a\n" + long}, []string{"a\n", long[:chunk], long[chunk:]}},
		"whole across the end of the ring": {maxBacklog, round, round},
		"the line after a gap is whole": {
			maxBacklog, []string{"first\n", strings.Repeat(line, maxBacklog/len(line)+1)},
			[]string{"first\n", skipNotice + strings.Repeat(line, lastPart/len(line))},
		},
		"a reader in a hurry skips": {lastPart, []string{strings.Repeat(short, lastPart)}, []string{skipNotice + strings.Repeat(short, lastPart/10-1)}},
	} {
		if got := printed(newReader(&mask.Set{}), c.backlog, c.pieces...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.60q", name, got)
		}
	}
}

func TestGapInAnEndlessLineLastsUntilItsEnd(t *testing.T) {
	sent := printed(newReader(&mask.Set{}), maxBacklog, strings.Repeat("x", maxBacklog+1), strings.Repeat("x", 2*chunk), "x\nnext\n")
	if got := strings.ReplaceAll(strings.Join(sent, ""), skipNotice, ""); got != "next\n" {
		t.Errorf("got %.60q", got)
	}
}

func TestBacklogWithinTheLimitIsNotSkipped(t *testing.T) {
	burst := strings.Repeat("123456789\n", maxBacklog/10)
	if strings.Join(printed(newReader(&mask.Set{}), maxBacklog, burst), "") != burst {
		t.Error("the burst did not come whole")
	}
}

func TestLastWordsAreMaskedBeforeTheyAreCut(t *testing.T) {
	var masks mask.Set
	masks.Add("tulip-Kettle")
	r := newReader(&masks)
	printed(r, maxBacklog, "tulip-Kettle", strings.Repeat(".", lastPart-5), "\n")
	if got := r.LastWords(); got != "***"+strings.Repeat(".", lastPart-5) {
		t.Errorf("got %.20q", got)
	}
}

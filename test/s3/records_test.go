package s3

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/record"
)

func newStore(t *testing.T, typeName string) record.Store {
	t.Helper()
	return record.NewStore(connect(clock.Real{}), open(t, clock.Real{}), typeName, "")
}

// race has 50 writers load a record, and then write at once. It returns the names of those that find
// that they have succeeded. This server leaves some without an answer, so like a handler they read again.
func race(t *testing.T, round int) (winners []string) {
	t.Helper()
	var loaded, done sync.WaitGroup
	var mutex sync.Mutex
	loaded.Add(50)
	for writer := range 50 {
		store, name := newStore(t, "Test::Race::Type"), fmt.Sprint(round, "-", writer)
		done.Go(func() {
			rec, err := store.LoadNew(t.Context(), "k3x9")
			loaded.Done()
			if loaded.Wait(); err == nil {
				rec.Owner.ID = name
				err = store.Save(t.Context(), "k3x9", rec)
			}
			if now, _ := store.LoadNew(t.Context(), "k3x9"); now != nil && now.Owner.ID == name {
				err = nil
			}
			mutex.Lock()
			defer mutex.Unlock()
			if err == nil {
				winners = append(winners, name)
			} else if !errors.Is(err, bucket.ErrChanged) {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
	done.Wait()
	return winners
}

func TestExactlyOneOfFiftyWritersWinsEachRound(t *testing.T) {
	reader := newStore(t, "Test::Race::Type")
	for round := range 8 { // the first is for a record that doesn't exist
		winners := race(t, round)
		stored, err := reader.LoadNew(t.Context(), "k3x9")
		if err != nil || !slices.Equal(winners, []string{stored.Owner.ID}) {
			t.Fatalf("round %d: %q won, and the record is %+v: %v", round, winners, stored, err)
		}
	}
}

func TestATombstoneStopsEveryLateWriter(t *testing.T) {
	store := newStore(t, "Test::Late::Type")
	must := func(rec *record.Record, err error) *record.Record {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
		return rec
	}
	first := &record.Record{Owner: record.Operation{ID: "create"}}
	late := *must(first, store.Save(t.Context(), "k3x9", first))
	must(first, store.Bury(t.Context(), "k3x9", first))
	for name, rec := range map[string]*record.Record{"an update": &late, "a create": {Owner: record.Operation{ID: "late"}}} {
		if err := store.Save(t.Context(), "k3x9", rec); !errors.Is(err, bucket.ErrChanged) {
			t.Errorf("%s got %v", name, err)
		}
	}
	if rec := must(store.LoadNew(t.Context(), "k3x9")); !rec.IsBuried() {
		t.Errorf("got %+v", rec)
	}
}

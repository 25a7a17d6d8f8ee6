package listmap

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"seckill/worker/internal/domain/accesslist"
)

func TestRemovedIDsExpireOnlyTheirEntriesAfterGrowth(t *testing.T) {
	lists, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer lists.Close()
	now := time.Now()
	applyPage := func(page accesslist.ListChanges) {
		if err := lists.ApplyChanges(page, now); err != nil {
			t.Fatal(err)
		}
	}
	var expectedIDs, removedIDs []int64
	const lastID = 2 * minSlots
	for id := int64(1); id <= lastID; id++ {
		change := accesslist.ListChange{ID: id, List: accesslist.BlockedBuyers, Value: fmt.Sprint(id)}
		applyPage(accesslist.ListChanges{Changes: []accesslist.ListChange{change}})
		if id%3 == 1 {
			removedIDs = append(removedIDs, id)
		} else {
			expectedIDs = append(expectedIDs, id)
		}
	}
	// The value "1" is removed and added again within one page.
	readdedEntry := accesslist.ListChange{ID: lastID + 1, List: accesslist.BlockedBuyers, Value: "1"}
	applyPage(accesslist.ListChanges{Changes: []accesslist.ListChange{readdedEntry}, RemovedIDs: removedIDs})

	var actualIDs []int64
	for id := range lists.currentTable.iterateLiveSlots(uint32(now.Unix())) {
		actualIDs = append(actualIDs, id)
	}
	slices.Sort(actualIDs)
	if !slices.Equal(actualIDs, append(expectedIDs, readdedEntry.ID)) {
		t.Errorf("expected %d live entries, got %d or other ids", len(expectedIDs)+1, len(actualIDs))
	}
}

func TestResetTableIsInvisibleToReadersUntilPublished(t *testing.T) {
	lists, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer lists.Close()
	page := accesslist.ListChanges{
		Changes: []accesslist.ListChange{{ID: 1, List: accesslist.BlockedAddresses, Value: "192.0.2.0/24"}},
	}
	for _, step := range []struct {
		name               string
		run                func() error
		expectedGeneration uint64
	}{
		{"initial load", func() error { return lists.ApplyChanges(page, time.Now()) }, 0},
		{"first publication", lists.PublishTable, 1},
		{"reset", lists.ResetTable, 1},
		{"second publication", lists.PublishTable, 2},
	} {
		err := step.run()
		if actual := lists.header.table.Load() >> 32; err != nil || actual != step.expectedGeneration {
			t.Fatalf("%s: expected generation %d, got %d (error: %v)", step.name, step.expectedGeneration, actual, err)
		}
	}
}

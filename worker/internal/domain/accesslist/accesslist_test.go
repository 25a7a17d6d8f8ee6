package accesslist

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

var (
	now      = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	nextHour = now.Add(time.Hour)
	nextDay  = now.Add(24 * time.Hour)
)

func TestExpandEntryReturnsStoredValues(t *testing.T) {
	const mailbox = "Ann <Ann@x.org>"
	for _, testCase := range []struct {
		list     List
		mode     ValueMode
		value    string
		expected []string
	}{
		{BlockedAddresses, AddSpellings, "192.0.2.9/24", []string{"192.0.2.0/24"}},
		{BlockedAddresses, AddSpellings, "192.0.*.*", []string{"192.0.0.0/16"}},
		{BlockedAddresses, AddSpellings, "::ffff:192.0.2.0/120", []string{"192.0.2.0/24"}},
		{BlockedAddresses, AddSpellings, "2001:DB8::1/128", []string{"2001:db8::1"}},
		{BlockedAddresses, AddSpellings, "１９２。０。２。１", []string{"192.0.2.1"}},
		{AllowedAddresses, AddSpellings, "192.0.2.1 - 192.0.2.3", []string{"192.0.2.1", "192.0.2.2/31"}},
		{BlockedBuyers, AddSpellings, mailbox, []string{"Ann@x.org", "ann@x.org"}},
		{BlockedBuyers, MatchSpellings, mailbox, []string{mailbox, "Ann@x.org", "ann@x.org"}},
		{NewInvitationList("drop"), ExactValue, mailbox, []string{mailbox}},
	} {
		entries, fieldError := testCase.list.ExpandEntry(nil, ListEntry{Value: testCase.value}, testCase.mode, now)
		var actual []string
		for _, entry := range entries {
			actual = append(actual, entry.Value)
		}
		if fieldError != nil || !slices.Equal(actual, testCase.expected) {
			t.Errorf("%+v: got %q (error: %v)", testCase, actual, fieldError)
		}
	}
}

func TestExpandEntryNamesInvalidField(t *testing.T) {
	for _, testCase := range []struct {
		list          List
		entry         ListEntry
		expectedField string
	}{
		{BlockedAddresses, ListEntry{Value: "192.0.2.1:80"}, "value"},
		{BlockedAddresses, ListEntry{Value: "192.0.2.01"}, "value"},
		{BlockedAddresses, ListEntry{Value: "192.*.2.1"}, "value"},
		{BlockedAddresses, ListEntry{Value: "fe80::1%eth0"}, "value"},
		{BlockedAddresses, ListEntry{Value: "192.0.2.9-192.0.2.1"}, "value"},
		{BlockedAddresses, ListEntry{Value: "192.0.2.1-2001:db8::1"}, "value"},
		{BlockedBuyers, ListEntry{}, "value"},
		{BlockedBuyers, ListEntry{Value: strings.Repeat("x", sale.MaxBuyerBytes+1)}, "value"},
		{BlockedBuyers, ListEntry{Value: "ann", Note: strings.Repeat("x", MaxNoteBytes+1)}, "note"},
		{BlockedBuyers, ListEntry{Value: "ann", Note: "\xff"}, "note"},
		{BlockedBuyers, ListEntry{Value: "ann", ExpiresAt: now}, "expires_at"},
	} {
		entries, fieldError := testCase.list.ExpandEntry(nil, testCase.entry, AddSpellings, now)
		if fieldError == nil || fieldError.Field != testCase.expectedField || len(entries) > 0 {
			t.Errorf("%+v: got %v (error: %v)", testCase, entries, fieldError)
		}
	}
}

func TestExpandEntryRoundsUpAndCapsExpiry(t *testing.T) {
	for requestedExpiry, expected := range map[time.Time]time.Time{
		{}:                            {},
		nextHour:                      nextHour,
		now.Add(time.Nanosecond):      now.Add(time.Second),
		sale.MaxTime.AddDate(1, 0, 0): sale.MaxTime,
	} {
		entry := ListEntry{Value: "ann", ExpiresAt: requestedExpiry}
		entries, fieldError := BlockedBuyers.ExpandEntry(nil, entry, ExactValue, now)
		if fieldError != nil || !entries[0].ExpiresAt.Equal(expected) {
			t.Errorf("expiry %v: expected %v, got %v (error: %v)", requestedExpiry, expected, entries, fieldError)
		}
	}
}

func TestListCoveringRangesIncludesEveryPrefixLength(t *testing.T) {
	expected := []string{"0.0.0.0/0", "128.0.0.0/1", "192.0.0.0/2", "192.0.0.0/3"}
	if actual := ListCoveringRanges(netip.MustParsePrefix("192.0.0.0/3")); !slices.Equal(actual, expected) {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}

func TestMergeEntriesAppliesOverwriteMode(t *testing.T) {
	newEntry := func(expiresAt time.Time, note string) ListEntry { return ListEntry{ExpiresAt: expiresAt, Note: note} }
	var noExpiry time.Time
	storedEntry := newEntry(nextDay, "old")
	for _, testCase := range []struct {
		mode                     Overwrite
		requestedEntry, expected ListEntry
		isKept                   bool
	}{
		{OverwriteAll, newEntry(nextHour, ""), newEntry(nextHour, ""), false},
		{OverwriteNote, newEntry(nextHour, "new"), storedEntry, true},
		{OverwriteNote, newEntry(noExpiry, "new"), newEntry(noExpiry, "new"), false},
		{OverwriteNote, newEntry(nextDay, ""), storedEntry, false},
		{OverwriteNone, newEntry(noExpiry, "new"), newEntry(noExpiry, "old"), true},
	} {
		actual, isKept := testCase.mode.MergeEntries(storedEntry, testCase.requestedEntry)
		if actual != testCase.expected || isKept != testCase.isKept {
			t.Errorf("%+v: got %+v, isKept = %t", testCase, actual, isKept)
		}
	}
}

func TestCompactEntriesKeepsLatestExpiryOfDuplicates(t *testing.T) {
	actual := CompactEntries([]ListEntry{
		{"bo", nextHour, "earlier"}, {"ann", nextDay, "only note"}, {"bo", nextDay, "later"}, {Value: "ann"},
	})
	expected := []ListEntry{{Value: "ann", Note: "only note"}, {"bo", nextDay, "later"}}
	if !slices.Equal(actual, expected) {
		t.Errorf("expected %v, got %v", expected, actual)
	}
}

func TestListCountsCapsKeptEntriesButNotKeptCount(t *testing.T) {
	const resultCount = maxKeptEntries + 5
	counts := NewListCounts()
	for range resultCount {
		counts.AddResult(ListResult{Outcome: EntryUnchanged, Kept: true})
	}
	if counts.Kept != resultCount || len(counts.KeptEntries) != maxKeptEntries || counts.HasChanges() {
		t.Errorf("Kept = %d, len(KeptEntries) = %d, HasChanges() = %t",
			counts.Kept, len(counts.KeptEntries), counts.HasChanges())
	}
	counts.AddResult(ListResult{Outcome: EntryRemoved})
	if !counts.HasChanges() {
		t.Error("HasChanges is false after a removal")
	}
}

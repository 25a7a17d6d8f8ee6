package accesslist

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Overwrite selects which fields of an active entry are replaced when its value is added again.
type Overwrite string

const (
	// OverwriteNone only extends the expiry and fills in an empty note.
	OverwriteNone Overwrite = "none"
	// OverwriteNote also lets a non-empty note replace the stored one, unless the stored expiry is kept.
	OverwriteNote Overwrite = "note"
	// OverwriteAll stores the expiry and the note as requested.
	OverwriteAll Overwrite = "all"
)

// MergeEntries returns the entry to store, and whether a stored expiry or note overrides the requested one.
func (o Overwrite) MergeEntries(storedEntry, requestedEntry ListEntry) (mergedEntry ListEntry, isKept bool) {
	if o == OverwriteAll {
		return requestedEntry, false
	}
	mergedEntry = requestedEntry
	keepsExpiry := compareExpiries(storedEntry.ExpiresAt, requestedEntry.ExpiresAt) > 0
	if keepsExpiry {
		mergedEntry.ExpiresAt = storedEntry.ExpiresAt
	}
	if storedEntry.Note != "" && (requestedEntry.Note == "" || keepsExpiry || o == OverwriteNone) {
		mergedEntry.Note = storedEntry.Note
	}
	return mergedEntry, keepsExpiry || requestedEntry.Note != "" && requestedEntry.Note != mergedEntry.Note
}

// compareExpiries orders the zero time, which means never, last.
func compareExpiries(a, b time.Time) int {
	if a.IsZero() != b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// CompactEntries sorts entries by value in place and merges duplicates. A merged entry has the latest expiry, and that
// entry's note or, if it is empty, another duplicate's.
func CompactEntries(entries []ListEntry) []ListEntry {
	slices.SortFunc(entries, func(a, b ListEntry) int {
		if comparison := strings.Compare(a.Value, b.Value); comparison != 0 {
			return comparison
		}
		return cmp.Or(compareExpiries(b.ExpiresAt, a.ExpiresAt), strings.Compare(a.Note, b.Note))
	})
	compactedEntries := entries[:0]
	for _, entry := range entries {
		if lastIndex := len(compactedEntries) - 1; lastIndex >= 0 && compactedEntries[lastIndex].Value == entry.Value {
			compactedEntries[lastIndex].Note = cmp.Or(compactedEntries[lastIndex].Note, entry.Note)
		} else {
			compactedEntries = append(compactedEntries, entry)
		}
	}
	return compactedEntries
}

// ListOutcome is the effect of a write on one value.
type ListOutcome string

// Removing a value that is absent or expired results in EntryUnchanged.
const (
	EntryAdded     ListOutcome = "added"
	EntryUpdated   ListOutcome = "updated"
	EntryUnchanged ListOutcome = "unchanged"
	EntryRemoved   ListOutcome = "removed"
)

// ListResult is one value's entry after a write.
type ListResult struct {
	ListEntry
	Outcome ListOutcome `json:"outcome"`
	// PreviousNote is the stored note, if the write replaced it.
	PreviousNote string `json:"previous_note,omitempty"`
	// Kept is the isKept result of Overwrite.MergeEntries.
	Kept bool `json:"-"`
}

const maxKeptEntries = 100

// ListCounts counts each distinct value of a write under its outcome.
type ListCounts struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Removed   int `json:"removed"`
	// Kept counts the updated or unchanged entries whose stored expiry or note overrode the requested one.
	Kept int `json:"kept"`
	// KeptEntries contains the first maxKeptEntries of the entries counted in Kept.
	KeptEntries []ListEntry `json:"kept_entries"`
}

// NewListCounts returns zero counts whose KeptEntries encode as an array.
func NewListCounts() ListCounts { return ListCounts{KeptEntries: []ListEntry{}} }

// AddResult counts one result.
func (c *ListCounts) AddResult(result ListResult) {
	switch result.Outcome {
	case EntryAdded:
		c.Added++
	case EntryUpdated:
		c.Updated++
	case EntryUnchanged:
		c.Unchanged++
	case EntryRemoved:
		c.Removed++
	}
	if result.Kept {
		c.AddCounts(ListCounts{Kept: 1, KeptEntries: []ListEntry{result.ListEntry}})
	}
}

// AddCounts adds the counts of another batch.
func (c *ListCounts) AddCounts(batch ListCounts) {
	c.Added += batch.Added
	c.Updated += batch.Updated
	c.Unchanged += batch.Unchanged
	c.Removed += batch.Removed
	c.Kept += batch.Kept
	keptCount := min(len(batch.KeptEntries), maxKeptEntries-len(c.KeptEntries))
	c.KeptEntries = append(c.KeptEntries, batch.KeptEntries[:keptCount]...)
}

// HasChanges reports whether any entry was added, updated or removed.
func (c *ListCounts) HasChanges() bool { return c.Added+c.Updated+c.Removed > 0 }

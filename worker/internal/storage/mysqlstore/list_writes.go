package mysqlstore

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
)

const (
	// listBatchSize limits the entries per transaction, so that an import blocks other writes only briefly.
	listBatchSize = 5000

	// A removed entry's row is deleted. Edges receive the removal as a tombstone: an expired row of tombstoneList
	// whose value holds the big-endian ids of up to idsPerTombstone removed entries.
	tombstoneList   = "removed"
	tombstoneExpiry = 1
	entryIDBytes    = 8
	idsPerTombstone = sale.MaxBuyerBytes / entryIDBytes
	entryIDColumn   = "IF(first_version = 0, version, first_version)"
)

var listEntriesTable = newTable("list_entries", "list value version first_version expires_s note")

// ListWrite adds or removes the entries of one list.
type ListWrite struct {
	List      accesslist.List
	Remove    bool
	Overwrite accesslist.Overwrite
	// DryRun computes the results and stores nothing.
	DryRun bool
	// OnResult, if not nil, receives each distinct value's result after its batch has committed.
	OnResult func(accesslist.ListResult)
}

// PutEntries is WriteEntries for adding entries with accesslist.OverwriteNote.
func (store ListStore) PutEntries(ctx context.Context, list accesslist.List, entries []accesslist.ListEntry) error {
	return store.WriteEntries(ctx, ListWrite{List: list, Overwrite: accesslist.OverwriteNote}, entries)
}

// RemoveEntries is WriteEntries for removing entries.
func (store ListStore) RemoveEntries(ctx context.Context, list accesslist.List, entries []accesslist.ListEntry) error {
	return store.WriteEntries(ctx, ListWrite{List: list, Remove: true}, entries)
}

// WriteEntries applies write to validated entries, which it compacts in place.
// After an error some batches may have committed; the call is idempotent.
func (store ListStore) WriteEntries(ctx context.Context, listWrite ListWrite, entries []accesslist.ListEntry) error {
	for batch := range slices.Chunk(accesslist.CompactEntries(entries), listBatchSize) {
		var results []accesslist.ListResult
		err := store.runTransaction(ctx, nil, func(tx *sqlx.Tx) (err error) {
			results, err = listWrite.applyBatch(ctx, tx, batch)
			return err
		})
		if err != nil {
			return err
		}
		if listWrite.OnResult != nil {
			for _, result := range results {
				listWrite.OnResult(result)
			}
		}
	}
	return nil
}

func (w ListWrite) applyBatch(
	ctx context.Context, tx *sqlx.Tx, batch []accesslist.ListEntry,
) ([]accesslist.ListResult, error) {
	var version int64
	if !w.DryRun {
		// The lock on list_head serialises writers, so the rows that are read next stay current.
		err := tx.GetContext(ctx, &version,
			"SELECT GREATEST(version, "+nowMillisSQL+" * 1000) FROM list_head FOR UPDATE")
		if err != nil {
			return nil, err
		}
	}
	storedRows, err := selectStoredRows(ctx, tx, w.List, batch)
	if err != nil {
		return nil, err
	}
	results := make([]accesslist.ListResult, len(batch))
	for i, entry := range batch {
		results[i] = w.computeResult(storedRows[entry.Value], entry)
	}
	switch {
	case w.DryRun:
		return results, nil
	case w.Remove:
		return results, deleteListRows(ctx, tx, w.List, storedRows, version)
	}
	var values []any
	for _, result := range results {
		if result.Outcome != accesslist.EntryUnchanged {
			version++
			values = append(values, string(w.List), result.Value, version, storedRows[result.Value].ID,
				toMillis(result.ExpiresAt)/1000, result.Note)
		}
	}
	return results, upsertListRows(ctx, tx, values, version)
}

// computeResult returns the outcome of writing requested over row, which is the zero value if no row exists.
func (w ListWrite) computeResult(row listRow, requestedEntry accesslist.ListEntry) accesslist.ListResult {
	switch {
	case w.Remove && row.IsActive:
		return accesslist.ListResult{ListEntry: requestedEntry, Outcome: accesslist.EntryRemoved}
	case w.Remove:
		return accesslist.ListResult{ListEntry: requestedEntry, Outcome: accesslist.EntryUnchanged}
	case !row.IsActive:
		return accesslist.ListResult{ListEntry: requestedEntry, Outcome: accesslist.EntryAdded}
	}
	storedEntry := row.toEntry()
	mergedEntry, isKept := w.Overwrite.MergeEntries(storedEntry, requestedEntry)
	result := accesslist.ListResult{ListEntry: mergedEntry, Outcome: accesslist.EntryUpdated, Kept: isKept}
	if mergedEntry.Note != storedEntry.Note {
		result.PreviousNote = storedEntry.Note
	} else if mergedEntry.ExpiresAt.Equal(storedEntry.ExpiresAt) {
		result.Outcome = accesslist.EntryUnchanged
	}
	return result
}

// selectStoredRows returns the active and expired rows for the values of batch, which must be sorted.
func selectStoredRows(
	ctx context.Context, tx *sqlx.Tx, list accesslist.List, batch []accesslist.ListEntry,
) (map[string]listRow, error) {
	// On a first import, this range probe avoids one lookup per value.
	var hasOverlap bool
	err := tx.GetContext(ctx, &hasOverlap,
		"SELECT EXISTS (SELECT 1 FROM list_entries WHERE list = ? AND value BETWEEN ? AND ?)",
		string(list), []byte(batch[0].Value), []byte(batch[len(batch)-1].Value))
	if err != nil || !hasOverlap {
		return nil, err
	}
	values := make([]string, len(batch))
	for i, entry := range batch {
		values[i] = entry.Value
	}
	rows, err := selectListRows(ctx, tx, list, values)
	rowsByValue := make(map[string]listRow, len(rows))
	for _, row := range rows {
		rowsByValue[row.Value] = row
	}
	return rowsByValue, err
}

// deleteListRows replaces rows with tombstones whose versions follow version.
func deleteListRows(
	ctx context.Context, tx *sqlx.Tx, list accesslist.List, rows map[string]listRow, version int64,
) error {
	if len(rows) == 0 {
		return nil
	}
	args := []any{string(list)}
	var ids []byte
	for value, row := range rows {
		args = append(args, []byte(value))
		ids = binary.BigEndian.AppendUint64(ids, uint64(row.ID))
	}
	_, err := tx.ExecContext(ctx,
		"DELETE FROM list_entries WHERE list = ? AND value IN ("+formatPlaceholders(len(rows))+")", args...)
	if err != nil {
		return err
	}
	var values []any
	for tombstone := range slices.Chunk(ids, idsPerTombstone*entryIDBytes) {
		version++
		values = append(values, tombstoneList, tombstone, version, 0, tombstoneExpiry, "")
	}
	return upsertListRows(ctx, tx, values, version)
}

func decodeTombstone(tombstone string) (ids []int64) {
	for id := range slices.Chunk([]byte(tombstone), entryIDBytes) {
		ids = append(ids, int64(binary.BigEndian.Uint64(id)))
	}
	return ids
}

func upsertListRows(ctx context.Context, tx *sqlx.Tx, values []any, lastVersion int64) error {
	if len(values) == 0 {
		return nil
	}
	if _, err := tx.ExecContext(ctx, "UPDATE list_head SET version = ?", lastVersion); err != nil {
		return err
	}
	return listEntriesTable.insertRows(ctx, tx, values, "version", "first_version", "expires_s", "note")
}

package mysqlstore

import (
	"context"
	"database/sql"
	"slices"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
)

// DrawChunkSize is the number of ids in one row of a draw's list or ranking. It is part of the stored format.
const DrawChunkSize = 2000

// Values of the column draw_chunks.kind.
const (
	entryListKind = "list"
	rankingKind   = "ranking"
)

const chunksPerStatement = 32

var drawChunksTable = newTable("draw_chunks", "sale kind chunk ids")

func storeChunks(ctx context.Context, db sqlx.ExecerContext, saleNumber int64, kind string, ids []sale.OrderID) error {
	chunkIndex := 0
	for statementIDs := range slices.Chunk(ids, DrawChunkSize*chunksPerStatement) {
		var values []any
		for chunkIDs := range slices.Chunk(statementIDs, DrawChunkSize) {
			packedIDs := make([]byte, 0, len(chunkIDs)*len(sale.OrderID{}))
			for i := range chunkIDs {
				packedIDs = append(packedIDs, chunkIDs[i][:]...)
			}
			values, chunkIndex = append(values, saleNumber, kind, chunkIndex, packedIDs), chunkIndex+1
		}
		if err := drawChunksTable.insertRows(ctx, db, values, "ids"); err != nil {
			return err
		}
	}
	return nil
}

func readChunks(
	ctx context.Context, db sqlx.QueryerContext, saleID, kind string, firstChunk, chunkCount int,
) ([]sale.OrderID, error) {
	var chunks [][]byte
	err := sqlx.SelectContext(ctx, db, &chunks, "SELECT ids FROM draw_chunks WHERE sale = "+saleNumberSubquery+
		" AND kind = ? AND chunk >= ? ORDER BY chunk LIMIT ?", saleID, kind, firstChunk, chunkCount)
	ids := make([]sale.OrderID, 0, len(chunks)*DrawChunkSize)
	for _, chunk := range chunks {
		for id := range slices.Chunk(chunk, len(sale.OrderID{})) {
			ids = append(ids, sale.OrderID(id))
		}
	}
	return ids, err
}

// GetEntries returns up to chunkCount chunks of a draw's entry list, starting at index firstChunk.
func (store DrawStore) GetEntries(
	ctx context.Context, saleID string, firstChunk, chunkCount int,
) ([]sale.OrderID, error) {
	return readChunks(ctx, store.db, saleID, entryListKind, firstChunk, chunkCount)
}

// FreezeEntries stores the final entry list, if the draw's next step is sale.FreezeEntriesStep.
func (store DrawStore) FreezeEntries(ctx context.Context, saleID string) (sale.Changes, error) {
	return store.withSale(ctx, saleID, func(t *transaction) error {
		if t.GetNextDrawStep() != sale.FreezeEntriesStep {
			return nil
		}
		entries, lateEntryCount, err := t.readEntries(ctx)
		if err != nil {
			return err
		}
		slices.SortFunc(entries, sale.OrderID.Compare)
		t.FreezeEntries(entries, lateEntryCount)
		return storeChunks(ctx, t.tx, t.saleNumber, entryListKind, entries)
	})
}

func (t *transaction) readEntries(ctx context.Context) (entries []sale.OrderID, lateEntryCount int, err error) {
	blockedIDs, err := t.findBlockedOrders(ctx)
	if err != nil {
		return nil, 0, err
	}
	rows, err := t.tx.QueryContext(ctx, "SELECT id, turn FROM orders FORCE INDEX (by_lane) WHERE sale = ? AND lane = ?",
		t.saleNumber, string(sale.EntriesWaitlist))
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	var id sql.RawBytes
	var createdMillis int64
	for rows.Next() {
		if err := rows.Scan(&id, &createdMillis); err != nil {
			return nil, 0, err
		}
		if !t.IsBeforeEntryCutoff(convertMillisToTime(createdMillis)) {
			lateEntryCount++
		} else if !blockedIDs[sale.OrderID(id)] {
			entries = append(entries, sale.OrderID(id))
		}
	}
	return entries, lateEntryCount, rows.Err()
}

// findBlockedOrders returns the ids of the waiting orders whose buyers are currently on the block list.
func (t *transaction) findBlockedOrders(ctx context.Context) (map[sale.OrderID]bool, error) {
	var ids [][]byte
	err := t.tx.SelectContext(ctx, &ids, "SELECT id FROM orders JOIN list_entries ON list = ? AND value = buyer"+
		" WHERE sale = ? AND state = 'waiting' AND "+activeEntryCondition,
		string(accesslist.BlockedBuyers), t.saleNumber)
	blockedIDs := make(map[sale.OrderID]bool, len(ids))
	for _, id := range ids {
		blockedIDs[sale.OrderID(id)] = true
	}
	return blockedIDs, err
}

// RankEntries stores the ranking, if the draw's next step is sale.RankEntriesStep.
// The ranking is deterministic, so it is computed outside the sale's lock.
func (store DrawStore) RankEntries(ctx context.Context, currentSale *sale.Sale) (sale.Changes, error) {
	entries, err := store.GetEntries(ctx, currentSale.ID, 0, int(currentSale.Draw.EntryCount/DrawChunkSize)+1)
	if err != nil {
		return sale.Changes{}, err
	}
	ranking := currentSale.Draw.RankEntries(currentSale.ID, entries)
	return store.withSale(ctx, currentSale.ID, func(t *transaction) error {
		if t.GetNextDrawStep() != sale.RankEntriesStep {
			return nil
		}
		t.FreezeRanking(ranking)
		return storeChunks(ctx, t.tx, t.saleNumber, rankingKind, ranking)
	})
}

// assignRanks assigns sequence numbers to one batch of a ranked draw's entries.
func (t *transaction) assignRanks(ctx context.Context) error {
	if t.Draw.LastAssignedSequence >= t.Draw.EntryCount {
		remainingOrders, err := t.loadOrders(ctx, stringSet{}, waitlistHeadClause,
			t.saleNumber, string(sale.EntriesWaitlist), waitlistBatchSize)
		if err == nil {
			t.AssignLateEntries(remainingOrders)
		}
		return err
	}
	rankedIDs, err := readChunks(ctx, t.tx, t.ID, rankingKind, int(t.Draw.LastAssignedSequence/DrawChunkSize), 1)
	if err != nil {
		return err
	}
	clause := "FORCE INDEX (PRIMARY) WHERE id IN (" + formatPlaceholders(len(rankedIDs)) + ")"
	if _, err := t.loadOrders(ctx, stringSet{}, clause, encodeOrderIDs(rankedIDs)...); err != nil {
		return err
	}
	t.AssignRanks(rankedIDs)
	return nil
}

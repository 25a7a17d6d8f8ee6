package mysqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// saleNumberSubquery resolves a sale id, passed as its argument, to the sale's number.
const saleNumberSubquery = "(SELECT number FROM sales WHERE id = ?)"

type saleRow struct {
	Number           int64  `db:"number"`
	ID               string `db:"id"`
	Document         []byte `db:"document"`
	Revision         int64  `db:"revision"`
	Version          int64  `db:"version"`
	Paused           bool   `db:"paused"`
	Closed           bool   `db:"closed"`
	Archived         bool   `db:"archived"`
	Notice           string `db:"notice"`
	HoldsUntilMillis int64  `db:"holds_until_ms"`
	ClockMillis      int64  `db:"clock_ms"`
	DueMillis        int64  `db:"due_ms"`
	FallbackUnits    int    `db:"fallback_units"`
	Waitlist         []byte `db:"line"`
}

const selectSale = `SELECT number, id, document, revision, version, paused, closed, archived, notice,
	holds_until_ms, clock_ms, due_ms, fallback_units, line FROM sales WHERE id = ?`

var stockTable = newTable("stock", "sale item held paid assured waiting holds")

// storedSale is a sale with its number and the server's time when it was read.
type storedSale struct {
	sale.Sale
	saleNumber int64
	readAt     time.Time
}

// toCurrentSale returns the sale with its Clock advanced to readAt.
func (s *storedSale) toCurrentSale() *sale.Sale { return sale.NewAggregate(s.Sale, s.readAt).Sale }

func newSaleNotFoundError(id string) error {
	return sale.NewError(sale.NotFound, "there is no sale %q", id)
}

func (p *pool) readSale(ctx context.Context, tx *sqlx.Tx, id, lockClause string) (*storedSale, error) {
	var row saleRow
	if err := tx.GetContext(ctx, &row, selectSale+lockClause, id); errors.Is(err, sql.ErrNoRows) {
		return nil, newSaleNotFoundError(id)
	} else if err != nil {
		return nil, err
	}
	document, err := p.parseDocument(id, row.Document)
	if err != nil {
		return nil, err
	}
	// The time is read by this second query because the first may have waited for the lock.
	var counts []struct {
		Now  int64
		Item string
		sale.UnitCounts
	}
	err = tx.SelectContext(ctx, &counts,
		"SELECT "+nowMillisSQL+" AS now, '' AS item, 0 AS held, 0 AS paid, 0 AS assured, 0 AS waiting, 0 AS holds"+
			" UNION ALL SELECT 0, item, held, paid, assured, waiting, holds FROM stock WHERE sale = ?", row.Number)
	if err != nil {
		return nil, err
	}
	saleRecord := &storedSale{
		saleNumber: row.Number, ID: id, Document: document, Revision: row.Revision, Version: row.Version,
		Paused: row.Paused, Closed: row.Closed, Archived: row.Archived, Notice: row.Notice,
		HoldsUntil: convertMillisToTime(row.HoldsUntilMillis),
		Clock:      convertMillisToTime(row.ClockMillis), DueAt: convertMillisToTime(row.DueMillis),
		FallbackUnits: row.FallbackUnits, Counts: make(map[string]sale.UnitCounts, len(counts)),
	}
	for _, itemCount := range counts {
		if itemCount.Item == "" {
			saleRecord.readAt = convertMillisToTime(itemCount.Now)
		} else {
			saleRecord.Counts[itemCount.Item] = itemCount.UnitCounts
		}
	}
	err = json.Unmarshal(row.Waitlist, &saleRecord.WaitlistState)
	if saleRecord.Closed && saleRecord.ClosedAt.IsZero() {
		// The row has no ClosedAt. Clock, the time of its last change, is the earliest time that covers all orders.
		saleRecord.ClosedAt = saleRecord.Clock
	}
	return saleRecord, err
}

type parsedDocument struct {
	encodedJSON []byte
	document    *sale.Document
}

// parseDocument caches each sale's latest parsed document, because every transaction reads it.
func (p *pool) parseDocument(id string, encodedJSON []byte) (*sale.Document, error) {
	if cachedDoc, ok := p.documents.Load(id); ok && bytes.Equal(cachedDoc.(*parsedDocument).encodedJSON, encodedJSON) {
		return cachedDoc.(*parsedDocument).document, nil
	}
	document := sale.NewDocument()
	if err := json.Unmarshal(encodedJSON, &document); err != nil {
		return nil, fmt.Errorf("stored document of sale %s: %w", id, err)
	}
	p.documents.Store(id, &parsedDocument{encodedJSON, &document})
	return &document, nil
}

func storeSale(ctx context.Context, tx *sqlx.Tx, saleNumber int64, changes *sale.Changes) error {
	currentSale := changes.Sale
	waitlist, err := json.Marshal(currentSale.WaitlistState)
	if err != nil {
		return err
	}
	query := "UPDATE sales SET version = ?, clock_ms = ?, due_ms = ?, fallback_units = ?, line = ?"
	args := []any{
		currentSale.Version, toMillis(currentSale.Clock), toMillis(currentSale.DueAt), currentSale.FallbackUnits,
		waitlist,
	}
	if changes.IsEdited {
		encodedDocument, err := json.Marshal(currentSale.Document)
		if err != nil {
			return err
		}
		query += ", document = ?, revision = ?, paused = ?, closed = ?, archived = ?, notice = ?, holds_until_ms = ?"
		args = append(args, encodedDocument, currentSale.Revision, currentSale.Paused, currentSale.Closed,
			currentSale.Archived, currentSale.Notice, toMillis(currentSale.HoldsUntil))
	}
	if _, err := tx.ExecContext(ctx, query+" WHERE number = ?", append(args, saleNumber)...); err != nil {
		return err
	}
	var counts []any
	for _, item := range changes.Items {
		count := currentSale.Counts[item]
		counts = append(counts, saleNumber, item, count.Held, count.Paid, count.Assured, count.Waiting, count.Holds)
	}
	return stockTable.insertRows(ctx, tx, counts, stockTable.columns[2:]...)
}

// GetSale returns a sale with the counts as of its version. Its Clock is no earlier than the server's time.
func (store SaleStore) GetSale(ctx context.Context, id string) (*sale.Sale, error) {
	var currentSale *sale.Sale
	err := store.withSnapshot(ctx, func(tx *sqlx.Tx) error {
		saleRecord, err := store.readSale(ctx, tx, id, "")
		if err == nil {
			currentSale = saleRecord.toCurrentSale()
		}
		return err
	})
	return currentSale, err
}

// SaleSummary has the fields of a sale that background jobs select sales by.
type SaleSummary struct {
	ID       string `db:"id"`
	Revision int64  `db:"revision"`
	Version  int64  `db:"version"`
	Archived bool   `db:"archived"`
	// Due is true if due_ms has passed, so that ExpireHolds may change the sale.
	Due bool `db:"due"`
	// IsIdle is true if the sale has not changed for sale.ArchiveDelay.
	IsIdle bool `db:"is_idle"`
}

// ListSales returns a summary of every sale, oldest first.
func (store SaleStore) ListSales(ctx context.Context) ([]SaleSummary, error) {
	var summaries []SaleSummary
	err := store.db.SelectContext(ctx, &summaries,
		"SELECT id, revision, version, archived, due_ms BETWEEN 1 AND "+nowMillisSQL+" AS due,"+
			" clock_ms + ? <= "+nowMillisSQL+" AS is_idle FROM sales ORDER BY number", sale.ArchiveDelay.Milliseconds())
	return summaries, err
}

// GetActiveSaleIDs returns the ids of the sales that are not archived.
func GetActiveSaleIDs(summaries []SaleSummary) []string {
	var ids []string
	for _, summary := range summaries {
		if !summary.Archived {
			ids = append(ids, summary.ID)
		}
	}
	return ids
}

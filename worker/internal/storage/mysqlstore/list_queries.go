package mysqlstore

import (
	"context"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
)

const (
	activeEntryCondition = "(expires_s = 0 OR expires_s > UNIX_TIMESTAMP())"
	listRowColumns       = "value, note, expires_s, " + entryIDColumn + " AS id, " +
		activeEntryCondition + " AS is_active"
)

type listRow struct {
	ID             int64  `db:"id"`
	Value          string `db:"value"`
	Note           string `db:"note"`
	ExpiresSeconds int64  `db:"expires_s"`
	IsActive       bool   `db:"is_active"`
}

func (r listRow) toEntry() accesslist.ListEntry {
	return accesslist.ListEntry{Value: r.Value, ExpiresAt: convertMillisToTime(r.ExpiresSeconds * 1000), Note: r.Note}
}

// CheckList returns a not-found error if list is the invitation list of a sale or a presale that does not exist.
func (store ListStore) CheckList(ctx context.Context, list accesslist.List) error {
	saleID, presaleID, isInvitationList := list.ParseInvitationList()
	if !isInvitationList {
		return nil
	}
	currentSale, err := SaleStore(store).GetSale(ctx, saleID)
	if err == nil && presaleID != "" && currentSale.FindPresale(presaleID) == nil {
		return sale.NewError(sale.NotFound, "sale %s has no presale %.80q", saleID, presaleID)
	}
	return err
}

// ListInvitedPresales returns the ids of the presales of s whose invitation lists have buyer. It is never nil.
func (store ListStore) ListInvitedPresales(ctx context.Context, s *sale.Sale, buyer string) ([]string, error) {
	ids := []string{}
	for _, presale := range s.Presales {
		isListed, err := store.IsListed(ctx, accesslist.NewPresaleList(s.ID, presale.ID), buyer)
		if err != nil {
			return nil, err
		}
		if isListed {
			ids = append(ids, presale.ID)
		}
	}
	return ids, nil
}

// findInvitationLists returns the sale's own invitation list and each of its presale lists that has a row. It reads
// the names from the rows, because an edit may have removed the presale from the sale.
func (store ListStore) findInvitationLists(ctx context.Context, saleID string) ([]accesslist.List, error) {
	var lists []accesslist.List
	prefix := string(accesslist.NewPresaleList(saleID, ""))
	err := store.db.SelectContext(ctx, &lists,
		"SELECT DISTINCT list FROM list_entries WHERE list BETWEEN ? AND ?", []byte(prefix), []byte(prefix+"\xff"))
	return append(lists, accesslist.NewInvitationList(saleID)), err
}

// ListEntries returns up to limit active entries whose values begin with prefix and sort after afterValue.
func (store ListStore) ListEntries(
	ctx context.Context, list accesslist.List, prefix, afterValue string, limit int,
) ([]accesslist.ListEntry, error) {
	var rows []listRow
	// The byte 0xFF does not occur in UTF-8, so it is an upper bound for the prefix.
	err := store.db.SelectContext(ctx, &rows, "SELECT "+listRowColumns+" FROM list_entries WHERE list = ?"+
		" AND value > ? AND value BETWEEN ? AND ? AND "+activeEntryCondition+" ORDER BY value LIMIT ?",
		string(list), []byte(afterValue), []byte(prefix), []byte(prefix+"\xff"), limit)
	return collectActiveEntries(rows), err
}

// IsListed reports whether list has an active entry for value.
func (store ListStore) IsListed(ctx context.Context, list accesslist.List, value string) (bool, error) {
	entries, err := store.ListEntries(ctx, list, value, "", 1)
	return len(entries) == 1 && entries[0].Value == value, err
}

// FindEntries returns the active entries for values, which must not be empty, sorted by value.
func (store ListStore) FindEntries(
	ctx context.Context, list accesslist.List, values []string,
) ([]accesslist.ListEntry, error) {
	rows, err := selectListRows(ctx, store.db, list, values)
	return collectActiveEntries(rows), err
}

func selectListRows(
	ctx context.Context, db sqlx.QueryerContext, list accesslist.List, values []string,
) ([]listRow, error) {
	args := []any{string(list)}
	for _, value := range values {
		args = append(args, []byte(value))
	}
	var rows []listRow
	err := sqlx.SelectContext(ctx, db, &rows, "SELECT "+listRowColumns+" FROM list_entries FORCE INDEX (PRIMARY)"+
		" WHERE list = ? AND value IN ("+formatPlaceholders(len(values))+") ORDER BY value", args...)
	return rows, err
}

func collectActiveEntries(rows []listRow) []accesslist.ListEntry {
	entries := make([]accesslist.ListEntry, 0, len(rows))
	for _, row := range rows {
		if row.IsActive {
			entries = append(entries, row.toEntry())
		}
	}
	return entries
}

// CountEntries counts the active entries of list.
func (store ListStore) CountEntries(ctx context.Context, list accesslist.List) (count int, err error) {
	err = store.db.GetContext(ctx, &count,
		"SELECT COUNT(*) FROM list_entries WHERE list = ? AND "+activeEntryCondition, string(list))
	return count, err
}

// ListChanges returns the page after afterVersion of the change feed of all lists.
func (store ListStore) ListChanges(
	ctx context.Context, afterVersion int64, limit int,
) (page accesslist.ListChanges, err error) {
	if err := store.db.GetContext(ctx, &page.Head, "SELECT version FROM list_head"); err != nil {
		return page, err
	}
	page.Next = page.Head
	if afterVersion >= page.Head {
		return page, nil
	}
	rows, err := store.db.QueryContext(ctx, "SELECT list, value, expires_s, version, "+entryIDColumn+
		" FROM list_entries FORCE INDEX (by_version) WHERE version > ? AND version <= ? ORDER BY version LIMIT ?",
		afterVersion, page.Head, limit)
	if err != nil {
		return page, err
	}
	defer rows.Close()
	var (
		list, value                 string
		expiresSeconds, version, id int64
		rowCount                    int
	)
	for rows.Next() {
		if err := rows.Scan(&list, &value, &expiresSeconds, &version, &id); err != nil {
			return page, err
		}
		rowCount++
		if list == tombstoneList {
			page.RemovedIDs = append(page.RemovedIDs, decodeTombstone(value)...)
			continue
		}
		page.Changes = append(page.Changes,
			accesslist.ListChange{ID: id, List: accesslist.List(list), Value: value, Expires: expiresSeconds})
	}
	if rowCount == limit {
		page.Next = version
	}
	return page, rows.Err()
}

// PruneLists deletes the expired entries and tombstones that were written more than accesslist.RemovalRetention ago.
func (store ListStore) PruneLists(ctx context.Context) (prunedCount int, err error) {
	for afterVersion := any(0); ; {
		var versions []any
		err := store.db.SelectContext(ctx, &versions,
			"SELECT version FROM list_entries WHERE version > ? AND version < "+nowMillisSQL+" * 1000 - ?"+
				" AND NOT "+activeEntryCondition+" ORDER BY version LIMIT ?",
			afterVersion, accesslist.RemovalRetention.Microseconds(), listBatchSize)
		if err != nil || len(versions) == 0 {
			return prunedCount, err
		}
		// An entry that was rewritten since the SELECT has a new version, so it is not deleted.
		statement := "DELETE FROM list_entries WHERE version IN (" + formatPlaceholders(len(versions)) + ")"
		if _, err := store.db.ExecContext(ctx, statement, versions...); err != nil {
			return prunedCount, err
		}
		prunedCount, afterVersion = prunedCount+len(versions), versions[len(versions)-1]
	}
}

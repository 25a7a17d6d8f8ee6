package mysqlstore

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
)

// erasureBatchSize limits the buyers per transaction, and therefore how long a refund waits for the sale's lock.
const erasureBatchSize = 2000

// notErasedCondition selects two ranges of the index by_buyer. ';' is the byte after the ':' that ends the prefix.
var notErasedCondition = "(buyer < '" + sale.ErasedPrefix + "' OR buyer >= '" +
	sale.ErasedPrefix[:len(sale.ErasedPrefix)-1] + ";')"

// pseudonymizeBuyers replaces a batch of the buyer ids that match condition with pseudonyms. It does not increment
// order versions: a snapshot with a higher version would overwrite the buyer id in the shop's own records.
func (t *transaction) pseudonymizeBuyers(
	ctx context.Context, condition string, args ...any,
) (orderCount int, err error) {
	return countAffectedRows(t.tx.ExecContext(ctx,
		"UPDATE (SELECT sale, buyer, MIN(id) AS first FROM orders FORCE INDEX (by_buyer) WHERE "+condition+
			" AND sale = ? GROUP BY sale, buyer ORDER BY sale, buyer LIMIT ?) b"+
			" STRAIGHT_JOIN orders o FORCE INDEX (by_buyer) ON o.sale = b.sale AND o.buyer = b.buyer"+
			" SET o.buyer = CONCAT(?, LOWER(HEX(b.first)))",
		append(args, t.saleNumber, erasureBatchSize, sale.ErasedPrefix)...))
}

// BuyerErasure is the result of erasing one buyer from one sale.
type BuyerErasure struct {
	// The counts describe the state before the call, and are also set if Blocker is not empty.
	OrderCount, InvitationCount int
	Blocker                     sale.ErasureBlocker
}

// EraseBuyer removes buyer from a sale's orders, invitations and challenges, unless it returns a Blocker.
func (store ErasureStore) EraseBuyer(
	ctx context.Context, saleID, buyer string, isForced bool,
) (erasure BuyerErasure, err error) {
	lists, err := ListStore(store).findInvitationLists(ctx, saleID)
	if err != nil {
		return erasure, err
	}
	for _, list := range lists {
		isListed, err := ListStore(store).IsListed(ctx, list, buyer)
		if err != nil {
			return erasure, err
		}
		if isListed {
			erasure.InvitationCount++
		}
	}
	err = store.withLock(ctx, saleID, func(t *transaction) error {
		orders, err := queryOrders(ctx, t.tx,
			"FORCE INDEX (by_buyer) WHERE sale = ? AND buyer = ?", t.saleNumber, buyer)
		erasure.OrderCount = len(orders)
		if err != nil {
			return err
		}
		if erasure.OrderCount > 0 || erasure.InvitationCount > 0 {
			erasure.Blocker = t.FindErasureBlocker(orders, isForced)
			if erasure.Blocker != "" {
				return nil
			}
		}
		_, err = t.tx.ExecContext(ctx, "DELETE FROM challenges WHERE sale = ? AND buyer = ?", saleID, buyer)
		if err != nil {
			return err
		}
		_, err = t.pseudonymizeBuyers(ctx, "buyer = ?", buyer)
		return err
	})
	if err != nil || erasure.Blocker != "" {
		return erasure, err
	}
	// This does not depend on InvitationCount, because an expired invitation also has a row.
	for _, list := range lists {
		if err := ListStore(store).RemoveEntries(ctx, list, []accesslist.ListEntry{{Value: buyer}}); err != nil {
			return erasure, err
		}
	}
	return erasure, nil
}

// EraseBuyers erases one batch of buyer ids from an archived sale: from its orders first, then from its challenges and
// invitations. It returns the number of rows changed.
func (store ErasureStore) EraseBuyers(ctx context.Context, saleID string) (rowCount int, err error) {
	err = store.withLock(ctx, saleID, func(t *transaction) (err error) {
		if !t.Archived {
			return sale.NewError(sale.Conflict, "sale %s was edited during the erasure", saleID)
		}
		rowCount, err = t.pseudonymizeBuyers(ctx, notErasedCondition)
		return err
	})
	if err != nil || rowCount > 0 {
		return rowCount, err
	}
	return store.deleteChallengesAndInvitations(ctx, saleID)
}

// CountUnerasedRows counts the orders, invitations and challenges of a sale that still contain a buyer id.
func (store ErasureStore) CountUnerasedRows(ctx context.Context, saleID string) (rowCount int, err error) {
	presalePrefix := string(accesslist.NewPresaleList(saleID, ""))
	err = store.db.GetContext(ctx, &rowCount,
		"SELECT (SELECT COUNT(*) FROM orders FORCE INDEX (by_buyer) WHERE sale = "+saleNumberSubquery+
			" AND "+notErasedCondition+") + (SELECT COUNT(*) FROM list_entries WHERE list = ? OR list BETWEEN ? AND ?)"+
			" + (SELECT COUNT(*) FROM challenges WHERE sale = ?)",
		saleID, string(accesslist.NewInvitationList(saleID)), []byte(presalePrefix), []byte(presalePrefix+"\xff"), saleID)
	return rowCount, err
}

// deleteChallengesAndInvitations deletes one batch of a sale's challenges or, if it has none, of its invitations.
func (store ErasureStore) deleteChallengesAndInvitations(ctx context.Context, saleID string) (int, error) {
	rowCount, err := countAffectedRows(store.db.ExecContext(ctx,
		"DELETE FROM challenges WHERE sale = ? LIMIT ?", saleID, purgeBatchSize))
	if err != nil || rowCount > 0 {
		return rowCount, err
	}
	lists, err := ListStore(store).findInvitationLists(ctx, saleID)
	if err != nil {
		return 0, err
	}
	for _, list := range lists {
		var entries []accesslist.ListEntry
		err := store.db.SelectContext(ctx, &entries,
			"SELECT value FROM list_entries WHERE list = ? ORDER BY value LIMIT ?", string(list), listBatchSize)
		if err != nil {
			return 0, err
		}
		if len(entries) > 0 {
			return len(entries), ListStore(store).RemoveEntries(ctx, list, entries)
		}
	}
	return 0, nil
}

// FindListedSpellings returns the active and expired values on any buyer list for which sale.ListBuyerSpellings
// includes canonical. It does a full scan of those lists.
func (store ErasureStore) FindListedSpellings(ctx context.Context, canonicalBuyer string) ([]string, error) {
	// An ASCII spelling contains the letters and digits of canonical in order. LIKE ignores case in latin1.
	var pattern strings.Builder
	for _, character := range canonicalBuyer {
		if character <= unicode.MaxASCII && (unicode.IsLetter(character) || unicode.IsDigit(character)) {
			pattern.WriteString("%" + string(character))
		}
	}
	var values []string
	err := store.db.SelectContext(ctx, &values, "SELECT value FROM list_entries WHERE (list IN (?, ?) OR list LIKE ?)"+
		" AND (CONVERT(value USING latin1) LIKE ? OR CHAR_LENGTH(CONVERT(value USING utf8mb4)) <> LENGTH(value))",
		string(accesslist.BlockedBuyers), string(accesslist.AllowedBuyers), string(accesslist.NewInvitationList("%")),
		pattern.String()+"%")
	return slices.DeleteFunc(values, func(value string) bool {
		return !slices.Contains(sale.ListBuyerSpellings(value), canonicalBuyer)
	}), err
}

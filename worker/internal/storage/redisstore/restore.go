package redisstore

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

// saleIndexKey is the set of projected sale ids. It avoids a SCAN for the sales missing from a restored ledger.
const saleIndexKey = "seckill:sales"

// formatLastChange returns the "last_change" field of the sale's hash.
func formatLastChange(currentSale *sale.Sale, lastOrder *sale.Order) string {
	return fmt.Sprint(lastOrder.ID, " ", lastOrder.Version, " ", currentSale.Clock.UnixMilli())
}

// parseLastChange does not modify checkpoint if text is empty or malformed.
func parseLastChange(text string, checkpoint *sale.Checkpoint) {
	var idText string
	var version, clockMillis int64
	if _, err := fmt.Sscan(text, &idText, &version, &clockMillis); err != nil {
		return
	}
	if id, err := sale.ParseOrderID(idText); err == nil {
		checkpoint.LastOrder, checkpoint.LastOrderVersion = id, version
		checkpoint.LastClock = time.UnixMilli(clockMillis)
	}
}

// QuarantineSale makes the sale's projection read-only until ResetProjection is called with a quarantined checkpoint.
// It has no effect if the current epoch differs from epoch.
func (s *Store) QuarantineSale(ctx context.Context, saleID, epoch string) error {
	return s.RunScript(ctx, "quarantine", saleID, map[string]string{"epoch": epoch}, &struct{}{})
}

// ScanOrders calls visit with each page of the sale's projected orders in epoch. Pages may contain duplicates.
func (s *Store) ScanOrders(ctx context.Context, saleID, epoch string, visitOrders func([]sale.LostOrder) error) error {
	node, err := s.findSaleNode(ctx, saleID)
	if err != nil {
		return err
	}
	keyPrefix := formatSaleKey(saleID) + lua.Wire.Keys.Buyer
	return s.scanKeys(ctx, saleID, node, keyPrefix+"*", func(keys []string) error {
		var records []string
		err := s.executeCommands(ctx, saleID, func(ctx context.Context, _ rueidis.Client) (err error) {
			command := node.B().Mget().Key(append(keys, formatSaleKey(saleID)+lua.Wire.Keys.Guard)...).Build()
			records, err = node.Do(ctx, command).AsStrSlice()
			return err
		})
		if err != nil {
			return err
		}
		var orders []sale.LostOrder
		for i, key := range keys {
			entries, isCurrent := strings.CutPrefix(records[i], epoch+";")
			if !isCurrent {
				continue
			}
			for entry := range strings.SplitSeq(entries, ";") {
				order, err := wire.ParseLostOrder(strings.TrimPrefix(key, keyPrefix), entry)
				if err != nil {
					slog.Error("skipping an unreadable entry in Redis", "sale", saleID, "entry", entry, "error", err)
				} else if order.State != sale.Queued {
					orders = append(orders, order)
				}
			}
		}
		return visitOrders(orders)
	})
}

// ListIndexedSales returns the ids that IndexSales has added.
func (s *Store) ListIndexedSales(ctx context.Context) (saleIDs []string, err error) {
	err = s.executeCommands(ctx, saleIndexKey, func(ctx context.Context, client rueidis.Client) (err error) {
		saleIDs, err = client.Do(ctx, client.B().Smembers().Key(saleIndexKey).Build()).AsStrSlice()
		return err
	})
	return saleIDs, err
}

// IndexSales adds ids to the index of projected sales.
func (s *Store) IndexSales(ctx context.Context, saleIDs []string) error {
	if len(saleIDs) == 0 {
		return nil
	}
	return s.executeCommands(ctx, saleIndexKey, func(ctx context.Context, client rueidis.Client) error {
		return client.Do(ctx, client.B().Sadd().Key(saleIndexKey).Member(saleIDs...).Build()).Error()
	})
}

// UnindexSale removes an id from the index of projected sales.
func (s *Store) UnindexSale(ctx context.Context, saleID string) error {
	return s.executeCommands(ctx, saleIndexKey, func(ctx context.Context, client rueidis.Client) error {
		return client.Do(ctx, client.B().Srem().Key(saleIndexKey).Member(saleID).Build()).Error()
	})
}

package redisstore

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/redis/rueidis"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

// GetBuyerOrderIDs returns the order ids in buyer's record, including queued orders. The record's epoch may be stale.
func (s *Store) GetBuyerOrderIDs(ctx context.Context, saleID, buyer string) ([]sale.OrderID, error) {
	var record string
	err := s.executeCommands(ctx, saleID, func(ctx context.Context, client rueidis.Client) (err error) {
		key := formatSaleKey(saleID) + lua.Wire.Keys.Buyer + buyer
		record, err = client.Do(ctx, client.B().Get().Key(key).Build()).ToString()
		if rueidis.IsRedisNil(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var ids []sale.OrderID
	// The record is "epoch;entry;entry", and each entry starts with its order's id.
	for _, entry := range strings.Split(record, ";")[1:] {
		id, err := sale.ParseOrderID(entry[:min(len(entry), hex.EncodedLen(len(sale.OrderID{})))])
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

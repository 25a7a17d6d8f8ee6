package redisstore

import (
	"context"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"seckill/lua"
)

// maxRecountClaims limits the work of RecountClaims. More claims are pending only at peak load, when a leaked unit
// has no effect yet.
const maxRecountClaims = 1000

// RecountClaims describes each difference between the sale's claim counters and its pending claims.
func (s *Store) RecountClaims(ctx context.Context, saleID string) ([]string, error) {
	var reply struct {
		Differences []string `json:"differences"`
	}
	err := s.RunScript(ctx, "recount", saleID, map[string]int{"max_claims": maxRecountClaims}, &reply)
	return reply.Differences, err
}

// BuyerRecords is an atomic read of some buyers' projected orders. Epoch is empty while the projection is not current.
type BuyerRecords struct {
	Epoch  string `json:"epoch"`
	Cursor int64  `json:"cursor"`
	// BuyerLogBytes is the length of the buyer log, in bytes.
	BuyerLogBytes int `json:"logged"`
	// Records has each buyer's entries, without claims, joined by semicolons.
	Records []string `json:"records"`
	// MismatchedOrderID is the id of an order whose bit in a waitlist bitmap is incorrect, or empty.
	MismatchedOrderID string `json:"bitmap_mismatch_order_id"`
}

// GetBuyerRecords reads the records of up to MaxBatchSize buyers.
func (s *Store) GetBuyerRecords(ctx context.Context, saleID string, buyers []string) (records BuyerRecords, err error) {
	err = s.RunScript(ctx, "records", saleID, map[string]any{"buyers": append([]string{}, buyers...)}, &records)
	return records, err
}

const hashBytes = 4

// GetBuyerLog returns the hashes in the first byteCount bytes of a sale's buyer log. It stops at a missing chunk.
func (s *Store) GetBuyerLog(ctx context.Context, saleID string, byteCount int) ([]uint32, error) {
	hashes := make([]uint32, 0, byteCount/hashBytes)
	for chunkIndex := 0; len(hashes) < cap(hashes); chunkIndex++ {
		var chunk []byte
		err := s.executeCommands(ctx, saleID, func(ctx context.Context, client rueidis.Client) (err error) {
			key := formatSaleKey(saleID) + lua.Wire.Keys.Log + strconv.Itoa(chunkIndex)
			chunk, err = client.Do(ctx, client.B().Getrange().Key(key).Start(0).End(-1).Build()).AsBytes()
			return err
		})
		if err != nil || len(chunk) == 0 {
			return hashes, err
		}
		for ; len(chunk) >= hashBytes && len(hashes) < cap(hashes); chunk = chunk[hashBytes:] {
			hashes = append(hashes, binary.LittleEndian.Uint32(chunk))
		}
	}
	return hashes, nil
}

// IsCorruptionError reports whether a script raised a runtime error on the data in the sale's keys.
// This excludes a full, loading or read-only Redis, which rejects a script before running it.
func IsCorruptionError(err error) bool {
	serverError, ok := errors.AsType[*rueidis.RedisError](err)
	return ok && strings.Contains(serverError.Error(), "user_script")
}

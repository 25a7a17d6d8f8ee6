package redisstore

import (
	"context"
	"time"

	"github.com/redis/rueidis"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

// maxSweepClaims limits the claims that one SweepPending call examines.
const maxSweepClaims = 1000

// SweepPage is the result of one SweepPending call.
type SweepPage struct {
	// Overdue are the messages that contain a claim that is still pending.
	Overdue []string `json:"overdue,omitempty"`
	HasMore bool     `json:"more"`
	// ThroughMillis is the sweep's upper timestamp bound, so that it terminates while reservations continue.
	ThroughMillis int64 `json:"through_ms,omitempty"`
}

// SweepPending returns the next page of pending messages that are at least minAge old.
// The caller must commit the claims in previous.Overdue first.
func (s *Store) SweepPending(
	ctx context.Context, saleID string, minAge time.Duration, previousPage SweepPage,
) (nextPage SweepPage, err error) {
	request := map[string]any{"age_ms": minAge.Milliseconds(), "max_claims": maxSweepClaims, "previous": previousPage}
	err = s.RunScript(ctx, "sweep", saleID, request, &nextPage)
	return nextPage, err
}

// ListSalesWithPendingClaims returns the saleIDs that have pending messages. On error the result may be partial.
func (s *Store) ListSalesWithPendingClaims(ctx context.Context, saleIDs []string) (pendingSaleIDs []string, err error) {
	hasPending := make([]bool, len(saleIDs))
	err = s.querySales(ctx, saleIDs, func(builder rueidis.Builder, key string) rueidis.Completed {
		return builder.Exists().Key(key + lua.Wire.Keys.Pending).Build()
	}, func(i int, reply rueidis.RedisResult) (err error) {
		hasPending[i], err = reply.AsBool()
		return err
	})
	for i, id := range saleIDs {
		if hasPending[i] {
			pendingSaleIDs = append(pendingSaleIDs, id)
		}
	}
	return pendingSaleIDs, err
}

// FindClaim returns the sale's pending claim with id, or nil.
func (s *Store) FindClaim(ctx context.Context, saleID string, id sale.OrderID) (*sale.Claim, error) {
	var reply struct {
		Message string `json:"message"`
	}
	if err := s.RunScript(ctx, "find", saleID, map[string]any{"id": id}, &reply); err != nil || reply.Message == "" {
		return nil, err
	}
	_, claims, err := wire.DecodeClaims([]byte(reply.Message))
	for i := range claims {
		if claims[i].ID == id {
			return &claims[i], nil
		}
	}
	return nil, err
}

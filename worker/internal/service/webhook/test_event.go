package webhook

import (
	"context"
	"crypto/rand"
	"time"

	"seckill/worker/internal/domain/sale"
)

// SendTestEvent sends one signed test message. Its order is rejected, so that a shop that ignores Event.Test does not
// ship it.
func (e *Endpoint) SendTestEvent(ctx context.Context) error {
	now := time.Now().UTC().Truncate(time.Millisecond)
	order := sale.OrderView{
		Sale: "seckill-doctor", Item: "none", Quantity: 1, Buyer: "seckill-doctor",
		LineItems: []sale.LineItemView{{Item: "none", Quantity: 1}},
		State:     sale.Rejected, Reason: sale.SoldOut,
		Version: 1, CreatedAt: now, UpdatedAt: now, Test: true,
	}
	_, _ = rand.Read(order.ID[:]) // crypto/rand.Read never returns an error
	return e.sendEvent(ctx, order)
}

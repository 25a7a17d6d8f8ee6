package rehearsal

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/loadgen"
)

const (
	// One in refundPeriod paid orders of several units is refunded in part.
	refundPeriod = 10
	// shopReference identifies every payment and refund. A reference is unique only within its order.
	shopReference = "rehearsal"
)

// getRefundedLineItem returns what a partial refund of the buyer's order returns: one unit of the last line item.
func (b *buyer) getRefundedLineItem() sale.ItemQuantity {
	return sale.ItemQuantity{Item: b.lineItems[len(b.lineItems)-1].Item, Quantity: 1}
}

func (sim *simulation) reportPayment(ctx context.Context, id sale.OrderID, _ *buyer) error {
	_, err := sim.Admin.PayOrder(ctx, id, shopReference)
	return err
}

func (sim *simulation) reportRefund(ctx context.Context, id sale.OrderID, buyer *buyer) error {
	refund := sale.Refund{Reference: shopReference, LineItems: cart{buyer.getRefundedLineItem()}}
	_, err := sim.Admin.RefundOrder(ctx, id, refund)
	return err
}

// sendShopRequests calls the admin API for each due buyer in the stage from, as a shop does.
func (sim *simulation) sendShopRequests(
	ctx context.Context, kind string, initialStage stage, sendRequest func(context.Context, sale.OrderID, *buyer) error,
) error {
	buyers := sim.selectDueBuyers(len(sim.buyers), initialStage)
	if len(buyers) == 0 {
		return ctx.Err()
	}
	run := loadgen.Result{StartedAt: time.Now(), Outcomes: map[loadgen.Outcome]int{}}
	var workers sync.WaitGroup
	for chunk := range slices.Chunk(buyers, len(buyers)/sim.Connections+1) {
		workers.Go(func() {
			for _, simulatedBuyer := range chunk {
				id, _ := sale.ParseOrderID(simulatedBuyer.order) // The API rejects an invalid id, and the error is counted.
				startedAt := time.Now()
				err := sendRequest(ctx, id, simulatedBuyer)
				if ctx.Err() != nil {
					return
				}
				elapsed := time.Since(startedAt)
				sim.mutex.Lock()
				recordShopResponse(&run, elapsed, err)
				sim.handleShopResponse(simulatedBuyer, err)
				sim.mutex.Unlock()
			}
		})
	}
	workers.Wait()
	run.Elapsed = time.Since(run.StartedAt)
	sim.counts[kind].addRunResult(&run)
	return ctx.Err()
}

func recordShopResponse(run *loadgen.Result, elapsed time.Duration, err error) {
	outcome := loadgen.Outcome{Status: http.StatusOK}
	if problem, isProblem := errors.AsType[*adminapi.Problem](err); isProblem {
		outcome = loadgen.Outcome{Status: problem.Status, Code: problem.Code}
	} else if err != nil {
		run.FailedCount++
		return
	}
	run.Outcomes[outcome]++
	run.Latencies = append(run.Latencies, elapsed)
}

// handleShopResponse sets the next stage of a paying or refunding buyer. A request with an unknown outcome is retried.
func (sim *simulation) handleShopResponse(buyer *buyer, err error) {
	buyer.dueAt = time.Now().Add(retryDelay)
	switch isConflict := adminapi.HasStatus(err, http.StatusConflict); {
	case isConflict && buyer.stage == stagePaying:
		buyer.stage = stagePaidTooLate
	case isConflict:
		buyer.stage = stageRefundRejected
	case err != nil:
	case buyer.stage == stageRefunding:
		buyer.stage = stagePartlyRefunded
	case buyer.lineItems.countUnits() > 1:
		buyer.stage = stagePaid
		if sim.multiUnitPaymentCount%refundPeriod == 0 {
			buyer.stage = stageRefunding
		}
		sim.multiUnitPaymentCount++
	default:
		buyer.stage = stagePaid
	}
}

// unitRange bounds a unit count that requests with an unknown outcome may have changed.
type unitRange struct{ min, max int }

// countPaidUnits returns, by item id, the paid and unrefunded units according to the admin API's responses.
func (sim *simulation) countPaidUnits() map[string]unitRange {
	units := map[string]unitRange{}
	addUnits := func(minFactor, maxFactor int, lineItems ...sale.ItemQuantity) {
		for _, lineItem := range lineItems {
			sum := units[lineItem.Item]
			units[lineItem.Item] = unitRange{sum.min + minFactor*lineItem.Quantity, sum.max + maxFactor*lineItem.Quantity}
		}
	}
	for i := range sim.buyers {
		switch buyer := &sim.buyers[i]; buyer.stage {
		case stagePaying:
			addUnits(0, 1, buyer.lineItems...)
		case stagePaid, stageRefundRejected:
			addUnits(1, 1, buyer.lineItems...)
		case stageRefunding:
			addUnits(1, 1, buyer.lineItems...)
			addUnits(-1, 0, buyer.getRefundedLineItem())
		case stagePartlyRefunded:
			addUnits(1, 1, buyer.lineItems...)
			addUnits(-1, -1, buyer.getRefundedLineItem())
		default:
		}
	}
	return units
}

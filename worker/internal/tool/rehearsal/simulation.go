package rehearsal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/loadgen"
)

// stage is a simulated buyer's state. For a rejected buyer it is the error code or the order's reason.
type stage string

const (
	stageBuying      stage = "buying"
	stageQueued            = stage(sale.Queued)
	stageWaiting           = stage(sale.Waiting)
	stagePaying      stage = "paying"
	stageCancelling  stage = "cancelling"
	stagePaid        stage = "paid"
	stageCancelled   stage = "cancelled"
	stageAbandoned   stage = "walked_away"
	stagePaidTooLate stage = "paid_too_late"
	// stageNotOpen is also the first stage of a buyer who is not a member of the sale's presales.
	stageNotOpen = stage(sale.NotOpen)

	stageRefunding      stage = "refunding"
	stagePartlyRefunded stage = "partly_refunded"
	stageRefundRejected stage = "refund_rejected"
)

// shortageReasons are the rejections that returned units can reverse. A refund reverses even SoldOut.
var shortageReasons = []sale.Reason{sale.AllHeld, sale.WaitlistFull, sale.InsufficientStock, sale.SoldOut}

const (
	// A step sends at most batchSize purchases, so that winners poll and pay while other buyers still arrive.
	// batchSize adapts to the servers' throughput, to fit stepsPerHold steps into one hold.
	initialBatchSize, minBatchSize, maxBatchSize = 1000, 100, 10_000
	stepsPerHold                                 = 5
	// One in doubleClickPeriod buyers double-clicks. Per winnerActionPeriod winners, one abandons and one cancels.
	doubleClickPeriod, winnerActionPeriod = 5, 10
	// retryDelay is the delay after a transient error, and between the polls of a waiting buyer.
	retryDelay, queuedPollInterval = time.Second, 100 * time.Millisecond
	requestTimeout                 = 10 * time.Second
)

type buyer struct {
	loadgen.Buyer
	// choices has one cart, except in a draw. lineItems is the first, or the one that the draw selected.
	choices      []cart
	lineItems    cart
	doubleClicks bool
	stage        stage
	order        string
	// dueAt is the earliest time for the next step.
	dueAt time.Time
}

// simulation advances the buyers, one kind of request at a time.
type simulation struct {
	Plan
	saleID    string
	catalog   *catalog
	buyers    []buyer
	counts    map[string]*RequestStats
	batchSize int

	// mutex guards the buyers and the following fields while requests are in flight.
	mutex                              sync.Mutex
	holdCount, multiUnitPaymentCount   int
	releasedUnits, cumulativeHeldUnits quotaUnits
	fatalErr                           error
}

// selectDueBuyers returns up to maxCount buyers in these stages that are due, earliest first.
func (sim *simulation) selectDueBuyers(maxCount int, stages ...stage) (dueBuyers []*buyer) {
	now := time.Now()
	for i := range sim.buyers {
		simulatedBuyer := &sim.buyers[i]
		if slices.Contains(stages, simulatedBuyer.stage) && !simulatedBuyer.dueAt.After(now) {
			dueBuyers = append(dueBuyers, simulatedBuyer)
		}
	}
	slices.SortStableFunc(dueBuyers, func(a, simulatedBuyer *buyer) int { return a.dueAt.Compare(simulatedBuyer.dueAt) })
	return dueBuyers[:min(len(dueBuyers), maxCount)]
}

func (sim *simulation) countByStage() map[stage]int {
	counts := map[stage]int{}
	for i := range sim.buyers {
		counts[sim.buyers[i].stage]++
	}
	return counts
}

// runStep sends one batch of each kind of request.
func (sim *simulation) runStep(ctx context.Context) error {
	defer sim.adjustBatchSize(time.Now())
	var purchases []*buyer
	for _, b := range sim.selectDueBuyers(sim.batchSize, stageBuying) {
		purchases = append(purchases, b)
		if b.doubleClicks {
			purchases = append(purchases, b)
		}
	}
	buildPurchase := func(b *buyer) loadgen.Call { return buildPurchaseCall(sim.saleID, b.choices) }
	if err := sim.sendRequests(ctx, "buy", purchases, buildPurchase); err != nil {
		return err
	}
	buildPoll := func(*buyer) loadgen.Call { return loadgen.NewPollCall(sim.saleID) }
	if err := sim.sendRequests(ctx, "poll", sim.selectDueBuyers(2*sim.batchSize, stageQueued, stageWaiting),
		buildPoll); err != nil {
		return err
	}
	err := sim.sendRequests(ctx, "cancel", sim.selectDueBuyers(len(sim.buyers), stageCancelling),
		func(b *buyer) loadgen.Call {
			return loadgen.Call{Method: http.MethodPost, Path: "/v1/sales/" + sim.saleID + "/orders/" + b.order + "/cancel"}
		})
	if err != nil {
		return err
	}
	if err := sim.sendShopRequests(ctx, "pay", stagePaying, sim.reportPayment); err != nil {
		return err
	}
	return sim.sendShopRequests(ctx, "refund", stageRefunding, sim.reportRefund)
}

func (sim *simulation) adjustBatchSize(startedAt time.Time) {
	switch elapsed, targetDuration := time.Since(startedAt), sim.HoldDuration/stepsPerHold; {
	case elapsed > targetDuration:
		sim.batchSize = max(minBatchSize, sim.batchSize/2)
	case elapsed < targetDuration/2:
		sim.batchSize = min(maxBatchSize, sim.batchSize*3/2)
	}
}

func (sim *simulation) sendRequests(
	ctx context.Context, kind string, buyers []*buyer, buildCall func(*buyer) loadgen.Call,
) error {
	if len(buyers) == 0 {
		return nil
	}
	requests := make([]loadgen.Request, len(buyers))
	for i, b := range buyers {
		requests[i], b.dueAt = sim.Edge.PrepareRequests(buildCall(b), b.Buyer)[0], time.Now().Add(retryDelay)
	}
	// Each batch opens new connections, so small batches use few, to avoid exhausting ephemeral ports.
	load := loadgen.Load{
		Connections: min(sim.Connections, 1+len(requests)/10), RequestTimeout: requestTimeout, RunTimeout: sim.Timeout,
	}
	load.OnResponse = func(i, status int, body []byte) {
		sim.mutex.Lock()
		defer sim.mutex.Unlock()
		sim.handleResponse(buyers[i], kind, status, body)
	}
	run, err := sim.Edge.Run(ctx, load, requests)
	if run != nil {
		if ctx.Err() != nil {
			run.FailedCount = 0 // These requests were cancelled by ctx, not failed by the server.
		}
		sim.counts[kind].addRunResult(run)
	}
	return cmp.Or(sim.fatalErr, err)
}

// handleResponse sets the buyer's next stage from the edge's response. A request with no response is retried.
func (sim *simulation) handleResponse(b *buyer, kind string, status int, body []byte) {
	code, state := string(loadgen.FindStringField(body, "code")), sale.State(loadgen.FindStringField(body, "state"))
	if len(b.choices) > 1 && kind == "poll" && (state == sale.Held || state == sale.Waiting) {
		sim.readLineItems(b, body)
	}
	switch {
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError || code == "not_invited":
	case status == http.StatusConflict:
		if b.stage == stageBuying {
			b.stage = stage(code)
		}
	case status >= http.StatusMultipleChoices:
		sim.fatalErr = fmt.Errorf("the edge responded to a %s request with %d %s: %s",
			kind, status, code, loadgen.FindStringField(body, "detail"))
	case kind == "cancel":
		b.stage = stageCancelled
	case kind == "buy":
		b.stage, b.dueAt = stageQueued, time.Time{}
	case state == "none": // Redis has lost the claim
		b.stage = stageBuying
	case state == sale.Queued:
		b.dueAt = time.Now().Add(queuedPollInterval)
	case state == sale.Held:
		b.stage, b.order, b.dueAt = sim.chooseWinnerAction(b), string(loadgen.FindStringField(body, "id")), time.Time{}
	default:
		b.stage = stage(cmp.Or(string(loadgen.FindStringField(body, "reason")), string(state)))
	}
}

// readLineItems sets b.lineItems from the order in body, because a draw may have selected any of the buyer's choices.
func (sim *simulation) readLineItems(buyer *buyer, body []byte) {
	var order struct {
		LineItems cart `json:"line_items"`
	}
	err := json.Unmarshal(body, &order)
	index := slices.IndexFunc(buyer.choices, func(choice cart) bool { return slices.Equal(choice, order.LineItems) })
	if err != nil || index < 0 {
		sim.fatalErr = fmt.Errorf("the edge returned an order that matches none of the choices %v: %s", buyer.choices, body)
		return
	}
	buyer.lineItems = buyer.choices[index]
}

// chooseWinnerAction returns the stage of a new holder. Holders of returned units all pay, so that the rehearsal ends.
func (sim *simulation) chooseWinnerAction(buyer *buyer) stage {
	sim.holdCount++
	sim.catalog.addDemand(sim.cumulativeHeldUnits, 1, buyer.lineItems...)
	for _, lineItem := range buyer.lineItems {
		for _, key := range sim.catalog.itemsByID[lineItem.Item].quotaKeys {
			if sim.cumulativeHeldUnits[key] > sim.releasedUnits[key] {
				return stagePaying
			}
		}
	}
	switch sim.holdCount % winnerActionPeriod {
	case 2:
		return stageAbandoned
	case 4:
		return stageCancelling
	}
	return stagePaying
}

// mapQuotas returns count of each quota of s. An item's counts stand in for those of its own stock: they are the
// minimum over its quotas, all of which an order of the item needs.
func mapQuotas(currentSale *adminapi.Sale, countUnits func(adminapi.Counts) int) quotaUnits {
	units := quotaUnits{}
	for _, quota := range currentSale.Quotas {
		units[sale.NewSharedQuotaKey(quota.ID)] = countUnits(quota.Counts)
	}
	for _, item := range currentSale.Items {
		units[sale.QuotaKey(item.ID)] = countUnits(item.Counts)
	}
	return units
}

// retryRejectedBuyers returns rejected buyers to the buying stage while units are available. As on the sale page, a
// buyer whose cart does not fit orders the part that does.
func (sim *simulation) retryRejectedBuyers(currentSale *adminapi.Sale) {
	availableUnits := mapQuotas(currentSale, func(counts adminapi.Counts) int { return counts.Available - counts.Waiting })
	for i := range sim.buyers {
		if buyer := &sim.buyers[i]; buyer.stage == stageBuying || buyer.stage == stageQueued {
			sim.catalog.addDemand(availableUnits, -1, buyer.lineItems...)
		}
	}
	for i := range sim.buyers {
		buyer := &sim.buyers[i]
		if !slices.Contains(shortageReasons, sale.Reason(buyer.stage)) {
			continue
		}
		if part := sim.catalog.allocateAvailableUnits(availableUnits, buyer.lineItems); len(part) > 0 {
			buyer.stage, buyer.choices, buyer.lineItems = stageBuying, []cart{part}, part
		}
	}
}

// admitBuyers moves the buyers in the stage from to the buying stage, and spaces their arrivals by Plan.Rate.
func (sim *simulation) admitBuyers(initialStage stage) {
	now, arrivalCount := time.Now(), 0
	for i := range sim.buyers {
		buyer := &sim.buyers[i]
		if buyer.stage != initialStage {
			continue
		}
		buyer.stage = stageBuying
		if sim.Rate > 0 {
			buyer.dueAt = now.Add(time.Duration(arrivalCount) * time.Second / time.Duration(sim.Rate))
		}
		arrivalCount++
	}
	// batchSize grows during a presale's short steps, and one batch of all the arrivals could outlast a hold.
	if arrivalCount > initialBatchSize {
		sim.batchSize = min(sim.batchSize, initialBatchSize)
	}
}

func (sim *simulation) countWaitingUnits() (units int) {
	for i := range sim.buyers {
		if buyer := &sim.buyers[i]; buyer.stage == stageWaiting {
			units += buyer.lineItems.countUnits()
		}
	}
	return units
}

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// The checker is independent of the product's code, counters and audit. Its inputs are the rows of `orders` and the
// responses that the load generator recorded.

const (
	chaosHoldDuration = time.Second
	chaosBuyerLimit   = 2
)

type timeRange struct{ start, end time.Time }

// invariantChecker compares one sale's rows with its recorded responses.
type invariantChecker struct {
	*saleHistory
	rows     []*orderRow
	rowsByID map[string]*orderRow
	// dataLossWindows are the time ranges in which a fault deleted data from Redis.
	dataLossWindows []timeRange
	// violations are messages, each prefixed with the invariant's name.
	violations []string
}

func (c *invariantChecker) addViolation(invariant, format string, args ...any) {
	c.violations = append(c.violations, invariant+": sale "+c.id+": "+fmt.Sprintf(format, args...))
}

// checkInvariants returns the violations of a sale whose buyer sessions have all ended.
func checkInvariants(history *saleHistory, rows []*orderRow, dataLossWindows []timeRange) []string {
	checker := &invariantChecker{
		saleHistory: history, rows: rows, rowsByID: map[string]*orderRow{}, dataLossWindows: dataLossWindows,
	}
	for _, row := range rows {
		checker.rowsByID[row.ID] = row
	}
	checker.checkStock()
	checker.checkBuyerLimits()
	checker.checkRefunds()
	checker.checkWaitlistOrder()
	checker.checkShortageErrors()
	checker.checkRowsHaveRequests()
	lastRecords := map[string]*requestRecord{}
	for _, record := range history.listRecords() {
		checker.checkResponse(record)
		if record.action != "buy" || lastRecords[record.ID] == nil {
			lastRecords[cmp.Or(record.orderID, record.ID)] = record
		}
	}
	for id, record := range lastRecords {
		isUnresolved := record.isRetryable() || record.State == "queued" || record.State == "waiting"
		if id != "" && record.action != "buy" && isUnresolved {
			checker.addViolation("no final state", "the last response was %s", record)
		}
	}
	return checker.violations
}

func computePeakItemUnits(rows []*orderRow, itemIDs []string) int {
	var intervals []unitInterval
	for _, row := range rows {
		intervals = append(intervals, row.listIntervals(itemIDs)...)
	}
	return computePeakUnits(intervals)
}

// checkStock recomputes every quota, and the number of open holds, over the whole run.
func (c *invariantChecker) checkStock() {
	for _, quota := range c.quotas {
		if peak := computePeakItemUnits(c.rows, quota.itemIDs); peak > quota.stock {
			c.addViolation("oversold", "expected at most %d units of %s held or paid at once, got %d",
				quota.stock, quota.id, peak)
		}
	}
	var holdIntervals []unitInterval
	for _, row := range c.rows {
		if row.ExpiresAt > 0 {
			holdIntervals = append(holdIntervals, unitInterval{row.HeldAt, row.getHoldExpiry(), 1})
		}
	}
	if peak := computePeakUnits(holdIntervals); c.maxHolds > 0 && peak > c.maxHolds {
		c.addViolation("oversold", "expected at most %d open holds, got %d", c.maxHolds, peak)
	}
}

func (c *invariantChecker) checkBuyerLimits() {
	rowsByBuyer := map[string][]*orderRow{}
	for _, row := range c.rows {
		rowsByBuyer[row.Buyer] = append(rowsByBuyer[row.Buyer], row)
	}
	for buyer, rows := range rowsByBuyer {
		for _, itemIDs := range [][]string{{defaultItemID}, chaosPassIDs, {chaosAddOnID}} {
			if peak := computePeakItemUnits(rows, itemIDs); peak > chaosBuyerLimit {
				c.addViolation("oversold", "expected at most %d units of %s for %s, got %d", chaosBuyerLimit, itemIDs, buyer, peak)
			}
		}
		c.checkAddOns(rows)
	}
}

// checkWaitlistOrder requires unique sequence numbers, and FIFO order among the orders that need the same quotas.
func (c *invariantChecker) checkWaitlistOrder() {
	promotedRows := slices.DeleteFunc(slices.Clone(c.rows), func(row *orderRow) bool {
		return row.SequenceNumber == 0 || row.ExpiresAt == 0
	})
	slices.SortFunc(promotedRows, func(a, b *orderRow) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	previousByGroup := map[string]*orderRow{}
	for i, currentRow := range promotedRows {
		if i > 0 && promotedRows[i-1].SequenceNumber == currentRow.SequenceNumber {
			c.addViolation("out of order", "%+v has the sequence number of %+v", *currentRow, *promotedRows[i-1])
		}
		group := ""
		for _, quota := range c.quotas {
			if units, _ := countUnits(currentRow.lineItems, quota.itemIDs); units > 0 {
				group += quota.id + " "
			}
		}
		if previousRow := previousByGroup[group]; previousRow != nil && currentRow.HeldAt < previousRow.HeldAt {
			c.addViolation("out of order", "%+v was held before %+v", *currentRow, *previousRow)
		}
		previousByGroup[group] = currentRow
	}
}

// findShortageTimes returns the first time at which quota was fully paid, and the first at which so many of its units
// had been claimed that a request could be short.
func (c *invariantChecker) findShortageTimes(quota chaosQuota) (paidAt, claimedAt int64) {
	var paid, claimed []unitInterval
	addClaim := func(timestamp int64, lineItems []cartLine) {
		units, _ := countUnits(lineItems, quota.itemIDs)
		claimed = append(claimed, unitInterval{timestamp, maxTimestamp, units})
	}
	for _, row := range c.rows {
		addClaim(row.CreatedAt, row.lineItems)
		// A payment can precede a refund that has the same timestamp.
		paid = append(paid, row.listPaidIntervals(quota.itemIDs, 1)...)
	}
	for _, record := range c.listRecords() {
		mayHaveReserved := record.action == "buy" && (record.status == 0 || record.status == http.StatusAccepted)
		if mayHaveReserved && c.rowsByID[record.ID] == nil {
			addClaim(record.sentAt.UnixMilli(), record.cart) // Redis may have counted this claim and then lost it.
		}
	}
	return findFirstTimeWithUnits(paid, quota.stock), findFirstTimeWithUnits(claimed, quota.stock-chaosBuyerLimit+1)
}

// checkShortageErrors requires a quota of the named item to be fully paid before a sold_out response, and to be
// claimed before any other shortage response.
func (c *invariantChecker) checkShortageErrors() {
	paidTimes, claimedTimes := map[string][]int64{}, map[string][]int64{}
	for _, quota := range c.quotas {
		paidAt, claimedAt := c.findShortageTimes(quota)
		for _, itemID := range quota.itemIDs {
			paidTimes[itemID], claimedTimes[itemID] = append(paidTimes[itemID], paidAt), append(claimedTimes[itemID], claimedAt)
		}
	}
	for _, record := range c.listRecords() {
		itemID := cmp.Or(record.RejectedItem, record.Item)
		if itemID == "" && len(record.cart) == 1 {
			itemID = record.cart[0].Item
		}
		isBeforeResponse := func(timestamp int64) bool { return timestamp <= record.receivedAt.UnixMilli() }
		switch cmp.Or(record.Code, record.Reason) {
		case "sold_out":
			if !slices.ContainsFunc(paidTimes[itemID], isBeforeResponse) {
				c.addViolation("false sold out", "no quota of item %q was fully paid at %s", itemID, record)
			}
		case "all_held", "insufficient_stock", "line_full":
			if !slices.ContainsFunc(claimedTimes[itemID], isBeforeResponse) {
				c.addViolation("false sold out", "no quota of item %q was fully claimed at %s", itemID, record)
			}
		}
	}
}

// checkRowsHaveRequests allows one order for each Idempotency-Key, and none for a key whose responses were only
// rejections or an existing order. Any request may create a rejected/conflict row instead, which voids a reservation
// that timed out.
func (c *invariantChecker) checkRowsHaveRequests() {
	rowQuota, orderQuota := map[string]int{}, map[string]int{}
	orderingKeys, payments := map[string]bool{}, map[string]bool{}
	for _, record := range c.listRecords() {
		if record.action == "pay" {
			payments[record.orderID] = true
		}
		if record.action != "buy" {
			continue
		}
		rowQuota[record.buyer]++
		mayCreateOrder := record.status == http.StatusCreated || record.status == http.StatusAccepted || record.isRetryable()
		if mayCreateOrder && !orderingKeys[record.idempotencyKey] {
			orderingKeys[record.idempotencyKey] = true
			orderQuota[record.buyer]++
		}
	}
	for _, row := range c.rows {
		rowQuota[row.Buyer]--
		if row.State != "rejected" || row.Reason != "conflict" {
			orderQuota[row.Buyer]--
		}
		if rowQuota[row.Buyer] < 0 || orderQuota[row.Buyer] < 0 || (row.State == "paid" && !payments[row.ID]) {
			c.addViolation("unrequested order", "no request matches %+v", *row)
		}
	}
}

// allowedLaterStates maps the state in a response to the states that the row may have afterwards.
var allowedLaterStates = map[string]string{
	"waiting": "waiting held paid expired cancelled rejected",
	"held":    "held paid expired cancelled",
	"expired": "expired paid cancelled",
	"paid":    "paid", "cancelled": "cancelled", "rejected": "rejected",
}

// expectedCodes are the error codes that are valid for the simulated buyers' requests.
var expectedCodes = []string{
	"all_held", "sold_out", "insufficient_stock", "limit_reached", "conflict", "not_found",
	"unavailable", "overloaded", "rate_limited",
}

func (c *invariantChecker) checkResponse(record *requestRecord) {
	row := c.rowsByID[cmp.Or(record.orderID, record.ID)]
	switch {
	case record.Code == "requirement_not_met" && len(record.cart) == 1 && record.cart[0].Item == chaosAddOnID:
	case record.Code != "" && !slices.Contains(expectedCodes, record.Code),
		record.Code == "not_found" && (record.action == "buy" || record.action == "pay"):
		c.addViolation("incorrect response", "unexpected code in %s", record)
	case record.Code == "not_found" && !c.isInDataLossWindow(record):
		c.addViolation("incorrect response", "not_found without Redis data loss in %s", record)
	case record.action == "pay" && record.status == http.StatusConflict && row != nil && row.Reference != "":
		c.addViolation("incorrect response", "%s, but the row is %+v", record, *row)
	case record.ID == "":
	case record.Buyer != record.buyer || (record.orderID != "" && record.ID != record.orderID):
		c.addViolation("incorrect response", "wrong buyer or order id in %s", record)
	case record.State == "queued":
		if row == nil && !c.isInDataLossWindow(record) {
			c.addViolation("no final state", "no row and no Redis data loss for %s", record)
		}
	case row == nil:
		c.addViolation("not durable", "no row for %s", record)
	case row.Buyer != record.Buyer, !row.hasLineItemsOf(record), row.Version < record.Version,
		!strings.Contains(allowedLaterStates[record.State], row.State),
		record.State == "held" && row.ExpiresAt == 0, record.State == "paid" && row.Reference != row.ID:
		c.addViolation("not durable", "%s, but the row is %+v", record, *row)
	case record.Rank != 0 && record.Rank != row.SequenceNumber:
		c.addViolation("out of order", "%s, but the row is %+v", record, *row)
	}
}

func (r *orderRow) hasLineItemsOf(record *requestRecord) bool {
	return (len(r.lineItems) > 1 || r.Quantity == record.Quantity) &&
		slices.EqualFunc(r.lineItems, record.LineItems, func(stored, reported cartLine) bool {
			return stored.Item == reported.Item && stored.Quantity == reported.Quantity
		})
}

func (c *invariantChecker) isInDataLossWindow(record *requestRecord) bool {
	return slices.ContainsFunc(c.dataLossWindows, func(window timeRange) bool {
		return record.receivedAt.After(window.start) && record.receivedAt.Before(window.end)
	})
}

// checkDraw compares each row's sequence number with its rank in ranking, the order ids from the published draw file.
// An entry that was cancelled before the draw needs no sequence number.
func checkDraw(saleID string, rows []*orderRow, ranking []string) []string {
	checker := &invariantChecker{saleHistory: &saleHistory{id: saleID}}
	ranks := map[string]int64{}
	for i, id := range ranking {
		ranks[id] = int64(i + 1)
	}
	for _, row := range rows {
		rank, isEntered := ranks[row.ID]
		delete(ranks, row.ID)
		switch {
		case row.SequenceNumber == 0:
			if isEntered && row.State != "cancelled" {
				checker.addViolation("out of order", "expected rank %d, got none in %+v", rank, *row)
			}
		case isEntered && row.SequenceNumber != rank:
			checker.addViolation("out of order", "expected rank %d, got %+v", rank, *row)
		case !isEntered && row.SequenceNumber <= int64(len(ranking)):
			checker.addViolation("out of order", "expected a late entry after rank %d, got %+v", len(ranking), *row)
		}
	}
	if len(ranks) > 0 {
		checker.addViolation("not durable", "%d published entries have no row", len(ranks))
	}
	return checker.violations
}

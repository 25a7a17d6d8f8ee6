package orders_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

func TestCartEdgeCases(t *testing.T) {
	runScenarios(t, map[string]func(*scenario){
		"one batch reserves each cart all or nothing":       checkBatchReservesAllOrNothing,
		"new orders take only the spare units":              checkNewOrdersTakeSpareUnits,
		"queued claims count toward a presale's cap":        checkQueuedClaimsFillPresale,
		"queued units follow an edit of the item":           checkQueuedUnitsFollowEdit,
		"a pending version 1 claim commits after a rebuild": checkPendingVersion1ClaimCommits,
		"no group bitmap outlives its orders or a reset":    checkGroupBitmapsAreDeleted,
		"a restore lists lost carts and refunds":            checkRestoreListsCartsAndRefunds,
		"the largest document is projected":                 checkLargestDocumentIsProjected,
	})
}

// applyConvention replaces the items with passes that share two days of stock units each, and an add-on.
func (s *scenario) applyConvention(stock int) {
	s.document.LimitPerBuyer, s.document.MaxLineItems = 4, 3
	s.document.Quotas = []sale.Quota{{ID: "sat", Stock: stock}, {ID: "sun", Stock: stock}}
	s.document.Items = []sale.Item{
		{ID: "sat", Name: "Saturday", Price: "60", Quotas: []string{"sat"}},
		{ID: "weekend", Name: "Weekend", Price: "100", Quotas: []string{"sat", "sun"}},
		{ID: "shirt", Name: "Shirt", Price: "20", Stock: new(stock), Requires: []string{"weekend"}},
	}
	s.applyDocument()
}

// reserveSelections reserves in one script call, for a new buyer each, and returns the results and the order ids.
func (s *scenario) reserveSelections(selections ...string) (results []string, ids []sale.OrderID) {
	var buyers []string
	var hashes []uint32
	for range selections {
		id := mustGet(sale.ParseOrderID(newOrderID()))
		ids, buyers, hashes = append(ids, id), append(buyers, id.String()), append(hashes, wire.HashBuyer(id.String()))
	}
	var reply struct{ Results []string }
	mustSucceed(s.redisStore.RunScript(s.t.Context(), "reserve", s.saleID, map[string]any{
		"sale": s.saleID, "max_backlog": 1000, "deadline_ms": time.Now().Add(time.Minute).UnixMilli(),
		"ids": ids, "buyers": buyers, "hashes": hashes, "items": selections,
		"quantities": slices.Repeat([]int{1}, len(ids)), "coupons": make([]string, len(ids)),
	}, &reply))
	return reply.Results, ids
}

// expectResults takes pairs of a selection and its expected result.
func (s *scenario) expectResults(pairs ...string) []sale.OrderID {
	s.t.Helper()
	var selections, expected []string
	for pair := range slices.Chunk(pairs, 2) {
		selections, expected = append(selections, pair[0]), append(expected, pair[1])
	}
	actual, ids := s.reserveSelections(selections...)
	if !slices.Equal(actual, expected) {
		s.t.Fatalf("%q: expected %q, got %q", selections, expected, actual)
	}
	return ids
}

// expectQueuedUnits checks every non-zero counter. A presale's key is its id after "!".
func (s *scenario) expectQueuedUnits(expected map[sale.QuotaKey]int) {
	s.t.Helper()
	counters, actual := mustGet(s.redisStore.GetCounters(s.t.Context(), s.saleID)), map[sale.QuotaKey]int{}
	for key, counts := range counters.Items {
		actual[key] = counts.Queued
	}
	for id, counts := range counters.Presales {
		actual[sale.QuotaKey("!"+id)] = counts.Queued
	}
	maps.DeleteFunc(actual, func(_ sale.QuotaKey, units int) bool { return units == 0 })
	if !maps.Equal(actual, expected) {
		s.t.Fatalf("expected the queued units %v, got %v", expected, actual)
	}
	s.checkAudit()
}

func (s *scenario) sweepAllClaims() { mustGet(s.orderService.SweepClaims(s.t.Context(), s.saleID, 0)) }

func checkBatchReservesAllOrNothing(s *scenario) {
	s.applyConvention(4)
	s.expectResults(
		"weekend*1+shirt*3", "queued",
		"weekend*1+shirt*3", "insufficient_stock:shirt",
		"sat*2+weekend*2", "insufficient_stock:weekend",
		"sat*1+gone*1", "not_found:gone",
		"sat*1+shirt*1", "requirement_not_met:shirt",
		"sat*3+weekend*2", "limit_per_buyer:weekend",
		"sat*2+weekend*1", "queued",
		"weekend", "all_held:weekend",
	)
	s.expectQueuedUnits(map[sale.QuotaKey]int{"@sat": 4, "@sun": 2, "shirt": 3})
	s.sweepAllClaims()
	s.expectQueuedUnits(nil)
}

func checkNewOrdersTakeSpareUnits(s *scenario) {
	s.document.WaitingList = true
	s.applyConvention(3)
	s.expectResults("sat*3", "queued", "weekend", "queued", "weekend", "queued", "weekend", "queued")
	s.sweepAllClaims()
	// Three orders wait for Sunday's three units, but only the first of them reserves one. Without the waitlist, a
	// request that does not fit is rejected.
	s.document.WaitingList = false
	sunday := sale.Item{ID: "sun", Name: "Sunday", Price: "60", Quotas: []string{"sun"}}
	s.document.Items = append(s.document.Items, sunday)
	s.applyDocument()
	ids := s.expectResults("sun", "queued", "sun", "queued", "sun", "all_held:sun")
	s.sweepAllClaims()
	for _, id := range ids[:2] {
		if order := mustGet(s.orderService.GetOrder(s.t.Context(), id)); order.State != sale.Held {
			s.t.Errorf("expected a hold, got %+v", order)
		}
	}
}

func (s *scenario) schedulePresales() {
	s.document.Presales = []sale.Presale{
		{ID: "members", OpensAt: s.document.OpensAt, MaxUnits: 2}, {ID: "press", OpensAt: s.document.OpensAt, MaxUnits: 1},
	}
	s.document.OpensAt = time.Now().Add(30 * time.Minute)
}

func checkQueuedClaimsFillPresale(s *scenario) {
	s.schedulePresales()
	s.applyConvention(10)
	first := s.expectResults("sat", "not_open", "sat!unknown", "not_open", "weekend*1+shirt*3!press!members", "queued")
	second := s.expectResults(
		"sat*1+weekend*1!members", "not_open",
		"sat!members!press", "queued",
		"sat!members!press", "queued",
		"sat!members!press", "not_open",
	)
	s.sweepAllClaims()
	s.expectResults("sat!members!press", "not_open")
	for id, expected := range map[sale.OrderID]string{first[2]: "members", second[1]: "members", second[2]: "press"} {
		order := mustGet(s.orderService.GetOrder(s.t.Context(), id))
		if order.State != sale.Held || order.Presale != expected {
			s.t.Errorf("expected a hold in the presale %s, got %+v", expected, order)
		}
	}
}

func checkQueuedUnitsFollowEdit(s *scenario) {
	s.schedulePresales()
	s.applyConvention(10)
	s.expectResults("weekend*1+shirt*3!members", "queued", "sat!press", "queued")
	s.expectQueuedUnits(map[sale.QuotaKey]int{"@sat": 2, "@sun": 1, "shirt": 3, "!members": 1, "!press": 1})

	s.document.Items = []sale.Item{
		{ID: "weekend", Name: "Weekend", Price: "100", Stock: new(5)},
		{ID: "shirt", Name: "Shirt", Price: "20", Quotas: []string{"sun"}},
	}
	s.applyDocument()
	s.expectQueuedUnits(map[sale.QuotaKey]int{"@sun": 3, "weekend": 1, "!members": 4})
	s.sweepAllClaims()
	s.expectQueuedUnits(nil)
	s.applyConvention(10)
	s.expectQueuedUnits(nil)
}

func checkPendingVersion1ClaimCommits(s *scenario) {
	id, key := newOrderID(), "seckill:{"+s.saleID+"}"
	message := fmt.Sprintf(`{"v":1,"sale":%q,"at":%d,"prices":{"a":"900"},"ids":[%q],"buyers":["ann"],"items":["a"],`+
		`"quantities":[1],"coupons":[""]}`, s.saleID, time.Now().UnixMilli()-1, id)
	mustSucceed(s.runRedisCommand("RPUSH", key+":pending", message).Error())
	mustSucceed(s.runRedisCommand("HSET", key, "format", "2", "ready", "2", "queued:a", "1", "backlog", "1").Error())
	mustGet(s.newProjector().CatchUp(s.t.Context(), s.saleID))
	s.sweepAllClaims()
	if record := s.getBuyerRecord("ann"); !strings.HasPrefix(record, id+",held,a,1,,,,1,9.00,") {
		s.t.Errorf("expected a hold at the claim's price, got %q", record)
	}
	s.expectQueuedUnits(nil)
}

func checkGroupBitmapsAreDeleted(s *scenario) {
	ctx := s.t.Context()
	listKeys := func(pattern string) []string {
		return mustGet(s.runRedisCommand("KEYS", "seckill:{"+s.saleID+"}"+pattern).AsStrSlice())
	}
	expectKeyCount := func(pattern string, expected int) {
		s.t.Helper()
		if keys := listKeys(pattern); len(keys) != expected {
			s.t.Fatalf("expected %d keys that match %s, got %q", expected, pattern, keys)
		}
	}
	s.document.WaitingList = true
	s.applyConvention(1)
	ids := s.expectResults("sat", "queued", "weekend", "queued", "sat", "queued", "weekend*1+shirt*1", "queued")
	s.sweepAllClaims()
	expectKeyCount(":line:*", 3)
	mustGet(s.orderService.CancelOrder(ctx, ids[1], nil, false))
	expectKeyCount(":line:*", 2)

	mustSucceed(s.runRedisCommand("SETBIT", listKeys(":line:*")[0], "100", "1").Error())
	if audit := mustGet(s.orderService.AuditSale(ctx, s.saleID)); audit.Status != sale.AuditDiffers {
		s.t.Errorf("expected the audit to find the extra bit, got %+v", audit)
	}
	// Redis misses this change, so it has a bitmap of a group that the ledger no longer lists.
	cancel := sale.NewCancelCommand(ids[2], sale.ByShop)
	cancel.Buyer = ids[2].String()
	_, _, err := s.database.Orders.CommitClaims(ctx, s.saleID, nil, []sale.Command{cancel})
	mustSucceed(err)
	mustSucceed(s.newProjector().ResetProjection(ctx, s.saleID))
	expectKeyCount(":line*", 0)
	mustGet(s.newProjector().CatchUp(ctx, s.saleID))
	expectKeyCount(":line:*", 1)
	mustSucceed(s.redisStore.RemoveSale(ctx, s.saleID))
	expectKeyCount("*", 0)
}

func checkRestoreListsCartsAndRefunds(s *scenario) {
	ctx := s.t.Context()
	s.applyConvention(10)
	payAndRefund := func(id sale.OrderID, item string) sale.OrderView {
		mustGet(s.orderService.PayOrder(ctx, id, nil, "card"))
		refund := sale.Refund{Reference: "refund " + item, LineItems: []sale.ItemQuantity{{Item: item, Quantity: 1}}}
		return mustGet(s.orderService.RefundOrder(ctx, id, nil, refund)).Order
	}
	keptIDs := s.expectResults("weekend*2+shirt*1", "queued", "sat*1+weekend*1", "queued")
	payAndRefund(keptIDs[0], "shirt")
	payAndRefund(keptIDs[1], "sat")
	s.sweepAllClaims()
	restoreBackup := s.createBackup()
	lostIDs := s.expectResults("weekend*3+shirt*2", "queued")
	expected := []sale.OrderView{payAndRefund(keptIDs[0], "weekend"), payAndRefund(lostIDs[0], "weekend")}
	s.sweepAllClaims()
	restoreBackup()
	mustGet(s.newProjector().CatchUp(ctx, s.saleID))

	slices.SortFunc(expected, func(first, second sale.OrderView) int { return first.ID.Compare(second.ID) })
	actual := mustGet(s.database.Restores.ListLostOrders(ctx, s.saleID, sale.OrderID{}, 10))
	if !slices.EqualFunc(actual, expected, func(lost sale.LostOrder, view sale.OrderView) bool {
		return lost.ID == view.ID && lost.Item == "" && slices.Equal(lost.LineItems, view.LineItems) &&
			lost.Total == view.Total && lost.RefundedTotal == view.RefundedTotal
	}) {
		s.t.Errorf("expected the lost orders %+v, got %+v", expected, actual)
	}
	restore := sale.Restore{Sale: s.saleID}
	mustSucceed(s.database.Restores.CountLostOrders(ctx, &restore))
	if restore.LostOrderCount != 2 || !maps.Equal(restore.UnrecordedPaidUnits, map[string]int{"weekend": 2, "shirt": 2}) {
		s.t.Errorf("got %+v", restore)
	}
	mustGet(s.orderService.EditSale(ctx, s.saleID, (*sale.Aggregate).ResumeSale))
}

// createBackup copies the sales, their counts and their orders, and returns a function that restores them.
func (s *scenario) createBackup() (restoreBackup func()) {
	tables := []string{"sales", "stock", "orders"}
	for _, table := range tables {
		mustGet(s.db.Exec("CREATE TABLE backup_" + table + " AS SELECT * FROM " + table))
	}
	return func() {
		for _, table := range tables {
			mustGet(s.db.Exec("DELETE FROM " + table))
			mustGet(s.db.Exec("INSERT INTO " + table + " SELECT * FROM backup_" + table))
			mustGet(s.db.Exec("DROP TABLE backup_" + table))
		}
	}
}

func checkLargestDocumentIsProjected(s *scenario) {
	s.document.Items = nil
	for i := range max(sale.MaxItems, sale.MaxQuotas) {
		id := fmt.Sprint("n", i)
		s.document.Quotas = append(s.document.Quotas, sale.Quota{ID: id, Stock: 1})
		s.document.Items = append(s.document.Items,
			sale.Item{ID: id, Name: id, Price: "1", Stock: new(2), Quotas: []string{id}})
	}
	s.applyDocument()
	s.expectResults("n1999", "queued", "n1999", "all_held:n1999")
}

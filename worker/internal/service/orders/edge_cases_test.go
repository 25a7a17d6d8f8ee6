package orders_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/service/orders"
	"seckill/worker/internal/service/projection"
	"seckill/worker/internal/storage/mysqlstore"
)

// scenario is a fixture for a test with a fixed sequence of operations.
type scenario struct {
	fixture
	t        *testing.T
	document sale.Document
}

func TestEdgeCasesBeyondRandomOperations(t *testing.T) {
	runScenarios(t, map[string]func(*scenario){
		"an audit under concurrent writes reads one version":    checkAuditReadsOneVersion,
		"a rebuild includes concurrent changes":                 checkRebuildIncludesConcurrentChanges,
		"a late reservation returns the fallback's order":       checkLateReservationFindsFallbackOrder,
		"a restore pauses the sale and rebuilds the projection": checkRestoreRebuildsProjection,
		"projecting a stale edit does not undo a pause":         checkStaleEditKeepsPause,
		"a sale is archived only without open orders":           checkArchivingWaitsForOpenHolds,
		"a draw excludes only blocked buyers":                   checkDrawExcludesOnlyBlockedBuyers,
		"a hold's webhook skips the waitlist backlog":           checkHoldWebhookSkipsWaitlistBacklog,
		"an interrupted draw follows its ranking":               checkInterruptedDrawFollowsRanking,
	})
}

// runScenarios runs each test on a new sale of one item, and then audits the sale.
func runScenarios(t *testing.T, tests map[string]func(*scenario)) {
	shared := newFixture(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := &scenario{fixture: shared, t: t}
			s.saleID, s.document = rand.Text(), sale.NewDocument()
			s.document.Title, s.document.Currency = "Scenario", "EUR"
			s.document.OpensAt, s.document.ClosesAt = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
			s.document.Items = []sale.Item{{ID: "a", Name: "a", Price: "10", Stock: new(100_000)}}
			s.applyDocument()
			test(s)
			s.checkAudit()
		})
	}
}

func (s *scenario) applyDocument() {
	_, _, err := s.orderService.PutSale(s.t.Context(), s.saleID, new(s.document), mysqlstore.PutOptions{})
	mustSucceed(err)
}

func newClaim(buyer string) sale.Claim {
	claim := sale.Claim{
		Buyer: buyer, LineItems: []sale.LineItem{{Item: "a", Quantity: 1, UnitPrice: 1000}},
		At: time.Now().Truncate(time.Millisecond),
	}
	mustGet(rand.Read(claim.ID[:]))
	return claim
}

func (s *scenario) commitClaims(claims ...sale.Claim) []sale.Claim {
	mustSucceed(s.orderService.CommitClaims(s.t.Context(), s.saleID, claims))
	return claims
}

func (s *scenario) reserveStock(claim sale.Claim) string {
	var reply struct{ Results []string }
	mustSucceed(s.redisStore.RunScript(s.t.Context(), "reserve", s.saleID, map[string]any{
		"sale": s.saleID, "max_backlog": 1000, "deadline_ms": time.Now().Add(time.Minute).UnixMilli(),
		"ids": []any{claim.ID}, "buyers": []any{claim.Buyer},
		"hashes": []any{wire.HashBuyer(claim.Buyer)},
		"items":  []any{"a"}, "quantities": []any{1}, "coupons": []any{""},
	}, &reply))
	return reply.Results[0]
}

func (s *scenario) getBuyerRecord(buyer string) string {
	return mustGet(s.redisStore.GetBuyerRecords(s.t.Context(), s.saleID, []string{buyer})).Records[0]
}

func (s *scenario) newProjector() projection.Projector {
	return projection.Projector{Database: s.database, RedisStore: s.redisStore}
}

func (s *scenario) checkAudit() *sale.Audit {
	s.t.Helper()
	audit := mustGet(s.orderService.AuditSale(s.t.Context(), s.saleID))
	if !audit.OK {
		s.t.Fatalf("the audit failed: %+v", audit)
	}
	return audit
}

// runInBackground calls callback in a loop until stop is called.
func runInBackground(callback func(iteration int)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	workers.Go(func() {
		for iteration := 0; ctx.Err() == nil; iteration++ {
			callback(iteration)
		}
	})
	return func() {
		cancel()
		workers.Wait()
	}
}

func checkAuditReadsOneVersion(test *scenario) {
	defer runInBackground(func(iteration int) { test.commitClaims(newClaim(fmt.Sprint(iteration))) })()
	for range 10 {
		audit := test.checkAudit()
		item := audit.Items[0]
		if item.Redis.Taken != item.Held || audit.OrderCount != item.Held || audit.Version != int64(item.Held) {
			test.t.Fatalf("the ledger has %+v, and Redis %+v", audit, item.Redis)
		}
	}
}

func checkRebuildIncludesConcurrentChanges(test *scenario) {
	ctx, id := test.t.Context(), test.commitClaims(newClaim("ann"))[0].ID
	defer runInBackground(func(iteration int) {
		extendCommand := sale.NewExtendCommand(id, test.document.ClosesAt.Add(time.Duration(iteration)*time.Second))
		extendCommand.Buyer = "ann"
		_, _, err := test.database.Orders.CommitClaims(ctx, test.saleID, nil, []sale.Command{extendCommand})
		mustSucceed(err)
	})()
	for range 60 {
		mustSucceed(test.newProjector().ResetProjection(ctx, test.saleID))
		mustGet(test.newProjector().CatchUp(ctx, test.saleID))
		if record := test.getBuyerRecord("ann"); !strings.Contains(record, ",held,") {
			test.t.Fatalf("expected a held order in the rebuilt projection, got %q", record)
		}
	}
}

func checkLateReservationFindsFallbackOrder(test *scenario) {
	ctx, cancelledClaim, unprojectedClaim := test.t.Context(), newClaim("ann"), newClaim("bo")
	_, _, err := test.orderService.ReserveWithoutRedis(ctx, test.saleID, cancelledClaim, false)
	mustSucceed(err)
	_, err = projection.Projector{Database: test.database, RedisStore: test.redisStore}.CatchUp(ctx, test.saleID)
	mustSucceed(err)
	mustGet(test.orderService.CancelOrder(ctx, cancelledClaim.ID, nil, false))
	outcome := test.reserveStock(cancelledClaim)
	if !strings.HasPrefix(outcome, cancelledClaim.ID.String()+",cancelled,") {
		test.t.Errorf("expected the cancelled order, got %s", outcome)
	}

	sellCommand := sale.NewSellCommand(unprojectedClaim, false)
	_, _, err = test.database.Orders.CommitClaims(ctx, test.saleID, nil, []sale.Command{sellCommand})
	mustSucceed(err)
	if outcome := test.reserveStock(unprojectedClaim); outcome != "queued" {
		test.t.Errorf("expected queued before the order is projected, got %s", outcome)
	}
	mustGet(test.orderService.SweepClaims(ctx, test.saleID, 0))
	if audit := test.checkAudit(); audit.OrderCount != 2 || *audit.Items[0].Redis != (sale.ProjectedCounts{Taken: 1}) {
		test.t.Errorf("got %+v with %+v", audit, audit.Items[0].Redis)
	}
}

func checkRestoreRebuildsProjection(test *scenario) {
	test.commitClaims(newClaim("ann"))
	lostOrder := test.commitClaims(newClaim("bo"))[0]
	mustGet(test.orderService.EditSale(test.t.Context(), test.saleID, (*sale.Aggregate).PauseSale))
	mustGet(test.db.Exec("DELETE FROM orders WHERE id = ?", lostOrder.ID[:]))
	mustGet(test.db.Exec("UPDATE sales JOIN stock ON sale = number"+
		" SET version = 1, revision = 1, paused = FALSE, held = 1, holds = 1 WHERE id = ?", test.saleID))
	mustGet(test.newProjector().CatchUp(test.t.Context(), test.saleID))
	if record := test.getBuyerRecord("ann"); !strings.Contains(record, ",held,") {
		test.t.Errorf("expected the held order from the backup, got %q", record)
	}
	if outcome := test.reserveStock(newClaim("bo")); outcome != "paused" {
		test.t.Errorf("expected paused after the restore, got %s", outcome)
	}

	mustGet(test.orderService.EditSale(test.t.Context(), test.saleID, (*sale.Aggregate).ResumeSale))
	mustGet(test.newProjector().CatchUp(test.t.Context(), test.saleID))
	if outcome := test.reserveStock(newClaim("bo")); outcome != "queued" {
		test.t.Errorf("expected queued for the buyer of the lost order after resuming, got %s", outcome)
	}
}

func checkStaleEditKeepsPause(test *scenario) {
	ctx := test.t.Context()
	staleChanges := mustGet(test.database.Sales.EditSale(ctx, test.saleID, func(aggregate *sale.Aggregate) error {
		return aggregate.AddStock("a", 1)
	}))
	mustGet(test.orderService.EditSale(ctx, test.saleID, (*sale.Aggregate).PauseSale))
	mustSucceed(test.newProjector().ApplyChanges(ctx, &staleChanges))
	if outcome := test.reserveStock(newClaim("ann")); outcome != "paused" {
		test.t.Errorf("expected paused, got %s", outcome)
	}
}

func checkArchivingWaitsForOpenHolds(test *scenario) {
	ctx, id := test.t.Context(), test.commitClaims(newClaim("ann"))[0].ID
	assertInRedis := func(idleDuration time.Duration, expected bool, description string) {
		test.t.Helper()
		mustGet(test.db.Exec("UPDATE sales SET clock_ms = clock_ms - ? WHERE id = ?",
			idleDuration.Milliseconds(), test.saleID))
		mustSucceed(test.orderService.ArchiveSale(ctx, test.saleID))
		mustGet(test.newProjector().CatchUp(ctx, test.saleID))
		if keys := mustGet(test.runRedisCommand("KEYS", "*"+test.saleID+"*").AsStrSlice()); (len(keys) > 0) != expected {
			test.t.Fatalf("%s, Redis has the keys %q", description, keys)
		}
	}
	mustGet(test.orderService.EditSale(ctx, test.saleID, (*sale.Aggregate).CloseSale))
	assertInRedis(sale.ArchiveDelay, true, "with an open hold")
	mustGet(test.orderService.PayOrder(ctx, id, nil, "card"))
	assertInRedis(0, true, "just after a payment")
	assertInRedis(sale.ArchiveDelay, false, "a day later")
	refundedOrder := mustGet(test.orderService.CancelOrder(ctx, id, nil, true)).Order
	if refundedOrder.Reason != sale.Refunded {
		test.t.Errorf("got %+v", refundedOrder)
	}
	assertInRedis(0, false, "after a refund")
	test.checkAudit()
	test.document.Title = "Edited"
	test.applyDocument()
	assertInRedis(0, true, "after an edit")
}

func checkDrawExcludesOnlyBlockedBuyers(test *scenario) {
	ctx := test.t.Context()
	test.document.DrawAt = time.Now().Add(time.Minute)
	test.applyDocument()
	claims := test.commitClaims(newClaim("ann"), newClaim("bot"), newClaim("cy"))
	mustSucceed(test.database.Lists.PutEntries(ctx, accesslist.BlockedBuyers, []accesslist.ListEntry{{Value: "bot"}}))
	test.document.DrawAt = time.Now().Add(-time.Minute) // earlier than the entries' timestamps
	test.applyDocument()
	mustGet(test.orderService.ExpireHolds(ctx, test.saleID))
	expected := []sale.OrderID{claims[0].ID, claims[2].ID}
	slices.SortFunc(expected, sale.OrderID.Compare)
	if actual := mustGet(test.database.Draws.GetEntries(ctx, test.saleID, 0, 1)); !slices.Equal(actual, expected) {
		test.t.Errorf("expected the entries %v, got %v", expected, actual)
	}
	winningOrder := mustGet(test.orderService.GetOrder(ctx, claims[0].ID))
	blockedOrder := mustGet(test.orderService.GetOrder(ctx, claims[1].ID))
	if winningOrder.State != sale.Held || winningOrder.Rank == 0 || blockedOrder.Reason != sale.Blocked {
		test.t.Errorf("got %+v and %+v", winningOrder, blockedOrder)
	}
}

func checkHoldWebhookSkipsWaitlistBacklog(test *scenario) {
	ctx, claims := test.t.Context(), make([]sale.Claim, 2000)
	test.document.WaitingList, test.document.Items = true, []sale.Item{{ID: "a", Name: "a", Price: "10", Stock: new(1)}}
	test.applyDocument()
	for i := range claims {
		claims[i] = newClaim(fmt.Sprint(i))
	}
	test.commitClaims(claims...)
	mustGet(test.orderService.CancelOrder(ctx, claims[0].ID, nil, false))
	messages := mustGet(test.database.Webhooks.ListNewWebhooks(ctx, test.saleID, 1000))
	if lastOrder := messages[len(messages)-1].Order; lastOrder.ID != claims[1].ID || lastOrder.State != sale.Held {
		test.t.Errorf("expected the new hold within 1000 messages, but the last is %+v", lastOrder)
	}
}

func checkInterruptedDrawFollowsRanking(test *scenario) {
	const winnerCount = 5
	ctx, entries := test.t.Context(), make([]sale.Claim, mysqlstore.DrawChunkSize+100)
	test.document.DrawAt = time.Now().Add(10 * time.Minute)
	test.document.Items = []sale.Item{{ID: "a", Name: "a", Price: "10", Stock: new(winnerCount)}}
	test.applyDocument()
	for i := range entries {
		entries[i] = newClaim(fmt.Sprint(i))
	}
	test.commitClaims(entries...)
	test.document.DrawAt = time.Now().Add(-time.Second)
	test.applyDocument()
	isDrawComplete := func() bool {
		return mustGet(test.database.Sales.GetSale(ctx, test.saleID)).Draw.Stage == sale.DrawAssigned
	}
	// Each iteration cancels a new service at an arbitrary point, with a longer timeout than the previous one.
	for timeout := time.Millisecond; !isDrawComplete(); timeout += timeout / 3 {
		timeoutCtx, cancel := context.WithCancel(ctx)
		time.AfterFunc(timeout, cancel)
		_, err := orders.New(test.database, test.redisStore).ExpireHolds(timeoutCtx, test.saleID)
		cancel()
		if timeout > time.Minute {
			test.t.Fatalf("the draw did not complete with a timeout of %s: %v", timeout, err)
		}
	}
	mustGet(test.newProjector().CatchUp(ctx, test.saleID))
	ranking := test.verifyRanking(ctx, 2)
	for _, order := range mustGet(test.database.Orders.ListChanges(ctx, test.saleID, 0, len(entries))) {
		isHeld, isWinner := order.State == sale.Held, order.Sequence <= winnerCount
		if order.Sequence == 0 || ranking[order.Sequence-1] != order.ID || isHeld != isWinner {
			test.t.Fatalf("%+v does not follow the ranking", order)
		}
	}
}

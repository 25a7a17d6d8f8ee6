package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

const (
	// buyersPerUnit is the ratio of arrivalRate to the stock of a limited sale.
	buyersPerUnit = 10
	// warmupDuration is the time between the first arrival and the injection of a fault.
	warmupDuration  = 700 * time.Millisecond
	probeInterval   = 100 * time.Millisecond
	unlimitedSaleID = "unlimited"
)

// fault is a failure that faultRunner injects under load.
type fault struct {
	name string
	// armTrigger, if set, is called before the draw starts, so that injectFault cannot miss it.
	armTrigger func()
	// injectFault returns when the failed component is available again. Its clients may not have reconnected yet.
	injectFault func()
	// losesRedisData is true if the fault deletes Redis data, which may include claims.
	losesRedisData bool
	// mode is the required element of saleModes, or "" for a random one.
	mode string
}

var (
	singleItemModes = []string{"first come", "waitlist", "paced", "draw"}
	saleModes       = append(slices.Clone(singleItemModes), cartsMode)
	// sampledModes omits the single item's waitlist, which the other modes also use.
	sampledModes = []string{"first come", cartsMode, "paced", "draw"}
)

// faultRunner injects a series of faults into one deployment. Each fault gets a new limitedSale, which must sell out
// before the next fault. unlimitedSale runs during all faults, and must never return a shortage error.
type faultRunner struct {
	t         *testing.T
	generator *loadGenerator
	random    *rand.Rand
	// arrivalRate is the number of new buyers per second in limitedSale.
	arrivalRate int
	// timeout limits the time from the end of a fault to the sell-out.
	timeout time.Duration

	unlimitedSale, limitedSale *saleHistory
	histories                  []*saleHistory
	dataLossWindows            []timeRange
	violations                 []string
}

func newFaultRunner(t *testing.T, seed uint64, arrivalRate int, targets *endpoints) *faultRunner {
	runner := &faultRunner{
		t: t, generator: newLoadGenerator(seed), random: rand.New(rand.NewPCG(seed, 0)),
		arrivalRate: arrivalRate, timeout: waitTimeout,
	}
	t.Cleanup(runner.generator.httpClient.CloseIdleConnections)
	runner.generator.endpoints.Store(targets)
	runner.unlimitedSale = runner.createSale(unlimitedSaleID, 10_000_000, saleModes[0])
	return runner
}

func (r *faultRunner) getShopClient() *client { return r.generator.endpoints.Load().shop }

func (r *faultRunner) createSale(saleID string, stock int, mode string) *saleHistory {
	history, document := &saleHistory{id: saleID}, newOpenSale(stock)
	history.document, history.quotas = document, []chaosQuota{{defaultItemID, stock, []string{defaultItemID}}}
	document["hold_seconds"] = chaosHoldDuration.Seconds()
	document["limit_per_buyer"], document["fallback_percent"] = chaosBuyerLimit, 30
	switch mode {
	case "waitlist":
		document["waiting_list"], document["max_waiting"] = true, stock
	case "paced":
		history.maxHolds = stock / 2
		document["max_open_holds"], document["holds_per_second"] = history.maxHolds, 2*stock
	case "draw":
		history.hasDraw, document["max_waiting"] = true, stock
		document["draw_at"] = time.Now().Add(10 * time.Minute) // runFault moves it to the end of the warm-up
	case cartsMode:
		history.configureCarts(stock)
	}
	r.histories = append(r.histories, history)
	r.storeSaleDocument(history)
	return history
}

func (r *faultRunner) storeSaleDocument(history *saleHistory) {
	waitUntil(r.t, func() error {
		response := r.getShopClient().callAdminAPI(http.MethodPut, "/v1/sales/"+history.id, history.document)
		if response.status != http.StatusCreated {
			return response.checkStatus(http.StatusOK)
		}
		return nil
	})
}

// runFault injects f under load, waits for the sell-out, and appends to r.violations.
func (r *faultRunner) runFault(fault fault) faultResult {
	mode := fault.mode
	if mode == "" {
		mode = saleModes[r.random.IntN(len(saleModes))]
	}
	initialRequestCount := r.generator.requestCount.Load()
	startedAt, recordOffset := time.Now(), len(r.unlimitedSale.listRecords())
	limitedStock := r.arrivalRate / buyersPerUnit
	r.limitedSale = r.createSale(fmt.Sprint("limited-", len(r.histories)), limitedStock, mode)
	ctx, cancelBuyers := context.WithCancel(r.t.Context())
	defer cancelBuyers()
	stopLimitedArrivals := r.generator.startArrivals(ctx, r.limitedSale, r.arrivalRate, 3*limitedStock)
	stopUnlimitedArrivals := r.generator.startArrivals(ctx, r.unlimitedSale, r.arrivalRate/20, limitedStock/2)
	time.Sleep(warmupDuration)
	if fault.armTrigger != nil {
		fault.armTrigger()
	}
	if r.limitedSale.hasDraw {
		r.limitedSale.document["draw_at"] = time.Now()
		r.storeSaleDocument(r.limitedSale)
	}

	injectedAt := time.Now()
	fault.injectFault()
	clearedAt := time.Now()
	defer time.AfterFunc(r.timeout, cancelBuyers).Stop()
	r.limitedSale.alwaysPay.Store(true)
	recoveredAt, probes := r.waitForRecovery(ctx)
	r.waitForSoldOut(ctx)
	var group sync.WaitGroup
	group.Go(stopLimitedArrivals)
	stopUnlimitedArrivals()
	group.Wait()
	probes.Wait()

	if fault.losesRedisData {
		r.dataLossWindows = append(r.dataLossWindows, timeRange{startedAt, time.Now()})
	}
	r.checkSale(r.limitedSale)
	result := faultResult{
		Fault: fault.name, Mode: mode, RecoveryTime: recoveredAt.Sub(clearedAt),
		RequestCount: r.generator.requestCount.Load() - initialRequestCount,
	}
	result.countResponses(injectedAt, recoveredAt,
		r.limitedSale.listRecords(), r.unlimitedSale.listRecords()[recordOffset:])
	r.t.Logf("%s (%s): outage %.1f s, recovery %.1f s, total %.1f s; %d requests, %v", fault.name, mode,
		clearedAt.Sub(injectedAt).Seconds(), result.RecoveryTime.Seconds(), time.Since(startedAt).Seconds(),
		result.RequestCount, result.ResponseCounts)
	return result
}

// waitForRecovery returns when, at each edge, a new buyer's order has gone through queued, held and paid.
func (r *faultRunner) waitForRecovery(ctx context.Context) (recoveredAt time.Time, probes *sync.WaitGroup) {
	probes = &sync.WaitGroup{}
	var edgeGroup sync.WaitGroup
	for edgeIndex := range r.generator.endpoints.Load().edgeURLs {
		probeCtx, stopProbes := context.WithCancel(ctx)
		runProbe := func() {
			buyer := r.generator.newBuyer(r.unlimitedSale)
			buyer.edgeIndex = edgeIndex
			record := buyer.createOrder(singleUnitCart, buyer.newKey())
			if record.status == http.StatusAccepted && buyer.pollUntilResolved(ctx, record).State == "held" &&
				buyer.retryRequest(ctx, func() *requestRecord { return buyer.payOrder(record.ID) }).State == "paid" {
				stopProbes()
			}
		}
		edgeGroup.Go(func() {
			// The interval grows, so that blocked probes add no significant load.
			for startedAt := time.Now(); probeCtx.Err() == nil; sleepContext(probeCtx, probeInterval+time.Since(startedAt)/10) {
				probes.Go(runProbe)
			}
		})
	}
	edgeGroup.Wait()
	if ctx.Err() != nil {
		r.violations = append(r.violations, fmt.Sprintf("no recovery: no purchase completed within %s", r.timeout))
	}
	return time.Now(), probes
}

func (r *faultRunner) listOrderRows(history *saleHistory) []*orderRow {
	db, err := sqlx.Open("mysql", r.getShopClient().settings["SECKILL_MYSQL_DSN"])
	must(r.t, err)
	defer db.Close()
	rows, err := queryOrderRows(r.t.Context(), db, history.id)
	must(r.t, err)
	return rows
}

// waitForSoldOut checks that no unit remains unallocated: with arrivals and alwaysPay, all stock must become paid.
func (r *faultRunner) waitForSoldOut(ctx context.Context) {
	for holdDuration, changedAt := chaosHoldDuration, time.Now(); ; {
		// Under CPU contention a hold can expire before its payment, so hold_seconds doubles until the sell-out.
		if time.Since(changedAt) > 2*holdDuration {
			holdDuration, changedAt = 2*holdDuration, time.Now()
			r.limitedSale.document["hold_seconds"] = holdDuration.Seconds()
			r.storeSaleDocument(r.limitedSale)
		}
		shortfall := r.limitedSale.describeUnpaidStock(r.listOrderRows(r.limitedSale))
		if shortfall == "" {
			return
		}
		if !sleepContext(ctx, retryDelay) {
			r.violations = append(r.violations, "stranded: sale "+r.limitedSale.id+": "+shortfall)
			return
		}
	}
}

// describeUnpaidStock returns "" if every quota is fully paid, except the add-on's, which can outlast the passes.
func (s *saleHistory) describeUnpaidStock(rows []*orderRow) string {
	for _, quota := range s.quotas {
		if paidUnits := countPaidUnits(rows, quota.itemIDs...); paidUnits < quota.stock && quota.id != chaosAddOnID {
			return fmt.Sprintf("expected %d paid units of %s, got %d", quota.stock, quota.id, paidUnits)
		}
	}
	return ""
}

func (r *faultRunner) checkSale(history *saleHistory) {
	rows := r.listOrderRows(history)
	r.violations = append(r.violations, checkInvariants(history, rows, r.dataLossWindows)...)
	if !history.hasDraw || history != r.limitedSale {
		return
	}
	var drawFile sale.DrawFile
	waitUntil(r.t, func() error {
		response := r.getShopClient().getPath("/v1/sales/" + history.id + "/draw")
		return errors.Join(response.checkStatus(http.StatusOK), json.Unmarshal(response.body, &drawFile))
	})
	ids, err := drawFile.VerifyRanking()
	must(r.t, err)
	ranking := make([]string, len(ids))
	for i, id := range ids {
		ranking[i] = id.String()
	}
	r.violations = append(r.violations, checkDraw(history.id, rows, ranking)...)
}

const maxReportedViolations = 10

// expectNoViolations fails and stops the test if r.violations is not empty.
func (r *faultRunner) expectNoViolations() {
	r.t.Helper()
	for _, violation := range r.violations[:min(len(r.violations), maxReportedViolations)] {
		r.t.Error(violation)
	}
	if len(r.violations) > 0 {
		r.t.Fatalf("expected no violations, got %d", len(r.violations))
	}
}

// checkAllSales rechecks every sale, because a later crash can lose an earlier row, and then runs the product's audit.
func (r *faultRunner) checkAllSales() {
	r.t.Helper()
	r.limitedSale = nil
	for _, history := range r.histories {
		r.checkSale(history)
	}
	r.expectNoViolations()
	for _, history := range r.histories {
		r.getShopClient().waitForAudit(history.id)
	}
}

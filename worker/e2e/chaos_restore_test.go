//go:build chaos

package e2e

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

const restoreFaultName = "restore MySQL from a dump"

// A restore deletes rows by design, so this test uses checkLostOrders instead of checkInvariants.
func TestChaosRestoreDumpUnderLoad(t *testing.T) {
	if !regexp.MustCompile(*chaosFaultPattern).MatchString(restoreFaultName) {
		t.Skip("-faults does not match " + restoreFaultName)
	}
	sys := startChaosSystem(t, *chaosSeed, *chaosArrivalRate, withProgram(buildPatchedBinary(t)), allowProjectionRepair)
	for _, mode := range singleItemModes {
		sys.restoreDumpUnderLoad(mode)
		sys.expectNoViolations()
	}
}

func (s *chaosSystem) restoreDumpUnderLoad(mode string) {
	stock := s.arrivalRate / buyersPerUnit
	history := s.createSale("restored-"+regexp.MustCompile(`\W`).ReplaceAllString(mode, "-"), stock, mode)
	s.limitedSale = history
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*s.timeout)
	defer cancel()
	stopArrivals := s.generator.startArrivals(ctx, history, s.arrivalRate, 3*stock)
	defer stopArrivals()
	time.Sleep(warmupDuration / 2)
	dump := s.dumpDatabase()
	paidUnitsAtDump := countPaidUnits(s.listOrderRows(history), defaultItemID)
	waitUntil(s.t, func() error {
		if countPaidUnits(s.listOrderRows(history), defaultItemID) == paidUnitsAtDump {
			return errors.New("expected a payment after the dump, got none")
		}
		return nil
	})

	roles := []string{"intake", "admin", "consumer"}
	for _, name := range roles {
		s.stopGracefully(s.getProcess(name))
	}
	rowsBefore := s.listOrderRows(history)
	s.loadDump(dump)
	restoredAt := time.Now()
	s.startProcesses(roles...)
	s.waitForRestore(history.id)
	time.Sleep(2 * chaosHoldDuration)

	client := adminapi.New(s.settings["SECKILL_ADMIN_URL"], s.settings["SECKILL_ADMIN_TOKEN"])
	lostOrders, err := client.ListLostOrders(ctx, history.id)
	must(s.t, err)
	s.checkLostOrders(rowsBefore, s.listOrderRows(history), lostOrders.Orders, restoredAt)

	// The operator's recovery procedure from the manual.
	for _, order := range lostOrders.Orders {
		if order.State == sale.Paid && order.LedgerState == sale.Held {
			s.payOrder(order.ID.String(), order.ID.String()).expectStatus(http.StatusOK, "paid")
		} else if !order.State.IsOpen() && order.LedgerState.IsOpen() {
			s.callAdminAPI(http.MethodPost, "/v1/orders/"+order.ID.String()+"/cancel", nil).expectStatus(http.StatusOK)
		}
	}
	unrecordedUnits := s.waitForRestore(history.id).UnrecordedPaidUnits[defaultItemID]
	history.quotas[0].stock -= unrecordedUnits
	history.document["items"].([]object)[0]["stock"] = history.quotas[0].stock
	s.storeSaleDocument(history)
	s.callAdminAPI(http.MethodPost, "/v1/sales/"+history.id+"/resume", nil).expectStatus(http.StatusOK)
	history.alwaysPay.Store(true)
	s.waitForSoldOut(ctx)
	stopArrivals()

	paidRowsByID := map[string]*orderRow{}
	for _, row := range slices.Concat(rowsBefore, s.listOrderRows(history)) {
		if row.State == "paid" {
			paidRowsByID[row.ID] = row
		}
	}
	paidUnits := 0
	for _, row := range paidRowsByID {
		paidUnits += row.Quantity
	}
	if paidUnits != stock {
		s.t.Errorf("%s: expected accepted payments for %d units, got %d", mode, stock, paidUnits)
	}
	s.t.Logf("%s (%s): %d lost orders, %d unrecorded paid units",
		restoreFaultName, mode, len(lostOrders.Orders), unrecordedUnits)
	s.waitForAudit(history.id)
}

// checkLostOrders expects each of rowsBefore in rowsAfter or in lost, and no hold to start or expire after restoredAt.
func (s *chaosSystem) checkLostOrders(
	rowsBefore, rowsAfter []*orderRow, lostOrders []sale.LostOrder, restoredAt time.Time,
) {
	knownVersions := map[string]int64{}
	for _, row := range rowsAfter {
		knownVersions[row.ID] = row.Version
		if row.HeldAt >= restoredAt.UnixMilli() || (row.State == "expired" && row.UpdatedAt >= restoredAt.UnixMilli()) {
			s.t.Errorf("expected no hold to start or expire before the resume, got %+v", *row)
		}
	}
	for _, order := range lostOrders {
		knownVersions[order.ID.String()] = max(knownVersions[order.ID.String()], order.Version)
	}
	// A stopped consumer may leave its last commit unprojected. A payment is projected before its response is sent.
	reportedVersions := map[string]int64{}
	for _, record := range s.limitedSale.listRecords() {
		if record.receivedAt.Before(restoredAt) {
			reportedVersions[record.ID] = max(reportedVersions[record.ID], record.Version)
		}
	}
	for _, row := range rowsBefore {
		if knownVersions[row.ID] < reportedVersions[row.ID] || (row.State == "paid" && knownVersions[row.ID] < row.Version) {
			s.t.Errorf("expected %+v in MySQL or in the lost orders", *row)
		}
	}
}

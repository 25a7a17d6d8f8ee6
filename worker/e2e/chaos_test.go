package e2e

import (
	"slices"
	"strings"
	"testing"
)

// This test runs four faults in every `make test`. chaos_suite_test.go runs all of them.
func TestInvariantsHoldUnderSelectedFaults(t *testing.T) {
	t.Parallel()
	sys := startChaosSystem(t, 1, 200, withPrivateServers("mysql"))
	faults := []fault{
		sys.newKillFault("intake", "MySQL"), sys.newStaleSnapshotFault(),
		sys.newLostCommitReplyFault(), sys.newDrawCrashFault(),
	}
	for i, testFault := range faults {
		testFault.mode = sampledModes[i]
		sys.runFault(testFault)
		sys.expectNoViolations()
	}
	sys.checkAllSales()

	t.Log("the checker detects rows that contradict the recorded responses")
	for _, history := range sys.histories[1:3] { // a single item, and carts
		for invariant, corruptRows := range rowCorruptions {
			rows := sys.listOrderRows(history)
			paidRow := rows[slices.IndexFunc(rows, func(row *orderRow) bool {
				return row.State == "paid" && row.Item != chaosAddOnID
			})]
			violations := checkInvariants(history, corruptRows(rows, paidRow), sys.dataLossWindows)
			if findViolation(violations, invariant) == "" {
				t.Errorf("sale %s: expected a violation of %q, got %q", history.id, invariant, violations)
			}
		}
	}
}

// rowCorruptions maps an invariant to a change of a sale's rows that violates it.
var rowCorruptions = map[string]func(rows []*orderRow, paidRow *orderRow) []*orderRow{
	"not durable": func(rows []*orderRow, paidRow *orderRow) []*orderRow { paidRow.State = "expired"; return rows },
	"oversold": func(rows []*orderRow, paidRow *orderRow) []*orderRow {
		duplicate := *paidRow
		duplicate.Buyer, duplicate.lineItems = "unknown", []cartLine{{Item: paidRow.Item, Quantity: 1}}
		return append(rows, &duplicate)
	},
	"unrequested order": func(rows []*orderRow, _ *orderRow) []*orderRow {
		return append(rows, &orderRow{Buyer: "unknown"})
	},
	"unrequested refund": func(rows []*orderRow, paidRow *orderRow) []*orderRow {
		paidRow.lineItems[0].Refunded = 2
		return rows
	},
	"unmet requirement": func(rows []*orderRow, paidRow *orderRow) []*orderRow {
		paidRow.Buyer, paidRow.lineItems = "unknown", []cartLine{{Item: chaosAddOnID, Quantity: 1}}
		return rows
	},
}

// findViolation returns the first violation of invariant, or "" if there is none.
func findViolation(violations []string, invariant string) string {
	for _, violation := range violations {
		if strings.HasPrefix(violation, invariant+":") {
			return violation
		}
	}
	return ""
}

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"seckill/worker/internal/platform/version"
	"seckill/worker/internal/protocol/adminapi"
)

func (c *client) getTraffic(saleID, query string) (traffic adminapi.Traffic) {
	c.t.Helper()
	c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/traffic"+query, nil).expectStatus(http.StatusOK).
		decodeJSON(&traffic)
	return traffic
}

// waitForTrafficTotals waits until the sale's outcome counts for requestKind equal expected.
func (c *client) waitForTrafficTotals(saleID, requestKind string, expected map[string]int) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		if actual := c.getTraffic(saleID, "").Totals[requestKind]; fmt.Sprint(actual) != fmt.Sprint(expected) {
			return fmt.Errorf("expected %s to count %v, got %v", requestKind, expected, actual)
		}
		return nil
	})
}

func (c *client) listProcesses() []adminapi.Process {
	c.t.Helper()
	var list adminapi.ProcessList
	c.callAdminAPI(http.MethodGet, "/v1/processes", nil).expectStatus(http.StatusOK).decodeJSON(&list)
	return list.Processes
}

// waitForEdgeStats calls sendRequest repeatedly until the stats of any edge satisfy predicate.
func (c *client) waitForEdgeStats(sendRequest func(), isMatch func(*adminapi.EdgeStats) bool) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		sendRequest()
		var reportedStats []adminapi.EdgeStats
		for _, process := range c.listProcesses() {
			if process.Edge != nil && isMatch(process.Edge) {
				return nil
			} else if process.Edge != nil {
				reportedStats = append(reportedStats, *process.Edge)
			}
		}
		return fmt.Errorf("expected edge stats that satisfy the predicate, got %+v", reportedStats)
	})
}

func TestEdgeResponsesAreCountedExactlyOncePerSecond(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	edges := []*role{sys.edge, sys.addRole("edge")}
	sys.putSale("drop", newOpenSale(10))
	startSecond := time.Now().Unix()
	runConcurrently(200, func(i int) *apiResponse { return edges[i%2].buyItem("drop", formatBuyerID(i)) })
	sendHTTP(t, http.MethodPost, sys.url+"/v1/sales/drop/orders", object{"item": defaultItemID}).
		expectStatus(http.StatusUnauthorized)
	sys.waitForTrafficTotals("drop", "buy", map[string]int{"queued": 10, "all_held": 190, "unauthenticated": 1})

	// The frozen intake processes the first report after the edge has timed out and retried it. It must count once.
	sys.intake.SuspendProcess()
	runConcurrently(30, func(i int) *apiResponse { return sys.getResult("drop", formatBuyerID(i)) })
	time.Sleep(5500 * time.Millisecond)
	sys.intake.ResumeProcess()
	sys.waitForTrafficTotals("drop", "result", map[string]int{"ok": 30})
	// An edge flushes its counters on shutdown.
	edges[1].getResult("drop", "alice").expectStatus(http.StatusOK)
	edges[1].Stop()
	sys.waitForTrafficTotals("drop", "result", map[string]int{"ok": 31})

	traffic := sys.getTraffic("drop", fmt.Sprint("?from=", startSecond))
	firstPoint, lastPoint := traffic.Points[0], traffic.Points[len(traffic.Points)-1]
	if firstPoint.At < startSecond || lastPoint.At > traffic.Now || lastPoint.At < firstPoint.At+5 ||
		firstPoint.Tier != "normal" || traffic.Step != 1 || traffic.Backlog == nil {
		t.Errorf("expected 1 s points over at least 5 s from %d, and a backlog, got %+v", startSecond, traffic)
	}
	fromLastTime := sys.getTraffic("drop", fmt.Sprint("?from=", lastPoint.At))
	if len(fromLastTime.Points) != 1 || fromLastTime.Totals["buy"] != nil {
		t.Errorf("expected 1 point and no purchases from the last second, got %+v", fromLastTime)
	}
	if untilLast := sys.getTraffic("drop", fmt.Sprint("?to=", lastPoint.At)); untilLast.Totals["result"]["ok"] != 30 {
		t.Errorf("expected 30 polls before the last second, got %+v", untilLast)
	}
	singleStep := sys.getTraffic("drop", "?step=4000000000")
	if len(singleStep.Points) != 1 || singleStep.Points[0].Requests["buy"]["queued"] != 10 {
		t.Errorf("expected 1 point with 10 queued purchases, got %+v", singleStep)
	}
	sys.callAdminAPI(http.MethodGet, "/v1/sales/drop/traffic?from=1800000000000", nil).expectStatus(http.StatusBadRequest)
	sys.callAdminAPI(http.MethodGet, "/v1/sales/other/traffic", nil).expectStatus(http.StatusNotFound)
}

func TestRolesSendHeartbeatsUntilStopped(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withEnv("SECKILL_EDGE_CAPACITY", "7000"))
	waitForRoles := func(expected ...string) {
		waitUntil(t, func() error {
			var roles []string
			for _, process := range sys.listProcesses() {
				clockSkewMillis := max(process.ClockOffsetMillis, -process.ClockOffsetMillis)
				if process.Version != version.String() || process.OpenFiles < 256 ||
					process.ReadinessError != "" || clockSkewMillis > 5 {
					return fmt.Errorf("expected a healthy process of version %s, got %+v", version.String(), process)
				}
				roles = append(roles, process.Role)
			}
			if !slices.Equal(roles, expected) {
				return fmt.Errorf("expected %v, got %v", expected, roles)
			}
			return nil
		})
	}
	waitForRoles("admin", "consumer", "edge", "intake")
	sys.putSale("drop", newOpenSale(1))
	sys.waitForEdgeStats(func() {}, func(stats *adminapi.EdgeStats) bool {
		return stats.WorkerCount == 2 && stats.Capacity == 7000 && stats.Tier == "normal" &&
			len(stats.OpenBreakers) == 0 && stats.UntrustedProxy == ""
	})
	sys.waitForEdgeStats(func() { sys.getPath("/v1/sales/drop", "X-Forwarded-For", "203.0.113.7") },
		func(stats *adminapi.EdgeStats) bool { return stats.UntrustedProxy == "127.0.0.1" })
	sys.consumer.Stop()
	waitForRoles("admin", "edge", "intake")
}

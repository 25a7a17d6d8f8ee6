package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

func TestTrafficPruningPreservesReportTotals(t *testing.T) {
	t.Parallel()
	const oldRowCount, peakRequests = 6000, 50
	sys := startSystem(t, withoutRoles("consumer", "intake", "edge"))
	sys.callAdminAPI(http.MethodPut, "/v1/sales/drop", newOpenSale(1)).expectStatus(http.StatusCreated)
	recentSecond, oldSecond := time.Now().AddDate(0, 0, -29).Unix(), time.Now().AddDate(0, 0, -31).Unix()
	formatRow := func(second int64, requestCount int) string {
		return fmt.Sprintf("(1, %d, 'buy', 'sold_out', %d, 0, 0)", second, requestCount)
	}
	rows := []string{formatRow(recentSecond, 3), formatRow(oldSecond-1, peakRequests)}
	for i := range int64(oldRowCount) {
		rows = append(rows, formatRow(oldSecond+i, 2))
	}
	sys.execSQL("INSERT INTO traffic VALUES " + strings.Join(rows, ","))

	sys.consumer.start()
	waitUntil(t, func() error {
		if points := sys.getTraffic("drop", "").Points; len(points) != 2 {
			return fmt.Errorf("expected the peak second and the recent one, got %d points", len(points))
		}
		return nil
	})
	if requestCount := sys.getTraffic("drop", "").Totals["buy"]["sold_out"]; requestCount != peakRequests+3 {
		t.Errorf("expected %d requests in the remaining seconds, got %d", peakRequests+3, requestCount)
	}
	var report adminapi.Report
	sys.callAdminAPI(http.MethodGet, "/v1/sales/drop/report", nil).expectStatus(http.StatusOK).decodeJSON(&report)
	const expected = 2*oldRowCount + peakRequests + 3
	if report.Funnel.BuyRequests != expected || len(report.Rejections) != 1 || report.Rejections[0].Count != expected {
		t.Errorf("expected %d requests, got %+v and %+v", expected, report.Funnel, report.Rejections)
	}
}

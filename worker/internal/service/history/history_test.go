package history

import (
	"fmt"
	"strings"
	"testing"

	"seckill/worker/internal/protocol/adminapi"
)

func newSample(heldUnits int, ageMillis int64) Sample {
	units := adminapi.StockUnits{Held: heldUnits}
	return Sample{
		Total: units, Scopes: map[Scope]adminapi.StockUnits{{ItemID: "a"}: units},
		Backlog: adminapi.Backlog{AgeMillis: max(0, ageMillis)}, HasBacklog: ageMillis >= 0,
	}
}

// formatPoints formats each point as AT:HELD/AGE, with ? for an unknown value.
func formatPoints(points []adminapi.HistoryPoint) string {
	var segments []string
	for _, point := range points {
		heldText, age := "?", "?"
		if point.Units != nil {
			heldText = fmt.Sprint(point.Units.Held)
		}
		if point.Backlog != nil {
			age = fmt.Sprint(point.Backlog.AgeMillis)
		}
		segments = append(segments, fmt.Sprintf("%d:%s/%s", point.At, heldText, age))
	}
	return strings.Join(segments, " ")
}

func TestPointsKeepGapsAndUnknownBacklogs(t *testing.T) {
	samples := series{}.addSample(10, newSample(1, 0)).addSample(11, newSample(1, 0)).addSample(13, newSample(2, 900)).
		addSample(14, newSample(3, 5)).addSample(20, newSample(3, -1))
	for _, testCase := range []struct {
		itemID                  string
		fromSecond, stepSeconds int64
		expected                string
	}{
		{"", 0, 1, "10:1/0 11:1/0 12:1/0 13:2/900 14:3/5 20:3/?"},
		{"a", 12, 1, "12:1/0 13:2/900 14:3/5 20:3/?"},
		{"", 0, 5, "10:3/900 20:3/?"},
		{"removed", 14, 1, "14:?/5 20:?/?"},
	} {
		actual := formatPoints(samples.getPoints(Scope{ItemID: testCase.itemID}, testCase.fromSecond, testCase.stepSeconds))
		if actual != testCase.expected {
			t.Errorf("%+v: got %s", testCase, actual)
		}
	}
}

func TestMemoryIsBoundedByAgeAndItemCount(t *testing.T) {
	items := map[Scope]adminapi.StockUnits{}
	for i := range 2000 {
		items[Scope{ItemID: fmt.Sprint(i)}] = adminapi.StockUnits{}
	}
	var busySeries, idleSeries series
	for second := range 5000 {
		busySeries = busySeries.addSample(int64(second), Sample{Total: adminapi.StockUnits{Paid: second}, Scopes: items})
		idleSeries = idleSeries.addSample(int64(second), newSample(1, 0))
	}
	itemCount := 0
	for _, run := range busySeries {
		itemCount += len(run.Scopes)
	}
	if len(busySeries) != 3601 || itemCount != maxScopeCounts {
		t.Errorf("a busy sale keeps %d runs with %d item counts", len(busySeries), itemCount)
	}
	if pointCount := len(idleSeries.getPoints(Scope{}, 0, 1)); len(idleSeries) != 1 || pointCount != 3601 {
		t.Errorf("an idle sale keeps %d runs and has %d points", len(idleSeries), pointCount)
	}
}

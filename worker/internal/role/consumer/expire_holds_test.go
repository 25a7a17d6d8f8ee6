package consumer

import (
	"slices"
	"testing"

	"seckill/worker/internal/storage/mysqlstore"
)

// checkSelectedSales fails the test unless j selects exactly expectedIDs from sales.
func checkSelectedSales(t *testing.T, j job, sales []mysqlstore.SaleSummary, expectedIDs ...string) {
	t.Helper()
	actualIDs, err := j.selectSales(t.Context(), sales)
	if err != nil || !slices.Equal(actualIDs, expectedIDs) {
		t.Errorf("job %s selected %q, %v; expected %q", j.name, actualIDs, err, expectedIDs)
	}
}

func TestExpireHoldsJobSelectsOnlyDueSales(t *testing.T) {
	sales := []mysqlstore.SaleSummary{{ID: "a", Due: true}, {ID: "b"}, {ID: "c", Due: true}}
	checkSelectedSales(t, new(consumer).newExpireHoldsJob(), sales, "a", "c")
}

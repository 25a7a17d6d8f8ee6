package consumer

import (
	"testing"
	"testing/synctest"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

func TestReconcileJobSelectsChangedSalesAndOneIdleSale(t *testing.T) {
	reconcileJob := new(consumer).newReconcileJob()
	sales := []mysqlstore.SaleSummary{
		{ID: "archived", Version: 1, Archived: true}, {ID: "a", Version: 1}, {ID: "b", Version: 1}, {ID: "c", Version: 1},
	}
	checkSelectedSales(t, reconcileJob, sales, "a", "b", "c")
	checkSelectedSales(t, reconcileJob, sales, "a")
	sales[3].Version++
	checkSelectedSales(t, reconcileJob, sales, "c", "a")
}

func TestMismatchIsRecheckedOnlyAfterRebuildDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := &reconcileState{mismatchEpoch: "epoch", rebuiltAt: time.Now(), rebuildDelay: minRebuildDelay}
		time.Sleep(minRebuildDelay - time.Millisecond)
		if isDue, _ := state.observeVersion(0); isDue {
			t.Error("the sale is due before rebuildDelay has elapsed")
		}
		time.Sleep(time.Millisecond)
		if isDue, _ := state.observeVersion(0); !isDue {
			t.Error("the sale is not due after rebuildDelay")
		}
	})
}

func TestVersionChangeDuringCheckIsNotLost(t *testing.T) {
	state := &reconcileState{}
	state.mutex.Lock()
	if isDue, _ := state.observeVersion(1); isDue {
		t.Error("the sale is due while its check is running")
	}
	state.mutex.Unlock()
	if isDue, _ := state.observeVersion(1); !isDue {
		t.Error("the sale is not due after the check has finished")
	}
}

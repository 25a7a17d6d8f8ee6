package orders

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// listSalesTimeout bounds a scrape's wait for MySQL. After it, the existing series are exported.
const listSalesTimeout = time.Second

var committedStates = []sale.State{sale.Waiting, sale.Held, sale.Paid, sale.Expired, sale.Cancelled, sale.Rejected}

// saleCounters collects the counters that have a sale label.
type saleCounters struct {
	database *mysqlstore.Database

	mutex sync.Mutex
	// saleIDs are the sales that existed at the previous scrape.
	saleIDs map[string]bool
}

// RegisterSaleCounters exports the per-sale counters: at 0 from a sale's creation, so that rate() sees their first
// increment, and until its deletion. Call it once in a process.
func RegisterSaleCounters(database *mysqlstore.Database) {
	prometheus.MustRegister(&saleCounters{database: database})
}

// Describe implements prometheus.Collector.
func (*saleCounters) Describe(output chan<- *prometheus.Desc) {
	orderChanges.Describe(output)
	sweptClaims.Describe(output)
}

// Collect implements prometheus.Collector.
func (collector *saleCounters) Collect(output chan<- prometheus.Metric) {
	collector.updateSeries()
	orderChanges.Collect(output)
	sweptClaims.Collect(output)
}

func (collector *saleCounters) updateSeries() {
	ctx, cancel := context.WithTimeout(context.Background(), listSalesTimeout)
	defer cancel()
	collector.mutex.Lock()
	defer collector.mutex.Unlock()
	summaries, err := collector.database.Sales.ListSales(ctx)
	if err != nil {
		return // seckill_ready reports the outage
	}
	for _, saleID := range mysqlstore.GetActiveSaleIDs(summaries) {
		sweptClaims.WithLabelValues(saleID)
		for _, state := range committedStates {
			orderChanges.WithLabelValues(saleID, string(state))
		}
	}
	saleIDs := make(map[string]bool, len(summaries))
	for _, summary := range summaries {
		saleIDs[summary.ID] = true
	}
	for saleID := range collector.saleIDs {
		if !saleIDs[saleID] {
			sweptClaims.DeleteLabelValues(saleID)
			orderChanges.DeletePartialMatch(prometheus.Labels{"sale": saleID})
		}
	}
	collector.saleIDs = saleIDs
}

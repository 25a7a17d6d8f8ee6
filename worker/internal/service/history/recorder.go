package history

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

const (
	sampleInterval = time.Second
	sampleTimeout  = 2 * time.Second
	redisTimeout   = 500 * time.Millisecond
	// newestSaleCount sales are sampled without a request, which bounds the load of a deployment with many sales.
	newestSaleCount = 10
)

// Recorder samples the newest sales, and those whose history was requested within Retention.
type Recorder struct {
	database   *mysqlstore.Database
	redisStore *redisstore.Store
	// cachedSales is accessed only by the goroutine of Run. A sale is reloaded only after it has changed.
	cachedSales map[string]*sale.Sale

	mutex       sync.Mutex
	series      map[string]series
	requestedAt map[string]time.Time
}

// NewRecorder returns a recorder that has no samples until Run is called.
func NewRecorder(database *mysqlstore.Database, redisStore *redisstore.Store) *Recorder {
	return &Recorder{
		database: database, redisStore: redisStore, series: map[string]series{}, requestedAt: map[string]time.Time{},
	}
}

// GetPoints returns a sale's history since fromSecond, in steps of stepSeconds, and samples the sale for Retention.
func (r *Recorder) GetPoints(saleID string, scope Scope, fromSecond, stepSeconds int64) []adminapi.HistoryPoint {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requestedAt[saleID] = time.Now()
	return r.series[saleID].getPoints(scope, fromSecond, stepSeconds)
}

// Run samples every sampleInterval until ctx is done. A failed pass leaves a gap in the history.
func (r *Recorder) Run(ctx context.Context) {
	for ticks := time.Tick(sampleInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := r.sampleSales(ctx); err != nil {
			slog.Debug("the stock history was not sampled", "error", err)
		}
	}
}

func (r *Recorder) sampleSales(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	summaries, err := r.database.Sales.ListSales(ctx)
	if err != nil {
		return err
	}
	sales := map[string]*sale.Sale{}
	for _, summary := range r.selectSales(summaries) {
		currentSale := r.cachedSales[summary.ID]
		if currentSale == nil || currentSale.Version != summary.Version || currentSale.Revision != summary.Revision {
			currentSale, err = r.database.Sales.GetSale(ctx, summary.ID)
			if err != nil {
				return err
			}
		}
		sales[currentSale.ID] = currentSale
	}
	r.cachedSales = sales
	var group sync.WaitGroup
	for _, currentSale := range sales {
		group.Go(func() { r.sampleSale(ctx, currentSale) })
	}
	group.Wait()
	return nil
}

// selectSales returns the sales to sample, and frees the memory of all others.
func (r *Recorder) selectSales(summaries []mysqlstore.SaleSummary) []mysqlstore.SaleSummary {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var selectedSales []mysqlstore.SaleSummary
	keptSeries, keptRequests := map[string]series{}, map[string]time.Time{}
	for _, summary := range slices.Backward(summaries) {
		id := summary.ID
		if time.Since(r.requestedAt[id]) < Retention || !summary.Archived && len(selectedSales) < newestSaleCount {
			selectedSales = append(selectedSales, summary)
			keptSeries[id], keptRequests[id] = r.series[id], r.requestedAt[id]
		}
	}
	r.series, r.requestedAt = keptSeries, keptRequests
	return selectedSales
}

func newStockUnits(counts adminapi.Counts) adminapi.StockUnits {
	return adminapi.StockUnits{Paid: counts.Paid, Held: counts.Held, Assured: counts.Assured, Available: counts.Available}
}

func newStockSample(view *adminapi.Sale) Sample {
	scopes := make(map[Scope]adminapi.StockUnits, len(view.Items)+len(view.Quotas))
	for _, item := range view.Items {
		scopes[Scope{ItemID: item.ID}] = newStockUnits(item.Counts)
	}
	for _, quota := range view.Quotas {
		scopes[Scope{QuotaID: quota.ID}] = newStockUnits(quota.Counts)
	}
	return Sample{Total: newStockUnits(view.SumUnits()), Scopes: scopes}
}

func (r *Recorder) sampleSale(ctx context.Context, currentSale *sale.Sale) {
	now := time.Now()
	sample := newStockSample(new(adminapi.NewSaleView(currentSale)))
	sample.HasBacklog = currentSale.Archived
	if !currentSale.Archived {
		ctx, cancel := context.WithTimeout(ctx, redisTimeout)
		defer cancel()
		counters, err := r.redisStore.GetCounters(ctx, currentSale.ID)
		sample.Backlog = adminapi.Backlog{Claims: counters.Backlog, AgeMillis: counters.OldestMillis}
		sample.HasBacklog = err == nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.series[currentSale.ID] = r.series[currentSale.ID].addSample(now.Unix(), sample)
}

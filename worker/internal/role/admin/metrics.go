package admin

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/webhook"
	"seckill/worker/internal/storage/mysqlstore"
)

// Metrics that are not collected within scrapeTimeout are omitted from the scrape.
const scrapeTimeout = 4 * time.Second

var (
	unitsGauge = prometheus.NewDesc("seckill_sale_units",
		"Units in MySQL by state: available, held or paid.", []string{"sale", "item", "state"}, nil)
	quotaUnitsGauge = prometheus.NewDesc("seckill_quota_units",
		"Units of a shared quota in MySQL by state: available, held or paid.", []string{"sale", "quota", "state"}, nil)
	backlogGauge = prometheus.NewDesc("seckill_backlog_claims",
		"Claims that are not yet committed to MySQL.", []string{"sale"}, nil)
	backlogAgeGauge = prometheus.NewDesc("seckill_backlog_age_seconds",
		"Age of the oldest uncommitted claim.", []string{"sale"}, nil)
	processesGauge = prometheus.NewDesc("seckill_processes",
		"Processes with an unexpired heartbeat.", []string{"role"}, nil)
	clockSkewGauge = prometheus.NewDesc("seckill_clock_skew_seconds",
		"The largest difference between a process's clock and MySQL's or Redis's.", nil, nil)
	webhooksGauge = prometheus.NewDesc("seckill_webhooks_retrying",
		"Webhooks that have failed and are scheduled for a retry.", nil, nil)
)

// deploymentCollector reads the deployment-wide metrics at each scrape.
type deploymentCollector struct{ *api }

type gaugeSetter func(desc *prometheus.Desc, value float64, labels ...string)

// Describe sends no descriptors, which registers an unchecked collector: its set of series may change.
func (deploymentCollector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (d deploymentCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	setGauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	err := errors.Join(
		d.collectProcesses(ctx, setGauge),
		d.collectWebhooks(ctx, setGauge),
		d.collectRestores(ctx, setGauge),
		d.collectSales(ctx, setGauge),
	)
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(unitsGauge, err)
	}
}

func (d deploymentCollector) collectSales(ctx context.Context, setGauge gaugeSetter) error {
	summaries, err := d.database.Sales.ListSales(ctx)
	for _, id := range mysqlstore.GetActiveSaleIDs(summaries) {
		view, err := newSaleView(d.database.Sales.GetSale(ctx, id))
		if sale.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		for _, item := range view.Items {
			setUnitGauges(setGauge, unitsGauge, item.Counts, id, item.ID)
		}
		for _, quota := range view.Quotas {
			setUnitGauges(setGauge, quotaUnitsGauge, quota.Counts, id, quota.ID)
		}
		if backlog := d.getBacklog(ctx, id); backlog != nil {
			setGauge(backlogGauge, float64(backlog.Claims), id)
			setGauge(backlogAgeGauge, float64(backlog.AgeMillis)/1000, id)
		}
	}
	return err
}

func setUnitGauges(setGauge gaugeSetter, desc *prometheus.Desc, counts adminapi.Counts, saleID, id string) {
	setGauge(desc, float64(counts.Available), saleID, id, "available")
	setGauge(desc, float64(counts.Held), saleID, id, "held")
	setGauge(desc, float64(counts.Paid), saleID, id, "paid")
}

func (d deploymentCollector) collectProcesses(ctx context.Context, setGauge gaugeSetter) error {
	processes, err := d.listProcesses(ctx)
	if err != nil {
		return err
	}
	counts, maxSkewMillis := map[string]int{"edge": 0, "intake": 0, "consumer": 0, "admin": 0}, int64(0)
	for _, process := range processes {
		counts[process.Role]++
		maxSkewMillis = max(maxSkewMillis, process.ClockOffsetMillis, -process.ClockOffsetMillis)
		if process.Edge != nil {
			maxSkewMillis = max(maxSkewMillis, process.Edge.RedisClockOffsetMillis, -process.Edge.RedisClockOffsetMillis)
		}
	}
	for role, count := range counts {
		setGauge(processesGauge, float64(count), role)
	}
	setGauge(clockSkewGauge, float64(maxSkewMillis)/1000)
	return nil
}

func (d deploymentCollector) collectWebhooks(ctx context.Context, setGauge gaugeSetter) error {
	status, err := d.database.Webhooks.GetWebhookStatus(ctx, webhook.JobName, 0)
	if err == nil {
		setGauge(webhooksGauge, float64(status.Retrying))
	}
	return err
}

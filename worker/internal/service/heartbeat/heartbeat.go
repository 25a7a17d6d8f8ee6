// Package heartbeat periodically records a process's liveness, readiness and request counts in the ledger.
package heartbeat

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"seckill/worker/internal/platform/version"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/intakeapi"
)

const (
	// TTL is how long a process counts as running after its last report.
	TTL            = 10 * time.Second
	reportInterval = time.Second
	// errorLogInterval is the minimum interval between two logged readiness errors.
	errorLogInterval = 10 * time.Second
	// idleReportInterval is the interval between reports while their content does not change.
	idleReportInterval = 3 * time.Second
	// A report that exceeds reportTimeout is retried on the next tick. The final report is not retried.
	reportTimeout, finalReportTimeout = 3 * time.Second, 500 * time.Millisecond
)

var (
	buildInfo = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "seckill_build_info", Help: "Always 1, with this process's role and version.",
	}, []string{"role", "version"})
	readyGauge = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "seckill_ready", Help: "1 while this process is ready, as reported by /readyz.",
	}, []string{"role"})
)

// Role holds the name and the callbacks of the reporting process.
type Role struct {
	Name       string
	CheckReady func(context.Context) error
	// RecordReport stores a report and returns MySQL's time.
	RecordReport func(context.Context, intakeapi.Report) (time.Time, error)
	// GetEdgeStats and DrainCounts are set only by an edge. DrainCounts returns each count once.
	GetEdgeStats func() *adminapi.EdgeStats
	DrainCounts  func() []intakeapi.RequestCount
}

type reporter struct {
	Role
	process adminapi.Process
	report  intakeapi.Report
	// recordedAt is zero while the outcome of report is unknown.
	recordedAt time.Time
	errorLog   rate.Sometimes
}

// Start sends reports until stop is called. stop sends a final report.
func Start(role Role) (stop func()) {
	host, _ := os.Hostname() // used for display only
	var fileLimit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &fileLimit) // fails only for an unknown resource
	statusReporter := &reporter{Role: role, recordedAt: time.Now(), process: adminapi.Process{
		ID: role.Name + "-" + strings.ToLower(rand.Text()[:10]), Role: role.Name, Host: host, Version: version.String(),
		StartedAt: time.Now().UTC().Truncate(time.Millisecond), OpenFiles: fileLimit.Max,
	}}
	statusReporter.errorLog.Interval = errorLogInterval
	statusReporter.report.Process = statusReporter.process.ID
	buildInfo.WithLabelValues(role.Name, version.String()).Set(1)

	ctx, cancel := context.WithCancel(context.Background())
	doneSignal := make(chan struct{})
	go func() {
		defer close(doneSignal)
		for ticks := time.Tick(reportInterval); ctx.Err() == nil; {
			select {
			case <-ticks:
				statusReporter.updateStatus(ctx)
				statusReporter.sendReport(ctx, reportTimeout)
			case <-ctx.Done():
			}
		}
		statusReporter.report.Stopped = true
		statusReporter.sendReport(context.Background(), finalReportTimeout)
	}()
	return func() {
		cancel()
		<-doneSignal
	}
}

func (r *reporter) updateStatus(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	if err := r.CheckReady(ctx); err != nil {
		// Cancellation at shutdown is not logged as a failure.
		if !errors.Is(err, context.Canceled) {
			r.errorLog.Do(func() { slog.Warn("the role is not ready", "role", r.Name, "error", err) })
		}
		r.process.ReadinessError = fmt.Sprintf("%.500s", err)
		readyGauge.WithLabelValues(r.Name).Set(0)
	} else {
		r.process.ReadinessError = ""
		readyGauge.WithLabelValues(r.Name).Set(1)
	}
	if r.GetEdgeStats != nil {
		r.process.Edge = r.GetEdgeStats()
	}
}

func (r *reporter) sendReport(ctx context.Context, timeout time.Duration) {
	description, _ := json.Marshal(r.process) // Strings, numbers and times always encode.
	if !r.recordedAt.IsZero() {
		if r.DrainCounts != nil {
			r.report.Counts = r.DrainCounts()
		}
		hasChanges := len(r.report.Counts) > 0 || r.report.Stopped || !bytes.Equal(description, r.report.Description)
		if !hasChanges && time.Since(r.recordedAt) < idleReportInterval {
			return
		}
		r.report.Sequence++
	}
	r.report.Description, r.recordedAt = description, time.Time{}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	requestedAt := time.Now()
	databaseTime, err := r.RecordReport(ctx, r.report)
	if err != nil {
		slog.Debug("a heartbeat was not recorded", "error", err)
		return
	}
	r.recordedAt = time.Now()
	// MySQL read its clock during the call, which bounds the offset. The previous estimate is clamped to the bounds.
	minOffsetMillis := requestedAt.Sub(databaseTime).Milliseconds()
	maxOffsetMillis := r.recordedAt.Sub(databaseTime).Milliseconds()
	r.process.ClockOffsetMillis = min(max(r.process.ClockOffsetMillis, minOffsetMillis), maxOffsetMillis)
}

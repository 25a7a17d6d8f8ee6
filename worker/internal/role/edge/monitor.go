package edge

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/intakeapi"
	"seckill/worker/internal/service/heartbeat"
)

// startMonitoring attaches to the stdout and stderr of nginx, which must not be started yet. Call stop after it exits.
func startMonitoring(config Config, nginx *exec.Cmd) (stop func(), err error) {
	stats := &workerStats{trustedProxies: config.TrustedProxies, workers: map[int]*workerStatus{}}
	socket, stopListening, err := stats.openSocket()
	if err != nil {
		return nil, err
	}
	nginx.Stdout, nginx.Stderr = socket, &nginxLogWriter{}
	createSeries("", outcomesByRequest)
	createSeries("", outcomesWithoutSale)
	prometheus.MustRegister(stats)
	stopHeartbeat := heartbeat.Start(heartbeat.Role{
		Name:         "edge",
		CheckReady:   stats.checkReady,
		GetEdgeStats: stats.getSummary,
		DrainCounts:  stats.drainCounts,
		RecordReport: newIntakeClient(config).sendReport,
	})
	ctx, stopServing := context.WithCancel(context.Background())
	var group sync.WaitGroup
	if config.MetricsListen != "" {
		group.Go(func() {
			handler := httpserver.NewRouter(stats.checkReady).Handler
			// A failure of the metrics server is not fatal for the edge.
			if err := httpserver.Serve(ctx, config.MetricsListen, handler); err != nil {
				slog.Error("failed to serve metrics at SECKILL_EDGE_METRICS_LISTEN", "error", err)
			}
		})
	}
	return func() {
		stopServing()
		stopListening()
		stopHeartbeat()
		group.Wait()
	}, nil
}

func (client *intakeClient) sendReport(ctx context.Context, report intakeapi.Report) (ledgerTime time.Time, err error) {
	body, err := json.Marshal(report)
	if err == nil {
		err = client.sendRequest(ctx, http.MethodPost, intakeapi.ReportsPath, body,
			func(responseBody io.Reader) error { return json.NewDecoder(responseBody).Decode(&ledgerTime) })
	}
	return ledgerTime, err
}

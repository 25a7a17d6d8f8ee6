package admin

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/lua"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/heartbeat"
	"seckill/worker/internal/storage/mysqlstore"
)

const (
	maxTrafficPoints = 3600
	// maxUnixSeconds is in the year 5138. The bound rejects timestamps in milliseconds.
	maxUnixSeconds = 100_000_000_000
	// A server that has not responded to a ping within pingTimeout is reported as unavailable.
	pingTimeout = 2 * time.Second
)

func (a *api) registerMonitoringRoutes(r *router.Router) {
	r.GET("/v1/sales/{sale}/traffic", handleJSON(a.getTraffic))
	r.GET("/v1/dependencies", handleJSON(a.checkDependencies))
	r.GET("/v1/processes", handleJSON(func(ctx context.Context, _ *fasthttp.RequestCtx) (adminapi.ProcessList, error) {
		processes, err := a.listProcesses(ctx)
		return adminapi.ProcessList{Processes: processes}, err
	}))
}

// checkDependencies responds with 200 in an outage too, so that a client can name the server that is unavailable.
func (a *api) checkDependencies(ctx context.Context, _ *fasthttp.RequestCtx) (adminapi.Dependencies, error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var result adminapi.Dependencies
	var group sync.WaitGroup
	group.Go(func() { result.MySQL = newDependencyStatus(a.database.Ping(ctx)) })
	group.Go(func() { result.Redis = newDependencyStatus(a.redisStore.Ping(ctx)) })
	group.Wait()
	return result, nil
}

func newDependencyStatus(pingErr error) adminapi.DependencyStatus {
	if pingErr != nil {
		return adminapi.DependencyStatus{Error: pingErr.Error()}
	}
	return adminapi.DependencyStatus{Available: true}
}

func (a *api) getTraffic(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.Traffic, error) {
	params := readQuery(httpCtx, "from", "to", "step")
	timeRange := mysqlstore.TimeRange{
		From: params.getInteger("from", 0, 0, maxUnixSeconds),
		To:   params.getInteger("to", maxUnixSeconds, 0, maxUnixSeconds),
		Step: params.getInteger("step", 1, 1, maxUnixSeconds),
	}
	view := adminapi.Traffic{
		Sale: getPathParam(httpCtx, "sale"), Now: time.Now().Unix(),
		Totals: adminapi.RequestCounts{}, Points: []adminapi.TrafficPoint{},
	}
	if err := params.getError(); err != nil {
		return view, err
	}
	counts, step, err := a.database.Monitoring.GetTraffic(ctx, view.Sale, timeRange, maxTrafficPoints)
	if err != nil {
		return view, err
	}
	tier := 0
	for i, count := range counts {
		if i == 0 || count.At != counts[i-1].At {
			view.Points = append(view.Points, adminapi.TrafficPoint{At: count.At, Requests: adminapi.RequestCounts{}})
			tier = 0
		}
		point := &view.Points[len(view.Points)-1]
		tier = max(tier, count.Tier)
		point.Tier, point.Backlog = lua.Tiers[min(tier, len(lua.Tiers)-1)], max(point.Backlog, count.Backlog)
		point.Requests.AddCount(count.Request, count.Outcome, count.Requests)
		view.Totals.AddCount(count.Request, count.Outcome, count.Requests)
	}
	view.Step, view.Backlog = step, a.getBacklog(ctx, view.Sale)
	view.PeakPerSecond, err = a.database.Orders.GetPeakRequestRate(ctx, view.Sale, timeRange)
	return view, err
}

// getBacklog returns nil if Redis is unavailable.
func (a *api) getBacklog(ctx context.Context, saleID string) *adminapi.Backlog {
	snapshot, err := a.redisStore.GetCounters(ctx, saleID)
	if err != nil {
		return nil
	}
	return &adminapi.Backlog{Claims: snapshot.Backlog, AgeMillis: snapshot.OldestMillis}
}

func (a *api) listProcesses(ctx context.Context) ([]adminapi.Process, error) {
	heartbeats, err := a.database.Monitoring.ListProcesses(ctx, heartbeat.TTL)
	processes := make([]adminapi.Process, len(heartbeats))
	for i, record := range heartbeats {
		if err := json.Unmarshal(record.Description, &processes[i]); err != nil {
			return nil, err
		}
		processes[i].SeenAt = time.UnixMilli(record.SeenMillis).UTC()
	}
	return processes, err
}

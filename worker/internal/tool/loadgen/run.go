// Package loadgen is the load generator: it sends prepared requests, and counts and times the responses.
// It usually shares a machine with the system under test, so it minimizes the work per request.
package loadgen

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// MaxConnections is limited by the number of ports on one source address.
	MaxConnections = 60_000
	// DefaultRunTimeout applies if Load.RunTimeout is zero.
	DefaultRunTimeout = 2 * time.Minute
	// maxConcurrentDials is below any listen backlog. A dial beyond the backlog stalls for a second.
	maxConcurrentDials = 64
)

// Load configures how requests are sent.
type Load struct {
	// Connections each have one request in flight at most.
	Connections int
	// Rate, if set, is the requests per second of an open loop: each request has a
	// scheduled time, and its latency counts from then even if no connection was
	// free. Otherwise a connection sends its next request as soon as it has a response.
	Rate float64
	// Reconnect makes a new connection for every request.
	Reconnect bool
	// TLS is for an https target. Nil trusts the system's authorities.
	TLS *tls.Config
	// RunTimeout ends the run, finished or not.
	RunTimeout time.Duration
	// RequestTimeout, if set, is the time after which a request counts as failed.
	RequestTimeout time.Duration
	// OnResponse, if set, is called for every response, concurrently.
	// The index is the request's. The body is valid only during the call.
	OnResponse func(index, status int, body []byte)
}

// run is the state that the connections of one run share.
type run struct {
	Load
	target    Target
	requests  []Request
	nextIndex atomic.Int64
	startedAt time.Time
	// latencies has one element per request, so that connections need no lock.
	latencies []time.Duration
}

// Run sends every request once, in order, without retries. A request that gets no response is counted,
// and the run continues. If ctx or load.RunTimeout ends the run early, it returns the partial result and the error.
func (t Target) Run(ctx context.Context, load Load, requests []Request) (*Result, error) {
	if load.Connections < 1 || load.Connections > MaxConnections {
		return nil, fmt.Errorf("the connection count must be 1 to %d, got %d", MaxConnections, load.Connections)
	}
	if !(load.Rate >= 0) {
		return nil, fmt.Errorf("the request rate must be 0 or greater, got %v", load.Rate)
	}
	timeout := cmp.Or(load.RunTimeout, DefaultRunTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the run timed out after %s", timeout))
	defer cancel()

	loadRun := &run{Load: load, target: t, requests: requests, latencies: make([]time.Duration, len(requests))}
	connections, err := loadRun.openConnections(ctx)
	defer func() {
		for _, conn := range connections {
			conn.closeSocket()
		}
	}()
	if err != nil {
		return nil, err
	}

	var senders sync.WaitGroup
	loadRun.startedAt = time.Now()
	for _, conn := range connections {
		senders.Go(func() { loadRun.sendRequests(ctx, conn) })
	}
	senders.Wait()
	result := loadRun.buildResult(connections)
	if result.CountResponses() < len(requests) {
		return result, context.Cause(ctx)
	}
	return result, nil
}

// openConnections opens the keep-alive connections before the timed run.
func (r *run) openConnections(ctx context.Context) ([]*connection, error) {
	connections := make([]*connection, min(r.Connections, len(r.requests)))
	var dials errgroup.Group
	dials.SetLimit(maxConcurrentDials)
	for i := range connections {
		connections[i] = newConnection(r.target, &r.Load)
		if !r.Reconnect {
			dials.Go(func() error { return connections[i].openSocket(ctx) })
		}
	}
	return connections, dials.Wait()
}

// sendRequests sends requests from the shared list on one connection until none remain.
func (r *run) sendRequests(ctx context.Context, conn *connection) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		index := int(r.nextIndex.Add(1) - 1)
		if index >= len(r.requests) {
			return
		}
		dueOffset := time.Since(r.startedAt)
		if r.Rate > 0 {
			now := dueOffset
			dueOffset = time.Duration(float64(index) / r.Rate * float64(time.Second))
			if dueOffset > now && !sleepContext(ctx, timer, dueOffset-now) {
				return
			}
		}
		status, body, err := conn.roundTrip(ctx, r.requests[index])
		if err != nil {
			conn.counters.recordFailure(cmp.Or(context.Cause(ctx), err))
			continue
		}
		r.latencies[index] = max(time.Since(r.startedAt)-dueOffset, 1)
		conn.counters.recordResponse(status, body)
		if r.OnResponse != nil {
			r.OnResponse(index, status, body)
		}
	}
}

// sleepContext reports whether the time passed before the context ended.
func sleepContext(ctx context.Context, timer *time.Timer, duration time.Duration) bool {
	timer.Reset(duration)
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

package edge

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"seckill/lua"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/intakeapi"
)

const (
	maxMessageBytes = 256 << 10
	// A worker that sends no status for workerTimeout is considered dead or blocked.
	workerTimeout = 3 * time.Second
	// untrustedProxyTTL is how long an untrusted proxy is reported after its last request.
	untrustedProxyTTL = 5 * time.Minute
	// While MySQL is unavailable, counts beyond maxBufferedCounts are dropped. Prometheus still receives them.
	maxBufferedCounts, maxCountsPerReport = 200_000, 5000
)

// workerMessage is sent by the Lua module supervisor_client. Exactly one field is set.
type workerMessage struct {
	Counts  []intakeapi.RequestCount       `json:"counts"`
	Worker  *workerStatus                  `json:"worker"`
	Claimed *struct{ Sale, Orders string } `json:"claimed"`
	// Peer is the address of a client that has sent X-Forwarded-For.
	Peer  string       `json:"peer"`
	Sales []saleChange `json:"sales"`
}

// saleChange is a sale that a worker has added to its catalog or deleted from it.
type saleChange struct {
	ID      string `json:"id"`
	Deleted bool   `json:"deleted"`
}

type workerStatus struct {
	PID               int      `json:"pid"`
	Ready             bool     `json:"ready"`
	Capacity          int64    `json:"capacity"`
	Load              int64    `json:"load"`
	QueueDelaySeconds float64  `json:"queue_delay_seconds"`
	Tier              int      `json:"tier"`
	WarmingUp         bool     `json:"warming_up"`
	OpenBreakers      []string `json:"open_breakers"`
	ClockOffsetMillis int64    `json:"clock_offset_ms"`

	reportedAt time.Time
}

// workerStats aggregates the reports of nginx's workers, for Prometheus and the heartbeat.
type workerStats struct {
	trustedProxies []netip.Prefix

	mutex                sync.Mutex
	workers              map[int]*workerStatus
	counts               []intakeapi.RequestCount
	untrustedProxy       string
	untrustedProxySeenAt time.Time
}

// openSocket returns the socket for nginx's stdout. SOCK_SEQPACKET preserves message boundaries, and
// SOCK_NONBLOCK keeps a worker from blocking on this process. stop returns after all pending messages are read.
func (s *workerStats) openSocket() (socket *os.File, stop func(), err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	reader, writer := os.NewFile(uintptr(pair[0]), "workers"), os.NewFile(uintptr(pair[1]), "parent")
	doneSignal := make(chan struct{})
	go func() {
		defer close(doneSignal)
		buffer := make([]byte, maxMessageBytes)
		for byteCount, err := reader.Read(buffer); err == nil; byteCount, err = reader.Read(buffer) {
			s.handleMessage(buffer[:byteCount])
		}
	}()
	return writer, func() {
		writer.Close()
		_ = reader.SetReadDeadline(time.Now().Add(time.Second)) // in case a worker has outlived nginx
		<-doneSignal
		reader.Close()
	}, nil
}

func (s *workerStats) handleMessage(payload []byte) {
	var message workerMessage
	if err := json.Unmarshal(payload, &message); err != nil {
		slog.Error("failed to decode a message from an nginx worker", "error", err)
		return
	}
	if message.Claimed != nil {
		slog.Info("claims created", "sale", message.Claimed.Sale, "orders", message.Claimed.Orders)
	}
	updateSaleSeries(message.Sales)
	countRequests(message.Counts)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.counts) < maxBufferedCounts {
		s.counts = append(s.counts, message.Counts...)
	}
	if message.Worker != nil {
		message.Worker.reportedAt, s.workers[message.Worker.PID] = time.Now(), message.Worker
	}
	if peer, err := netip.ParseAddr(message.Peer); err == nil {
		peer = peer.Unmap()
		if !slices.ContainsFunc(s.trustedProxies, func(prefix netip.Prefix) bool { return prefix.Contains(peer) }) {
			s.untrustedProxy, s.untrustedProxySeenAt = peer.String(), time.Now()
		}
	}
}

func (s *workerStats) drainCounts() []intakeapi.RequestCount {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	batchSize := min(len(s.counts), maxCountsPerReport)
	counts := s.counts[:batchSize:batchSize]
	s.counts = s.counts[batchSize:]
	return counts
}

// getLiveWorkers removes the workers that have exceeded workerTimeout. The caller must hold s.mutex.
func (s *workerStats) getLiveWorkers() map[int]*workerStatus {
	maps.DeleteFunc(s.workers, func(_ int, w *workerStatus) bool { return time.Since(w.reportedAt) > workerTimeout })
	return s.workers
}

func (s *workerStats) checkReady(context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, worker := range s.getLiveWorkers() {
		if worker.Ready {
			return nil
		}
	}
	return errors.New("no nginx worker has loaded the sale catalog yet")
}

// getMaxQueueDelaySeconds returns the longest standing queueing delay of any worker.
func (s *workerStats) getMaxQueueDelaySeconds() (seconds float64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, worker := range s.getLiveWorkers() {
		seconds = max(seconds, worker.QueueDelaySeconds)
	}
	return seconds
}

// getSummary combines the workers' statuses, taking the maximum of each measurement.
func (s *workerStats) getSummary() *adminapi.EdgeStats {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	edge, tier := &adminapi.EdgeStats{OpenBreakers: []string{}}, 0
	for _, w := range s.getLiveWorkers() {
		edge.WorkerCount++
		edge.Capacity, edge.Load, tier = max(edge.Capacity, w.Capacity), max(edge.Load, w.Load), max(tier, w.Tier)
		edge.WarmingUp = edge.WarmingUp || w.WarmingUp
		edge.OpenBreakers = append(edge.OpenBreakers, w.OpenBreakers...)
		if maxOffset := edge.RedisClockOffsetMillis; w.ClockOffsetMillis*w.ClockOffsetMillis > maxOffset*maxOffset {
			edge.RedisClockOffsetMillis = w.ClockOffsetMillis
		}
	}
	slices.Sort(edge.OpenBreakers)
	edge.Tier, edge.OpenBreakers = lua.Tiers[tier], slices.Compact(edge.OpenBreakers)
	if time.Since(s.untrustedProxySeenAt) < untrustedProxyTTL {
		edge.UntrustedProxy = s.untrustedProxy
	}
	return edge
}

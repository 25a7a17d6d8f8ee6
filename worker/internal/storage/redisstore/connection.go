package redisstore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/errgroup"

	"seckill/worker/internal/protocol/wire"
)

const (
	// After callTimeout a call's outcome is unknown.
	callTimeout = 2 * time.Second
	// After breakerFailureThreshold consecutive failures, calls fail immediately for breakerOpenDuration.
	breakerFailureThreshold = 2
	breakerOpenDuration     = 500 * time.Millisecond
)

type breaker = gobreaker.CircuitBreaker[struct{}]

func newBreaker() *breaker {
	return gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout: breakerOpenDuration, MaxRequests: 8,
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			return counts.ConsecutiveFailures >= breakerFailureThreshold
		},
		IsSuccessful: func(err error) bool {
			_, isServerError := errors.AsType[*rueidis.RedisError](err)
			_, isUnsupportedVersion := errors.AsType[*wire.ServerVersionError](err)
			return err == nil || isServerError || isUnsupportedVersion || errors.Is(err, context.Canceled)
		},
	})
}

// getBreaker returns one circuit breaker per sale in a cluster, because rueidis does not expose its slot-to-node map.
func (s *Store) getBreaker(saleID string) *breaker {
	if saleID == "" || !s.isCluster.Load() {
		return s.breaker
	}
	saleBreaker, isFound := s.saleBreakers.Load(saleID)
	if !isFound {
		saleBreaker, _ = s.saleBreakers.LoadOrStore(saleID, newBreaker())
	}
	return saleBreaker.(*breaker)
}

// Close closes the connections.
func (s *Store) Close() {
	s.clientMutex.Lock()
	defer s.clientMutex.Unlock()
	if s.client != nil {
		s.client.Close()
	}
}

func (s *Store) getClient(ctx context.Context) (rueidis.Client, error) {
	s.clientMutex.Lock()
	defer s.clientMutex.Unlock()
	if s.client == nil && ctx.Err() == nil {
		client, err := rueidis.NewClient(s.options)
		if err != nil {
			return nil, err
		}
		s.client = client
		s.isCluster.Store(client.Mode() == rueidis.ClientModeCluster)
	}
	return s.client, ctx.Err()
}

// discardClient forces the next call to reconnect, which resolves the server's host name again.
func (s *Store) discardClient(client rueidis.Client) {
	s.clientMutex.Lock()
	defer s.clientMutex.Unlock()
	if s.client == client {
		s.client = nil
		go client.Close()
	}
}

// executeCommands runs commands under callTimeout and the circuit breaker of saleID.
// An empty saleID selects the shared breaker.
func (s *Store) executeCommands(
	ctx context.Context, saleID string, sendCommands func(context.Context, rueidis.Client) error,
) error {
	_, err := s.getBreaker(saleID).Execute(func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		client, err := s.getClient(ctx)
		if err != nil {
			return struct{}{}, err
		}
		err = sendCommands(ctx, client)
		if serverError, ok := rueidis.IsRedisErr(err); ok && strings.HasPrefix(serverError.Error(), "READONLY") {
			s.discardClient(client) // the master was demoted to a replica
		}
		return struct{}{}, err
	})
	if err != nil {
		return callError{err}
	}
	return nil
}

// callError is any failure of a call to Redis.
type callError struct{ cause error }

func (e callError) Error() string { return "call Redis: " + e.cause.Error() }

func (e callError) Unwrap() error { return e.cause }

// Dependency returns the server name for a 503 response.
func (callError) Dependency() string { return "Redis" }

// querySales sends one command per sale, and calls readReply with the index in saleIDs and the reply.
func (s *Store) querySales(
	ctx context.Context, saleIDs []string,
	buildCommand func(builder rueidis.Builder, key string) rueidis.Completed,
	readReply func(index int, reply rueidis.RedisResult) error,
) error {
	queryRange := func(startIndex, endIndex int) error {
		return s.executeCommands(ctx, saleIDs[startIndex], func(ctx context.Context, client rueidis.Client) error {
			var firstErr error
			var commands rueidis.Commands
			for _, id := range saleIDs[startIndex:endIndex] {
				commands = append(commands, buildCommand(client.B(), formatSaleKey(id)))
			}
			for i, reply := range client.DoMulti(ctx, commands...) {
				if err := readReply(startIndex+i, reply); firstErr == nil {
					firstErr = err
				}
			}
			return firstErr
		})
	}
	if len(saleIDs) == 0 {
		return nil
	}
	if !s.isCluster.Load() {
		return queryRange(0, len(saleIDs))
	}
	// rueidis batches these concurrent calls into one pipeline per node.
	var queries errgroup.Group
	for i := range saleIDs {
		queries.Go(func() error { return queryRange(i, i+1) })
	}
	return queries.Wait()
}

// Ping returns an error unless Redis responds and has a supported version.
// In a cluster one such node is sufficient, because the sales in its slots remain available.
func (s *Store) Ping(ctx context.Context) error {
	return s.executeCommands(ctx, "", func(ctx context.Context, client rueidis.Client) error {
		nodes := client.Nodes()
		results, err := make(chan error, len(nodes)), rueidis.ErrNoAddr
		for _, node := range nodes {
			go func() { results <- checkNode(ctx, node) }()
		}
		for i := 0; i < len(nodes) && err != nil; i++ {
			err = <-results
		}
		return err
	})
}

func checkNode(ctx context.Context, node rueidis.Client) error {
	// Unlike INFO, PING fails while Redis loads its data.
	replies := node.DoMulti(ctx, node.B().Ping().Build(), node.B().Info().Section("server").Build())
	infoText, err := replies[1].ToString()
	return cmp.Or(replies[0].Error(), err, ServerInfo{Info: parseInfo(infoText)}.CheckVersion())
}

// ListAddresses returns HOST:PORT of the master or of each cluster node, or nil while Redis is unavailable.
func (s *Store) ListAddresses(ctx context.Context) []string {
	client, err := s.getClient(ctx)
	if err != nil {
		return nil
	}
	return slices.Collect(maps.Keys(client.Nodes()))
}

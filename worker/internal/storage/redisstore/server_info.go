package redisstore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"seckill/worker/internal/protocol/wire"
)

// ServerInfo is one Redis node's INFO output and clock. Clock was read between RequestedAt and RespondedAt.
type ServerInfo struct {
	Address string
	// Info has the fields of INFO, which managed services allow where they forbid CONFIG.
	Info                            map[string]string
	Clock, RequestedAt, RespondedAt time.Time
}

// GetNumber returns a field of Info, or 0.
func (s ServerInfo) GetNumber(field string) int64 {
	number, _ := strconv.ParseInt(s.Info[field], 10, 64)
	return number
}

// CheckVersion returns an error if redis_version is below the minimum that the scripts require.
func (s ServerInfo) CheckVersion() error {
	return wire.CheckServerVersion("Redis", s.Info["redis_version"])
}

func parseInfo(infoText string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(infoText) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	return fields
}

// ListServers queries every node of a cluster, or the master of a non-clustered deployment.
func (s *Store) ListServers(ctx context.Context) (servers []ServerInfo, err error) {
	err = s.executeCommands(ctx, "", func(ctx context.Context, client rueidis.Client) error {
		nodes := client.Nodes()
		for _, address := range slices.Sorted(maps.Keys(nodes)) {
			server, node := ServerInfo{Address: address, RequestedAt: time.Now()}, nodes[address]
			infoText, err := node.Do(ctx, node.B().Info().Build()).ToString()
			if err != nil {
				return fmt.Errorf("%s: %w", address, err)
			}
			server.Info = parseInfo(infoText)
			server.Clock, server.RespondedAt = time.UnixMicro(server.GetNumber("server_time_usec")), time.Now()
			servers = append(servers, server)
		}
		return nil
	})
	return servers, err
}

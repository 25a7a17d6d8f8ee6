package localstack

import (
	"context"
	"fmt"

	"github.com/redis/rueidis"
)

const redisConf = `bind %s
port %d
requirepass %s
dir .
appendonly yes
auto-aof-rewrite-min-size 512mb
save ""
maxmemory-policy noeviction
`

// PrepareRedis prepares a private Redis or Valkey server.
func PrepareRedis(config ServerConfig) (*Server, error) {
	program, err := findProgram("redis-server", "redis-server", "valkey-server")
	if err != nil {
		return nil, err
	}
	port, err := ReserveFreePort()
	if err != nil {
		return nil, err
	}
	if err := config.writeFile("redis.conf", fmt.Sprintf(redisConf, loopback, port, config.Password)); err != nil {
		return nil, err
	}
	process := config.newProcess("redis", program, "redis.conf")
	process.Probe = func(ctx context.Context) error {
		client, err := rueidis.NewClient(rueidis.ClientOption{
			InitAddress: []string{FormatAddress(port)}, Password: config.Password,
			ForceSingleClient: true, DisableCache: true, DisableRetry: true,
		})
		if err != nil {
			return err
		}
		defer client.Close()
		return client.Do(ctx, client.B().Ping().Build()).Error()
	}
	return &Server{URL: fmt.Sprintf("redis://:%s@%s", config.Password, FormatAddress(port)), Process: process}, nil
}

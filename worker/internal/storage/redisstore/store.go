// Package redisstore runs the scripts that maintain each sale's projection and pending claims in Redis.
package redisstore

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redis/rueidis"

	"seckill/lua"
)

// Store is a Redis client that connects on first use and reconnects after failures.
type Store struct {
	options      rueidis.ClientOption
	breaker      *breaker
	isCluster    atomic.Bool
	saleBreakers sync.Map // sale id -> *breaker

	clientMutex sync.Mutex
	client      rueidis.Client
}

// Open validates url. It does not connect.
func Open(url string) (*Store, error) {
	options, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	return &Store{options: options, breaker: newBreaker()}, nil
}

func formatSaleKey(saleID string) string { return fmt.Sprintf(lua.Wire.Keys.Sale, saleID) }

var scripts = func() map[string]*rueidis.Lua {
	scriptsByName := map[string]*rueidis.Lua{}
	for _, name := range lua.ListModules("redis") {
		scriptsByName[name] = rueidis.NewLuaScript(lua.BundleScript(name))
	}
	return scriptsByName
}()

// RunScript runs one of the scripts in lua/redis on a sale. Each takes and returns JSON.
func (s *Store) RunScript(ctx context.Context, script, saleID string, request, reply any) error {
	argument, err := json.Marshal(request)
	if err != nil {
		return err
	}
	keys := []string{formatSaleKey(saleID), formatSaleKey(saleID) + lua.Wire.Keys.Guard}
	var response []byte
	err = s.executeCommands(ctx, saleID, func(ctx context.Context, client rueidis.Client) (err error) {
		response, err = scripts[script].Exec(ctx, client, keys, []string{rueidis.BinaryString(argument)}).AsBytes()
		return err
	})
	if err != nil {
		return fmt.Errorf("%s sale %s: %w", script, saleID, err)
	}
	return json.Unmarshal(response, reply)
}

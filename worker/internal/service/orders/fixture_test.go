package orders_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/redis/rueidis"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/service/orders"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
	"seckill/worker/internal/testenv"
)

func TestMain(m *testing.M) {
	// Command-line flags are parsed later, and override these defaults.
	for name, value := range map[string]string{
		"rapid.seed": "1", "rapid.checks": "25", "rapid.steps": "60", "rapid.nofailfile": "true",
	} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
	testenv.RunTests(m)
}

// fixture is one sale on real Redis and MySQL servers, with its reference model.
type fixture struct {
	database     *mysqlstore.Database
	redisStore   *redisstore.Store
	orderService *orders.Service
	db           *sqlx.DB
	redis        rueidis.Client

	saleID string
	model  referenceModel
	// messages are all claim messages created so far. The broker may deliver each any number of times.
	messages []string
	snapshot map[string]string
}

func newFixture(t *testing.T) fixture {
	dsn, url := testenv.CreateDatabase(t), testenv.StartRedis(t)
	database, redisStore := mustGet(mysqlstore.Open(dsn)), mustGet(redisstore.Open(url))
	return fixture{
		database:     database,
		redisStore:   redisStore,
		orderService: orders.New(database, redisStore),
		db:           sqlx.MustOpen("mysql", dsn),
		redis:        mustGet(rueidis.NewClient(mustGet(redisstore.ParseURL(url)))),
	}
}

func mustGet[T any](value T, err error) T {
	mustSucceed(err)
	return value
}

func mustSucceed(err error) {
	if err != nil {
		panic(err)
	}
}

func isDomainError(err error) bool {
	_, ok := errors.AsType[*sale.Error](err)
	if !ok {
		mustSucceed(err)
	}
	return ok
}

func (f *fixture) runRedisCommand(command ...string) rueidis.RedisResult {
	return f.redis.Do(context.Background(), f.redis.B().Arbitrary(command...).Build())
}

// verifyRanking recomputes the draw's ranking from its record and the first chunkCount chunks of its entry list.
func (f *fixture) verifyRanking(ctx context.Context, chunkCount int) []sale.OrderID {
	file := sale.DrawFile{
		DrawRecord: mustGet(mustGet(f.database.Sales.GetSale(ctx, f.saleID)).GetDrawRecord()),
		Entries:    mustGet(f.database.Draws.GetEntries(ctx, f.saleID, 0, chunkCount)),
	}
	return mustGet(file.VerifyRanking())
}

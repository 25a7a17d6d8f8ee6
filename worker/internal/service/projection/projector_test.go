package projection

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
	"seckill/worker/internal/testenv"
)

const testSaleID = "sneakers"

func TestMain(m *testing.M) { testenv.RunTests(m) }

// fixture is one open sale in an empty database, with an empty Redis.
type fixture struct {
	Projector
	t          *testing.T
	redis      rueidis.Client
	orderCount int
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	dsn, url := testenv.CreateDatabase(t), testenv.StartRedis(t)
	testFixture := &fixture{t: t}
	testFixture.Database, testFixture.RedisStore = mustGet(mysqlstore.Open(dsn)), mustGet(redisstore.Open(url))
	testFixture.redis = mustGet(rueidis.NewClient(mustGet(redisstore.ParseURL(url))))
	t.Cleanup(func() {
		testFixture.redis.Close()
		testFixture.RedisStore.Close()
		_ = testFixture.Database.Close()
	})
	document := sale.NewDocument()
	document.Title, document.Currency = "Sneakers", "EUR"
	document.OpensAt, document.ClosesAt = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	document.Items = []sale.Item{{ID: "a", Name: "a", Price: "10", Stock: new(100_000)}}
	_, _, err := testFixture.Database.Sales.PutSale(t.Context(), testSaleID, &document, mysqlstore.PutOptions{})
	mustSucceed(err)
	return testFixture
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

// commitClaims commits claimCount holds without projecting them. The buyer id is the order's index.
func (f *fixture) commitClaims(claimCount int) *sale.Changes {
	claims := make([]sale.Claim, claimCount)
	for i := range claims {
		claims[i] = sale.Claim{
			Buyer: fmt.Sprint(f.orderCount), LineItems: []sale.LineItem{{Item: "a", Quantity: 1, UnitPrice: 1000}},
			At: time.Now(),
		}
		f.orderCount++
		binary.BigEndian.PutUint64(claims[i].ID[:], uint64(f.orderCount))
	}
	changes, _, err := f.Database.Orders.CommitClaims(f.t.Context(), testSaleID, claims, nil)
	mustSucceed(err)
	return &changes
}

// scanOrders runs a ConsistencyScan to its end or to the first difference.
func (f *fixture) scanOrders() (scan ConsistencyScan, difference string) {
	for !scan.IsDone && difference == "" {
		difference = mustGet(f.CompareNextPage(f.t.Context(), testSaleID, &scan))
	}
	return scan, difference
}

func (f *fixture) assertFullyProjected() {
	f.t.Helper()
	counters := mustGet(f.RedisStore.GetCounters(f.t.Context(), testSaleID))
	if !counters.Ready || counters.Cursor != int64(f.orderCount) || counters.Items["a"].Taken != f.orderCount {
		f.t.Fatalf("expected a ready projection of %d orders, got %+v", f.orderCount, counters)
	}
	if scan, difference := f.scanOrders(); difference != "" || scan.ComparedCount != f.orderCount {
		f.t.Fatalf("expected %d equal orders, got %d and difference %q", f.orderCount, scan.ComparedCount, difference)
	}
}

func TestApplyChangesToleratesGapsAndReordering(t *testing.T) {
	testFixture := newFixture(t)
	mustSucceed(testFixture.ApplyChanges(t.Context(), testFixture.commitClaims(2)))
	testFixture.assertFullyProjected()

	olderChanges, newerChanges := testFixture.commitClaims(3), testFixture.commitClaims(4)
	for _, changes := range []*sale.Changes{newerChanges, olderChanges, newerChanges} {
		mustSucceed(testFixture.ApplyChanges(t.Context(), changes))
		testFixture.assertFullyProjected()
	}
}

func TestLagAboveInlineLimitRequiresFullCatchUp(t *testing.T) {
	testFixture := newFixture(t)
	testFixture.commitClaims(maxInlineLag + 1)
	if err := testFixture.CatchUpInline(t.Context(), testSaleID); !errors.Is(err, ErrLagExceeded) {
		t.Fatalf("expected ErrLagExceeded, got %v", err)
	}
	for _, expected := range []int{testFixture.orderCount, 0} {
		if actual := mustGet(testFixture.CatchUp(t.Context(), testSaleID)); actual != expected {
			t.Fatalf("expected CatchUp to apply %d orders, got %d", expected, actual)
		}
	}
	testFixture.assertFullyProjected()
}

func TestConsistencyScanDetectsDeletedKeysUntilRebuild(t *testing.T) {
	testFixture := newFixture(t)
	mustSucceed(testFixture.ApplyChanges(t.Context(), testFixture.commitClaims(3)))
	for keySuffix, expected := range map[string]string{
		lua.Wire.Keys.Buyer + "1": "buyer record",
		lua.Wire.Keys.Log + "0":   "buyer log",
	} {
		key := fmt.Sprintf(lua.Wire.Keys.Sale, testSaleID) + keySuffix
		mustSucceed(testFixture.redis.Do(t.Context(), testFixture.redis.B().Del().Key(key).Build()).Error())
		if _, difference := testFixture.scanOrders(); !strings.Contains(difference, expected) {
			t.Fatalf("without key %s: expected a difference in the %s, got %q", key, expected, difference)
		}
		mustSucceed(testFixture.ResetProjection(t.Context(), testSaleID))
		mustGet(testFixture.CatchUp(t.Context(), testSaleID))
		testFixture.assertFullyProjected()
	}
}

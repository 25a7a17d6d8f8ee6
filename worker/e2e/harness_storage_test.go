package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

// openDatabase returns a connection pool for the system's database, which is closed when the test ends.
func (s *system) openDatabase() *sqlx.DB {
	db := sqlx.MustOpen("mysql", s.settings["SECKILL_MYSQL_DSN"])
	s.t.Cleanup(func() { db.Close() })
	return db
}

func (s *system) execSQL(statement string) {
	s.t.Helper()
	db := s.openDatabase()
	defer db.Close()
	_, err := db.ExecContext(s.t.Context(), statement)
	must(s.t, err)
}

// commitClaimsDirectly commits one claim per buyer to MySQL without Redis, as the consumer does for claims that Redis
// has lost. The claims' ids ascend in the order of buyers, and sort after every id that the edge generates.
func (c *client) commitClaimsDirectly(saleID string, buyers ...string) []sale.Claim {
	c.t.Helper()
	const batchSize = 2000
	database, err := mysqlstore.Open(c.settings["SECKILL_MYSQL_DSN"])
	must(c.t, err)
	defer database.Close()
	claims := make([]sale.Claim, len(buyers))
	for i, buyer := range buyers {
		id := sale.OrderID{0xff, byte(i >> 16), byte(i >> 8), byte(i)}
		_, _ = rand.Read(id[4:]) // crypto/rand.Read never returns an error
		claims[i] = sale.Claim{
			ID: id, Buyer: buyer, LineItems: []sale.LineItem{{Item: defaultItemID, Quantity: 1, UnitPrice: 12900}},
			At: time.Now(),
		}
	}
	for batch := range slices.Chunk(claims, batchSize) {
		_, _, err := database.Orders.CommitClaims(c.t.Context(), saleID, batch, nil)
		must(c.t, err)
	}
	return claims
}

// findOccurrences returns the MySQL columns and Redis keys that contain text.
func (s *system) findOccurrences(text string) (locations []string) {
	s.t.Helper()
	db := s.openDatabase()
	defer db.Close() // callers poll
	var columns []struct {
		Table string `db:"table_name"`
		Name  string `db:"column_name"`
	}
	must(s.t, db.Select(&columns, `SELECT table_name AS table_name, column_name AS column_name
		FROM information_schema.columns WHERE table_schema = DATABASE()`))
	for _, column := range columns {
		query := fmt.Sprintf("SELECT COUNT(*) FROM %s WHERE INSTR(`%s`, ?)", column.Table, column.Name)
		var matchCount int
		must(s.t, db.Get(&matchCount, query, text))
		if matchCount > 0 {
			locations = append(locations, column.Table+"."+column.Name)
		}
	}
	for _, key := range s.callRedisForStrings("KEYS", "*") {
		content := key
		if strings.HasSuffix(key, ":pending") {
			content += fmt.Sprint(s.callRedisForStrings("LRANGE", key, "0", "-1"))
		}
		if strings.Contains(content, text) {
			locations = append(locations, key)
		}
	}
	return locations
}

func (s *system) waitForOccurrences(text string, expected ...string) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		if actual := s.findOccurrences(text); !slices.Equal(actual, expected) {
			return fmt.Errorf("expected %q in %v, got it in %v", text, expected, actual)
		}
		return nil
	})
}

// waitForNoOrphanRows waits until no row of any table references a deleted sale or order.
func (s *system) waitForNoOrphanRows() {
	s.t.Helper()
	db := s.openDatabase()
	var queries []string
	must(s.t, db.Select(&queries, `SELECT CONCAT('SELECT COUNT(*) FROM ', table_name, IF(column_name = 'sale',
			' WHERE sale <> 0 AND sale NOT IN (SELECT number FROM sales)',
			' WHERE order_id NOT IN (SELECT id FROM orders)'))
		FROM information_schema.columns WHERE table_schema = DATABASE()
			AND (column_name = 'order_id' OR (column_name = 'sale' AND data_type = 'int'))`))
	waitUntil(s.t, func() error {
		for _, query := range queries {
			var rowCount int
			must(s.t, db.Get(&rowCount, query))
			if rowCount > 0 {
				return fmt.Errorf("%s: expected 0, got %d", query, rowCount)
			}
		}
		return nil
	})
}

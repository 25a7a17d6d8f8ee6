package cli

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"seckill/worker/internal/service/orders"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/rabbitmq"
	"seckill/worker/internal/storage/redisstore"
)

// minSecretBytes is the minimum key size of HS256, and is sufficient for a bearer token.
const minSecretBytes = 32

// checkSecret returns an error that names the setting if value is too short or is not single-line UTF-8.
func checkSecret(name, value string) error {
	if len(value) < minSecretBytes {
		return fmt.Errorf("%s must have at least %d bytes, and has %d; generate one with `openssl rand -hex 32`",
			name, minSecretBytes, len(value))
	}
	if !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("%s must be text on one line", name)
	}
	return nil
}

func checkListen(name, value string) error {
	if _, _, err := net.SplitHostPort(value); err != nil {
		return fmt.Errorf("%s must be HOST:PORT or :PORT, not %q", name, value)
	}
	return nil
}

func parseURL(name, value string, schemes ...string) (*url.URL, error) {
	parsedURL, err := url.Parse(strings.TrimSpace(value))
	if err != nil || !slices.Contains(schemes, parsedURL.Scheme) || parsedURL.Hostname() == "" {
		return nil, fmt.Errorf("%s must start with %s:// and a host, not %q",
			name, strings.Join(schemes, ":// or "), value)
	}
	return parsedURL, nil
}

type mysqlSettings struct {
	MySQLDSN string `name:"mysql-dsn" env:"SECKILL_MYSQL_DSN" required:"" placeholder:"DSN"`
}

func (s mysqlSettings) openDatabase() (*mysqlstore.Database, error) {
	database, err := mysqlstore.Open(s.MySQLDSN)
	if err != nil {
		return nil, fmt.Errorf("SECKILL_MYSQL_DSN: %w", err)
	}
	return database, nil
}

type redisSettings struct {
	RedisURL string `name:"redis-url" env:"SECKILL_REDIS_URL" required:"" placeholder:"URL"`
}

func (s redisSettings) openRedisStore() (*redisstore.Store, error) {
	redisStore, err := redisstore.Open(s.RedisURL)
	if err != nil {
		return nil, fmt.Errorf("SECKILL_REDIS_URL: %w", err)
	}
	return redisStore, nil
}

// storeSettings holds the connection settings of every role that changes sales.
type storeSettings struct {
	mysqlSettings `embed:""`
	redisSettings `embed:""`
}

// withStores calls run with MySQL and Redis clients. They connect lazily, so the servers may still be unavailable.
func (s storeSettings) withStores(useStores func(*mysqlstore.Database, *redisstore.Store) error) error {
	database, err := s.openDatabase()
	if err != nil {
		return err
	}
	defer database.Close()
	redisStore, err := s.openRedisStore()
	if err != nil {
		return err
	}
	defer redisStore.Close()
	orders.RegisterSaleCounters(database)
	return useStores(database, redisStore)
}

const defaultQueue = "seckill.claims"

type brokerSettings struct {
	AMQPURL string `name:"amqp-url" env:"SECKILL_AMQP_URL" required:"" placeholder:"URL"`
	Queue   string `env:"SECKILL_QUEUE" default:"${queue}"`
}

func (s brokerSettings) newBroker() (rabbitmq.Broker, error) {
	broker, err := rabbitmq.NewBroker(s.AMQPURL, s.Queue)
	if err != nil {
		return broker, fmt.Errorf("SECKILL_AMQP_URL: %w", err)
	}
	return broker, nil
}

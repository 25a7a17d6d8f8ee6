// Package testenv provides real servers for tests, configured as by `seckill up`. A package that uses it calls RunTests
// from its TestMain.
package testenv

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"

	"seckill/worker/internal/tool/localstack"
)

// sharedServer is a server that starts on first use and is shared by all tests in the binary.
type sharedServer struct {
	name          string
	prepareServer func(localstack.ServerConfig) (*localstack.Server, error)

	once   sync.Once
	server *localstack.Server
	err    error
}

var (
	rootDirectory  string
	sharedMySQL    = &sharedServer{name: "mysql", prepareServer: localstack.PrepareMySQL}
	sharedRabbitMQ = &sharedServer{name: "rabbitmq", prepareServer: localstack.PrepareRabbitMQ}
)

// RunTests runs the tests, then removes the shared servers and their data.
func RunTests(m *testing.M) {
	var err error
	rootDirectory, err = os.MkdirTemp("", "seckill-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(rootDirectory)
	m.Run() // The testing package exits with its result once TestMain returns.
	for _, server := range []*sharedServer{sharedMySQL, sharedRabbitMQ} {
		if server.server != nil {
			server.server.Kill()
		}
	}
}

// GetTempDirectory returns a directory that exists until RunTests returns.
func GetTempDirectory() string { return rootDirectory }

// CreateDatabase returns the DSN of an empty database that is dropped after the test.
func CreateDatabase(t testing.TB) string {
	t.Helper()
	dsn := sharedMySQL.getURL(t)
	config, err := mysql.ParseDSN(dsn)
	requireNoError(t, err)
	config.DBName = "test_" + generateUniqueName()
	requireNoError(t, executeStatement(dsn, "CREATE DATABASE "+config.DBName))
	t.Cleanup(func() {
		// lock_wait_timeout prevents a transaction that the test left open from blocking the cleanup.
		_ = executeStatement(dsn+"?lock_wait_timeout=1", "DROP DATABASE "+config.DBName)
	})
	return config.FormatDSN()
}

// AllocateQueue returns the shared broker's URL and a unique queue name.
func AllocateQueue(t testing.TB) (url, queueName string) {
	t.Helper()
	return sharedRabbitMQ.getURL(t), "test." + generateUniqueName()
}

// StartRedis starts an empty Redis for this test only, and returns its URL.
func StartRedis(t testing.TB) string {
	t.Helper()
	return StartPrivateServer(t, localstack.PrepareRedis).URL
}

// StartPrivateServer starts localstack.Redis, MySQL or RabbitMQ for this test only, so that the test may kill, freeze
// and restart it.
func StartPrivateServer(
	t testing.TB, prepareServer func(localstack.ServerConfig) (*localstack.Server, error),
) *localstack.Server {
	t.Helper()
	skipIfShort(t)
	server, err := prepareServer(newServerConfig(t.TempDir()))
	requireNoError(t, err)
	t.Cleanup(server.Kill)
	requireNoError(t, server.Start(t.Context()))
	return server
}

func (s *sharedServer) getURL(t testing.TB) string {
	t.Helper()
	skipIfShort(t)
	s.once.Do(func() {
		if rootDirectory == "" {
			s.err = errors.New("call testenv.RunTests from TestMain")
			return
		}
		s.server, s.err = s.prepareServer(newServerConfig(filepath.Join(rootDirectory, s.name)))
		if s.err == nil {
			s.err = s.server.Start(context.Background())
		}
	})
	requireNoError(t, s.err)
	return s.server.URL
}

// skipIfShort skips a test that needs a server, because `go test -short` starts none.
func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("the test needs a server, and -short is set")
	}
}

func newServerConfig(directory string) localstack.ServerConfig {
	return localstack.ServerConfig{Dir: directory, LogDir: directory, Password: rand.Text()}
}

func executeStatement(dsn, statement string) error {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(context.Background(), statement); err != nil {
		return fmt.Errorf("%s: %w", statement, err)
	}
	return nil
}

func generateUniqueName() string { return strings.ToLower(rand.Text()[:12]) }

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

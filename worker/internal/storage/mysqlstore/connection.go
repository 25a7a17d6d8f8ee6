// Package mysqlstore stores sales and orders in MySQL, the source of truth. Database has one store per concern.
package mysqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
)

const (
	maxConnections = 16
	dialTimeout    = 2 * time.Second
	// responseTimeout is the read and write timeout of a connection.
	responseTimeout = 60 * time.Second
	// After commitTimeout a commit's outcome is unknown, and the sale's next transaction may start.
	commitTimeout = 2500 * time.Millisecond
	// The server closes a connection that is idle for idleTimeout, so that a frozen process cannot hold a sale's lock.
	// The pool closes idle connections sooner.
	idleTimeout = 4 * time.Second
	lockTimeout = 10 * time.Second
	// maxConnectionLifetime is short because reads from a demoted primary return no error.
	maxConnectionLifetime = 3 * time.Second
)

// nowMillisSQL reads the server's clock, which is the reference for hold expiry.
const nowMillisSQL = "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)"

// pool holds the connections to one database, and the caches that its stores share.
type pool struct {
	db            *sqlx.DB
	config        *mysql.Config
	isMigrated    atomic.Bool
	migrationLock chan struct{}
	documents     sync.Map // sale id -> *parsedDocument
	statements    atomic.Pointer[orderStatements]
	// salesWithRepeatBuyers is the set of sale ids whose last batch of claims had a buyer with an existing order.
	salesWithRepeatBuyers sync.Map
	projection            atomic.Pointer[Projection]
	verifications         sync.Map // sale id -> verification
}

// Open validates dsn. Connecting and migrating the schema are deferred to the first use.
func Open(dsn string) (*Database, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil {
		// err is not wrapped, because it can quote a password that was parsed as another DSN component.
		return nil, errors.New("expected USER:PASSWORD@tcp(HOST:3306)/DATABASE, " +
			"with any parameters of go-sql-driver/mysql after a question mark")
	}
	if config.DBName == "" {
		return nil, errors.New("the DSN names no database")
	}
	config.ParseTime, config.RejectReadOnly = true, true
	config.Timeout, config.Logger = dialTimeout, &mysql.NopLogger{}
	database := newDatabase(&pool{config: config.Clone(), migrationLock: make(chan struct{}, 1)})

	config.InterpolateParams = true
	config.ReadTimeout, config.WriteTimeout = responseTimeout, responseTimeout
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	database.db = sqlx.NewDb(sql.OpenDB(sessionConnector{connector, database.MigrateSchema}), "mysql")
	database.db.SetMaxOpenConns(maxConnections)
	database.db.SetMaxIdleConns(maxConnections)
	database.db.SetConnMaxIdleTime(idleTimeout / 2)
	database.db.SetConnMaxLifetime(maxConnectionLifetime)
	return database, nil
}

// Close closes every connection.
func (database *Database) Close() error { return database.db.Close() }

// Ping returns an error if no connection to a writable, migrated database can be opened.
func (database *Database) Ping(ctx context.Context) error { return database.db.PingContext(ctx) }

// sessionConnector prepares each new connection, which saves a round trip in every transaction.
type sessionConnector struct {
	driver.Connector
	migrateSchema func(context.Context) error
}

var sessionStatements = []string{
	"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
	fmt.Sprintf("SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES', autocommit = 1,"+
		" wait_timeout = %.0f, innodb_lock_wait_timeout = %.0f",
		idleTimeout.Seconds(), lockTimeout.Seconds()),
}

func (s sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := s.Connector.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("connect to MySQL: %w", err)
	}
	if err := s.prepareConnection(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (s sessionConnector) prepareConnection(ctx context.Context, conn driver.Conn) error {
	if err := checkServer(ctx, conn); err != nil {
		return err
	}
	if err := s.migrateSchema(ctx); err != nil {
		return err
	}
	for _, statement := range sessionStatements {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return err
		}
	}
	return nil
}

// checkServer rejects an unsupported server version. It rejects a replica even for reads, because its data may be
// older than responses already sent to buyers.
func checkServer(ctx context.Context, conn driver.Conn) error {
	rows, err := conn.(driver.QueryerContext).QueryContext(ctx, "SELECT VERSION(), "+readOnlySettingSQL, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]driver.Value, 2)
	if err := rows.Next(values); err != nil {
		return err
	}
	version, _ := values[0].([]byte)
	if setting, _ := values[1].([]byte); len(setting) > 0 {
		return fmt.Errorf("MySQL is read-only (%s is on); SECKILL_MYSQL_DSN must point to the primary", setting)
	}
	return ServerInfo{Version: string(version)}.CheckVersion()
}

// IsDataError reports whether the server rejected the data itself, so that a retry cannot succeed.
func IsDataError(err error) bool {
	var serverError *mysql.MySQLError
	if !errors.As(err, &serverError) {
		return false
	}
	stateClass := string(serverError.SQLState[:2])
	return stateClass == "22" || stateClass == "23" // data exception, constraint violation
}

// runTransaction runs callback in a transaction and commits it. If the commit returns an error, its outcome is unknown.
func (p *pool) runTransaction(ctx context.Context, options *sql.TxOptions, callback func(*sqlx.Tx) error) error {
	tx, err := p.db.BeginTxx(ctx, options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after a commit or a lost connection
	if err := callback(tx); err != nil {
		return err
	}
	commitResult := make(chan error, 1)
	go func() { commitResult <- tx.Commit() }() // Commit has no context parameter
	select {
	case err := <-commitResult:
		return err
	case <-time.After(commitTimeout):
		return fmt.Errorf("MySQL commit timed out after %s", commitTimeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}

var snapshotOptions = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}

// withSnapshot runs read in a read-only transaction with a consistent snapshot.
func (p *pool) withSnapshot(ctx context.Context, readSnapshot func(*sqlx.Tx) error) error {
	return p.runTransaction(ctx, snapshotOptions, readSnapshot)
}

func toMillis(timestamp time.Time) int64 {
	if timestamp.IsZero() {
		return 0
	}
	return timestamp.UnixMilli()
}

func convertMillisToTime(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

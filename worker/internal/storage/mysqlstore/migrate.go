package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// MigrateSchema applies pending schema migrations, once per Database.
func (database *Database) MigrateSchema(ctx context.Context) error {
	if database.isMigrated.Load() {
		return nil
	}
	select {
	case database.migrationLock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	result := make(chan error, 1)
	// The migration runs in a goroutine because it may outlast the request that triggers it.
	go func() {
		defer func() { <-database.migrationLock }()
		var err error
		if !database.isMigrated.Load() {
			err = database.applyMigrations(ctx)
			database.isMigrated.Store(err == nil)
		}
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// applyMigrations uses the deadline of ctx only for connecting.
func (database *Database) applyMigrations(ctx context.Context) error {
	connector, err := mysql.NewConnector(database.config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	// A GET_LOCK lock is released when its connection closes; a row in a lock table would outlive a killed process.
	lockConnection, err := db.Conn(ctx)
	if err != nil {
		return fmt.Errorf("connect to MySQL: %w", err)
	}
	defer lockConnection.Close()
	ctx = context.WithoutCancel(ctx)
	var isLocked bool
	const lockQuery = "SELECT GET_LOCK(CONCAT('seckill.', SHA2(DATABASE(), 224)), 3600)"
	if err := lockConnection.QueryRowContext(ctx, lockQuery).Scan(&isLocked); err != nil || !isLocked {
		return fmt.Errorf("wait for another process's migration: %w", cmp.Or(err, context.DeadlineExceeded))
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectMySQL, db, files)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}

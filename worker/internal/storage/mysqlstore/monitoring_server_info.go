package mysqlstore

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"seckill/worker/internal/protocol/wire"
)

// ServerInfo is MySQL's version, settings and clock. Clock was read between RequestedAt and RespondedAt.
type ServerInfo struct {
	FlushAtCommit, SyncBinlog int
	Binlog                    bool
	Version, BinlogFormat     string
	// ReadOnlySetting names the variable that makes the server read-only, or is empty.
	ReadOnlySetting                 string
	Clock, RequestedAt, RespondedAt time.Time
}

// readOnlySettingSQL selects ServerInfo.ReadOnlySetting. An Aurora reader sets only innodb_read_only.
const readOnlySettingSQL = "CASE WHEN CAST(@@GLOBAL.read_only AS CHAR) NOT IN ('0', 'OFF') THEN 'read_only'" +
	" WHEN CAST(@@GLOBAL.innodb_read_only AS CHAR) NOT IN ('0', 'OFF') THEN 'innodb_read_only' ELSE '' END"

// CheckVersion returns an error if info.Version is below the minimum supported version.
func (info ServerInfo) CheckVersion() error {
	if strings.Contains(info.Version, "MariaDB") {
		return wire.CheckServerVersion("MariaDB", info.Version)
	}
	return wire.CheckServerVersion("MySQL", info.Version)
}

// GetServerInfo opens its own connection, because a pool connection would migrate the schema.
func (store MonitoringStore) GetServerInfo(ctx context.Context) (serverInfo ServerInfo, err error) {
	connector, err := mysql.NewConnector(store.config)
	if err != nil {
		return serverInfo, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	db.SetMaxOpenConns(1)
	// In a time zone with daylight saving time, UNIX_TIMESTAMP is ambiguous for one hour each year.
	if _, err := db.ExecContext(ctx, "SET time_zone = '+00:00'"); err != nil {
		return serverInfo, err
	}
	var nowMillis int64
	serverInfo.RequestedAt = time.Now()
	err = db.QueryRowContext(ctx,
		"SELECT @@GLOBAL.innodb_flush_log_at_trx_commit, @@GLOBAL.sync_binlog, @@GLOBAL.log_bin,"+
			" VERSION(), "+readOnlySettingSQL+", @@GLOBAL.binlog_format, "+nowMillisSQL,
	).Scan(&serverInfo.FlushAtCommit, &serverInfo.SyncBinlog, &serverInfo.Binlog,
		&serverInfo.Version, &serverInfo.ReadOnlySetting, &serverInfo.BinlogFormat, &nowMillis)
	serverInfo.Clock, serverInfo.RespondedAt = convertMillisToTime(nowMillis), time.Now()
	return serverInfo, err
}

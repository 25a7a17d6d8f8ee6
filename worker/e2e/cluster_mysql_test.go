//go:build cluster

package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

// mariaDB is a server with a binary log, and a connection to it with all privileges.
type mariaDB struct {
	*localstack.Server
	t      *testing.T
	config *mysql.Config
	db     *sqlx.DB
}

func startMariaDB(t *testing.T, serverID int) *mariaDB {
	t.Helper()
	server := testenv.StartPrivateServer(t, func(serverConfig localstack.ServerConfig) (*localstack.Server, error) {
		server, err := localstack.PrepareMySQL(serverConfig)
		must(t, err)
		server.Process.Command = append(server.Process.Command, fmt.Sprint("--server-id=", serverID),
			"--log-bin=binlog", "--binlog-format=ROW", "--sync-binlog=1", "--log-slave-updates",
			"--rpl-semi-sync-master-wait-point=AFTER_SYNC", "--rpl-semi-sync-master-timeout=3600000",
			"--rpl-semi-sync-slave-enabled")
		return server, nil
	})
	config, err := mysql.ParseDSN(server.URL)
	must(t, err)
	database := &mariaDB{server, t, config, sqlx.MustOpen("mysql", server.URL)}
	t.Cleanup(func() { database.db.Close() })
	database.execStatements("RESET MASTER")
	return database
}

func (m *mariaDB) execStatements(statements ...string) {
	m.t.Helper()
	for _, statement := range statements {
		_, err := m.db.ExecContext(m.t.Context(), statement)
		must(m.t, err)
	}
}

func (m *mariaDB) queryValue(expression string) (value string) {
	m.t.Helper()
	must(m.t, m.db.GetContext(m.t.Context(), &value, "SELECT "+expression))
	return value
}

func (m *mariaDB) waitForCondition(condition string) {
	m.t.Helper()
	waitUntil(m.t, func() error {
		if m.queryValue(condition) != "1" {
			return fmt.Errorf("%s: expected %s to be true", m.config.Addr, condition)
		}
		return nil
	})
}

// replicateFrom makes m a replica of primary, and returns when semi-synchronous replication is active.
func (m *mariaDB) replicateFrom(primary *mariaDB) {
	m.t.Helper()
	_, port, _ := net.SplitHostPort(primary.config.Addr)
	m.execStatements("SET GLOBAL read_only = 1, rpl_semi_sync_master_enabled = 0, gtid_slave_pos = @@gtid_binlog_pos",
		fmt.Sprintf("CHANGE MASTER TO master_host = '127.0.0.1', master_port = %s,"+
			" master_user = '%s', master_password = '%s', master_use_gtid = slave_pos",
			port, primary.config.User, primary.config.Passwd), "START SLAVE")
	m.waitForGTID(primary.queryValue("@@gtid_binlog_pos"))
	primary.waitForCondition("variable_value = 1 FROM information_schema.global_status" +
		" WHERE variable_name = 'rpl_semi_sync_master_clients'")
	primary.execStatements("SET GLOBAL rpl_semi_sync_master_enabled = 1")
}

func (m *mariaDB) waitForGTID(position string) {
	m.waitForCondition("MASTER_GTID_WAIT('" + position + "', 1) = 0")
}

// promoteToPrimary applies the remaining relay log, stops replication and disables read_only.
func (m *mariaDB) promoteToPrimary() {
	m.t.Helper()
	m.execStatements("STOP SLAVE IO_THREAD")
	status := map[string]any{}
	must(m.t, m.db.QueryRowxContext(m.t.Context(), "SHOW SLAVE STATUS").MapScan(status))
	m.waitForGTID(fmt.Sprintf("%s", status["Gtid_IO_Pos"]))
	m.execStatements("STOP SLAVE", "RESET SLAVE ALL", "SET GLOBAL read_only = 0")
}

func TestClusterMariaDBPrimaryFailover(t *testing.T) {
	firstServer, secondServer, password := startMariaDB(t, 1), startMariaDB(t, 2), rand.Text()
	secondServer.replicateFrom(firstServer)
	firstServer.execStatements("CREATE USER app@'127.0.0.1' IDENTIFIED BY '"+password+"'",
		"INSERT INTO mysql.db (host, db, user, select_priv, insert_priv, update_priv, delete_priv,"+
			" create_priv, drop_priv, index_priv, alter_priv, references_priv)"+
			" VALUES ('127.0.0.1', 'seckill', 'app'"+strings.Repeat(", 'Y'", 9)+")", "FLUSH PRIVILEGES")
	// Like a DNS update, a change of primary affects only new connections.
	var primary atomic.Pointer[mariaDB]
	primary.Store(firstServer)
	listener, err := net.Listen("tcp", findFreeAddress(t))
	must(t, err)
	proxy := testenv.NewProxyOnListener(t, listener, func() (net.Conn, error) {
		return net.Dial("tcp", primary.Load().config.Addr)
	})
	formatDSN := func(address string) string { return fmt.Sprintf("app:%s@tcp(%s)/seckill", password, address) }
	sys := startSystem(t, trustForwardedFor, withEnv("SECKILL_MYSQL_DSN", formatDSN(proxy.Address)))
	buyers := sys.startPurchaseStream("drop")

	firstServer.execStatements("SET GLOBAL read_only = 1")
	secondServer.waitForGTID(firstServer.queryValue("@@gtid_binlog_pos"))
	secondServer.promoteToPrimary()
	primary.Store(secondServer)
	logDuration(t, "first hold in a new sale after a switchover", func() {
		waitUntil(t, func() error {
			return sys.callAdminAPI(http.MethodPut, "/v1/sales/new", newOpenSale(2)).checkStatus(http.StatusCreated)
		})
		sys.waitForSale("new")
		sys.createHold("new", "alice")
	})
	// The former primary does not replicate, so even a read-only connection to it would return stale data.
	firstServer.waitForCondition("COUNT(*) = 0 FROM information_schema.processlist WHERE user = 'app'")
	readOnlyAdmin := sys.newRole("admin", localstack.Settings{
		"SECKILL_ADMIN_LISTEN": findFreeAddress(t), "SECKILL_MYSQL_DSN": formatDSN(firstServer.config.Addr),
	})
	must(t, readOnlyAdmin.Start())
	waitUntil(t, func() error {
		if response := readOnlyAdmin.getPath("/readyz"); !strings.Contains(response.Detail, "read-only") {
			return fmt.Errorf("expected a read-only readiness error, got %s", response)
		}
		return nil
	})
	readOnlyAdmin.Stop()

	firstServer.replicateFrom(secondServer)
	paidOrderID := sys.getResult("new", "alice").expectStatus(http.StatusOK, "held").ID
	sys.payOrder(paidOrderID, "last-payment").expectStatus(http.StatusOK, "paid")
	secondServer.Kill()
	firstServer.promoteToPrimary()
	primary.Store(firstServer)
	logDuration(t, "first hold after a crash and a promotion", func() {
		sys.buyItem("new", "bob").expectStatus(http.StatusAccepted)
		sys.waitForResult("new", "bob", "held")
	})
	waitUntil(t, func() error {
		return sys.callAdminAPI(http.MethodGet, "/v1/orders/"+paidOrderID, nil).checkStatus(http.StatusOK, "paid")
	})

	buyers.waitForReservations()
	buyers.stopAndVerify()
	sys.expectAudit("new", 2, 1)
}

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

var (
	breakerOpenPattern   = regexp.MustCompile(`Redis\S* \S+ is unavailable`)
	breakerClosedPattern = regexp.MustCompile(`Redis\S* \S+ is available again`)
)

func TestResultsComeFromMySQLWhileProjectionIsStale(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	fillSale := func(saleID string) (aliceOrderID, bobOrderID string) {
		sys.putSale(saleID, newSaleWith(2, "waiting_list", true))
		aliceOrderID, bobOrderID = sys.createHold(saleID, "alice"), sys.createHold(saleID, "bob")
		sys.buyItem(saleID, "carol").expectStatus(http.StatusAccepted)
		sys.waitForResult(saleID, "carol", "waiting")
		return aliceOrderID, bobOrderID
	}
	settings := map[string][2]string{"full": {"maxmemory", "1"}, "no-replica": {"min-replicas-to-write", "1"}}
	for saleID, setting := range settings {
		aliceOrderID, bobOrderID := fillSale(saleID)
		sys.callRedis("CONFIG", "SET", setting[0], setting[1])
		sys.payOrder(aliceOrderID, "a").expectStatus(http.StatusOK, "paid")
		sys.getResult(saleID, "alice").expectStatus(http.StatusOK, "paid")
		sys.sendAs("bob", http.MethodPost, "/v1/sales/"+saleID+"/orders/"+bobOrderID+"/cancel", nil).
			expectStatus(http.StatusOK, "cancelled")
		sys.getResult(saleID, "bob").expectStatus(http.StatusOK, "cancelled")
		carolOrderID := sys.getResult(saleID, "carol").expectStatus(http.StatusOK, "held").ID
		sys.payOrder(carolOrderID, "c").expectStatus(http.StatusOK, "paid")
		sys.waitForStatus(saleID, `"sold_out"`)
		sys.callRedis("CONFIG", "SET", setting[0], "0")
		sys.expectAudit(saleID, 3, 0)
		// Each worker's circuit breaker has to close before the next purchase.
		waitUntil(t, func() error {
			for range workerProbeCount {
				sys.sendAs("alice", http.MethodGet, "/v1/sales/"+saleID+"/result", nil, "Connection", "close")
			}
			log := sys.edge.readLog()
			if len(breakerOpenPattern.FindAllString(log, -1)) != len(breakerClosedPattern.FindAllString(log, -1)) {
				return fmt.Errorf("expected all circuit breakers to be closed, got %s", log)
			}
			return nil
		})
	}

	t.Log("Redis is healthy, but no process that writes to MySQL is connected to it")
	aliceOrderID, bobOrderID := fillSale("stalled")
	sys.consumer.Stop()
	sys.buyItem("stalled", "dave").expectStatus(http.StatusAccepted, "queued")
	isolatedAdmin := sys.startAdminWithoutRedis()
	isolatedAdmin.callAdminAPI(http.MethodPost, "/v1/orders/"+aliceOrderID+"/pay", object{"reference": "a"}).
		expectStatus(http.StatusOK)
	isolatedAdmin.callAdminAPI(http.MethodPost, "/v1/orders/"+bobOrderID+"/cancel", nil).expectStatus(http.StatusOK)
	sys.waitForResult("stalled", "alice", "paid")
	sys.waitForResult("stalled", "carol", "held")
	sys.getResult("stalled", "dave").expectStatus(http.StatusOK, "queued")
	isolatedAdmin.callAdminAPI(http.MethodPost, "/v1/sales/stalled/pause", nil).expectStatus(http.StatusOK)
	sys.waitForStatus("stalled", `"paused"`)

	t.Log("an audit that cannot reach Redis reports no difference")
	var audit sale.Audit
	isolatedAdmin.callAdminAPI(http.MethodGet, "/v1/sales/stalled/audit", nil).expectStatus(http.StatusOK).
		decodeJSON(&audit)
	if audit.OK || audit.Status != sale.AuditUnknown || audit.UnknownReason == "" || len(audit.Differences) > 0 {
		t.Errorf("expected status unknown and no differences, got %+v", audit)
	}
	runCLI(t, t.TempDir(), isolatedAdmin.settings, "audit", "stalled", "--repair").expectExit(2, "the result is unknown")
	sys.consumer.start()
	sys.waitForAudit("stalled")
}

func (s *system) waitForStatus(saleID, expectedText string) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		if status := s.getPath("/v1/sales/" + saleID); !bytes.Contains(status.body, []byte(expectedText)) {
			return fmt.Errorf("expected %s in %s", expectedText, status)
		}
		return nil
	})
}

// startRewritingProxy returns serverURL with the address of a proxy that replaces pattern in the server's replies.
func startRewritingProxy(t *testing.T, serverURL, pattern, replacement string) string {
	address, expression := loopbackAddressPattern.FindString(serverURL), regexp.MustCompile(pattern)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	forwardConnection := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		for buffer := make([]byte, 1<<16); err == nil; {
			var byteCount int
			byteCount, err = server.Read(buffer)
			_, _ = client.Write(expression.ReplaceAll(buffer[:byteCount], []byte(replacement)))
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forwardConnection(client)
		}
	}()
	return strings.Replace(serverURL, address, listener.Addr().String(), 1)
}

func TestUnsupportedServerVersionFailsReadinessAndDoctor(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withoutRoles(localstack.Roles...), withSettings(func(s localstack.Settings) {
		s["SECKILL_REDIS_URL"] = startRewritingProxy(t, s["SECKILL_REDIS_URL"], `redis_version:\d`, "redis_version:6")
		s["SECKILL_AMQP_URL"] = startRewritingProxy(t, s["SECKILL_AMQP_URL"], `(\x07versionS\x00{3}.)\d`, "${1}2")
		s["SECKILL_MYSQL_DSN"] = startRewritingProxy(t, s["SECKILL_MYSQL_DSN"], `\d(\d?\.\d+\.\d+)`, "0${1}")
	}))
	expectedErrors := []string{"Redis is version 6.", "RabbitMQ is version 2.", "is version 0"}
	must(t, sys.consumer.Start())
	waitUntil(t, func() error {
		readiness, log := sys.consumer.getPath("/readyz"), sys.consumer.readLog()
		for _, expectedError := range expectedErrors {
			if !strings.Contains(log, expectedError) {
				return fmt.Errorf("expected %q in the log: %s", expectedError, log)
			}
		}
		if !strings.Contains(readiness.Detail, "but Seckill needs 7.0 or later") {
			return fmt.Errorf("expected the minimum version in %s", readiness)
		}
		return readiness.checkStatus(http.StatusServiceUnavailable)
	})
	delete(sys.settings, "SECKILL_ADMIN_URL")
	waitForDoctorReport(t, sys.settings, map[string][]string{"server_versions": expectedErrors, "broker_alarms": nil})
}

func TestInnoDBReadOnlyServerIsRejected(t *testing.T) {
	t.Parallel()
	server := testenv.StartPrivateServer(t, localstack.PrepareMySQL)
	server.Stop()
	// With an init file, the server would have to write.
	server.Process.Command = append(slices.DeleteFunc(server.Process.Command, func(argument string) bool {
		return strings.HasPrefix(argument, "--init-file")
	}), "--innodb-read-only")
	must(t, server.Start(t.Context()))
	database, err := mysqlstore.Open(server.URL)
	must(t, err)
	defer database.Close()
	if err := database.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "innodb_read_only is on") {
		t.Errorf("expected an error that names innodb_read_only, got %v", err)
	}
	waitForDoctorReport(t, localstack.Settings{"SECKILL_MYSQL_DSN": server.URL},
		map[string][]string{"mysql_durability": {"innodb_read_only is on"}})
}

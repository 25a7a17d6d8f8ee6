package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/doctor"
	"seckill/worker/internal/tool/localstack"
)

// waitForDoctorReport runs `seckill doctor` until the failed checks are exactly the keys of expectedFailures. Each
// failure must include a remedy, and its details must contain the key's substrings.
func waitForDoctorReport(
	t *testing.T, settings localstack.Settings, expectedFailures map[string][]string, args ...string,
) (report doctor.Report) {
	t.Helper()
	waitUntil(t, func() error {
		run := runCLI(t, "", settings, append([]string{"doctor", "--json"}, args...)...)
		actualFailures := map[string]string{}
		report = doctor.Report{}
		if err := json.Unmarshal([]byte(run.stdout), &report); err != nil {
			t.Fatalf("expected a JSON report, got %v: %s", err, run.stderr)
		}
		for _, finding := range report.Findings {
			if finding.Status == doctor.Fail && finding.Remediation != "" {
				actualFailures[finding.Check] += finding.Detail + "\n"
			}
		}
		isMatch := len(actualFailures) == len(expectedFailures) &&
			run.exitCode == min(len(expectedFailures), 1) && report.OK == (run.exitCode == 0)
		for check, substrings := range expectedFailures {
			for _, substring := range substrings {
				isMatch = isMatch && strings.Contains(actualFailures[check], substring)
			}
		}
		if !isMatch {
			return fmt.Errorf("expected %v to fail, got status %d and %s", expectedFailures, run.exitCode, run.stdout)
		}
		return nil
	})
	return report
}

func expectNoSkippedChecks(t *testing.T, report doctor.Report) {
	t.Helper()
	for _, finding := range report.Findings {
		if finding.Status == doctor.Skipped {
			t.Errorf("expected no skipped check, got %+v", finding)
		}
	}
}

func checkDoctorPasses(t *testing.T, stack *upStack) {
	t.Helper()
	expectNoSkippedChecks(t, waitForDoctorReport(t, nil, nil, "--dir", stack.dir))
}

// startForwardingProxy returns the URL of a reverse proxy to edgeURL that sets X-Forwarded-For to clientAddress.
func startForwardingProxy(t *testing.T, edgeURL, clientAddress string) string {
	t.Helper()
	target, err := url.Parse(edgeURL)
	must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(target)
		request.Out.Header.Set("X-Forwarded-For", clientAddress)
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// buildWithOtherVersion links the program with the commit "older" in its version, and returns its path.
func buildWithOtherVersion(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "seckill")
	const linkerFlags = "-ldflags=-w -X seckill/worker/internal/platform/version.commit=older"
	must(t, buildProgram(path, false, linkerFlags))
	return path
}

func TestDoctorReportsEachDeploymentFault(t *testing.T) {
	t.Parallel()
	receiver, withWebhooks := startWebhookReceiver(t)
	sys := startSystem(t, withPrivateServers("mysql"), withWebhooks)
	sys.putSale("drop", newOpenSale(5))
	expectNoSkippedChecks(t, waitForDoctorReport(t, sys.settings, nil))
	receiver.Lock()
	if probeOrder := receiver.orders["seckill-doctor"]; !probeOrder.Test || probeOrder.State != sale.Rejected {
		t.Errorf("expected a rejected test order as the probe, got %+v", probeOrder)
	}
	receiver.Unlock()

	t.Log("MySQL's clock is 20 s behind, and its logs are not flushed on commit")
	libraryPaths, _ := filepath.Glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
	if len(libraryPaths) == 0 {
		t.Fatal("libfaketime is missing; run make deps")
	}
	sys.mysql.Stop()
	process := sys.mysql.Process
	process.Env = append(process.Env, "LD_PRELOAD="+libraryPaths[0], "FAKETIME=-20", "FAKETIME_DONT_FAKE_MONOTONIC=1")
	process.Command = append(process.Command,
		"--innodb-flush-log-at-trx-commit=2", "--log-bin=binlog", "--server-id=1", "--sync-binlog=0")
	must(t, sys.mysql.Start(t.Context()))

	t.Log("Redis has an eviction policy and no append-only file")
	sys.callRedis("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "appendonly", "no")

	t.Log("an edge has another version, a low open-file limit and an untrusted proxy")
	edge := sys.newRole("edge", localstack.Settings{"SECKILL_EDGE_LISTEN": findFreeAddress(t)})
	edge.Command = []string{"sh", "-c", `ulimit -n 1024 && exec "$0" edge`, buildWithOtherVersion(t)}
	edge.start()
	proxyURL := startForwardingProxy(t, edge.url, "203.0.113.7")

	t.Log("the webhook endpoint rejects all messages except tests")
	receiver.setRejectFilter(func(order sale.OrderView) bool { return !order.Test })
	sys.createHold("drop", "alice")

	waitForDoctorReport(t, sys.settings, map[string][]string{
		"mysql_durability":  {"innodb_flush_log_at_trx_commit is 2", "sync_binlog is 0"},
		"clocks":            {"Redis at 127.0.0.1", "consumer on", "s ahead of MySQL"},
		"redis_eviction":    {"volatile-lru"},
		"redis_persistence": {"no append-only file"},
		"versions":          {"+older (edge on"},
		"open_files":        {"only 1024 files"},
		"proxy":             {"from 127.0.0.1"},
		"webhook":           {"cannot deliver", "502"},
	}, "--edge-url", proxyURL)
	sys.runCLI("webhooks").expectExit(1, "502 Bad Gateway")
}

func TestDoctorReportsBrokerAlarmAndMissingComponents(t *testing.T) {
	t.Parallel()
	runCLI(t, t.TempDir(), nil, "doctor").expectExit(2, "no SECKILL_ setting names a server")
	broker := testenv.StartPrivateServer(t, func(config localstack.ServerConfig) (*localstack.Server, error) {
		server, err := localstack.PrepareRabbitMQ(config)
		path := filepath.Join(config.Dir, "rabbitmq.conf")
		must(t, err)
		configText, err := os.ReadFile(path)
		must(t, err)
		return server, os.WriteFile(path, append(configText, "vm_memory_high_watermark.absolute = 10MB\n"...), 0o600)
	})
	closedServer := httptest.NewServer(nil)
	closedServer.Close()
	sys := startSystem(t, withoutRoles("consumer"))
	settings := maps.Clone(sys.settings)
	settings["SECKILL_AMQP_URL"] = broker.URL
	settings["SECKILL_WEBHOOK_URL"] = closedServer.URL + "/?key=hush"
	settings["SECKILL_WEBHOOK_SECRET"] = localstack.NewWebhookSecret()
	sys.callRedis("CONFIG", "SET", "maxmemory", "500kb")
	report := waitForDoctorReport(t, settings, map[string][]string{
		"broker_alarms":  {"low on memory"},
		"redis_eviction": {"of its maxmemory"},
		"roles":          {"no consumer"},
		"webhook":        {"connection refused"},
	})
	if strings.Contains(fmt.Sprint(report), "hush") {
		t.Errorf("expected the webhook URL to be redacted, got %+v", report)
	}

	sys.redis.Kill()
	runCLI(t, "", localstack.Settings{"SECKILL_REDIS_URL": sys.redis.URL}, "doctor").
		expectExit(1, "SKIPPED mysql_durability SECKILL_MYSQL_DSN is not set FAIL redis_eviction call Redis")
}

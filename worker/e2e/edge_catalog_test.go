package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"seckill/worker/internal/testenv"
)

// reloadWorkers reloads an edge's nginx, and returns once only new workers run.
func reloadWorkers(t *testing.T, edge *role) {
	t.Helper()
	pids := listProcessTree(t, edge.Pid())
	must(t, syscall.Kill(pids[1], syscall.SIGHUP))
	waitForExit(t, pids[2:])
}

func TestCatalogSurvivesReloadWithoutMySQLOrIntake(t *testing.T) {
	t.Parallel()
	var mysqlProxy *testenv.Proxy
	sys := startSystem(t, withProxy(t, "SECKILL_MYSQL_DSN", &mysqlProxy))
	sys.putSale("deleted", newSaleWith(1, "test", true))
	sys.putSale("drop", newOpenSale(5))
	must(t, sys.callAdminAPI(http.MethodDelete, "/v1/sales/deleted", nil).checkStatus(http.StatusNoContent))
	sys.putSale("drop", newSaleWith(5, "title", "Second edition"))
	heldID := sys.createHold("drop", "alice")

	for _, outage := range []struct {
		buyer string
		start func()
	}{
		{"without-mysql", func() { mysqlProxy.BlockTraffic(testenv.Requests | testenv.Replies) }},
		{"without-intake", func() { sys.intake.Kill() }},
	} {
		outage.start()
		reloadWorkers(t, sys.edge)
		sys.getPath("/readyz").expectStatus(http.StatusOK)
		page := string(sys.getPath("/s/drop").expectStatus(http.StatusOK).body)
		if !strings.Contains(page, "Second edition") {
			t.Errorf("%s: expected the latest revision's title, got %.300s", outage.buyer, page)
		}
		sys.getPath(regexp.MustCompile(`/assets/[^"]+`).FindString(page)).expectStatus(http.StatusOK)
		sys.waitForPublicStatus("drop", func(status publicStatus) bool { return status.State == "open" })
		sys.buyWithRetry("drop", outage.buyer).expectStatus(http.StatusAccepted)
		if response := sys.waitForResult("drop", "alice", "held"); response.ID != heldID {
			t.Errorf("expected order %s, got %s", heldID, response)
		}
	}
	// Without an intake the edge cannot detect reuse of a deleted sale's id, so it returns 503, never the old page.
	sys.getPath("/s/deleted").expectStatus(http.StatusServiceUnavailable, "unavailable")

	mysqlProxy.UnblockTraffic()
	sys.intake.start()
	sys.putSale("drop", newSaleWith(5, "title", "Third edition"))
	sys.expectAudit("drop", 3, 3)
}

// responseWriter writes a raw HTTP response, given the intake's status and body.
type responseWriter func(writer *bufio.Writer, status int, body []byte)

// startIntakeProxy forwards to intakeURL, and writes each response with the current *writer.
func startIntakeProxy(t *testing.T, intakeURL string, writer *atomic.Pointer[responseWriter]) string {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.RequestURI, request.URL.Scheme, request.URL.Host = "", "http", strings.TrimPrefix(intakeURL, "http://")
		response, err := httpClient.Do(request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		connection, readWriter, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer connection.Close()
		(*writer.Load())(readWriter.Writer, response.StatusCode, body)
		readWriter.Flush()
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestEdgeParsesReframedIntakeResponsesAndMapsProxyErrorsTo503(t *testing.T) {
	t.Parallel()
	framings := map[string]responseWriter{
		"lower-case": func(writer *bufio.Writer, status int, body []byte) {
			fmt.Fprintf(writer, "HTTP/1.1 %d x\r\nconnection: Close\r\ncontent-length:%d\r\n\r\n%s", status, len(body), body)
		},
		"chunked": func(writer *bufio.Writer, status int, body []byte) {
			fmt.Fprint(writer, "HTTP/1.1 100 Continue\r\n\r\n")
			fmt.Fprintf(writer, "HTTP/1.1 %d x\r\nConnection: close\r\nTransfer-Encoding: Chunked\r\n\r\n", status)
			for chunk := range slices.Chunk(body, 0xAB) {
				fmt.Fprintf(writer, "%X;name=value\r\n%s\r\n", len(chunk), chunk)
			}
			if status != http.StatusNoContent {
				fmt.Fprint(writer, "0\r\nTrailer-Field: 1\r\n\r\n")
			}
		},
		"close-delimited": func(writer *bufio.Writer, status int, body []byte) {
			fmt.Fprintf(writer, "HTTP/1.0 %d x\r\n\r\n%s", status, body)
		},
	}
	var writer atomic.Pointer[responseWriter]
	writer.Store(new(framings["lower-case"]))
	sys := startSystem(t, withoutRoles("edge"))
	proxyURL := startIntakeProxy(t, sys.intake.url, &writer)
	edge := sys.addRole("edge", "SECKILL_INTAKE_URL="+proxyURL, "SECKILL_EDGE_WORKERS=1")

	for name, framing := range framings {
		writer.Store(&framing)
		edge.putSale(name, newOpenSale(1))
		edge.cancelAsBuyer(name, "alice", edge.createHold(name, "alice")).expectStatus(http.StatusOK, "cancelled")
		edge.getPath("/v1/sales/nosuch").expectStatus(http.StatusNotFound, "not_found")
		edge.waitForAudit(name)
	}
	if strings.Contains(edge.readLog(), "no readable response") {
		t.Errorf("expected no parse error for a valid framing, got:\n%s", edge.readLog())
	}

	for response, expectedLog := range map[string]string{
		"200 OK\r\n\r\n<html>Sign in</html>":                    "its 200 response is not a JSON object",
		"404 Not Found\r\n\r\n" + `{"code":"not_found"}`:        "its 404 response is not a Seckill problem",
		"200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnothing\n": "invalid chunk size",
		"200 OK\r\n\r\n{}": "is not a catalog",
	} {
		writeResponse := func(writer *bufio.Writer, _ int, _ []byte) { fmt.Fprint(writer, "HTTP/1.1 ", response) }
		writer.Store(new(responseWriter(writeResponse)))
		reloadWorkers(t, edge) // a new worker's log is not rate-limited
		edge.getPath("/v1/sales/unknown").expectStatus(http.StatusServiceUnavailable, "unavailable")
		edge.getPath("/s/chunked").expectStatus(http.StatusOK)
		waitUntil(t, func() error {
			if log := edge.readLog(); !strings.Contains(log, expectedLog) {
				return fmt.Errorf("expected %q in the edge's log, got %s", expectedLog, log)
			}
			return nil
		})
	}
}

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

// init adds a check to every test: an edge response must be uncacheable unless its path is public and it succeeded.
func init() {
	responseChecks = append(responseChecks, func(t *testing.T, request *http.Request, _ []byte, r *apiResponse) {
		t.Helper()
		role, _ := roleNamesByURL.Load("http://" + request.URL.Host)
		if role != "edge" || request.Method == http.MethodOptions {
			return
		}
		path, cacheControl := request.URL.Path, r.header.Get("Cache-Control")
		isPublic := strings.HasPrefix(path, "/s/") || strings.HasPrefix(path, "/assets/") ||
			strings.HasSuffix(path, "/draw") || (strings.HasPrefix(path, "/v1/sales/") && strings.Count(path, "/") == 3)
		if (!isPublic || r.status >= http.StatusBadRequest) && cacheControl != "private, no-store" {
			t.Errorf(`%s: expected Cache-Control "private, no-store", got %q`, r, cacheControl)
		}
	})
}

func TestEdgeHandlesBrowserAndClientHTTPVariants(t *testing.T) {
	t.Parallel()
	longOrigin := "https://" + strings.Repeat("subdomain.", 24) + "shop.example:18443"
	sys := startSystem(t, withEnv("SECKILL_CORS_ORIGINS", longOrigin+",https://shop.example"),
		withEnv("SECKILL_EDGE_METRICS_LISTEN", findFreeAddress(t)))
	sys.putSale("drop", newSaleWith(5, "test", true))
	const soldOutSeries = `seckill_edge_requests_total{outcome="sold_out",request="buy",sale="drop"}`

	// Counters exist before their first increment.
	sys.edge.waitForMetric(soldOutSeries, 0)
	sys.edge.waitForMetric(`seckill_edge_requests_total{outcome="unauthenticated",request="buy",sale=""}`, 0)

	// Long origins, large cookies, HEAD and a lower-case scheme are accepted.
	preflight := sendHTTP(t, http.MethodOptions, sys.url+"/v1/sales/drop/orders", nil, "Origin", longOrigin)
	if preflight.header.Get("Access-Control-Allow-Origin") != longOrigin ||
		!strings.Contains(preflight.header.Get("Access-Control-Allow-Headers"), "Idempotency-Key") {
		t.Errorf("expected the preflight to allow the origin and Idempotency-Key, got %v", preflight.header)
	}
	cookies := "session=" + strings.Repeat("a", 30_000)
	sys.getPath("/s/drop", "Cookie", cookies).expectStatus(http.StatusOK)
	sys.buyItem("drop", "alice", "Cookie", cookies, "Authorization", "bearer "+sys.signToken("alice")).
		expectStatus(http.StatusAccepted)
	sendHTTP(t, http.MethodHead, sys.url+"/readyz", nil).expectStatus(http.StatusOK)

	// A time claim in milliseconds gets an error that names the claim. The last second of the year 9999 is a valid exp.
	now := time.Now()
	for timeClaims, expectedDetail := range map[string]string{
		fmt.Sprintf(`"exp":%d`, now.UnixMilli()):                           "exp must be in seconds",
		fmt.Sprintf(`"exp":%d`, now.UnixNano()):                            "exp must be in seconds",
		fmt.Sprintf(`"exp":9999999999,"nbf":%d`, now.UnixMilli()):          "nbf must be in seconds",
		fmt.Sprintf(`"exp":9999999999,"iat":%d`, now.UnixMilli()):          "iat must be in seconds",
		fmt.Sprintf(`"exp":253402300799,"iat":%d,"nbf":%[1]d`, now.Unix()): "",
	} {
		token := sys.signRawToken(hs256Header, `{"sub":"bob","aud":"seckill",`+timeClaims+`}`)
		r := sys.getPath("/v1/sales/drop/result", "Authorization", "Bearer "+token)
		if (r.status == http.StatusOK) != (expectedDetail == "") || !strings.Contains(r.Detail, expectedDetail) {
			t.Errorf("%s: expected detail %q, got %s", timeClaims, expectedDetail, r)
		}
	}
	millisecondClaims := fmt.Sprintf(`{"sub":"bob","aud":"seckill","exp":%d}`, now.UnixMilli())
	millisecondToken := sys.signRawToken(hs256Header, millisecondClaims)
	sys.runCLI("token", "--edge-url", sys.url, "--explain", "bearer "+millisecondToken).
		expectExit(1, "not in milliseconds")

	// A client that sends a whole 10 MB body before it reads gets 413, not a connection reset.
	body := strings.Repeat(" ", 10<<20)
	requestHead := "POST /v1/sales/drop/orders HTTP/1.1\r\nHost: shop\r\n" +
		"Authorization: Bearer " + sys.signToken("bob") + "\r\n"
	for _, framedBody := range []string{
		fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body),
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body),
	} {
		connection, err := net.Dial("tcp", strings.TrimPrefix(sys.url, "http://"))
		must(t, err)
		must(t, connection.SetDeadline(time.Now().Add(waitTimeout)))
		_, err = io.WriteString(connection, requestHead+framedBody)
		must(t, err)
		statusLine := make([]byte, len("HTTP/1.1 413"))
		_, err = io.ReadFull(connection, statusLine)
		connection.Close()
		if err != nil || string(statusLine) != "HTTP/1.1 413" {
			t.Errorf("%.26s: expected HTTP/1.1 413, got %q and error %v", framedBody, statusLine, err)
		}
	}

	// An error is rendered as HTML only for a page URL with text/html in Accept.
	const browserAccept = "text/html,application/xhtml+xml,*/*;q=0.8"
	expectPage := func(r *apiResponse, status int, text string) {
		t.Helper()
		isHTML := strings.HasPrefix(r.expectStatus(status).header.Get("Content-Type"), "text/html")
		if !isHTML || !strings.Contains(string(r.body), text) {
			t.Errorf("expected a page with %q, got %s", text, r)
		}
	}
	expectPage(sys.getPath("/s/nosuch", "Accept", browserAccept), http.StatusNotFound, "<h1>Sale not found")
	expectPage(sys.getPath("/s/a/b", "Accept", browserAccept, "Accept-Language", "de, zh-CN;q=0.9, en;q=0.8"),
		http.StatusNotFound, `lang="zh-Hans"`)
	expectPage(sys.getPath("/s/nosuch?lang=en", "Accept", browserAccept, "Accept-Language", "zh"),
		http.StatusNotFound, `lang="en"`)
	expectPage(sys.getPath("/s/drop", "Accept", browserAccept, "Cookie", cookies+cookies), http.StatusBadRequest,
		"cookies")
	sys.getPath("/s/nosuch", "Accept", "*/*").expectStatus(http.StatusNotFound, "not_found")
	sys.getPath("/v1/sales/nosuch", "Accept", browserAccept).expectStatus(http.StatusNotFound, "not_found")

	// A deleted sale's series are removed.
	sys.expectAudit("drop", 1, 1)
	sys.callAdminAPI(http.MethodDelete, "/v1/sales/drop", nil).expectStatus(http.StatusNoContent)
	sys.edge.waitForMetric(soldOutSeries, -1)

	sys.intake.Kill()
	expectPage(sys.getPath("/s/other", "Accept", browserAccept), http.StatusServiceUnavailable, "try again")
}

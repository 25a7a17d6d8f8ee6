package loadgen_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"seckill/worker/internal/tool/loadgen"
)

const secret = "0123456789abcdef0123456789abcdef"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startServer(t *testing.T, handler http.HandlerFunc) loadgen.Target {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return must(loadgen.ParseTarget(server.URL))
}

func preparePolls(target loadgen.Target, count int) []loadgen.Request {
	return target.PrepareRequests(loadgen.NewPollCall("drop"), make([]loadgen.Buyer, count)...)
}

// distinctCounter counts the distinct values that a handler receives.
type distinctCounter struct {
	values        sync.Map
	distinctCount atomic.Int64
}

func (c *distinctCounter) addValue(value string) {
	if _, isKnown := c.values.LoadOrStore(value, true); !isKnown {
		c.distinctCount.Add(1)
	}
}

func TestEachBuyerSendsOneRequestWithItsOwnTokenAndAddress(t *testing.T) {
	var buyers, addresses, sockets distinctCounter
	var requestCount atomic.Int64
	target := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		claims := jwt.MapClaims{}
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), claims,
			func(*jwt.Token) (any, error) { return []byte(secret), nil }, jwt.WithAudience("seckill"))
		request := fmt.Sprintf("%s %s %s", r.Method, r.URL, must(io.ReadAll(r.Body)))
		if err != nil || claims["tier"] != "gold" || request != `POST /v1/sales/drop/orders {"item":"eu42","quantity":1}` {
			t.Errorf("%s with claims %v: %v", request, claims, err)
		}
		buyers.addValue(must(claims.GetSubject()))
		addresses.addValue(netip.MustParseAddr(r.Header.Get("X-Forwarded-For")).String())
		sockets.addValue(r.RemoteAddr)
		switch requestNumber := requestCount.Add(1); {
		case requestNumber <= 10:
			w.WriteHeader(http.StatusAccepted)
			_, _ = io.WriteString(w, `{"code":"not a problem"}`)
		case requestNumber <= 100:
			http.Error(w, `{"status":409,"code":"all_held"}`, http.StatusConflict)
		default:
			w.WriteHeader(http.StatusConflict)
			_ = http.NewResponseController(w).Flush() // The response body uses chunked encoding.
			_, _ = io.WriteString(w, `{"code": "sold_out"}`)
		}
	})
	population := loadgen.Population{Secret: secret, Prefix: "b", Claims: map[string]any{"tier": "gold"}}
	allBuyers := append(must(population.GenerateBuyers(300)), must(population.GenerateBuyers(200))...)
	var indexes distinctCounter
	load := loadgen.Load{Connections: 8, OnResponse: func(index, _ int, _ []byte) {
		indexes.addValue(allBuyers[index].ID)
	}}

	requests := target.PrepareRequests(loadgen.NewPurchaseCall("drop", "eu42"), allBuyers...)
	result := must(target.Run(t.Context(), load, requests))

	actual, expected := result.String(), "10 × 202, 90 × 409 all_held, 400 × 409 sold_out"
	if actual != expected || result.CountStatus(409) != 490 {
		t.Errorf("outcomes are %s, expected %s", actual, expected)
	}
	counters := map[string]*distinctCounter{"buyers": &buyers, "addresses": &addresses, "indexes": &indexes}
	for name, values := range counters {
		if requestNumber := values.distinctCount.Load(); requestNumber != 500 {
			t.Errorf("%d distinct %s, expected 500", requestNumber, name)
		}
	}
	if requestNumber := sockets.distinctCount.Load(); requestNumber > 8 {
		t.Errorf("%d connections were used, expected 8 at most", requestNumber)
	}
}

func TestReconnectingOverTLSPerformsAHandshakeForEachRequest(t *testing.T) {
	var handshakeCount atomic.Int64
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	tlsConfig := &tls.Config{RootCAs: x509.NewCertPool(), VerifyConnection: func(tls.ConnectionState) error {
		handshakeCount.Add(1)
		return nil
	}}
	tlsConfig.RootCAs.AddCert(server.Certificate())
	target := must(loadgen.ParseTarget(server.URL))

	load := loadgen.Load{Connections: 2, Reconnect: true, TLS: tlsConfig}
	result := must(target.Run(t.Context(), load, preparePolls(target, 12)))

	if result.CountStatus(404) != 12 || handshakeCount.Load() != 12 {
		t.Errorf("%s after %d handshakes, expected 12 of each", result, handshakeCount.Load())
	}
}

func TestALostResponseIsCountedAndNotRetried(t *testing.T) {
	var requestCount atomic.Int64
	target := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch requestCount.Add(1) {
		case 2:
			panic(http.ErrAbortHandler)
		case 4:
			w.Header().Set("Connection", "close")
		case 6:
			<-r.Context().Done()
		}
	})

	load := loadgen.Load{Connections: 1, RequestTimeout: 2 * time.Second}
	result := must(target.Run(t.Context(), load, preparePolls(target, 10)))

	expected := map[loadgen.Outcome]int{{Status: 200}: 8}
	if !maps.Equal(result.Outcomes, expected) || result.FailedCount != 2 || result.Failure == nil ||
		requestCount.Load() != 10 {
		t.Errorf("%s after %d requests, expected 8 responses to 10", result, requestCount.Load())
	}
}

func TestARunAgainstAnUnresponsiveServerEndsAtItsTimeout(t *testing.T) {
	target := startServer(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	load := loadgen.Load{Connections: 4, Reconnect: true, RunTimeout: 100 * time.Millisecond}

	result, err := target.Run(t.Context(), load, preparePolls(target, 1000))

	if err == nil || !strings.Contains(err.Error(), "timed out after 100ms") || result.CountResponses() != 0 {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestAnOpenLoopKeepsItsRate(t *testing.T) {
	target := startServer(t, func(http.ResponseWriter, *http.Request) {})

	result := must(target.Run(t.Context(), loadgen.Load{Connections: 4, Rate: 100}, preparePolls(target, 21)))

	if result.CountResponses() != 21 || result.Elapsed < 200*time.Millisecond {
		t.Errorf("%s in %s, but the last was not due before 200ms", result, result.Elapsed)
	}
}

func TestAnOpenLoopIncludesQueueingDelayInLatency(t *testing.T) {
	var firstRequest sync.Once
	target := startServer(t, func(http.ResponseWriter, *http.Request) {
		firstRequest.Do(func() { time.Sleep(200 * time.Millisecond) })
	})

	result := must(target.Run(t.Context(), loadgen.Load{Connections: 1, Rate: 1000}, preparePolls(target, 50)))

	if minLatency := result.Latencies.GetPercentile(0); minLatency < 150*time.Millisecond {
		t.Errorf("a request that was due in the stall's first 50ms waited only %s", minLatency)
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var latencies loadgen.Latencies
	for i := range 200 {
		latencies = append(latencies, time.Duration(200-i))
	}
	for percent, expected := range map[float64]time.Duration{0: 1, 50: 100, 99: 198, 100: 200} {
		if actual := latencies.GetPercentile(percent); actual != expected {
			t.Errorf("p%v = %d, expected %d", percent, actual, expected)
		}
	}
}

func TestAnOutOfRangeLoadIsRejected(t *testing.T) {
	target := startServer(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for _, load := range []loadgen.Load{{}, {Connections: loadgen.MaxConnections + 1}, {Connections: 1, Rate: -1}} {
		if _, err := target.Run(t.Context(), load, preparePolls(target, 1)); err == nil {
			t.Errorf("%+v was accepted", load)
		}
	}
	for _, count := range []int{0, loadgen.MaxBuyers + 1} {
		if _, err := (&loadgen.Population{Secret: secret}).GenerateBuyers(count); err == nil {
			t.Errorf("%d buyers were signed", count)
		}
	}
	for _, text := range []string{"", "127.0.0.1:80", "ftp://127.0.0.1", "http://127.0.0.1/shop"} {
		if _, err := loadgen.ParseTarget(text); err == nil {
			t.Errorf("ParseTarget(%q) returned no error", text)
		}
	}
}

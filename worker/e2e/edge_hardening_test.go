package e2e

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/tool/localstack"

	"seckill/worker/internal/tool/loadgen"
)

// sendRawRequest writes rawRequest unmodified and returns the response, whose status is 0 if the edge closed
// the connection without sending one.
func (c *client) sendRawRequest(rawRequest string) *apiResponse {
	c.t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	must(c.t, err)
	defer connection.Close()
	must(c.t, connection.SetDeadline(time.Now().Add(waitTimeout)))
	_, _ = io.WriteString(connection, rawRequest) // the edge may close the connection before reading everything
	reply := &apiResponse{t: c.t, request: fmt.Sprintf("%.60q", rawRequest)}
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	reply.err = err
	if err == nil {
		defer response.Body.Close()
		reply.status, reply.header = response.StatusCode, response.Header
		reply.body, reply.err = io.ReadAll(response.Body)
		reply.decodeJSON(reply)
	}
	return reply
}

func TestOversizedMalformedAndSlowRequestsAreRejected(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withEnv("SECKILL_CLIENT_TIMEOUT", "2s"), withEnv("SECKILL_LOG_LEVEL", "debug"))
	sys.putSale("drop", newOpenSale(1))
	token, longText := sys.signToken("alice"), strings.Repeat("a", 0x8400)
	// The token is also in the query and the Referer header, which nginx includes in its error log.
	requestHead := "POST /v1/sales/drop/orders?token=" + token + " HTTP/1.1\r\nHost: shop" +
		"\r\nReferer: http://shop/?" + token +
		"\r\nAuthorization: Bearer " + token + "\r\n"
	for rawRequest, expectedCode := range map[string]string{
		requestHead + "Content-Length: 5000\r\n\r\n":                                            "too_large",
		requestHead + "Transfer-Encoding: chunked\r\n\r\n8400\r\n" + longText + "\r\n0\r\n\r\n": "too_large",
		"GET /" + longText + " HTTP/1.1\r\nHost: shop\r\n\r\n":                                  "too_large",
		requestHead + "Cookie: " + longText + "\r\n\r\n":                                        "invalid_request",
		requestHead + strings.Repeat("Cookie: "+longText[:30000]+"\r\n", 6) + "\r\n":            "invalid_request",
		requestHead + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n":                 "invalid_request",
		requestHead + "Transfer-Encoding: chunked\r\n\r\nzz\r\n":                                "invalid_request",
		requestHead + "Transfer-Encoding: gzip\r\n\r\n":                                         "invalid_request",
		requestHead + "Authorization: Bearer " + token + "\r\n\r\n":                             "invalid_request",
		"GET /../x HTTP/1.1\r\nHost: shop\r\n\r\n":                                              "invalid_request",
		"GET /v1/time HTTP/1.1\r\n\r\n":                                                         "invalid_request",
		"GET /v1/time HTTP/3.0\r\nHost: shop\r\n\r\n":                                           "invalid_request",
		"hello\r\n\r\n": "invalid_request",
		"TRACE /v1/time HTTP/1.1\r\nHost: shop\r\n\r\n": "method_not_allowed",
		"GET /.error HTTP/1.1\r\nHost: shop\r\n\r\n":    "not_found",
		"GET /metrics HTTP/1.1\r\nHost: shop\r\n\r\n":   "not_found",
	} {
		response := sys.sendRawRequest(rawRequest)
		if response.Code != expectedCode || response.header.Get("Content-Type") != "application/problem+json" ||
			response.header.Get("Cache-Control") != "private, no-store" || checkProblem(response) != nil {
			t.Errorf("expected %s, got %s", expectedCode, response)
		}
	}

	partialRequests := []string{"", requestHead, requestHead + "Content-Length: 15\r\n\r\n{"}
	sendPartialRequest := func(i int) *apiResponse { return sys.sendRawRequest(partialRequests[i]) }
	for _, response := range runConcurrently(len(partialRequests), sendPartialRequest) {
		if response.err == nil || errors.Is(response.err, os.ErrDeadlineExceeded) {
			t.Errorf("expected the edge to close a slow client's connection, got %s", response)
		}
	}

	sys.createHold("drop", "alice")
	for _, response := range sys.roles {
		response.Stop()
		for name, secret := range map[string]string{
			"token": token[strings.LastIndex(token, "."):], "buyer secret": sys.settings["SECKILL_BUYER_SECRET"],
			"intake secret": sys.settings["SECKILL_INTAKE_SECRET"], "admin token": sys.settings["SECKILL_ADMIN_TOKEN"],
		} {
			if strings.Contains(response.readLog(), secret) {
				t.Errorf("expected no secret in the %s's log, got the %s", response.Name, name)
			}
		}
	}
	if !strings.Contains(sys.edge.readLog(), "too large body") {
		t.Error("expected nginx to log the oversized request, got no such line, so the check for secrets is vacuous")
	}
}

func newTLSClient(config *tls.Config, useHTTP2 bool) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(!useHTTP2)
	protocols.SetHTTP2(useHTTP2)
	transport := &http.Transport{TLSClientConfig: config, Protocols: &protocols, MaxConnsPerHost: 8}
	return &http.Client{Timeout: waitTimeout, Transport: transport}
}

func TestEdgeServesTLSAndHTTP2AndReloadsCertificate(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), findFreeAddress(t)
	certificatePath, keyPath := filepath.Join(dir, "full chain.pem"), filepath.Join(dir, "key.pem")
	rootCAs, err := loadgen.WriteCertificate(certificatePath, keyPath)
	must(t, err)
	sys := startSystem(t, withSettings(func(s localstack.Settings) {
		s["SECKILL_TLS_LISTEN"], s["SECKILL_TLS_CERTIFICATE"], s["SECKILL_TLS_KEY"] = address, certificatePath, keyPath
	}))
	sys.putSale("drop", newOpenSale(100))
	postOrder := func(tlsClient *http.Client, buyer string, body any) *apiResponse {
		return sendHTTPWith(t, tlsClient, http.MethodPost, "https://"+address+"/v1/sales/drop/orders", body,
			"Authorization", "Bearer "+sys.signToken(buyer))
	}
	orderRequest := object{"item": defaultItemID}
	clients := []*http.Client{
		newTLSClient(&tls.Config{RootCAs: rootCAs}, true),
		newTLSClient(&tls.Config{RootCAs: rootCAs, MaxVersion: tls.VersionTLS12}, false),
	}
	responses := runConcurrently(120, func(i int) *apiResponse {
		return postOrder(clients[i%2], formatBuyerID(i), orderRequest)
	})
	expectOutcomes(t, responses, map[string]int{"202": 100, "409 all_held": 20})
	sys.expectAudit("drop", 100, 100)
	postOrder(clients[0], "alice", strings.Repeat(" ", 5000)).expectStatus(http.StatusRequestEntityTooLarge, "too_large")
	postOrder(clients[0], "alice", nil).expectStatus(http.StatusBadRequest, "invalid_request")

	// A body of unknown length has no Content-Length in HTTP/2.
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+address+"/v1/sales/drop/orders",
		io.MultiReader(strings.NewReader(`{"item":"`+defaultItemID+`"}`)))
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+sys.signToken("alice"))
	response, err := clients[0].Do(request)
	must(t, err)
	response.Body.Close()
	if response.ProtoMajor != 2 || response.StatusCode != http.StatusConflict {
		t.Errorf("expected HTTP/2.0 409, got %s %s", response.Proto, response.Status)
	}

	sendHTTP(t, http.MethodGet, "http://"+address+"/v1/time", nil).expectStatus(http.StatusBadRequest, "invalid_request")
	obsoleteConfig := &tls.Config{RootCAs: rootCAs, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}
	if reply := postOrder(newTLSClient(obsoleteConfig, false), "alice", orderRequest); reply.err == nil {
		t.Errorf("expected a TLS 1.1 handshake to fail, got %s", reply)
	}

	rootCAs, err = loadgen.WriteCertificate(certificatePath, keyPath)
	must(t, err)
	renewedClient := newTLSClient(&tls.Config{RootCAs: rootCAs}, true)
	waitUntil(t, func() error {
		return postOrder(renewedClient, "alice", orderRequest).checkStatus(http.StatusConflict, "all_held")
	})
}

func TestInvalidProtectionSettingFailsEdgeStartup(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"SECKILL_EDGE_CAPACITY":       "-1",
		"SECKILL_BUYER_RATE":          "fast",
		"SECKILL_WARM_UP":             "10",
		"SECKILL_BUYER_BLOCK":         "-1s",
		"SECKILL_MAX_BACKLOG":         "0",
		"SECKILL_CLIENT_TIMEOUT":      "0s",
		"SECKILL_TLS_KEY":             "key.pem",
		"SECKILL_LOG_LEVEL":           "loud",
		"SECKILL_EDGE_METRICS_LISTEN": "9100",
	} {
		settings := localstack.NewSecrets()
		settings["SECKILL_EDGE_LISTEN"] = findFreeAddress(t)
		settings["SECKILL_INTAKE_URL"] = localstack.FormatURL(findFreeAddress(t))
		settings["SECKILL_REDIS_URL"], settings[name] = "redis://"+findFreeAddress(t), value
		edge := localstack.PrepareRole(getBinaryPath(t), "edge", settings, filepath.Join(t.TempDir(), "edge.log"))
		edge.Env = append(edge.Env, raceExitDelayEnv)
		if err := edge.StartReady(t.Context()); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: expected an error that names the setting, got %v", name, value, err)
		}
		edge.Stop()
	}
}

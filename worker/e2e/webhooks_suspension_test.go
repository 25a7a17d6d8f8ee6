package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/localstack"
)

// scriptedEndpoint verifies each message with every secret, and sends the response that the test has set.
type scriptedEndpoint struct {
	t            *testing.T
	secrets      []string
	status       atomic.Int64
	requestCount atomic.Int64
}

func (e *scriptedEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the consumer was stopped
	}
	for i, secret := range e.secrets {
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err != nil || verifier.Verify(body, r.Header) != nil {
			e.t.Errorf("secret %d: expected a valid signature, got %v and error %v", i, r.Header, err)
		}
	}
	e.requestCount.Add(1)
	status := int(e.status.Load())
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "600")
	}
	w.WriteHeader(status)
}

func TestWebhooksHonor410AndRetryAfterAndSignWithBothSecrets(t *testing.T) {
	t.Parallel()
	endpoint := &scriptedEndpoint{t: t, secrets: []string{localstack.NewWebhookSecret(), localstack.NewWebhookSecret()}}
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	sys := startSystem(t,
		withEnv("SECKILL_WEBHOOK_URL", server.URL),
		withEnv("SECKILL_WEBHOOK_SECRET", endpoint.secrets[0]),
		withEnv("SECKILL_WEBHOOK_SECRET_PREVIOUS", endpoint.secrets[1]))
	sys.putSale("drop", newOpenSale(10))
	sys.callAdminAPI(http.MethodDelete, "/v1/sales/drop/webhooks", nil).expectStatus(http.StatusConflict)
	isDrained := func(w adminapi.WebhookStatus) bool {
		return w.State == "ok" && w.Backlog+w.Retrying == 0 && w.FailingSince.IsZero() && !w.Disabled
	}
	// expectNoRequests restarts the consumer, makes an order, and waits for several delivery intervals.
	expectNoRequests := func(buyer string) {
		t.Helper()
		requestCount := endpoint.requestCount.Load()
		sys.consumer.Stop()
		sys.consumer.start()
		sys.createHold("drop", buyer)
		sys.waitForWebhookStatus(func(w adminapi.WebhookStatus) bool { return w.State == "failing" && w.Backlog > 0 })
		time.Sleep(time.Second)
		if extraCount := endpoint.requestCount.Load() - requestCount; extraCount > 0 {
			t.Fatalf("expected no requests during the suspension, got %d", extraCount)
		}
	}

	t.Log("failing_since stays when a newer change replaces the failed message")
	endpoint.status.Store(http.StatusBadGateway)
	orderID := sys.createHold("drop", "alice")
	firstStatus := sys.waitForWebhookStatus(func(w adminapi.WebhookStatus) bool {
		return len(w.Failures) == 1 && w.Retrying == 1
	})
	sys.payOrder(orderID, "card").expectStatus(http.StatusOK)
	secondStatus := sys.waitForWebhookStatus(func(w adminapi.WebhookStatus) bool {
		return w.Retrying == 1 && len(w.Failures) == 1 && w.Failures[0].Version > firstStatus.Failures[0].Version
	})
	if firstStatus.FailingSince.IsZero() || !secondStatus.FailingSince.Equal(firstStatus.FailingSince) {
		t.Fatalf("expected failing_since to stay at %s, got %s", firstStatus.FailingSince, secondStatus.FailingSince)
	}

	t.Log("Retry-After pauses all messages")
	endpoint.status.Store(http.StatusTooManyRequests)
	pausedStatus := sys.waitForWebhookStatus(func(w adminapi.WebhookStatus) bool { return !w.PausedUntil.IsZero() })
	remainingTime := time.Until(pausedStatus.PausedUntil)
	if remainingTime < 9*time.Minute || remainingTime > 10*time.Minute {
		t.Fatalf("expected a pause of 9 to 10 min, got %s", remainingTime)
	}
	endpoint.status.Store(http.StatusNoContent)
	expectNoRequests("bob")
	sys.runCLI("webhooks", "--resume").expectExit(0, "Resumed")
	sys.waitForWebhookStatus(isDrained)
	sys.runCLI("webhooks", "--resume").expectExit(0, "Nothing changed")

	t.Log("410 disables the URL")
	endpoint.status.Store(http.StatusGone)
	sys.createHold("drop", "carol")
	disabledStatus := sys.waitForWebhookStatus(func(w adminapi.WebhookStatus) bool {
		return w.Disabled && w.Retrying == 1
	})
	if !disabledStatus.FailingSince.After(firstStatus.FailingSince) {
		t.Fatalf("expected failing_since after %s, got %s", firstStatus.FailingSince, disabledStatus.FailingSince)
	}
	endpoint.status.Store(http.StatusNoContent)
	expectNoRequests("dave")
	sys.runCLI("webhooks").expectExit(1, "410 Gone")
	sys.consumer.Stop()
	sys.addRole("consumer", fmt.Sprintf("SECKILL_WEBHOOK_URL=%s/new", server.URL))
	sys.waitForWebhookStatus(isDrained)
	sys.waitForAudit("drop")
}

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/webhook"
	"seckill/worker/internal/tool/localstack"
)

// webhookReceiver is a shop's webhook endpoint that keeps each order's highest version.
type webhookReceiver struct {
	t        *testing.T
	verifier *standardwebhooks.Webhook
	server   *httptest.Server

	sync.Mutex
	shouldReject func(sale.OrderView) bool
	orders       map[string]sale.OrderView // by buyer
	attempts     map[string]int            // by webhook-id
}

// startWebhookReceiver returns a receiver that accepts every message, and the option that directs webhooks to it.
func startWebhookReceiver(t *testing.T) (*webhookReceiver, systemOption) {
	t.Helper()
	secret := localstack.NewWebhookSecret()
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	receiver := &webhookReceiver{
		t: t, verifier: verifier, orders: map[string]sale.OrderView{}, attempts: map[string]int{},
	}
	receiver.setRejectFilter(func(sale.OrderView) bool { return false })
	receiver.server = httptest.NewServer(receiver)
	t.Cleanup(receiver.server.Close)
	return receiver, withSettings(func(settings localstack.Settings) {
		settings["SECKILL_WEBHOOK_URL"], settings["SECKILL_WEBHOOK_SECRET"] = receiver.server.URL+"/?key=hush", secret
	})
}

func (s *webhookReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the sender was killed
	}
	var event webhook.Event
	err = errors.Join(
		s.verifier.Verify(body, r.Header), validateSchema("WebhookEvent", body), json.Unmarshal(body, &event))
	if err != nil || event.Type != "order."+string(event.Data.State) || event.Test != event.Data.Test {
		s.t.Errorf("expected a signed, valid event, got %s and error %v", body, err)
	}
	s.Lock()
	defer s.Unlock()
	s.attempts[r.Header.Get("Webhook-Id")]++
	if s.shouldReject(event.Data) {
		w.WriteHeader(http.StatusBadGateway)
	} else if event.Data.Version > s.orders[event.Data.Buyer].Version {
		s.orders[event.Data.Buyer] = event.Data
	}
}

func (s *webhookReceiver) setRejectFilter(shouldReject func(sale.OrderView) bool) {
	s.Lock()
	defer s.Unlock()
	s.shouldReject = shouldReject
}

func (s *webhookReceiver) waitForOrders(expectedCount int, buyer string, state sale.State) {
	s.t.Helper()
	waitUntil(s.t, func() error {
		s.Lock()
		defer s.Unlock()
		if len(s.orders) != expectedCount || s.orders[buyer].State != state {
			return fmt.Errorf("expected %d orders with %s in state %s, got %d and %+v",
				expectedCount, buyer, state, len(s.orders), s.orders[buyer])
		}
		return nil
	})
}

func (c *client) waitForWebhookStatus(isMatch func(adminapi.WebhookStatus) bool) (status adminapi.WebhookStatus) {
	c.t.Helper()
	waitUntil(c.t, func() error {
		status = adminapi.WebhookStatus{}
		response := c.callAdminAPI(http.MethodGet, "/v1/webhooks", nil).expectStatus(http.StatusOK)
		response.decodeJSON(&status)
		if !isMatch(status) {
			return fmt.Errorf("expected a webhook status that satisfies the predicate, got %s", response)
		}
		return nil
	})
	return status
}

func TestWebhooksSurviveOutageRestartAndRejectedOrder(t *testing.T) {
	t.Parallel()
	const buyerCount = 150
	receiver, withWebhooks := startWebhookReceiver(t)
	receiver.setRejectFilter(func(order sale.OrderView) bool { return order.Buyer == "odd" })
	sys := startSystem(t, withWebhooks)
	sys.putSale("drop", newOpenSale(buyerCount+2))

	rejectedOrderID := sys.createHold("drop", "odd")
	status := sys.waitForWebhookStatus(func(webhooks adminapi.WebhookStatus) bool {
		return webhooks.Retrying == 1 && len(webhooks.Failures) == 1 && webhooks.Failures[0].Attempts >= 3
	})
	if status.State != "failing" || status.Failures[0].Order.String() != rejectedOrderID ||
		!strings.Contains(status.LastError, "502") || status.FailingSince.IsZero() {
		t.Fatalf("expected order %s to be failing with 502, got %+v", rejectedOrderID, status)
	}
	receiver.Lock()
	if len(receiver.attempts) != 1 {
		t.Errorf("expected one webhook-id for all attempts, got %v", receiver.attempts)
	}
	receiver.Unlock()
	aliceOrderID := sys.createHold("drop", "alice")
	receiver.waitForOrders(1, "alice", sale.Held)

	receiver.setRejectFilter(func(sale.OrderView) bool { return true })
	for _, response := range sys.buyConcurrently("drop", 0, buyerCount) {
		response.expectStatus(http.StatusAccepted)
	}
	sys.expectAudit("drop", buyerCount+2, buyerCount+2)
	sys.waitForWebhookStatus(func(webhooks adminapi.WebhookStatus) bool { return webhooks.Retrying > 1 })
	sys.payOrder(aliceOrderID, "card").expectStatus(http.StatusOK)
	sys.postOrderAction(rejectedOrderID, "cancel", nil).expectStatus(http.StatusOK)
	sys.consumer.Kill()
	sys.waitForWebhookStatus(func(webhooks adminapi.WebhookStatus) bool { return webhooks.State == "off" })

	// The rejected snapshot is now stale, and must leave the retry list although the receiver never accepts it.
	receiver.setRejectFilter(func(order sale.OrderView) bool {
		return order.Buyer == "odd" && order.State == sale.Held
	})
	sys.consumer.start()
	receiver.waitForOrders(buyerCount+2, "alice", sale.Paid)
	receiver.waitForOrders(buyerCount+2, "odd", sale.Cancelled)
	sys.waitForWebhookStatus(func(webhooks adminapi.WebhookStatus) bool {
		return webhooks.State == "ok" && webhooks.Backlog == 0 && webhooks.Retrying == 0
	})

	sys.putSale("list", newSaleWithFields(1, object{"waiting_list": true}))
	firstOrder := sys.joinWaitlist("list", "first", 1)
	sys.joinWaitlist("list", "next", 1)
	receiver.waitForOrders(buyerCount+4, "next", sale.Waiting)
	sys.leaveWaitlist("list", "first", firstOrder.ID)
	receiver.waitForOrders(buyerCount+4, "next", sale.Held)

	receiver.server.Close()
	sys.postOrderAction(aliceOrderID, "cancel", object{"refund": true}).expectStatus(http.StatusOK)
	status = sys.waitForWebhookStatus(func(webhooks adminapi.WebhookStatus) bool { return webhooks.LastError != "" })
	if strings.Contains(status.LastError+sys.consumer.readLog(), "hush") {
		t.Errorf("expected a redacted URL in the status and the log, got %s", status.LastError)
	}
	sys.waitForAudit("drop")
	sys.settings["SECKILL_WEBHOOK_SECRET"] = "whsec_c2hvcnQ="
	runCLI(t, t.TempDir(), sys.settings, "consumer").expectExit(1, "SECKILL_WEBHOOK_SECRET must be")
}

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

const (
	// largeStock exceeds the purchases of any stream, so every shortage error is a bug.
	largeStock                   = 100_000
	streamConcurrency            = 3
	streamRequestInterval        = 25 * time.Millisecond
	requiredConsecutiveResponses = 30
)

// trustForwardedFor lets a test set each buyer's IP address with X-Forwarded-For.
var trustForwardedFor = withEnv("SECKILL_TRUSTED_PROXIES", "127.0.0.1,192.0.2.0/24")

// purchaseStream sends a continuous series of purchases, each from a new buyer, while a test injects faults.
type purchaseStream struct {
	*client
	saleID string
	stop   func()

	mutex        sync.Mutex
	requestCount int
	responses    []*apiResponse
}

// startPurchaseStream creates the sale, and returns when purchases are being accepted.
func (c *client) startPurchaseStream(saleID string) *purchaseStream {
	c.t.Helper()
	c.putSale(saleID, newOpenSale(largeStock))
	stream, doneSignal := &purchaseStream{client: c, saleID: saleID}, make(chan struct{})
	var buyers sync.WaitGroup
	stream.stop = sync.OnceFunc(func() { close(doneSignal); buyers.Wait() })
	c.t.Cleanup(stream.stop)
	for range streamConcurrency {
		buyers.Go(func() {
			for {
				select {
				case <-doneSignal:
					return
				case <-time.After(streamRequestInterval):
					stream.sendPurchase()
				}
			}
		})
	}
	stream.waitForReservations()
	return stream
}

func (s *purchaseStream) sendPurchase() {
	s.mutex.Lock()
	s.requestCount++
	buyerNumber := s.requestCount
	s.mutex.Unlock()
	address := fmt.Sprintf("10.0.%d.%d", buyerNumber/250, buyerNumber%250)
	response := s.buyItem(s.saleID, formatBuyerID(buyerNumber), "X-Forwarded-For", address, "Connection", "close")
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.responses = append(s.responses, response)
}

// listResponses returns the responses from index offset onwards.
func (s *purchaseStream) listResponses(offset int) []*apiResponse {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.responses[offset:len(s.responses):len(s.responses)]
}

// waitForConsecutiveStatus waits for requiredConsecutiveResponses new responses in a row with this status.
func (s *purchaseStream) waitForConsecutiveStatus(status int) {
	s.t.Helper()
	offset := len(s.listResponses(0))
	waitUntil(s.t, func() error {
		responses := s.listResponses(offset)
		latestResponses := responses[max(0, len(responses)-requiredConsecutiveResponses):]
		if countOutcomes(latestResponses)[strconv.Itoa(status)] < requiredConsecutiveResponses {
			return fmt.Errorf("sale %s: expected %d consecutive responses with status %d, got %v",
				s.saleID, requiredConsecutiveResponses, status, countOutcomes(responses))
		}
		return nil
	})
}

// waitForReservations waits until purchases go through Redis, and waitForFallback until they go directly to MySQL.
func (s *purchaseStream) waitForReservations() {
	s.t.Helper()
	s.waitForConsecutiveStatus(http.StatusAccepted)
}

func (s *purchaseStream) waitForFallback() {
	s.t.Helper()
	s.waitForConsecutiveStatus(http.StatusCreated)
}

// stopAndVerify stops the stream and audits the sale. Every order in a response must be held in MySQL, and every other
// request must have failed with 503 or a transport error.
func (s *purchaseStream) stopAndVerify() {
	s.t.Helper()
	s.stop()
	buyersByOrderID := map[string]string{}
	for _, response := range s.responses {
		switch response.status {
		case http.StatusAccepted, http.StatusCreated:
			buyersByOrderID[response.ID] = response.Buyer
		case 0, http.StatusServiceUnavailable:
		default:
			s.t.Errorf("expected 201, 202, 503 or a transport error, got %s", response)
		}
	}
	waitUntil(s.t, func() error {
		missingOrders := maps.Clone(buyersByOrderID)
		getPage := func(cursor int64) adminapi.OrderPage {
			return s.getOrderFeed(s.saleID, fmt.Sprint("limit=1000&after=", cursor))
		}
		for page := getPage(0); len(page.Orders) > 0; page = getPage(page.Next) {
			for _, order := range page.Orders {
				if order.State == sale.Held && order.Buyer == buyersByOrderID[order.ID.String()] {
					delete(missingOrders, order.ID.String())
				}
			}
		}
		if len(missingOrders) > 0 {
			return fmt.Errorf("expected %d held orders in MySQL, but %d are missing: %.300s",
				len(buyersByOrderID), len(missingOrders), fmt.Sprint(missingOrders))
		}
		return nil
	})
	if auditResult := s.waitForAudit(s.saleID); auditResult.Orders > len(s.responses) {
		s.t.Errorf("expected at most %d orders, one for each request, got %d", len(s.responses), auditResult.Orders)
	}
	s.t.Logf("sale %s: %v", s.saleID, countOutcomes(s.responses))
}

// logDuration runs operation and logs its duration.
func logDuration(t *testing.T, description string, operation func()) {
	t.Helper()
	startedAt := time.Now()
	operation()
	t.Logf("%s: %s", description, time.Since(startedAt).Round(100*time.Millisecond))
}

package webhook

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/storage/mysqlstore"
)

func TestDeliveryStopsOnOutageButContinuesAfterRejections(t *testing.T) {
	const messageCount = 2 * maxConcurrentRequests
	for _, testCase := range []struct {
		name                                        string
		status, previousAttempts, attemptedMessages int
		isFailure                                   bool
	}{
		{"accepted", http.StatusNoContent, 3, messageCount, false},
		{"unavailable", http.StatusServiceUnavailable, 0, maxConcurrentRequests, true},
		{"redirected", http.StatusFound, 0, maxConcurrentRequests, true},
		{"first attempt rejected", http.StatusUnprocessableEntity, 0, messageCount, true},
		{"retry rejected", http.StatusUnprocessableEntity, 1, maxConcurrentRequests, true},
	} {
		var requestCount atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requestCount.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(testCase.status)
		}))
		defer server.Close()
		endpoint, err := NewEndpoint(server.URL, "whsec_"+strings.Repeat("a", 32), "")
		if err != nil {
			t.Fatal(err)
		}
		messages := make([]mysqlstore.Webhook, messageCount)
		for i := range messages {
			messages[i].Attempts = testCase.previousAttempts
			messages[i].Error = strings.Repeat("x", testCase.previousAttempts)
		}
		toView := func(*sale.Order) sale.OrderView { return sale.OrderView{} }
		attemptedMessages, _ := (&Dispatcher{endpoint: endpoint}).deliverMessages(t.Context(), messages, toView, 0)
		if len(attemptedMessages) != testCase.attemptedMessages || int(requestCount.Load()) != testCase.attemptedMessages {
			t.Errorf("%s: expected %d attempts, got %d in %d requests",
				testCase.name, testCase.attemptedMessages, len(attemptedMessages), requestCount.Load())
		}
		for _, message := range attemptedMessages {
			if (message.Error != "") != testCase.isFailure {
				t.Errorf("%s: got the error %q", testCase.name, message.Error)
			}
		}
	}
}

func TestRetryDelayBacksOffAndStaysCappedForAnHour(t *testing.T) {
	earlyRetryCount := 0
	for failureCount, elapsed := 1, time.Duration(0); elapsed < time.Hour; failureCount++ {
		if getRetryDelay(failureCount) <= 0 || getRetryDelay(failureCount) > 30*time.Second {
			t.Fatalf("after %s, the retry delay is %s", elapsed, getRetryDelay(failureCount))
		}
		elapsed += getRetryDelay(failureCount)
		if elapsed <= 10*time.Second {
			earlyRetryCount++
		}
	}
	if earlyRetryCount != 5 || getRetryDelay(1_000_000) != slowRetryDelay {
		t.Errorf("got %d retries in 10s, and a final retry delay of %s", earlyRetryCount, getRetryDelay(1_000_000))
	}
}

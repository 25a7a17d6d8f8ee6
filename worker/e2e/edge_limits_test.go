package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

func TestBuyerOverRateLimitIsBlockedButCanPollResult(t *testing.T) {
	t.Parallel()
	const rate, burst = 3, 6
	sys := startSystem(t, withEnv("SECKILL_BUYER_RATE", fmt.Sprint(rate)), withEnv("SECKILL_BUYER_BLOCK", "4s"))
	sys.editList(http.MethodPut, "/v1/lists/allow/buyer", "tester", nil)
	sys.putSale("drop", newOpenSale(10))

	// New connections reach both workers, which must share the bucket.
	startTime := time.Now()
	counts := countOutcomes(runConcurrently(100, func(int) *apiResponse {
		return sys.buyItem("drop", "bot", "Connection", "close")
	}))
	expectWithinRate(t, "clicks", counts["200"]+counts["202"], burst, rate, startTime)
	if counts["202"] != 1 || counts["200"] < burst ||
		counts["429 rate_limited"] < 10*rate-2 || counts["403 blocked"] == 0 {
		t.Fatalf("expected one 202, a burst of 200s, then 429s and 403s, got %v", counts)
	}
	retryAfter := sys.buyItem("drop", "bot").expectStatus(http.StatusForbidden, "blocked").header.Get("Retry-After")
	if retryAfter < "1" || retryAfter > "4" {
		t.Errorf("expected Retry-After from 1 to 4, got %q", retryAfter)
	}
	sys.getResult("drop", "bot").expectStatus(http.StatusOK)
	sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted)

	startTime = time.Now()
	counts = countOutcomes(runConcurrently(100, func(int) *apiResponse { return sys.getResult("drop", "bot") }))
	expectWithinRate(t, "polls", counts["200"], 2*burst, 2*rate, startTime)
	if counts["200"]+counts["429 rate_limited"] != 100 {
		t.Errorf("expected only 200 and 429 for polls, got %v", counts)
	}

	// Requests during the block do not extend it.
	waitUntil(t, func() error { return sys.buyItem("drop", "bot").checkStatus(http.StatusOK, "held") })
	sys.waitForResult("drop", "bot", "held")
	allowlistedResponses := runConcurrently(100, func(int) *apiResponse { return sys.buyItem("drop", "tester") })
	expectOutcomes(t, allowlistedResponses, map[string]int{"202": 1, "200": 99})
	sys.expectAudit("drop", 3, 3)
}

func TestAddressRateLimitUsesTrustedClientAddress(t *testing.T) {
	t.Parallel()
	const burst, requestCount = 10, 60
	sys := startSystem(t,
		withEnv("SECKILL_ADDRESS_RATE", "1"), withEnv("SECKILL_TRUSTED_PROXIES", "127.0.0.1,10.0.0.0/8"))
	sys.editList(http.MethodPut, "/v1/lists/allow/ip", "192.0.2.0/24", nil)
	sys.putSale("drop", newOpenSale(1))

	for name, testCase := range map[string]struct {
		header    string
		isLimited bool
	}{
		"spoofed leading address":      {"198.51.100.%d, 203.0.113.2", true},
		"through two trusted proxies":  {"203.0.113.3, 10.0.0.%d", true},
		"malformed leading entry":      {"unknown-%d, 203.0.113.4", true},
		"one /64":                      {"2001:db8:0:1:%x::1", true},
		"one address and many ports":   {"203.0.113.5:1%d", true},
		"many /64s":                    {"2001:db8:1:%x::1", false},
		"many addresses":               {"198.18.0.%d", false},
		"many IPv4 addresses in IPv6":  {"::ffff:198.18.1.%d", false},
		"an allowed address":           {"198.51.100.%d, 192.0.2.1", false},
		"invalid header from loopback": {"198.51.100.%d;", false},
	} {
		startTime := time.Now()
		counts := countOutcomes(runConcurrently(requestCount, func(i int) *apiResponse {
			header := newForwardedForHeader(fmt.Sprintf(testCase.header, i+1))
			return sys.sendAs(formatBuyerID(i), http.MethodGet, "/v1/sales/drop/result", nil, header...)
		}))
		if testCase.isLimited {
			expectWithinRate(t, name, counts["200"], burst, 1, startTime)
		}
		if counts["200"] < burst || counts["200"]+counts["429 rate_limited"] != requestCount ||
			(!testCase.isLimited && counts["200"] != requestCount) {
			t.Errorf("%s: expected at least %d 200s and rate limiting=%t, got %v",
				name, burst, testCase.isLimited, counts)
		}
	}

	startTime, acceptedCount, untrustedClient := time.Now(), 0, newClientFrom("127.0.0.2")
	for i := range requestCount {
		address := fmt.Sprint("198.18.2.", i)
		response := sendHTTPWith(t, untrustedClient, http.MethodGet, sys.url+"/v1/sales/drop/result", nil,
			"Authorization", "Bearer "+sys.signToken(formatBuyerID(i)),
			"X-Forwarded-For", address, "X-Real-IP", address, "Forwarded", "for="+address)
		if response.status != http.StatusTooManyRequests {
			response.expectStatus(http.StatusOK)
			acceptedCount++
		}
	}
	expectWithinRate(t, "a peer that is not trusted", acceptedCount, burst, 1, startTime)
}

func TestDefaultLimitsAcceptLegitimateBurst(t *testing.T) {
	t.Parallel()
	const buyerCount = 5000
	sys := startSystem(t, withDefaultLimits())
	sys.putSale("drop", newOpenSale(buyerCount+1))
	purchaseResult := sys.runLoad(loadgen.NewPurchaseCall("drop", defaultItemID), buyerCount)
	if purchaseResult.CountStatus(http.StatusAccepted) != buyerCount {
		t.Fatalf("expected 202 for all %d purchases, got %s", buyerCount, purchaseResult)
	}
	if result := sys.runLoad(loadgen.NewPollCall("drop"), buyerCount); result.CountStatus(http.StatusOK) != buyerCount {
		t.Fatalf("expected 200 for all %d polls, got %s", buyerCount, result)
	}
	// One buyer repeats a purchase and a poll every 20 ms, for more requests than the burst allowance.
	sys.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	for range 150 {
		sys.buyItem("drop", "alice").expectStatus(http.StatusOK)
		sys.getResult("drop", "alice").expectStatus(http.StatusOK)
		time.Sleep(20 * time.Millisecond)
	}
	sys.expectAudit("drop", buyerCount+1, buyerCount+1)
}

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

func newForwardedForHeader(addresses string) []string { return []string{"X-Forwarded-For", addresses} }

// newClientFrom returns an HTTP client whose source address is the given loopback address.
func newClientFrom(address string) *http.Client {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
	return &http.Client{Timeout: waitTimeout, Transport: transport}
}

// prepareLoad builds one request for each of buyerCount simulated buyers, each with a distinct client address.
func (c *client) prepareLoad(call loadgen.Call, buyerCount int) (loadgen.Target, []loadgen.Request) {
	c.t.Helper()
	target, err := loadgen.ParseTarget(c.url)
	must(c.t, err)
	population := loadgen.Population{Secret: c.settings["SECKILL_BUYER_SECRET"], Prefix: "+861"}
	signedBuyers, err := population.GenerateBuyers(buyerCount)
	must(c.t, err)
	return target, target.PrepareRequests(call, signedBuyers...)
}

// runLoad sends call once for each of buyerCount simulated buyers, with no rate limit.
func (c *client) runLoad(call loadgen.Call, buyerCount int) *loadgen.Result {
	c.t.Helper()
	target, requests := c.prepareLoad(call, buyerCount)
	result, err := target.Run(c.t.Context(), loadgen.Load{Connections: 64, RunTimeout: waitTimeout}, requests)
	must(c.t, err)
	return result
}

// startSteadyLoad sends call at ratePerSecond until stop is called or waitTimeout elapses.
func (c *client) startSteadyLoad(call loadgen.Call, ratePerSecond int) (stop func() *loadgen.Result) {
	c.t.Helper()
	target, baseRequests := c.prepareLoad(call, 2000)
	var requests []loadgen.Request
	for len(requests) < ratePerSecond*int(waitTimeout/time.Second) {
		requests = append(requests, baseRequests...)
	}
	ctx, cancel := context.WithCancel(c.t.Context())
	results := make(chan *loadgen.Result, 1)
	go func() {
		load := loadgen.Load{Connections: 128, Rate: float64(ratePerSecond)}
		result, _ := target.Run(ctx, load, requests) // the error is the cancellation of ctx
		results <- result
	}()
	return func() *loadgen.Result {
		cancel()
		return <-results
	}
}

// getRedisCounter reads a counter of Redis's INFO, such as "total_commands_processed:".
func (s *system) getRedisCounter(label string) int {
	s.t.Helper()
	message := s.callRedis("INFO", "all")
	infoText, err := message.ToString()
	must(s.t, err)
	count, err := strconv.Atoi(regexp.MustCompile(label + `(\d+)`).FindStringSubmatch(infoText)[1])
	must(s.t, err)
	return count
}

// expectWithinRate fails the test if count exceeds burst plus ratePerSecond for each second since startTime.
func expectWithinRate(t *testing.T, name string, count, burst, ratePerSecond int, startTime time.Time) {
	t.Helper()
	if maxCount := burst + int(time.Since(startTime).Seconds()*float64(ratePerSecond)) + 2; count > maxCount {
		t.Errorf("%s: expected at most %d in %s, got %d", name, maxCount, time.Since(startTime), count)
	}
}

func formatBuyerID(i int) string { return fmt.Sprint("buyer-", i) }

func listBuyerIDs(count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = formatBuyerID(i)
	}
	return ids
}

// runConcurrently runs callCount calls in parallel, and returns their responses by index.
func runConcurrently(callCount int, sendRequest func(i int) *apiResponse) []*apiResponse {
	responses := make([]*apiResponse, callCount)
	var group sync.WaitGroup
	for i := range callCount {
		group.Go(func() { responses[i] = sendRequest(i) })
	}
	group.Wait()
	return responses
}

// buyConcurrently sends one purchase for each of buyerCount buyers, numbered from firstIndex.
func (c *client) buyConcurrently(saleID string, firstIndex, buyerCount int) []*apiResponse {
	return runConcurrently(buyerCount, func(i int) *apiResponse {
		return c.buyItem(saleID, formatBuyerID(firstIndex+i))
	})
}

// countOutcomes counts responses by status and problem code, such as "202" or "409 all_held".
func countOutcomes(responses []*apiResponse) map[string]int {
	counts := map[string]int{}
	for _, response := range responses {
		if response.Code == "" {
			counts[fmt.Sprint(response.status)]++
		} else {
			counts[fmt.Sprint(response.status, " ", response.Code)]++
		}
	}
	return counts
}

func expectOutcomes(t *testing.T, responses []*apiResponse, expected map[string]int) {
	t.Helper()
	if actual := countOutcomes(responses); fmt.Sprint(actual) != fmt.Sprint(expected) {
		t.Fatalf("expected outcomes %v, got %v", expected, actual)
	}
}

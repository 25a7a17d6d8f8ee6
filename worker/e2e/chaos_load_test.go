package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	buyerRequestTimeout = 4 * time.Second
	retryDelay          = 250 * time.Millisecond
	// maxBuyAttempts limits the purchase requests for one key while the responses are retryable.
	maxBuyAttempts = 3
)

// requestRecord is one request of a buyer or of the shop, with its response. status is 0 if there was no response.
type requestRecord struct {
	action             string     // buy, result, cancel, pay or refund
	buyer, orderID     string     // orderID is from the request, and ID from the response
	idempotencyKey     string     // set only if action is buy
	cart               []cartLine // set only if action is buy or refund
	sentAt, receivedAt time.Time
	status             int
	orderResponse
}

type orderResponse struct {
	ID, Buyer, Item, State, Code, Reason string
	RejectedItem                         string     `json:"rejected_item"`
	RefundedTotal                        string     `json:"refunded_total"`
	LineItems                            []cartLine `json:"line_items"`
	Quantity                             int
	Version, Rank                        int64
}

func (r *requestRecord) isRetryable() bool {
	return r.status == 0 || r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

func (r *requestRecord) String() string {
	return fmt.Sprintf("%s by %s %s at %s: %d %+v",
		r.action, r.buyer, r.orderID, r.receivedAt.Format("15:04:05.000"), r.status, r.orderResponse)
}

// chaosQuota is a shared quota or an item's own stock. Each unit of itemIDs takes one of its units.
type chaosQuota struct {
	id      string
	stock   int
	itemIDs []string
}

var singleUnitCart = []cartLine{{Item: defaultItemID, Quantity: 1}}

// saleHistory is one sale's configuration and the records of all requests for it.
type saleHistory struct {
	id                string
	quotas            []chaosQuota
	maxHolds          int
	hasDraw, hasCarts bool
	document          object
	// alwaysPay makes buyers pay for every hold and stops refunds, so that the sale sells out.
	alwaysPay atomic.Bool

	mutex   sync.Mutex
	records []*requestRecord
}

func (s *saleHistory) listRecords() []*requestRecord {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.records
}

// endpoints are the load generator's targets. They change when `seckill up` restarts.
type endpoints struct {
	edgeURLs []string
	shop     *client
}

// loadGenerator runs simulated buyers, which order, pay, cancel and abandon holds, and records every response.
type loadGenerator struct {
	endpoints    atomic.Pointer[endpoints]
	httpClient   fasthttp.Client
	seed         uint64
	buyerCount   atomic.Uint64
	requestCount atomic.Int64
}

func newLoadGenerator(seed uint64) *loadGenerator {
	return &loadGenerator{seed: seed, httpClient: fasthttp.Client{MaxConnsPerHost: 4000, MaxIdemponentCallAttempts: 1}}
}

// simulatedBuyer is one buyer's session in one sale.
type simulatedBuyer struct {
	*loadGenerator
	history              *saleHistory
	random               *rand.Rand
	name, token, address string
	// edgeIndex selects the edge for all requests. If it is -1, each request uses a random edge.
	edgeIndex int
	keyCount  int
}

func (g *loadGenerator) newBuyer(history *saleHistory) *simulatedBuyer {
	buyerNumber := g.buyerCount.Add(1)
	name := fmt.Sprint("buyer-", buyerNumber)
	return &simulatedBuyer{
		loadGenerator: g, history: history, random: rand.New(rand.NewPCG(g.seed, buyerNumber)), edgeIndex: -1,
		name: name, token: g.endpoints.Load().shop.signToken(name),
		address: fmt.Sprintf("240.%d.%d.%d", buyerNumber>>16&255, buyerNumber>>8&255, buyerNumber&255),
	}
}

// startArrivals starts ratePerSecond sessions a second, with at most maxConcurrency running, until stop is called.
// stop waits for the running sessions, each of which ends when its order has a final state or ctx is cancelled.
func (g *loadGenerator) startArrivals(
	ctx context.Context, history *saleHistory, ratePerSecond, maxConcurrency int,
) (stop func()) {
	const ticksPerSecond = 50
	arrivalCtx, stopArrivals := context.WithCancel(ctx)
	var sessions sync.WaitGroup
	semaphore := make(chan struct{}, maxConcurrency)
	sessions.Go(func() {
		const tickInterval, minConcurrency = time.Second / ticksPerSecond, 10
		concurrencyLimit := minConcurrency
		for tickStart := time.Now(); sleepContext(arrivalCtx, tickInterval); tickStart = time.Now() {
			// A late tick halves concurrencyLimit: the proxies run in this process, so CPU starvation adds network latency.
			concurrencyLimit = min(concurrencyLimit+minConcurrency, maxConcurrency)
			if time.Since(tickStart) > 2*tickInterval {
				concurrencyLimit = max(minConcurrency, concurrencyLimit/2)
			}
			for range min(max(1, ratePerSecond/ticksPerSecond), concurrencyLimit-len(semaphore)) {
				semaphore <- struct{}{}
				sessions.Go(func() { g.newBuyer(history).runSession(ctx); <-semaphore })
			}
		}
	})
	return func() { stopArrivals(); sessions.Wait() }
}

func (s *simulatedBuyer) sampleProbability(percent int) bool { return s.random.IntN(100) < percent }

func (s *simulatedBuyer) runSession(ctx context.Context) {
	for shouldRepeat := true; shouldRepeat && ctx.Err() == nil; {
		cart, key := s.pickCart(), s.newKey()
		record := s.buyWithRetries(ctx, cart, key)
		if record.ID == "" {
			return
		}
		// A duplicate request, possibly to the other edge: a retry with the same key, or a second tab with a new key.
		if s.sampleProbability(5) {
			s.createOrder(cart, key)
		} else if s.sampleProbability(5) {
			s.createOrder(cart, s.newKey())
		}
		s.resolveHold(ctx, s.pollUntilResolved(ctx, record))
		shouldRepeat = s.sampleProbability(15)
	}
}

// buyWithRetries returns a record that contains the buyer's order, if one exists. After maxBuyAttempts retryable
// responses it reads the buyer's result instead.
func (s *simulatedBuyer) buyWithRetries(ctx context.Context, cart []cartLine, key string) *requestRecord {
	for range maxBuyAttempts {
		if record := s.createOrder(cart, key); !record.isRetryable() || !sleepContext(ctx, retryDelay) {
			return record
		}
	}
	return s.retryRequest(ctx, func() *requestRecord { return s.callEdge("result", "", http.MethodGet, "/result", "") })
}

// pollUntilResolved polls an order until it is neither queued nor waiting.
func (s *simulatedBuyer) pollUntilResolved(ctx context.Context, record *requestRecord) *requestRecord {
	orderID, pollInterval := record.ID, retryDelay/5
	for (record.State == "queued" || record.State == "waiting") && sleepContext(ctx, pollInterval) {
		pollInterval = retryDelay
		if s.edgeIndex < 0 && s.sampleProbability(2) {
			record = s.retryRequest(ctx, func() *requestRecord { return s.cancelOrder(orderID) })
		} else {
			record = s.retryRequest(ctx, func() *requestRecord { return s.pollOrder(orderID) })
		}
	}
	return record
}

// resolveHold pays for a hold at once (20%), pays near its deadline (15%), cancels it (30%) or lets it expire.
func (s *simulatedBuyer) resolveHold(ctx context.Context, record *requestRecord) {
	submitPayment := func() *requestRecord { return s.payOrder(record.ID) }
	switch percentile := s.random.IntN(100); {
	case record.State != "held":
	case s.history.alwaysPay.Load() || percentile < 20:
		s.sampleRefund(ctx, s.retryRequest(ctx, submitPayment))
	case percentile < 35:
		sleepContext(ctx, chaosHoldDuration/2+time.Duration(s.random.Int64N(int64(chaosHoldDuration))))
		s.sampleRefund(ctx, s.retryRequest(ctx, submitPayment))
	case percentile < 65:
		sleepContext(ctx, retryDelay)
		s.retryRequest(ctx, func() *requestRecord { return s.cancelOrder(record.ID) })
	}
}

func (s *simulatedBuyer) retryRequest(ctx context.Context, sendRequest func() *requestRecord) *requestRecord {
	record := sendRequest()
	for record.isRetryable() && sleepContext(ctx, retryDelay) {
		record = sendRequest()
	}
	return record
}

func sleepContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *simulatedBuyer) newKey() string {
	s.keyCount++
	return fmt.Sprint(s.name, "-", s.keyCount)
}

func (s *simulatedBuyer) createOrder(cart []cartLine, key string) *requestRecord {
	var request any = object{"line_items": cart}
	if len(cart) == 1 {
		request = cart[0]
	}
	body, _ := json.Marshal(request) // It has only strings and numbers.
	record := &requestRecord{action: "buy", cart: cart, idempotencyKey: key}
	return s.sendAndRecord(record, http.MethodPost, s.selectSaleURL()+"/orders", s.token, string(body))
}

func (s *simulatedBuyer) pollOrder(orderID string) *requestRecord {
	return s.callEdge("result", orderID, http.MethodGet, "/result?order="+orderID, "")
}

func (s *simulatedBuyer) cancelOrder(orderID string) *requestRecord {
	return s.callEdge("cancel", orderID, http.MethodPost, "/orders/"+orderID+"/cancel", "")
}

// payOrder uses orderID as the payment reference.
func (s *simulatedBuyer) payOrder(orderID string) *requestRecord {
	return s.callOrderAction(&requestRecord{action: "pay", orderID: orderID}, "pay", `{"reference":"`+orderID+`"}`)
}

// callOrderAction posts to a path of the order record.orderID in the admin API, as the shop does.
func (s *simulatedBuyer) callOrderAction(record *requestRecord, path, body string) *requestRecord {
	settings := s.endpoints.Load().shop.settings
	url := settings["SECKILL_ADMIN_URL"] + "/v1/orders/" + record.orderID + "/" + path
	return s.sendAndRecord(record, http.MethodPost, url, settings["SECKILL_ADMIN_TOKEN"], body)
}

func (s *simulatedBuyer) callEdge(action, orderID, method, path, body string) *requestRecord {
	return s.sendAndRecord(&requestRecord{action: action, orderID: orderID}, method, s.selectSaleURL()+path, s.token, body)
}

func (s *simulatedBuyer) selectSaleURL() string {
	edgeURLs, edgeIndex := s.endpoints.Load().edgeURLs, s.edgeIndex
	if edgeIndex < 0 {
		edgeIndex = s.random.IntN(len(edgeURLs))
	}
	return edgeURLs[edgeIndex] + "/v1/sales/" + s.history.id
}

// sendAndRecord does not use sendHTTP, whose response checks cost more CPU time than the request.
func (s *simulatedBuyer) sendAndRecord(record *requestRecord, method, url, token, body string) *requestRecord {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.SetRequestURI(url)
	request.SetBodyString(body)
	request.Header.SetMethod(method)
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("X-Forwarded-For", s.address)
	if record.idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", record.idempotencyKey)
	}
	record.buyer, record.sentAt = s.name, time.Now()
	if s.httpClient.DoTimeout(request, response, buyerRequestTimeout) == nil {
		record.status = response.StatusCode()
		if json.Unmarshal(response.Body(), &record.orderResponse) != nil {
			record.Code = fmt.Sprintf("invalid JSON: %.200s", response.Body())
		}
	}
	record.receivedAt = time.Now()
	s.requestCount.Add(1)
	s.history.mutex.Lock()
	defer s.history.mutex.Unlock()
	s.history.records = append(s.history.records, record)
	return record
}

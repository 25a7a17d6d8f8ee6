package adminapi

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v7"

	"seckill/worker/internal/domain/sale"
)

const (
	// responseHeaderTimeout allows for the slowest request, an audit of millions of orders.
	responseHeaderTimeout = 2 * time.Minute
	maxIdleConnections    = 256
	maxAttempts           = 3
	maxProblemBytes       = 1 << 20
)

// Client calls the admin API. It is safe for concurrent use.
type Client struct {
	// Operator, if set before the first call, is the name under which changes are logged.
	Operator string

	baseURL, token string
	httpClient     *http.Client
}

// New returns a client for the admin API at baseURL, such as http://127.0.0.1:8081.
func New(baseURL, token string) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConnections, maxIdleConnections
	transport.ResponseHeaderTimeout = responseHeaderTimeout
	return &Client{baseURL: strings.TrimRight(baseURL, "/"), token: token, httpClient: &http.Client{
		Transport: transport,
		// Following a redirect would turn a POST into a GET, and report its success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// HasStatus reports whether err is a Problem with this HTTP status.
func HasStatus(err error, status int) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Status == status
}

// UnexpectedResponseCode is the Problem.Code of an error response that did not come from Seckill.
const UnexpectedResponseCode = "unexpected"

// ReadProblem decodes an error response, including one from a proxy that is not a problem document.
func ReadProblem(response *http.Response) *Problem {
	problem := &Problem{
		Code:   UnexpectedResponseCode,
		Detail: "the response from " + response.Request.URL.Host + " is not a Seckill problem document",
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(problem)
	problem.Status = response.StatusCode
	return problem
}

// sendRequest adds an Idempotency-Key to a POST, and retries a request whose connection is reset or closed.
func (c *Client) sendRequest(
	ctx context.Context, method, path string, body any, header http.Header,
) (*http.Response, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.baseURL+path, &payload)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPost {
		request.Header.Set(IdempotencyKeyHeader, rand.Text())
	}
	if c.Operator != "" {
		request.Header.Set(OperatorHeader, url.PathEscape(c.Operator))
	}
	response, err := backoff.Retry(ctx, func() (*http.Response, error) { return c.sendOnce(request) },
		backoff.WithMaxTries(maxAttempts))
	if err != nil {
		return nil, fmt.Errorf("reach the admin API: %w", backoff.LastError(err))
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, ReadProblem(response)
	}
	return response, nil
}

func (c *Client) sendOnce(request *http.Request) (*http.Response, error) {
	attempt := request.Clone(request.Context())
	attempt.Body, _ = request.GetBody() // GetBody cannot fail for a bytes.Buffer
	response, err := c.httpClient.Do(attempt)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		return nil, backoff.Permanent(err)
	}
	return response, err
}

// CallEndpoint sends body as JSON and decodes the response into result. Either may be nil.
func (c *Client) CallEndpoint(ctx context.Context, method, path string, body, result any) (status int, err error) {
	status, _, err = c.callWithHeader(ctx, method, path, nil, body, result)
	return status, err
}

func (c *Client) callWithHeader(
	ctx context.Context, method, path string, header http.Header, body, result any,
) (status int, responseHeader http.Header, err error) {
	response, err := c.sendRequest(ctx, method, path, body, header)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err == nil && result != nil {
		err = json.Unmarshal(content, result)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("read the admin API's response to %s %s: %w", method, path, err)
	}
	return response.StatusCode, response.Header, nil
}

func (c *Client) writeSale(ctx context.Context, method, path string, header http.Header, body any) (s Sale, err error) {
	_, header, err = c.callWithHeader(ctx, method, path, header, body, &s)
	s.Unchanged = header.Get(ChangedHeader) == "false"
	return s, err
}

// buildPreconditionHeader returns If-Match for etag, or "If-None-Match: *" if etag is empty.
func buildPreconditionHeader(etag string) http.Header {
	if etag == "" {
		return http.Header{"If-None-Match": {sale.AnyETag}}
	}
	return http.Header{"If-Match": {etag}}
}

func fetchJSON[Result any](ctx context.Context, c *Client, method, path string, body any) (result Result, err error) {
	_, err = c.CallEndpoint(ctx, method, path, body, &result)
	return result, err
}

func buildSalePath(id string) string { return "/v1/sales/" + url.PathEscape(id) }

func buildOrderPath(id sale.OrderID) string { return "/v1/orders/" + id.String() }

// PutSale creates a sale or replaces its document.
func (c *Client) PutSale(ctx context.Context, id string, doc *sale.Document) (s Sale, isCreated bool, err error) {
	status, err := c.CallEndpoint(ctx, http.MethodPut, buildSalePath(id), doc, &s)
	return s, status == http.StatusCreated, err
}

const keepAddedStockQuery = "?keep_added_stock=true"

// PlanSale returns the effect that ApplyPlan would have with doc.
func (c *Client) PlanSale(ctx context.Context, id string, doc *sale.Document) (Plan, error) {
	return fetchJSON[Plan](ctx, c, http.MethodPost, buildSalePath(id)+"/plan"+keepAddedStockQuery, doc)
}

// ApplyPlan stores doc, unless the sale's document has changed since plan was made.
func (c *Client) ApplyPlan(ctx context.Context, id string, doc *sale.Document, plan Plan) (Sale, error) {
	path := buildSalePath(id) + keepAddedStockQuery
	saleView, err := c.writeSale(ctx, http.MethodPut, path, buildPreconditionHeader(plan.ETag), doc)
	if HasStatus(err, http.StatusPreconditionFailed) {
		// An earlier attempt of this request may have been committed.
		currentSale, readErr := c.GetSale(ctx, id)
		if readErr == nil && currentSale.ToDocument().ComputeETag() == doc.ComputeETag() {
			return currentSale, nil
		}
	}
	return saleView, err
}

// ClearExtension reverts the "extend" control for new holds.
func (c *Client) ClearExtension(ctx context.Context, id string) (Sale, error) {
	return c.writeSale(ctx, http.MethodDelete, buildSalePath(id)+"/extend", nil, nil)
}

// GetSale returns a sale's document, controls and counts.
func (c *Client) GetSale(ctx context.Context, id string) (Sale, error) {
	return fetchJSON[Sale](ctx, c, http.MethodGet, buildSalePath(id), nil)
}

// ListSales returns every sale, newest first.
func (c *Client) ListSales(ctx context.Context) ([]Sale, error) {
	list, err := fetchJSON[SaleList](ctx, c, http.MethodGet, "/v1/sales", nil)
	return list.Sales, err
}

// ApplyControl runs "pause", "resume" or "close" with no body, "notice" with a Notice, or "extend" with an Extension.
func (c *Client) ApplyControl(ctx context.Context, id, control string, body any) (Sale, error) {
	return c.writeSale(ctx, http.MethodPost, buildSalePath(id)+"/"+control, nil, body)
}

// PutCoupon creates a coupon or replaces its terms.
func (c *Client) PutCoupon(ctx context.Context, saleID string, terms sale.CouponTerms) (Coupon, error) {
	return fetchJSON[Coupon](ctx, c, http.MethodPut, buildCouponPath(saleID, terms.Code), terms)
}

func buildCouponPath(saleID, code string) string {
	return buildSalePath(saleID) + "/coupons/" + url.PathEscape(code)
}

// GetCoupon reads a coupon with its ETag.
func (c *Client) GetCoupon(ctx context.Context, saleID, code string) (coupon Coupon, err error) {
	_, header, err := c.callWithHeader(ctx, http.MethodGet, buildCouponPath(saleID, code), nil, nil, &coupon)
	coupon.ETag = header.Get("ETag")
	return coupon, err
}

// ReplaceCoupon is PutCoupon with a precondition: the coupon has etag, or does not exist if etag is empty.
func (c *Client) ReplaceCoupon(
	ctx context.Context, saleID string, terms sale.CouponTerms, etag string,
) (coupon Coupon, err error) {
	path := buildCouponPath(saleID, terms.Code)
	_, _, err = c.callWithHeader(ctx, http.MethodPut, path, buildPreconditionHeader(etag), terms, &coupon)
	return coupon, err
}

// ListOrders returns up to MaxPageSize orders with a version above after. An empty buyer selects all buyers.
func (c *Client) ListOrders(ctx context.Context, saleID string, afterVersion int64, buyer string) (OrderPage, error) {
	query := url.Values{"after": {strconv.FormatInt(afterVersion, 10)}, "limit": {strconv.Itoa(MaxPageSize)}}
	if buyer != "" {
		query.Set("buyer", buyer)
	}
	// Spaces are sent as %20, because the API reads a leading + as the start of an unencoded phone number.
	encodedQuery := strings.ReplaceAll(query.Encode(), "+", "%20")
	return fetchJSON[OrderPage](ctx, c, http.MethodGet, buildSalePath(saleID)+"/orders?"+encodedQuery, nil)
}

// GetOrder returns an order's current state.
func (c *Client) GetOrder(ctx context.Context, id sale.OrderID) (sale.OrderView, error) {
	return fetchJSON[sale.OrderView](ctx, c, http.MethodGet, buildOrderPath(id), nil)
}

// PayOrder reports a payment. A Problem with status 409 means that it must be voided or refunded.
func (c *Client) PayOrder(ctx context.Context, id sale.OrderID, reference string) (sale.OrderView, error) {
	return fetchJSON[sale.OrderView](ctx, c, http.MethodPost, buildOrderPath(id)+"/pay", Payment{reference})
}

// CancelOrder cancels an order. A paid order requires refund to be true.
func (c *Client) CancelOrder(ctx context.Context, id sale.OrderID, refund bool) (sale.OrderView, error) {
	return fetchJSON[sale.OrderView](ctx, c, http.MethodPost, buildOrderPath(id)+"/cancel", Cancellation{refund})
}

// RefundOrder returns some units of a paid order to stock. It is idempotent by refund.Reference.
func (c *Client) RefundOrder(ctx context.Context, id sale.OrderID, refund sale.Refund) (sale.OrderView, error) {
	return fetchJSON[sale.OrderView](ctx, c, http.MethodPost, buildOrderPath(id)+"/refunds", refund)
}

// AuditSale checks the ledger's counters against its orders and against Redis.
func (c *Client) AuditSale(ctx context.Context, saleID string) (sale.Audit, error) {
	return fetchJSON[sale.Audit](ctx, c, http.MethodGet, buildSalePath(saleID)+"/audit", nil)
}

// RepairSale rebuilds a sale's Redis projection from the ledger, and audits the result.
func (c *Client) RepairSale(ctx context.Context, saleID string) (sale.Audit, error) {
	return fetchJSON[sale.Audit](ctx, c, http.MethodPost, buildSalePath(saleID)+"/repair", nil)
}

// GetWebhookStatus returns the state of webhook delivery.
func (c *Client) GetWebhookStatus(ctx context.Context) (WebhookStatus, error) {
	return fetchJSON[WebhookStatus](ctx, c, http.MethodGet, "/v1/webhooks", nil)
}

// ExportOrders writes all of a sale's orders as CSV or NDJSON. After an error, output is incomplete.
func (c *Client) ExportOrders(ctx context.Context, saleID, format string, output io.Writer) error {
	path := buildSalePath(saleID) + "/export?format=" + url.QueryEscape(format)
	response, err := c.sendRequest(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(output, response.Body); err != nil {
		return fmt.Errorf("the export was interrupted: %w", err)
	}
	return nil
}

// AddStock releases more units of an item.
func (c *Client) AddStock(ctx context.Context, saleID, item string, units int) (Sale, error) {
	return c.ApplyControl(ctx, saleID, "items/"+url.PathEscape(item)+"/stock", Restock{units})
}

// AddQuotaStock releases more units of a shared quota.
func (c *Client) AddQuotaStock(ctx context.Context, saleID, quota string, units int) (Sale, error) {
	return c.ApplyControl(ctx, saleID, "quotas/"+url.PathEscape(quota)+"/stock", Restock{units})
}

// ExtendHold postpones a hold's deadline to until.
func (c *Client) ExtendHold(ctx context.Context, id sale.OrderID, deadline time.Time) (sale.OrderView, error) {
	return fetchJSON[sale.OrderView](ctx, c, http.MethodPost, buildOrderPath(id)+"/extend", Extension{deadline})
}

// ListCoupons reads up to MaxPageSize coupons whose codes sort after the given one.
func (c *Client) ListCoupons(ctx context.Context, saleID, afterCode string) (CouponPage, error) {
	query := url.Values{"after": {afterCode}, "limit": {strconv.Itoa(MaxPageSize)}}
	return fetchJSON[CouponPage](ctx, c, http.MethodGet, buildSalePath(saleID)+"/coupons?"+query.Encode(), nil)
}

// DeleteCoupon deletes a coupon.
func (c *Client) DeleteCoupon(ctx context.Context, saleID, code string) error {
	_, err := c.CallEndpoint(ctx, http.MethodDelete, buildCouponPath(saleID, code), nil, nil)
	return err
}

// Package webhook delivers every order change to the shop, signed according to the Standard Webhooks specification.
package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/version"
)

const (
	maxConcurrentRequests = 16
	// attemptTimeout limits one request, including its response.
	attemptTimeout = 10 * time.Second
	// The response body is drained, up to maxResponseBytes, so that the connection can be reused.
	maxResponseBytes = 64 << 10
)

// Event is the body of a webhook.
type Event struct {
	Type      string         `json:"type"`
	Timestamp time.Time      `json:"timestamp"`
	Data      sale.OrderView `json:"data"`
	Test      bool           `json:"test,omitempty"`
}

// Endpoint is the client for the shop's webhook URL.
type Endpoint struct {
	url string
	// urlHash identifies the URL in the ledger, which must not store a secret that the URL may contain.
	urlHash []byte
	signers []*standardwebhooks.Webhook
	client  *http.Client
	// suspensionCount is incremented for each response that suspends delivery. A change stops the running passes.
	suspensionCount atomic.Int64
}

// NewEndpoint validates the webhook settings. Its errors omit their values, all of which may contain secrets.
// Messages are also signed with previousSecret, unless it is empty.
func NewEndpoint(address, secret, previousSecret string) (*Endpoint, error) {
	if !sale.IsValidURL(address) {
		return nil, errors.New("SECKILL_WEBHOOK_URL must be an http or https address")
	}
	signers, err := newSigners(secret, previousSecret)
	if err != nil {
		return nil, err
	}
	urlHash := sha256.Sum256([]byte(address))
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 2 * maxConcurrentRequests
	return &Endpoint{url: address, urlHash: urlHash[:], signers: signers, client: &http.Client{
		Transport: transport, Timeout: attemptTimeout,
		// A redirect is a failure: following it would drop the body, or disclose the order to a third party.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (e *Endpoint) sendEvent(ctx context.Context, order sale.OrderView) error {
	body, err := json.Marshal(Event{"order." + string(order.State), order.UpdatedAt, order, order.Test})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Seckill/"+version.String())
	messageID := fmt.Sprintf("msg_%s_%d", order.ID, order.Version)
	if err := e.signRequest(request.Header, messageID, time.Now(), body); err != nil {
		return err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the *url.Error wrapper contains the URL
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes)
	if response.StatusCode/100 != 2 {
		return statusError{response.StatusCode, parseRetryAfter(response.Header, time.Now())}
	}
	return nil
}

type statusError struct {
	code       int
	retryAfter time.Duration
}

func (s statusError) Error() string {
	return fmt.Sprintf("the endpoint responded with %d %s", s.code, http.StatusText(s.code))
}

// isMessageRejection reports whether err is a 400, 409 or 422 response, which rejects one message and is no outage.
func isMessageRejection(err error) bool {
	status, _ := errors.AsType[statusError](err)
	return status.code == http.StatusBadRequest || status.code == http.StatusConflict ||
		status.code == http.StatusUnprocessableEntity
}

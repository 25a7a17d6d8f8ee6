package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// responseChecks are applied to every response that sendHTTPWith receives, possibly from many goroutines at once.
// A test file appends a check in its init function.
var responseChecks []func(t *testing.T, request *http.Request, requestBody []byte, r *apiResponse)

var httpClient = &http.Client{
	Timeout:       waitTimeout,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 256, MaxConnsPerHost: 256, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// apiResponse is an HTTP response, or a transport error in err with status 0. The exported fields are decoded from a
// JSON body that is an order, a sale status or a problem. Use decodeJSON for any other body.
type apiResponse struct {
	t       *testing.T
	request string
	err     error
	status  int
	header  http.Header
	body    []byte

	ID, Item, Buyer, State, Reason, Total string
	Quantity                              int
	Version, Revision                     int64
	Limit, Coupon, Dependency             string
	CouponError                           string    `json:"coupon_error"`
	ExpiresAt                             time.Time `json:"expires_at"`
	Code, Detail                          string
}

// sendHTTP sends a request and applies responseChecks. Any goroutine may call it. A body other than nil, a string or
// a []byte is encoded as JSON. headers alternates names and values.
func sendHTTP(t *testing.T, method, url string, body any, headers ...string) *apiResponse {
	t.Helper()
	return sendHTTPWith(t, httpClient, method, url, body, headers...)
}

func sendHTTPWith(t *testing.T, sender *http.Client, method, url string, body any, headers ...string) *apiResponse {
	t.Helper()
	reply := &apiResponse{t: t, request: method + " " + url}
	payload, err := encodeBody(body)
	if err != nil {
		panic(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(payload))
	if err != nil {
		panic(err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := sender.Do(request)
	if err != nil {
		reply.err = err
		return reply
	}
	defer response.Body.Close()
	reply.body, reply.err = io.ReadAll(response.Body)
	if reply.err != nil {
		return reply
	}
	reply.status, reply.header = response.StatusCode, response.Header
	_ = json.Unmarshal(reply.body, reply) // Pages and lists have none of the fields.
	for _, check := range responseChecks {
		check(t, request, payload, reply)
	}
	return reply
}

func encodeBody(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	case []byte:
		return body, nil
	default:
		return json.Marshal(body)
	}
}

func (r *apiResponse) String() string {
	if r.err != nil {
		return fmt.Sprintf("%s: %v", r.request, r.err)
	}
	return fmt.Sprintf("%s: %d %.1000s", r.request, r.status, r.body)
}

// checkStatus returns an error unless the response has status and, if given, codeOrState as its code or state.
func (r *apiResponse) checkStatus(status int, codeOrState ...string) error {
	if r.status != status || (len(codeOrState) > 0 && r.Code != codeOrState[0] && r.State != codeOrState[0]) {
		return fmt.Errorf("expected %d %v, got %s", status, codeOrState, r)
	}
	return nil
}

// expectStatus ends the test if checkStatus fails. Like decodeJSON, it must run on the test's goroutine.
func (r *apiResponse) expectStatus(status int, codeOrState ...string) *apiResponse {
	r.t.Helper()
	must(r.t, r.checkStatus(status, codeOrState...))
	return r
}

func (r *apiResponse) decodeJSON(target any) {
	r.t.Helper()
	if err := json.Unmarshal(r.body, target); err != nil {
		r.t.Fatalf("expected JSON for %T, got %s: %v", target, r, err)
	}
}

// expectDetail ends the test unless the problem's detail contains text.
func (r *apiResponse) expectDetail(text string) {
	r.t.Helper()
	if !strings.Contains(r.Detail, text) {
		r.t.Fatalf("expected a detail with %q, got %s", text, r)
	}
}

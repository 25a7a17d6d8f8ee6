package adminapi

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"seckill/worker/internal/domain/sale"
)

// handlerTransport is an http.RoundTripper that calls a handler in process. If the handler writes no body, it
// simulates a closed connection.
type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, request)
	if recorder.Body.Len() == 0 {
		return nil, io.EOF
	}
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func newTestClient(handler http.HandlerFunc) *Client {
	client := New("http://admin.invalid/", "token")
	client.httpClient.Transport = handlerTransport(handler)
	return client
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // a ResponseRecorder cannot fail
}

func TestRetryReusesIdempotencyKeyAndBody(t *testing.T) {
	var keys, bodies []string
	client := newTestClient(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		keys, bodies = append(keys, r.Header.Get(IdempotencyKeyHeader)), append(bodies, string(body))
		if len(keys) > 1 {
			writeJSON(w, http.StatusOK, Sale{ID: "drop"})
		}
	})
	for range 2 {
		if _, err := client.AddStock(t.Context(), "drop", "a", 5); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(bodies, slices.Repeat([]string{"{\"add\":5}\n"}, 3)) {
		t.Fatalf("expected 3 identical bodies, got %q", bodies)
	}
	if keys[0] == "" || keys[1] != keys[0] || keys[2] == keys[0] {
		t.Errorf("expected the same key for the retry and a new key for the second call, got %q", keys)
	}
}

func TestRequestHasCredentialsAndEscapedParameters(t *testing.T) {
	var request *http.Request
	client := newTestClient(func(w http.ResponseWriter, r *http.Request) {
		request = r
		writeJSON(w, http.StatusOK, OrderPage{Next: 9})
	})
	client.Operator = "Zoë Li"
	page, err := client.ListOrders(t.Context(), "a/b", 7, "+1 202")
	if err != nil || page.Next != 9 {
		t.Fatalf("got %+v (error: %v)", page, err)
	}
	const expectedURI = "/v1/sales/a%2Fb/orders?after=7&buyer=%2B1%20202&limit=1000"
	if actual := request.URL.RequestURI(); actual != expectedURI {
		t.Errorf("expected %s, got %s", expectedURI, actual)
	}
	if request.Header.Get("Authorization") != "Bearer token" || request.Header.Get(OperatorHeader) != "Zo%C3%AB%20Li" {
		t.Errorf("wrong Authorization or %s in %v", OperatorHeader, request.Header)
	}
}

func TestErrorResponseBecomesProblemWithoutRetryOrRedirect(t *testing.T) {
	for _, testCase := range []struct {
		status             int
		body, expectedCode string
	}{
		{http.StatusConflict, `{"code": "conflict", "detail": "the order is paid"}`, "conflict"},
		{http.StatusBadGateway, "<html>Bad Gateway</html>", UnexpectedResponseCode},
		{http.StatusFound, "Found", UnexpectedResponseCode},
	} {
		requestCount := 0
		client := newTestClient(func(w http.ResponseWriter, _ *http.Request) {
			requestCount++
			w.Header().Set("Location", "/login")
			http.Error(w, testCase.body, testCase.status)
		})
		_, err := client.PayOrder(t.Context(), sale.OrderID{}, "reference")
		problem, _ := errors.AsType[*Problem](err)
		if !HasStatus(err, testCase.status) || problem.Code != testCase.expectedCode || requestCount != 1 {
			t.Errorf("%+v: got %v after %d requests", testCase, err, requestCount)
		}
	}
}

func TestApplyPlanIgnoresFailedPreconditionOnlyIfDocumentIsStored(t *testing.T) {
	storedDoc := sale.Document{Title: "stored", Items: []sale.Item{{ID: "a", Stock: new(1)}}}
	client := newTestClient(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			writeJSON(w, http.StatusOK, NewSaleView(&sale.Sale{ID: "drop", Document: &storedDoc}))
			return
		}
		if actual := r.Header.Get("If-Match"); actual != `"stale"` {
			t.Errorf("If-Match is %q, expected the plan's ETag", actual)
		}
		writeJSON(w, http.StatusPreconditionFailed, Problem{Code: "precondition_failed"})
	})
	plan := Plan{ETag: `"stale"`}
	if view, err := client.ApplyPlan(t.Context(), "drop", &storedDoc, plan); err != nil || view.ID != "drop" {
		t.Errorf("same document: got %+v (error: %v)", view, err)
	}
	_, err := client.ApplyPlan(t.Context(), "drop", &sale.Document{Title: "other"}, plan)
	if !HasStatus(err, http.StatusPreconditionFailed) {
		t.Errorf("different document: expected status 412, got %v", err)
	}
}

func TestListLostOrdersFetchesEveryPage(t *testing.T) {
	firstOrder, secondOrder := sale.LostOrder{ID: sale.OrderID{1}}, sale.LostOrder{ID: sale.OrderID{2}}
	pagesByCursor := map[string]LostOrderPage{
		sale.OrderID{}.String(): {Orders: []sale.LostOrder{firstOrder}, Next: firstOrder.ID},
		firstOrder.ID.String():  {Orders: []sale.LostOrder{secondOrder}},
	}
	client := newTestClient(func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, pagesByCursor[r.URL.Query().Get("after")])
	})
	actual, err := client.ListLostOrders(t.Context(), "drop")
	expected := []sale.LostOrder{firstOrder, secondOrder}
	if err != nil || !reflect.DeepEqual(actual.Orders, expected) {
		t.Errorf("expected %v, got %v (error: %v)", expected, actual.Orders, err)
	}
}

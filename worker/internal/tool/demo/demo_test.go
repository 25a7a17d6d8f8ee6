package demo

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func newTestShop(t *testing.T) *shop {
	t.Helper()
	demoShop, err := newShop(Config{
		EdgeURL: "http://127.0.0.1:8080", BuyerSecret: "buyer secret", WebhookSecret: "whsec_" + strings.Repeat("a", 32),
	})
	if err != nil {
		t.Fatal(err)
	}
	return demoShop
}

func serveRequest(demoShop *shop, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	demoShop.newHandler().ServeHTTP(response, request)
	return response
}

func TestLoginRedirectsATokenOnlyToASalePageOnTheEdge(t *testing.T) {
	demoShop := newTestShop(t)
	for returnTo, expected := range map[string]string{
		"http://127.0.0.1:8080/s/demo?lang=zh#old": "http://127.0.0.1:8080/s/demo?lang=zh#token=JWT",
		"http://localhost:8080/s/demo":             "http://localhost:8080/s/demo#token=JWT",
		"/checkout?order=1":                        "/checkout?order=1",

		"":                                      "",
		"http://other.example:8080/s/demo":      "",
		"http://127.0.0.1:8081/s/demo":          "",
		"http://127.0.0.1:8080@other.example/s": "",
		"http://127.0.0.1:8080/s/../v1/time":    "",
		"//other.example/checkout":              "",
		`/\other.example/checkout`:              "",
		"javascript:alert(1)":                   "",
	} {
		form := url.Values{"phone": {"13800138000"}, "return_to": {returnTo}}
		response := serveRequest(demoShop, httptest.NewRequest(http.MethodPost, "/login?"+form.Encode(), nil))
		actual := response.Header().Get("Location")
		if page, _, isSigned := strings.Cut(actual, "#token=ey"); isSigned {
			actual = page + "#token=JWT"
		}
		if actual != expected || (expected == "") != (response.Code == http.StatusBadRequest) {
			t.Errorf("return_to %q: %d to %q, expected %q", returnTo, response.Code, actual, expected)
		}
	}
}

func TestPhoneNumberSpellingsNormalizeToOneBuyerID(t *testing.T) {
	for _, input := range []string{
		"+12025550143", " +1 (202) 555-0143 ", "001.202.555.0143", "＋１ ２０２ ５５５ ０１４３",
		"\u202a+1\u00a0202\u2011555\u20110143\u202c",
	} {
		if actual, ok := normalizePhoneNumber(input); !ok || actual != "+12025550143" {
			t.Errorf("%q gave %q, %t", input, actual, ok)
		}
	}
	for _, input := range []string{"", "12345", "call me", "1+2025550143", strings.Repeat("1", 16)} {
		if actual, ok := normalizePhoneNumber(input); ok {
			t.Errorf("%q passed as %q", input, actual)
		}
	}
}

func TestWebhooksApplyOnlyIfSignedAndNewer(t *testing.T) {
	demoShop, id := newTestShop(t), sale.OrderID{1}
	demoShop.payments.authorizeCharge("r1", "129.00 EUR")
	deliverWebhook := func(state string, version int, isTampered bool) int {
		body := fmt.Sprintf(`{"data":{"id":%q,"state":%q,"version":%d,"reference":"r1"}}`, id, state, version)
		now := time.Now()
		signature, _ := demoShop.verifier.Sign("m", now, []byte(body))
		if isTampered {
			body += " "
		}
		request := httptest.NewRequest(http.MethodPost, "/webhook", strings.NewReader(body))
		request.Header.Set("Webhook-Id", "m")
		request.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
		request.Header.Set("Webhook-Signature", signature)
		return serveRequest(demoShop, request).Code
	}
	actual := fmt.Sprint(deliverWebhook("paid", 2, false), deliverWebhook("held", 1, false),
		deliverWebhook("cancelled", 3, true),
		demoShop.orders.getSnapshot(id), demoShop.payments.getCharge("r1"))
	if expected := "204 204 400 {paid 2} {129.00 EUR captured}"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}

func TestACardIsCapturedOnlyAfterSeckillAcceptsThePayment(t *testing.T) {
	s, id := newTestShop(t), sale.OrderID{1}
	payStatus := make(chan int, 1)
	admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(<-payStatus)
		}
		fmt.Fprintf(w, `{"id":%q,"buyer":"13800138000","state":"expired","total":"129.00"}`, id)
	}))
	defer admin.Close()
	s.adminClient = adminapi.New(admin.URL, "token")
	login := serveRequest(s, httptest.NewRequest(http.MethodPost, "/login?phone=13800138000&return_to=/checkout", nil))
	for _, step := range []struct {
		attempt  string
		response int
		expected string
	}{
		{"A", http.StatusConflict, chargeVoided},
		{"B", http.StatusServiceUnavailable, chargeAuthorised},
		{"B", http.StatusOK, chargeCaptured},
	} {
		payStatus <- step.response
		request := httptest.NewRequest(http.MethodPost, buildCheckoutPath(id)+"&total=129.00&attempt="+step.attempt, nil)
		request.Header.Set("Cookie", login.Header().Get("Set-Cookie"))
		serveRequest(s, request)
		if actual := s.payments.getCharge(id.String() + "-" + step.attempt).State; actual != step.expected {
			t.Fatalf("after %d the charge is %q, expected %q", step.response, actual, step.expected)
		}
	}
}

func TestOnlyAMembersTokenNamesThePresale(t *testing.T) {
	demoShop := newTestShop(t)
	form := url.Values{"phone": {"13800138000"}, "return_to": {demoShop.GetConventionPageURL()}}
	page := serveRequest(demoShop, httptest.NewRequest(http.MethodGet, "/login?"+form.Encode(), nil)).Body.String()
	if !strings.Contains(page, `name="member"`) {
		t.Errorf("expected the membership checkbox in %s", page)
	}
	for member, expected := range map[string]string{"on": "[members]", "": "<nil>"} {
		form.Set("member", member)
		response := serveRequest(demoShop, httptest.NewRequest(http.MethodPost, "/login?"+form.Encode(), nil))
		_, token, _ := strings.Cut(response.Header().Get("Location"), "#token=")
		claims := jwt.MapClaims{}
		_, _, err := jwt.NewParser().ParseUnverified(token, claims)
		if actual := fmt.Sprint(claims["presales"]); err != nil || actual != expected {
			t.Errorf("member %q: got the presales %s and the error %v, expected %s", member, actual, err, expected)
		}
	}
}

func TestCheckoutShowsEveryLineItemAsText(t *testing.T) {
	doc := newConvention(time.Now())
	doc.FindItem("shirt").Name = "<b>Shirt</b>"
	order := sale.OrderView{State: sale.Paid, Currency: "USD", RefundedTotal: "100.00", LineItems: []sale.LineItemView{
		{Item: "weekend", Quantity: 2, Total: "200.00", RefundedQuantity: 1}, {Item: "shirt", Quantity: 1, Total: "20.00"},
	}}
	response := httptest.NewRecorder()

	renderPage(response, http.StatusOK, "checkout", checkoutPage{Order: order, LineItems: listLineItems(order, doc)})

	for _, expected := range []string{
		"Weekend pass × 2 · 200.00 (1 refunded)", "&lt;b&gt;Shirt&lt;/b&gt; × 1 · 20.00\n", "100.00 USD",
	} {
		if !strings.Contains(response.Body.String(), expected) {
			t.Errorf("expected %q in %s", expected, response.Body)
		}
	}
}

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// signRawToken signs header and claims as a JWT without validating them.
func (c *client) signRawToken(header, claims string) string {
	signingInput := base64.RawURLEncoding.EncodeToString([]byte(header)) + "." +
		base64.RawURLEncoding.EncodeToString([]byte(claims))
	mac := hmac.New(sha256.New, []byte(c.settings["SECKILL_BUYER_SECRET"]))
	mac.Write([]byte(signingInput))
	return signingInput + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

const hs256Header = `{"alg":"HS256","typ":"JWT"}`

func formatClaims(subject string) string {
	return fmt.Sprintf(`{"sub":%s,"aud":"seckill","exp":%d}`, subject, time.Now().Unix()+3600)
}

func TestInvalidInputIsRejectedWithDetail(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	sys.putSale("drop", newOpenSale(5))
	validToken, orderRequest := sys.signToken("ann"), object{"item": defaultItemID}
	algNoneToken := sys.signRawToken(`{"alg":"none"}`, formatClaims(`"ann"`))
	for token, expectedDetail := range map[string]string{
		"":                                  "Bearer",
		"nonsense":                          "three parts",
		validToken[:len(validToken)-1]:      "signature",
		validToken + "=":                    "signature",
		validToken + "." + validToken:       "signature",
		algNoneToken:                        "HS256",
		algNoneToken[:len(algNoneToken)-43]: "HS256",
		sys.signRawToken(hs256Header, "[]"): "exp",
		sys.signRawToken(hs256Header, "7"):  "JSON",
		validToken[:len(validToken)-1] + string(validToken[len(validToken)-1]+1):                         "signature",
		sys.signRawToken(`{"alg":"HS256","crit":["x"]}`, formatClaims(`"ann"`)):                          "crit",
		sys.signRawToken(hs256Header, `{"sub":"ann","aud":"seckill","exp":1000}`):                        "expired",
		sys.signRawToken(hs256Header, `{"sub":"ann","aud":"seckill","exp":"9999999999"}`):                "exp",
		sys.signRawToken(hs256Header, `{"sub":"ann","aud":"seckill","exp":9999999999,"nbf":9999999998}`): "nbf",
		sys.signRawToken(hs256Header, `{"sub":"ann","aud":["shop"],"exp":9999999999}`):                   "aud",
		sys.signRawToken(hs256Header, formatClaims("13800138000")):                                       "sub",
		sys.signRawToken(hs256Header, formatClaims(`"erased:1"`)):                                        "erased",
		sys.signRawToken(hs256Header, formatClaims(`""`)):                                                "sub",
		sys.signRawToken(hs256Header, formatClaims("\"\xff\"")):                                          "sub",
		sys.signRawToken(hs256Header, formatClaims(`"`+strings.Repeat("a", 129)+`"`)):                    "sub",
		(&client{settings: map[string]string{"SECKILL_BUYER_SECRET": "another"}}).signToken("ann"):       "signature",
	} {
		response := sys.postOrderWithAuthorization("drop", "Bearer "+token, orderRequest).
			expectStatus(http.StatusUnauthorized, "unauthenticated")
		if !strings.Contains(response.Detail, expectedDetail) {
			t.Errorf("token %q: expected a detail with %q, got %s", token, expectedDetail, response)
		}
	}
	for i, testCase := range [][2]string{
		{``, "JSON"},
		{`{"item":`, "JSON"},
		{`[]`, "item"},
		{`{"item":7}`, "item"},
		{`{"item":"eu42","qty":2}`, "qty"},
		{`{"item":"eu42","quantity":0}`, "quantity"},
		{`{"item":"eu42","quantity":1.5}`, "quantity"},
		{`{"item":"eu42","quantity":"1"}`, "quantity"},
		{`{"item":"eu42","quantity":NaN}`, "JSON"},
		{`{"item":"eu42","quantity":1e999}`, "quantity"},
		{"{\"item\":\"eu42\",\"coupon\":\"\xff\"}", "coupon"},
		{strings.Repeat("[", 3000), "nested"},
	} {
		body, expectedDetail := testCase[0], testCase[1]
		response := sys.postOrder("drop", formatBuyerID(i), body).expectStatus(http.StatusBadRequest, "invalid_request")
		if !strings.Contains(response.Detail, expectedDetail) {
			t.Errorf("body %.40q: expected a detail with %q, got %s", body, expectedDetail, response)
		}
	}
	sys.postOrder("drop", "ann", strings.Repeat(" ", 100_000)).expectStatus(http.StatusRequestEntityTooLarge, "too_large")
	sys.postOrder("drop", "ann", object{"item": "eu99"}).expectStatus(http.StatusNotFound, "not_found")
	sys.buyItem("nothing", "ann").expectStatus(http.StatusNotFound, "not_found")
	sys.getPath("/s/nothing").expectStatus(http.StatusNotFound, "not_found")
	sys.sendAs("ann", http.MethodGet, "/v1/sales/drop/result?order="+strings.Repeat("0", 32), nil).
		expectStatus(http.StatusNotFound, "not_found")
	sys.expectAudit("drop", 0, 0)

	// Unusual but valid buyer ids remain distinct and round-trip unchanged.
	unusualBuyers := []string{"ann", "Ann", "ann ", "张三", `{"};,\`, "a\x00b", strings.Repeat("é", 64)}
	sys.putSale("odd", newOpenSale(len(unusualBuyers)))
	for _, buyer := range unusualBuyers {
		body := object{"item": defaultItemID, "quantity": nil}
		sys.postOrderWithAuthorization("odd", "bearer "+sys.signToken(buyer), body).expectStatus(http.StatusAccepted)
		assertEqual(t, "buyer", sys.waitForResult("odd", buyer, "held").Buyer, buyer)
	}
	sys.postOrder("drop", "bo", object{"item": defaultItemID, "coupon": strings.Repeat("ɐ", 32)}).
		expectStatus(http.StatusAccepted)
	sys.waitForResult("drop", "bo", "rejected")
	sys.expectAudit("odd", len(unusualBuyers), len(unusualBuyers))
}

var fuzzFragments = []string{
	`"`, `\`, `\u0000`, `\ud800`, `\ud83d\ude00`, "\x00", "\xff", "\xed\xa0\x80", "é",
	".", "=", ",", ":", "{", "}", "[", "]", " ",
	"null", "true", "-", "0", "1e400", "0x1", "nan", `"sub":"x",`, `"quantity":2,`, `"coupon":"c",`, `"aud":{},`,
}

func mutateText(random *rand.Rand, text string) string {
	for range 1 + random.IntN(2) {
		offset := random.IntN(len(text) + 1)
		fragment, end := fuzzFragments[random.IntN(len(fuzzFragments))], min(len(text), offset+random.IntN(3))
		if random.IntN(4) == 0 {
			fragment = string([]byte{byte(random.IntN(256))})
		}
		text = text[:offset] + fragment + text[end:]
	}
	return text
}

// Setting SECKILL_FUZZ_ROUNDS overrides roundCount and selects a random seed.
func TestFuzzedTokensAndBodiesCauseNoServerError(t *testing.T) {
	t.Parallel()
	roundCount, seed := 1500, uint64(1)
	if configuredRounds, err := strconv.Atoi(os.Getenv("SECKILL_FUZZ_ROUNDS")); err == nil {
		roundCount, seed = configuredRounds, rand.Uint64()
	}
	t.Log("seed", seed)
	sys, random := startSystem(t), rand.New(rand.NewPCG(seed, 0))
	doc := newOpenSale(1_000_000)
	doc["limit_per_buyer"] = 1000
	sys.putSale("drop", doc)
	acceptedOrderIDs := map[string]bool{}
	for i := range roundCount {
		header, claims := hs256Header, formatClaims(fmt.Sprintf(`"buyer %d"`, i))
		body := `{"item":"eu42","quantity":1,"coupon":""}`
		fuzzTarget := []*string{&header, &claims, &claims, &body, new("")}[i%5]
		*fuzzTarget = mutateText(random, *fuzzTarget)
		token := sys.signRawToken(header, claims)
		clampToPrintableASCII := func(char rune) rune { return max(min(char, '~'), ' ') }
		mutatedToken := strings.TrimSpace(strings.Map(clampToPrintableASCII, mutateText(random, token)))
		if i%5 == 4 && mutatedToken != token {
			sys.postOrderWithAuthorization("drop", "Bearer "+mutatedToken, body).expectStatus(http.StatusUnauthorized)
			continue
		}
		char := sys.postOrderWithAuthorization("drop", "Bearer "+token, body)
		if char.status >= http.StatusInternalServerError || !json.Valid(char.body) || !utf8.Valid(char.body) {
			t.Fatalf("header %q, claims %q, body %q: expected valid JSON and no 5xx, got %s", header, claims, body, char)
		}
		var parsedClaims struct{ Sub string }
		if char.ID != "" && json.Unmarshal([]byte(claims), &parsedClaims) == nil && parsedClaims.Sub != char.Buyer {
			t.Fatalf("claims %q: expected buyer %q, got %s", claims, parsedClaims.Sub, char)
		}
		if char.status == http.StatusAccepted || char.status == http.StatusCreated {
			acceptedOrderIDs[char.ID] = true
		}
	}
	assertEqual(t, "orders in the ledger", sys.waitForAudit("drop").Orders, len(acceptedOrderIDs))
	if len(acceptedOrderIDs) < roundCount/50 {
		t.Errorf("expected at least %d accepted orders, got %d", roundCount/50, len(acceptedOrderIDs))
	}
}

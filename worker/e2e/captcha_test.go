package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/text/width"

	"seckill/worker/internal/protocol/buyertoken"
)

const passHeader = "Seckill-Pass"

func newCaptchaSale() object {
	document := newOpenSale(10)
	document["captcha"] = true
	return document
}

// getCaptchaDigits reads the solution of the buyer's current challenge from MySQL.
func (s *system) getCaptchaDigits(saleID, buyer string) (digits string) {
	s.t.Helper()
	db := s.openDatabase()
	defer db.Close() // callers poll
	const query = "SELECT digits FROM challenges WHERE sale = ? AND buyer = ?"
	must(s.t, db.QueryRowContext(s.t.Context(), query, saleID, buyer).Scan(&digits))
	return digits
}

func changeLastDigit(digits string) string { return digits[:5] + string('0'+(digits[5]-'0'+1)%10) }

func TestCaptchaSaleRequiresValidPass(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	secondEdge := sys.addRole("edge", "SECKILL_INTAKE_URL="+sys.addRole("intake").url)
	sys.putSale("drop", newCaptchaSale())
	sys.putSale("next", newCaptchaSale())
	const path = "/v1/sales/drop/captcha"
	requestChallenge := func(buyer string) *apiResponse { return sys.sendAs(buyer, http.MethodPost, path, nil) }
	submitSolution := func(edge *client, buyer, challengeID string, digits any) *apiResponse {
		return edge.sendAs(buyer, http.MethodPost, path+"/"+challengeID+"/answer", object{"answer": digits})
	}

	sys.buyItem("drop", "alice").expectStatus(http.StatusForbidden, "captcha_required")
	var challenge struct{ ID, Image string }
	requestChallenge("alice").expectStatus(http.StatusOK).decodeJSON(&challenge)
	digits := sys.getCaptchaDigits("drop", "alice")
	encodedImage := strings.TrimPrefix(challenge.Image, "data:image/png;base64,")
	_, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encodedImage)))
	must(t, err)
	getAudio := func(language string) *apiResponse {
		return sys.sendAs("alice", http.MethodGet, path+"/"+challenge.ID+"/audio?lang="+language, nil)
	}
	englishAudio, chineseAudio := getAudio("en").expectStatus(http.StatusOK).body, getAudio("zh").
		expectStatus(http.StatusOK).body
	if !bytes.HasPrefix(englishAudio, []byte("RIFF")) || !bytes.HasPrefix(chineseAudio, []byte("RIFF")) ||
		bytes.Equal(englishAudio, chineseAudio) {
		t.Errorf("expected two different WAV files, got %.16q and %.16q", englishAudio, chineseAudio)
	}
	getAudio("fr").expectStatus(http.StatusBadRequest)

	submitSolution(sys.client, "alice", challenge.ID, "").expectStatus(http.StatusBadRequest)
	submitSolution(sys.client, "alice", challenge.ID, nil).expectStatus(http.StatusBadRequest)
	submitSolution(sys.client, "alice", "unknown", " ").expectStatus(http.StatusNotFound)
	submitSolution(sys.client, "bob", challenge.ID, digits).expectStatus(http.StatusNotFound)
	submitSolution(sys.client, "alice", challenge.ID, changeLastDigit(digits)).
		expectStatus(http.StatusForbidden, "captcha_required")
	submitSolution(secondEdge.client, "alice", challenge.ID, digits).expectStatus(http.StatusNotFound)
	getAudio("en").expectStatus(http.StatusNotFound)

	// Concurrent submissions of one solution to two intakes yield exactly one pass.
	challengeID := requestChallenge("carol").expectStatus(http.StatusOK).ID
	fullWidthDigits := " " + width.Widen.String(sys.getCaptchaDigits("drop", "carol"))
	var (
		attemptGroup sync.WaitGroup
		passCount    atomic.Int32
		solution     struct{ Pass string }
	)
	for _, edge := range []*client{sys.client, secondEdge.client, sys.client, secondEdge.client} {
		attemptGroup.Go(func() {
			response := submitSolution(edge, "carol", challengeID, fullWidthDigits)
			if response.status == http.StatusOK && passCount.Add(1) == 1 {
				_ = json.Unmarshal(response.body, &solution) // an empty pass fails below
			}
		})
	}
	attemptGroup.Wait()
	assertEqual(t, "passes for one challenge", passCount.Load(), 1)
	sys.buyItem("drop", "bob", passHeader, solution.Pass).expectStatus(http.StatusForbidden, "captcha_required")
	sys.buyItem("next", "carol", passHeader, solution.Pass).expectStatus(http.StatusForbidden, "captcha_required")
	sys.buyItem("drop", "carol", passHeader, solution.Pass[:20]).expectStatus(http.StatusForbidden, "captcha_required")

	// A valid pass needs no challenge, and reuse=true does not count against the limit on challenges.
	withPass := sys.sendAs("carol", http.MethodPost, path, nil, passHeader, solution.Pass).expectStatus(http.StatusOK)
	assertEqual(t, "challenge id for a buyer with a pass", withPass.ID, "")
	sys.sendAs("grace", http.MethodPost, path+"?reuse=yes", nil).expectStatus(http.StatusBadRequest)
	reuseChallenge := func() (response *apiResponse) {
		waitUntil(t, func() error {
			response = sys.sendAs("grace", http.MethodPost, path+"?reuse=true", nil)
			return response.checkStatus(http.StatusOK)
		})
		return response
	}
	firstChallenge := reuseChallenge()
	for range 11 {
		if response := reuseChallenge(); response.ID != firstChallenge.ID {
			t.Fatalf("expected challenge %s again, got %s", firstChallenge.ID, response.ID)
		}
	}
	wrongDigits := changeLastDigit(sys.getCaptchaDigits("drop", "grace"))
	submitSolution(sys.client, "grace", firstChallenge.ID, wrongDigits).expectStatus(http.StatusForbidden)
	if reuseChallenge().ID == firstChallenge.ID {
		t.Errorf("expected a new challenge after a wrong solution, got %s again", firstChallenge.ID)
	}

	// Challenges are rate-limited per buyer, and the last one issued remains valid.
	for range 10 {
		waitUntil(t, func() error {
			response := requestChallenge("dave")
			challengeID = response.ID
			return response.checkStatus(http.StatusOK)
		})
	}
	waitUntil(t, func() error {
		response := requestChallenge("dave").expectStatus(http.StatusTooManyRequests, "rate_limited")
		if retryAfterSeconds, _ := strconv.Atoi(response.header.Get("Retry-After")); retryAfterSeconds < 500 {
			return fmt.Errorf("expected a wait of nearly ten minutes, got %d s with %s", retryAfterSeconds, response)
		}
		return nil
	})
	waitUntil(t, func() error {
		daveDigits := sys.getCaptchaDigits("drop", "dave")
		return submitSolution(sys.client, "dave", challengeID, daveDigits).checkStatus(http.StatusOK)
	})
	challengeID = requestChallenge("erin").expectStatus(http.StatusOK).ID
	sys.execSQL("UPDATE challenges SET period_ms = 1, expires_ms = 1")
	submitSolution(sys.client, "erin", challengeID, sys.getCaptchaDigits("drop", "erin")).expectStatus(http.StatusNotFound)
	waitUntil(t, func() error {
		challengeID = requestChallenge("dave").ID
		return requestChallenge("dave").checkStatus(http.StatusOK)
	})
	// The second challenge has replaced challengeID.
	submitSolution(sys.client, "dave", challengeID, sys.getCaptchaDigits("drop", "dave")).expectStatus(http.StatusNotFound)

	statusByClaim := map[any]int{true: http.StatusAccepted, "false": http.StatusForbidden}
	for skipCaptchaClaim, expectedStatus := range statusByClaim {
		token, err := buyertoken.SignToken(sys.settings["SECKILL_BUYER_SECRET"], "vip", time.Now().Add(time.Hour),
			object{"skip_captcha": skipCaptchaClaim})
		must(t, err)
		sys.postOrderWithAuthorization("drop", "Bearer "+token, object{"item": defaultItemID}).expectStatus(expectedStatus)
	}
	sys.editList(http.MethodPut, blockedBuyersPath, "mallory", nil)
	sys.editList(http.MethodPut, "/v1/lists/allow/buyer", "staff", nil)
	waitUntil(t, func() error { return sys.buyItem("drop", "staff").checkStatus(http.StatusAccepted) })
	assertEqual(t, "challenge id for an allowlisted buyer", requestChallenge("staff").expectStatus(http.StatusOK).ID, "")
	requestChallenge("mallory").expectStatus(http.StatusForbidden, "blocked")

	// A burst of challenge requests gets 200 or 503, and does not block purchases in another sale.
	var burstGroup sync.WaitGroup
	for i := range 120 {
		burstGroup.Go(func() {
			response := requestChallenge(formatBuyerID(i))
			if response.status != http.StatusOK && response.status != http.StatusServiceUnavailable {
				t.Errorf("expected 200 or 503, got %s", response)
			}
		})
	}
	sys.putSale("plain", newOpenSale(1))
	sys.buyItem("plain", "alice").expectStatus(http.StatusAccepted)
	sys.waitForResult("plain", "alice", "held")
	burstGroup.Wait()

	// The edge verifies a pass without calling an intake.
	sys.intake.Stop()
	sys.buyItem("drop", "carol", passHeader, solution.Pass).expectStatus(http.StatusAccepted)
	requestChallenge("frank").expectStatus(http.StatusServiceUnavailable)
	sys.editList(http.MethodPut, "/v1/lists/allow/ip", "127.0.0.0/8", nil)
	waitUntil(t, func() error { return secondEdge.buyItem("drop", "frank").checkStatus(http.StatusAccepted) })
	sys.waitForAudit("drop")
}

func TestBuyerSolvesCaptchaDuringCountdown(t *testing.T) {
	t.Parallel()
	sys, document := startSystem(t), newCaptchaSale()
	document["opens_at"] = time.Now().Add(30 * time.Minute)
	sys.putSale("drop", document)
	page := startBrowser(t).openTab(sys.getPageURL("drop", "alice"))
	submitDigits := func(digits string) {
		page.runActions(chromedp.SendKeys(chromedp.CSS("#captcha-answer"), digits))
		page.clickElement("#captcha-check")
	}

	page.waitForText("#captcha-image", "shown")
	page.waitForValue(`document.getElementById("captcha-image").naturalWidth`, "240")
	page.saveScreenshot("captcha")
	submitDigits(changeLastDigit(sys.getCaptchaDigits("drop", "alice")))
	page.waitForText("#captcha-message", "not right")
	page.waitForValue("document.activeElement.id", "captcha-answer")
	page.clickElement("#language")
	page.clickElement("#captcha-listen")
	page.waitForValue(`document.getElementById("captcha-sound").duration > 5`, "true")
	page.saveScreenshot("captcha-zh")
	submitDigits(sys.getCaptchaDigits("drop", "alice"))
	page.waitForText("#captcha-message", "验证已通过")

	// The pass persists across a page reload.
	sys.putSale("drop", newCaptchaSale())
	page.runActions(chromedp.Navigate(sys.url + "/s/drop"))
	page.clickElement("#buy")
	sys.waitForResult("drop", "alice", "held")
	sys.waitForAudit("drop")
}

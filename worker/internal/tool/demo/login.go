package demo

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/text/width"

	"seckill/worker/internal/protocol/buyertoken"
)

const (
	sessionCookie = "demo_shop_session"
	// sessionTTL has to cover the countdown, the sale and the checkout.
	sessionTTL = 12 * time.Hour
)

// sessionClaims is the content of the session cookie.
type sessionClaims struct {
	jwt.RegisteredClaims
	// SalePage is the page that the buyer signed in from, with its query, or empty.
	SalePage string `json:"sale_page,omitempty"`
}

type loginPage struct {
	ReturnTo, Phone, Error string
	// HasPresale shows the membership checkbox.
	HasPresale bool
}

func newLoginPage(target *url.URL, phone, errorText string) loginPage {
	return loginPage{target.String(), phone, errorText, target.Path == "/s/"+conventionSaleID}
}

func (s *shop) showLogin(w http.ResponseWriter, r *http.Request) {
	if target, ok := s.readReturnURL(w, r); ok {
		renderPage(w, http.StatusOK, "login", newLoginPage(target, s.getBuyerID(r), ""))
	}
}

// logIn accepts any phone number. A real shop checks a password or a one-time code here.
func (s *shop) logIn(w http.ResponseWriter, r *http.Request) {
	target, ok := s.readReturnURL(w, r)
	if !ok {
		return
	}
	buyer, ok := normalizePhoneNumber(r.FormValue("phone"))
	if !ok {
		page := newLoginPage(target, r.FormValue("phone"), "Enter a phone number of 6 to 15 digits.")
		renderPage(w, http.StatusBadRequest, "login", page)
		return
	}
	expiresAt := time.Now().Add(sessionTTL)
	claims := sessionClaims{
		RegisteredClaims: jwt.RegisteredClaims{Subject: buyer, ExpiresAt: jwt.NewNumericDate(expiresAt)},
	}
	if target.IsAbs() {
		claims.SalePage = target.String()
	}
	session, sessionErr := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(s.sessionKey)
	tokenClaims := map[string]any{"logout_url": "/logout"}
	// A real shop reads the membership from its own records, never from the form.
	if r.FormValue("member") != "" {
		tokenClaims["presales"] = []string{presaleID}
	}
	token, tokenErr := buyertoken.SignToken(s.BuyerSecret, buyer, expiresAt, tokenClaims)
	if sessionErr != nil || tokenErr != nil {
		renderMessage(w, http.StatusInternalServerError, "Sign-in failed", "The shop could not sign a token.")
		return
	}
	// The demo is served over plain HTTP; a real shop adds Secure.
	http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: session, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	if target.IsAbs() {
		// A fragment reaches the sale page without reaching any server's log.
		target.Fragment = "token=" + token
	}
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}

// logOut deletes the session cookie. The empty token in the redirect signs the sale page out too.
func (s *shop) logOut(w http.ResponseWriter, r *http.Request) {
	target, ok := s.readReturnURL(w, r)
	if !ok {
		return
	}
	http.SetCookie(w, &http.Cookie{Name: sessionCookie, MaxAge: -1, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	target.Fragment = "token="
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}

// getBuyerID returns the signed-in buyer's id, or "".
func (s *shop) getBuyerID(r *http.Request) string { return s.readSession(r).Subject }

// readSession returns zero claims unless the request has a valid session cookie.
func (s *shop) readSession(r *http.Request) sessionClaims {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return sessionClaims{}
	}
	var claims sessionClaims
	getSessionKey := func(*jwt.Token) (any, error) { return s.sessionKey, nil }
	if _, err := jwt.ParseWithClaims(cookie.Value, &claims, getSessionKey,
		jwt.WithValidMethods([]string{"HS256"})); err != nil {
		return sessionClaims{}
	}
	return claims
}

// getReturnURL returns the sale's page with the origin and query that the buyer signed in from. Browser
// storage is per origin, and the query holds the language.
func (s *shop) getReturnURL(r *http.Request, saleID string) string {
	page, err := url.Parse(s.readSession(r).SalePage)
	if err != nil || page.Path != "/s/"+saleID {
		return s.getSalePageURL(saleID)
	}
	return page.String()
}

var (
	salePagePath  = regexp.MustCompile(`^/s/\w[\w.-]*$`)
	loopbackNames = []string{"localhost", "127.0.0.1", "::1"}
)

// readReturnURL accepts only a sale page on the edge or this shop's checkout, because the return_to URL receives
// the buyer's token. For any other value it writes a 400 response.
func (s *shop) readReturnURL(w http.ResponseWriter, r *http.Request) (*url.URL, bool) {
	target, err := url.Parse(r.FormValue("return_to"))
	if err == nil && target.User == nil {
		target.Fragment, target.RawFragment = "", ""
		isOwnCheckout := target.Scheme == "" && target.Host == "" && target.Path == "/checkout"
		if isOwnCheckout || (s.isEdgeURL(target) && salePagePath.MatchString(target.Path)) {
			return target, true
		}
	}
	renderMessage(w, http.StatusBadRequest, "Cannot sign in from there", "return_to must be a sale page at "+s.EdgeURL+".")
	return nil, false
}

func (s *shop) isEdgeURL(target *url.URL) bool {
	edge, err := url.Parse(s.EdgeURL)
	if err != nil || target.Scheme != edge.Scheme || target.Port() != edge.Port() {
		return false
	}
	return target.Hostname() == edge.Hostname() ||
		(slices.Contains(loopbackNames, target.Hostname()) && slices.Contains(loopbackNames, edge.Hostname()))
}

var (
	phonePunctuation = regexp.MustCompile(`[\pZ\p{Pd}\p{Cf}\s().]`)
	phonePattern     = regexp.MustCompile(`^\+?[0-9]{6,15}$`)
)

// normalizePhoneNumber returns the canonical form of a number. Seckill compares buyer ids byte by byte,
// so two spellings would be two buyers.
func normalizePhoneNumber(input string) (string, bool) {
	phone := phonePunctuation.ReplaceAllString(width.Narrow.String(input), "")
	if remainder, isInternational := strings.CutPrefix(phone, "00"); isInternational {
		phone = "+" + remainder
	}
	return phone, phonePattern.MatchString(phone)
}

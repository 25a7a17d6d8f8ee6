// Package demo is a small shop that sells through Seckill. It uses only the
// public HTTP interface, so that it can serve as a model for a real integration.
// Its login, payment provider and in-memory order store are mocks of a shop's own.
package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net"
	"net/http"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"seckill/worker/internal/protocol/adminapi"
)

// Config holds the shop's listener, and Seckill's URLs and secrets.
type Config struct {
	Listener net.Listener
	// PublicURL is the shop's address and EdgeURL the edge's, both as browsers reach them.
	PublicURL, EdgeURL string
	AdminURL           string
	AdminToken         string
	BuyerSecret        string
	WebhookSecret      string
}

const (
	// requestTimeout bounds each request that the shop serves, with the calls that it makes.
	requestTimeout = 10 * time.Second
	maxBodyBytes   = 64 << 10
)

//go:embed web
var webFiles embed.FS

var pages = template.Must(template.ParseFS(webFiles, "web/pages.html"))

type shop struct {
	Config
	adminClient *adminapi.Client
	verifier    *standardwebhooks.Webhook
	sessionKey  []byte
	payments    paymentProvider
	orders      orderStore
}

// Run serves the shop on the listener until the context ends.
func Run(ctx context.Context, config Config) error {
	demoShop, err := newShop(config)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: demoShop.newHandler(), ReadTimeout: requestTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(config.Listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newShop(config Config) (*shop, error) {
	verifier, err := standardwebhooks.NewWebhook(config.WebhookSecret)
	if err != nil {
		return nil, fmt.Errorf("the demo shop's webhook secret: %w", err)
	}
	return &shop{
		Config: config, adminClient: adminapi.New(config.AdminURL, config.AdminToken),
		verifier: verifier, sessionKey: []byte(rand.Text()),
	}, nil
}

func (s *shop) newHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler(s.getSalePageURL(saleID), http.StatusFound))
	mux.Handle("GET /convention", http.RedirectHandler(s.GetConventionPageURL(), http.StatusFound))
	mux.HandleFunc("GET /login", s.showLogin)
	mux.HandleFunc("POST /login", s.logIn)
	mux.HandleFunc("GET /logout", s.logOut)
	mux.HandleFunc("GET /checkout", s.showCheckout)
	mux.HandleFunc("POST /checkout", s.handlePayment)
	mux.HandleFunc("POST /webhook", s.receiveWebhook)
	for _, name := range []string{"shop.css", "sneaker.svg"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFileFS(w, r, webFiles, "web/"+name)
		})
	}
	protectedHandler := http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(mux), maxBodyBytes)
	return http.TimeoutHandler(protectedHandler, requestTimeout, "Seckill did not respond in time. Reload to retry.")
}

func (c Config) getSalePageURL(id string) string { return c.EdgeURL + "/s/" + id }

func renderPage(w http.ResponseWriter, status int, page string, pageData any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy",
		"default-src 'none'; style-src 'self'; img-src data:; frame-ancestors 'none'")
	w.WriteHeader(status)
	if err := pages.ExecuteTemplate(w, page, pageData); err != nil {
		slog.Warn("the demo shop could not send a page", "page", page, "error", err)
	}
}

// renderMessage responds with a page that has only a title and a text.
func renderMessage(w http.ResponseWriter, status int, title, text string) {
	renderPage(w, status, "message", map[string]string{"Title": title, "Text": text})
}

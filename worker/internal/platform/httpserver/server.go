// Package httpserver provides the HTTP server, middleware and error responses of the intake, consumer and admin roles.
package httpserver

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
)

const (
	// MaxBodyBytes is the default limit on a request's body.
	MaxBodyBytes = 8 << 20
	// HandlerTimeout is the timeout of a handler's context. The resulting 503 reports an unknown outcome.
	HandlerTimeout = 30 * time.Second
	readTimeout    = 60 * time.Second
	// idleTimeout exceeds the keep-alive timeout of the edge's connections.
	idleTimeout = 90 * time.Second
	// shutdownTimeout is how long in-flight requests may run after the start of a shutdown.
	shutdownTimeout  = 5 * time.Second
	readinessTimeout = 2 * time.Second
)

// Serve serves handler on address (host:port) until ctx ends. options are applied to the server before it starts.
func Serve(
	ctx context.Context, address string, handler fasthttp.RequestHandler, options ...func(*fasthttp.Server),
) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; stop the process that uses the address, or choose another", err)
	}
	server := &fasthttp.Server{
		Handler: measureRequests(markPrivate(handler)), ErrorHandler: handleParseError,
		Logger:      slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		ReadTimeout: readTimeout, IdleTimeout: idleTimeout, MaxRequestBodySize: MaxBodyBytes, ReadBufferSize: 32 << 10,
		NoDefaultServerHeader: true, DisablePreParseMultipartForm: true, CloseOnShutdown: true, SecureErrorLogMessage: true,
	}
	for _, applyOption := range options {
		applyOption(server)
	}
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- server.Serve(lingeringListener{listener}) }()
	select {
	case err := <-serveErrors:
		return err
	case <-ctx.Done():
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := server.ShutdownWithContext(shutdownCtx); err != nil {
		slog.Warn("requests were aborted after the shutdown timeout", "error", err)
	}
	return nil
}

// privateCacheControl has both directives because some CDNs honour only private.
const privateCacheControl = "private, no-store"

// markPrivate makes every response uncacheable, unless its handler sets Cache-Control.
func markPrivate(nextHandler fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(httpCtx *fasthttp.RequestCtx) {
		httpCtx.Response.Header.Set("Cache-Control", privateCacheControl)
		nextHandler(httpCtx)
	}
}

func handleParseError(httpCtx *fasthttp.RequestCtx, err error) {
	httpCtx.Response.Header.Set("Cache-Control", privateCacheControl)
	if conn, ok := httpCtx.Conn().(*lingeringConn); ok {
		conn.hasUnreadInput.Store(true)
	}
	if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		detail := fmt.Sprintf("the body is over the limit: %d MiB, except for an import", MaxBodyBytes>>20)
		WriteProblem(httpCtx, "too_large", detail)
	} else {
		WriteProblem(httpCtx, "invalid_request", "the request is not valid HTTP, or its headers are over 32 kB")
	}
}

// CombineChecks runs checks concurrently, so that an unresponsive server does not use up the others' deadline.
func CombineChecks(checks ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		errs := make([]error, len(checks))
		var group sync.WaitGroup
		for i, check := range checks {
			group.Go(func() { errs[i] = check(ctx) })
		}
		group.Wait()
		return errors.Join(errs...)
	}
}

// NewRouter returns a router with /healthz, /metrics, and a /readyz that calls checkReady.
func NewRouter(checkReady func(context.Context) error) *router.Router {
	r := router.New()
	r.RedirectTrailingSlash, r.RedirectFixedPath, r.HandleOPTIONS = false, false, false
	r.NotFound = func(c *fasthttp.RequestCtx) { WriteProblem(c, "not_found", "there is no such path") }
	r.MethodNotAllowed = func(c *fasthttp.RequestCtx) { WriteProblem(c, "method_not_allowed", "see the Allow header") }
	r.PanicHandler = func(c *fasthttp.RequestCtx, cause any) {
		slog.Error("runtime error in a handler", "cause", cause, "stack", string(debug.Stack()))
		WriteProblem(c, "unavailable", "the request failed with an internal error; see the log")
	}
	r.SaveMatchedRoutePath = true
	r.GET("/metrics", serveMetrics)
	serveReadiness := func(c *fasthttp.RequestCtx) {
		ctx, cancel := context.WithTimeout(context.Background(), readinessTimeout)
		defer cancel()
		if err := checkReady(ctx); err != nil {
			WriteProblem(c, "unavailable", err.Error())
			return
		}
		c.SetBodyString("ok\n")
	}
	for _, method := range []string{fasthttp.MethodGet, fasthttp.MethodHead} {
		r.Handle(method, "/healthz", func(c *fasthttp.RequestCtx) { c.SetBodyString("ok\n") })
		r.Handle(method, "/readyz", serveReadiness)
	}
	return r
}

// AdaptHandler adapts a handler that returns an error. Unlike fasthttp's own context, the handler's is not cancelled at
// shutdown, so that in-flight requests can finish.
func AdaptHandler(handler func(context.Context, *fasthttp.RequestCtx) error) fasthttp.RequestHandler {
	return func(httpCtx *fasthttp.RequestCtx) {
		ctx, cancel := context.WithTimeout(context.Background(), HandlerTimeout)
		defer cancel()
		if err := handler(ctx, httpCtx); err != nil {
			WriteError(httpCtx, err)
		}
	}
}

// HasBearerToken reports whether an Authorization header contains secret. The scheme is case-insensitive (RFC 9110).
func HasBearerToken(header []byte, secret string) bool {
	scheme, token, _ := bytes.Cut(header, []byte(" "))
	// Comparing hashes also keeps the length of secret from affecting the timing.
	actual, expected := sha256.Sum256(bytes.TrimLeft(token, " ")), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(actual[:], expected[:]) == 1 && bytes.EqualFold(scheme, []byte("Bearer"))
}

// RequireBearerToken calls next for requests that contain secret, and for /healthz, /readyz and publicPaths.
func RequireBearerToken(
	secret string, nextHandler fasthttp.RequestHandler, publicPaths ...string,
) fasthttp.RequestHandler {
	publicPaths = append(publicPaths, "/healthz", "/readyz")
	return func(httpCtx *fasthttp.RequestCtx) {
		isPublic := slices.Contains(publicPaths, string(httpCtx.URI().PathOriginal()))
		if !isPublic && !HasBearerToken(httpCtx.Request.Header.Peek("Authorization"), secret) {
			WriteProblem(httpCtx, "unauthenticated", "send the token as Authorization: Bearer TOKEN")
			httpCtx.Response.Header.Set("WWW-Authenticate", "Bearer")
			return
		}
		nextHandler(httpCtx)
	}
}

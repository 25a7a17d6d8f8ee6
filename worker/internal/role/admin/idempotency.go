package admin

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"regexp"
	"strings"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
)

var idempotencyKeyPattern = regexp.MustCompile(`^[!-~]{1,255}$`)

type idempotencyContextKey struct{}

// getIdempotencyKey returns the request's key, or nil. The handler passes it to the transaction that makes the change.
func getIdempotencyKey(httpCtx *fasthttp.RequestCtx) *sale.IdempotencyKey {
	key, _ := httpCtx.UserValue(idempotencyContextKey{}).(*sale.IdempotencyKey)
	return key
}

// replayRewriters lists the routes whose work spans several transactions, so that their key is stored after the last.
// Each function rewrites a repeated request so that it only reports the current state.
var replayRewriters = map[string]func(*fasthttp.RequestCtx){
	"POST /v1/lists/{list}/{kind}":      rewriteAsDryRun,
	"POST /v1/sales/{sale}/invitations": rewriteAsDryRun,
	"POST /v1/sales/{sale}/repair":      func(httpCtx *fasthttp.RequestCtx) { rewriteAsGet(httpCtx, "/repair", "/audit") },
	"POST /v1/webhooks/resume":          func(httpCtx *fasthttp.RequestCtx) { rewriteAsGet(httpCtx, "/resume", "") },
	// A repeated erasure can only continue the first.
	"POST /v1/sales/{sale}/erase": func(*fasthttp.RequestCtx) {},
	"POST /v1/buyers/erase":       func(*fasthttp.RequestCtx) {},
}

func rewriteAsDryRun(httpCtx *fasthttp.RequestCtx) { httpCtx.QueryArgs().Set("dry_run", "true") }

func rewriteAsGet(httpCtx *fasthttp.RequestCtx, oldSuffix, newSuffix string) {
	httpCtx.Request.Header.SetMethod(fasthttp.MethodGet)
	httpCtx.Request.SetRequestURI(strings.TrimSuffix(string(httpCtx.URI().PathOriginal()), oldSuffix) + newSuffix)
}

// handleIdempotencyKey validates the Idempotency-Key of a POST, and applies it for the routes in replayRewriters.
func (a *api) handleIdempotencyKey(route string, nextHandler fasthttp.RequestHandler) fasthttp.RequestHandler {
	if !strings.HasPrefix(route, fasthttp.MethodPost) {
		return nextHandler
	}
	rewriteReplay := replayRewriters[route]
	return func(httpCtx *fasthttp.RequestCtx) {
		header := httpCtx.Request.Header.Peek(adminapi.IdempotencyKeyHeader)
		if len(header) == 0 {
			nextHandler(httpCtx)
			return
		}
		if !idempotencyKeyPattern.Match(header) {
			err := newValidationError(adminapi.IdempotencyKeyHeader, "must be 1 to 255 visible ASCII characters")
			httpserver.WriteError(httpCtx, err)
			return
		}
		key := &sale.IdempotencyKey{
			KeyHash:     hashParts([]byte(a.adminToken), header),
			RequestHash: hashParts(httpCtx.RequestURI(), httpCtx.PostBody()),
		}
		if rewriteReplay == nil {
			httpCtx.SetUserValue(idempotencyContextKey{}, key)
			nextHandler(httpCtx)
			return
		}
		a.runMultiStepRequest(httpCtx, key, rewriteReplay, nextHandler)
	}
}

func (a *api) runMultiStepRequest(
	httpCtx *fasthttp.RequestCtx, key *sale.IdempotencyKey, rewriteReplay, nextHandler fasthttp.RequestHandler,
) {
	checkCtx, cancelCheck := context.WithTimeout(context.Background(), httpserver.HandlerTimeout)
	defer cancelCheck()
	isReplay, err := a.database.IdempotencyKeys.CheckIdempotencyKey(checkCtx, key)
	if err != nil {
		httpserver.WriteError(httpCtx, err)
		return
	}
	if isReplay {
		rewriteReplay(httpCtx)
	}
	nextHandler(httpCtx)
	if isReplay || httpCtx.Response.StatusCode() >= fasthttp.StatusMultipleChoices {
		return
	}
	storeCtx, cancelStore := context.WithTimeout(context.Background(), actionLogTimeout)
	defer cancelStore()
	err = a.database.IdempotencyKeys.StoreIdempotencyKey(storeCtx, key)
	if err != nil {
		slog.Error("a request succeeded, but its Idempotency-Key was not stored", "error", err)
	}
}

// hashParts hashes first and second, separated by a line feed. first must not contain one.
func hashParts(firstPart, secondPart []byte) [16]byte {
	hash := sha256.New()
	for _, part := range [][]byte{firstPart, {'\n'}, secondPart} {
		hash.Write(part)
	}
	return [16]byte(hash.Sum(nil))
}

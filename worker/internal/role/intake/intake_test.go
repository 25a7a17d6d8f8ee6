package intake

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/service/page"
)

func TestInvalidRequestsAreRejectedBeforeAnyServerCall(t *testing.T) {
	role := &intake{} // has no clients, so a handler that calls a server panics
	for name, testCase := range map[string]struct {
		handler func(context.Context, *fasthttp.RequestCtx) error
		body    string
	}{
		"empty claims":               {role.publishClaims, ""},
		"report without a process":   {role.recordReport, "{}"},
		"list changes without after": {role.listChanges, ""},
		"malformed coupon check":     {role.checkCoupon, "{"},
	} {
		response := sendRequest(httpserver.AdaptHandler(testCase.handler), testCase.body)
		if response.StatusCode() != fasthttp.StatusBadRequest {
			t.Errorf("%s: status %d with body %s, expected 400", name, response.StatusCode(), response.Body())
		}
	}
}

func TestStaticFileHasGzipBodyAndWeakContentETag(t *testing.T) {
	body := []byte("<p>sale</p>")
	file := newStaticFile(page.File{Path: "/a", Body: body})
	decompressedBody, err := fasthttp.AppendGunzipBytes(nil, file.Gzip)
	if err != nil || !bytes.Equal(decompressedBody, body) {
		t.Errorf("Gzip decompresses to %q, %v; expected %q", decompressedBody, err, body)
	}
	sameBodyETag := newStaticFile(page.File{Path: "/b", Body: body}).ETag
	otherBodyETag := newStaticFile(page.File{Path: "/a", Body: []byte("other")}).ETag
	if !strings.HasPrefix(file.ETag, `W/"`) || file.ETag != sameBodyETag || file.ETag == otherBodyETag {
		t.Errorf("ETag is %s; for the same body %s, for another body %s", file.ETag, sameBodyETag, otherBodyETag)
	}
}

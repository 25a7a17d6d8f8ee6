package admin

import (
	"strings"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
)

func readPrecondition(httpCtx *fasthttp.RequestCtx) sale.Precondition {
	return sale.Precondition{Match: readETags(httpCtx, "If-Match"), NoneMatch: readETags(httpCtx, "If-None-Match")}
}

// readETags drops the W/ prefix, which a compressing proxy adds to a tag although the document is the same.
func readETags(httpCtx *fasthttp.RequestCtx, header string) (tags []string) {
	for _, value := range httpCtx.Request.Header.PeekAll(header) {
		for tag := range strings.SplitSeq(string(value), ",") {
			tags = append(tags, strings.TrimPrefix(strings.TrimSpace(tag), "W/"))
		}
	}
	return tags
}

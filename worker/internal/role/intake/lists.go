package intake

import (
	"context"
	"encoding/gob"
	"strconv"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
)

const listChangesPageSize = 10_000

// listChanges responds in gob, because its only client is the edge's Go process.
func (in *intake) listChanges(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	afterID, err := strconv.ParseInt(string(httpCtx.QueryArgs().Peek("after")), 10, 64)
	if err != nil {
		return sale.ValidationError{{Field: "after", Message: "must be a version"}}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	page, err := in.Database.Lists.ListChanges(ctx, afterID, listChangesPageSize)
	if err != nil {
		return err
	}
	return gob.NewEncoder(httpCtx).Encode(page)
}

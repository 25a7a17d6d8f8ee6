package intake

import (
	"context"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/platform/httpserver"
)

// listVersions returns each unarchived sale's version and revision, with which edges detect a stalled projection.
func (in *intake) listVersions(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	sales, err := in.Database.Sales.ListSales(ctx)
	if err != nil {
		return err
	}
	versions, revisions := map[string]int64{}, map[string]int64{}
	for _, summary := range sales {
		if !summary.Archived {
			versions[summary.ID], revisions[summary.ID] = summary.Version, summary.Revision
		}
	}
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, map[string]any{"versions": versions, "revisions": revisions})
	return nil
}

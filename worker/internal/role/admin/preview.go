package admin

import (
	"context"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/salefile"
	"seckill/worker/internal/protocol/wire"
	"seckill/worker/internal/service/page"
)

const (
	previewRoute = "/v1/sales/{sale}/preview"
	// previewLeadTime is the time until the opening in a preview of the countdown.
	previewLeadTime = 10 * time.Minute
)

// previewLeadTimes maps the query parameter state to the time until the opening.
var previewLeadTimes = map[sale.Phase]time.Duration{"": 0, sale.PhaseOpen: 0, sale.PhaseScheduled: previewLeadTime}

// preview is a sale's page, with the status and the time that an edge would return to it.
type preview struct {
	Page      string      `json:"page"`
	Status    wire.Status `json:"status"`
	NowMillis int64       `json:"now_ms"`
}

func (a *api) registerPreviewRoutes(routes *router.Router) {
	routes.POST(previewRoute, handleJSON(previewPage))
}

func previewPage(_ context.Context, httpCtx *fasthttp.RequestCtx) (preview, error) {
	params := readQuery(httpCtx, "state")
	leadTime, isKnown := previewLeadTimes[sale.Phase(params.getText("state"))]
	if !isKnown {
		params.addError("state", "must be scheduled or open, not %.40q", params.getText("state"))
	}
	if err := params.getError(); err != nil {
		return preview{}, err
	}
	id, document, err := salefile.ParseSale(httpCtx.PostBody(), getPathParam(httpCtx, "sale"))
	if err != nil {
		return preview{}, err
	}
	draftSale := &sale.Sale{
		ID: id, Document: document, Revision: 1,
		Clock: document.OpensAt.Add(-leadTime), WaitlistState: sale.NewWaitlistState(),
	}
	status, err := wire.NewStatus(draftSale)
	if err != nil {
		return preview{}, err
	}
	file, err := page.RenderPage(draftSale, page.Options{AssetBaseURL: previewAssetsDirectory})
	return preview{Page: string(file.Body), Status: status, NowMillis: draftSale.Clock.UnixMilli()}, err
}

package intake

import (
	"context"
	"encoding/json"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/intakeapi"
)

// recordReport stores an edge's heartbeat and request counts, and responds with MySQL's current time.
func (in *intake) recordReport(ctx context.Context, c *fasthttp.RequestCtx) error {
	var report intakeapi.Report
	// Unknown fields are ignored, so that an edge of another version can still report.
	if err := json.Unmarshal(c.PostBody(), &report); err != nil || report.Process == "" || report.Description == nil {
		return sale.ValidationError{{Field: "body", Message: "is not a report"}}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	now, err := in.Database.Monitoring.RecordReport(ctx, report)
	if err == nil {
		httpserver.WriteJSON(c, fasthttp.StatusOK, now)
	}
	return err
}

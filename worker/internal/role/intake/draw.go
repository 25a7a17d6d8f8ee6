package intake

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/storage/mysqlstore"
)

const chunksPerPart = 5

// getDrawPart returns one part of the JSON text of a sale.DrawFile, which is too large for an edge to buffer.
func (in *intake) getDrawPart(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	part := httpCtx.QueryArgs().GetUintOrZero("part")
	currentSale, err := in.Database.Sales.GetSale(ctx, getSaleID(httpCtx))
	if err != nil {
		return err
	}
	record, err := currentSale.GetDrawRecord()
	if err != nil {
		return err
	}
	entries, err := in.Database.Draws.GetEntries(ctx, currentSale.ID, part*chunksPerPart, chunksPerPart)
	if err != nil {
		return err
	}
	text, separator := []byte(nil), ","
	if part == 0 {
		text, err = json.Marshal(record)
		if err != nil {
			return err
		}
		text, separator = append(text[:len(text)-1], `,"entries":[`...), ""
	}
	for _, id := range entries {
		text, separator = fmt.Appendf(text, "%s\n\"%s\"", separator, id), ","
	}
	hasMore := int64(part+1)*chunksPerPart*mysqlstore.DrawChunkSize < currentSale.Draw.EntryCount
	if !hasMore {
		text = append(text, "\n]}\n"...)
	}
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, map[string]any{"text": string(text), "more": hasMore})
	return nil
}

package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/mysqlstore"
)

const (
	// Exports beyond maxConcurrentExports are rejected, which reserves the other MySQL connections for payments.
	maxConcurrentExports = 4
	exportPageSize       = 2000
	// An export is aborted if MySQL or the client needs more than exportPageTimeout for one page.
	exportPageTimeout = time.Minute
)

type exportFormat struct {
	contentType string
	header      string
	newWriter   func(*bytes.Buffer, *sale.Sale) orderWriter
}

// orderWriter appends one order to the buffer that it was created with.
type orderWriter func(*sale.Order) error

var exportFormats = map[string]exportFormat{
	adminapi.CSV:    {"text/csv; charset=utf-8", csvHeader, newCSVWriter},
	adminapi.NDJSON: {"application/x-ndjson", "", newNDJSONWriter},
}

func newNDJSONWriter(buffer *bytes.Buffer, s *sale.Sale) orderWriter {
	encoder, newView := json.NewEncoder(buffer), s.NewOrderViewMapper()
	var view sale.OrderView // shared, because Encode moves its argument to the heap
	return func(order *sale.Order) error {
		view = newView(order)
		return encoder.Encode(&view)
	}
}

func (a *api) registerExportRoutes(routes *router.Router) {
	routes.GET("/v1/sales/{sale}/export", httpserver.AdaptHandler(a.exportOrders))
}

func (a *api) exportOrders(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	params := readQuery(httpCtx, "format")
	formatName := cmp.Or(params.getText("format"), adminapi.CSV)
	format, isKnown := exportFormats[formatName]
	if !isKnown {
		params.addError("format", "must be csv or ndjson, not %.40q", formatName)
	}
	if err := params.getError(); err != nil {
		return err
	}
	select {
	case a.exportSemaphore <- struct{}{}:
	default:
		httpserver.WriteProblem(httpCtx, "overloaded", fmt.Sprintf("%d exports are running already", maxConcurrentExports))
		return nil
	}
	stream := &exportStream{conn: httpCtx.Conn(), releaseSemaphore: func() { <-a.exportSemaphore }}
	if err := stream.openCursor(ctx, a.database, getPathParam(httpCtx, "sale"), format); err != nil {
		stream.releaseSemaphore()
		return err
	}
	httpCtx.SetContentType(format.contentType)
	disposition := fmt.Sprintf(`attachment; filename="%s-orders.%s"`, stream.saleID, formatName)
	httpCtx.Response.Header.Set("Content-Disposition", disposition)
	httpCtx.SetConnectionClose() // so that no later request inherits the write deadline
	httpCtx.SetBodyStream(stream, -1)
	return nil
}

// exportStream reads orders from MySQL at the rate at which the client consumes them. When Read fails, the server
// closes the connection without the final chunk, which every HTTP client reports as an error.
type exportStream struct {
	saleID           string
	cursor           *mysqlstore.OrderCursor
	writeOrder       orderWriter
	buffer           bytes.Buffer
	conn             net.Conn
	releaseSemaphore func()
}

func (e *exportStream) openCursor(
	ctx context.Context, database *mysqlstore.Database, saleID string, format exportFormat,
) (err error) {
	e.cursor, err = database.Orders.OpenCursor(ctx, saleID)
	if err != nil {
		return err
	}
	currentSale, err := database.Sales.GetSale(ctx, saleID)
	if err != nil {
		return err
	}
	e.saleID, e.writeOrder = currentSale.ID, format.newWriter(&e.buffer, currentSale)
	e.buffer.WriteString(format.header)
	return nil
}

func (e *exportStream) Read(buffer []byte) (int, error) {
	if e.buffer.Len() == 0 {
		if err := e.fillBuffer(); err != nil {
			slog.Error("an export was aborted", "sale", e.saleID, "error", err)
			return 0, io.ErrUnexpectedEOF
		}
	}
	return e.buffer.Read(buffer) // io.EOF if fillBuffer found no more orders
}

func (e *exportStream) fillBuffer() error {
	ctx, cancel := context.WithTimeout(context.Background(), exportPageTimeout)
	defer cancel()
	orders, err := e.cursor.Next(ctx, exportPageSize)
	if err != nil {
		return err
	}
	for i := range orders {
		if err := e.writeOrder(&orders[i]); err != nil {
			return err
		}
	}
	return e.conn.SetWriteDeadline(time.Now().Add(exportPageTimeout))
}

func (e *exportStream) Close() error {
	e.releaseSemaphore()
	return nil
}

package e2e

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func checkExportEscaping(t *testing.T, api *client, saleID string) {
	expectedCells := map[string]string{
		"张伟": "张伟", "+8613800138000": "'+8613800138000", "=1+1": "'=1+1", `a,"b"`: `a,"b"`,
	}
	api.putSale(saleID, newOpenSale(len(expectedCells)))
	for buyer := range expectedCells {
		orderID := api.buyItem(saleID, buyer).expectStatus(http.StatusAccepted).ID
		api.payOrder(orderID, "4200001234202703011234567890").expectStatus(http.StatusOK)
	}
	getExport := func(query string) []byte {
		return api.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID+"/export"+query, nil).expectStatus(http.StatusOK).body
	}
	text, hasBOM := bytes.CutPrefix(getExport(""), []byte("\ufeff"))
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || !hasBOM || len(rows) != 1+len(expectedCells) {
		t.Fatalf("expected a BOM and %d CSV rows, got %s and error %v", 1+len(expectedCells), text, err)
	}
	lines := bytes.Split(getExport("?format=ndjson"), []byte("\n"))
	for i, row := range rows[1:] {
		var order sale.OrderView
		must(t, errors.Join(validateSchema("Order", lines[i]), json.Unmarshal(lines[i], &order)))
		actual := map[string]string{}
		for columnIndex, name := range rows[0] {
			actual[name] = row[columnIndex]
		}
		if actual["buyer"] != expectedCells[order.Buyer] || actual["reference"] != "'"+order.Reference ||
			actual["total"] != "129.00" || actual["state"] != "paid" {
			t.Errorf("expected the escaped fields of %+v, got %v", order, actual)
		}
	}
}

// firstWriteHook is a writer that calls callback once, before the first write.
type firstWriteHook struct {
	io.Writer
	callback func()
}

func (w *firstWriteHook) Write(content []byte) (int, error) {
	if w.callback != nil {
		w.callback()
		w.callback = nil
	}
	return w.Writer.Write(content)
}

func TestExportIsCompleteOrFails(t *testing.T) {
	t.Parallel()
	// The export exceeds the socket buffers, so that the server is still reading from MySQL when the callback runs.
	const orderCount = 10_000
	sys := startSystem(t, withoutRoles("edge", "intake", "consumer"))
	doc := newSaleWith(orderCount, "checkout_url", "https://shop.example/"+string(bytes.Repeat([]byte("x"), 1900)))
	for _, saleID := range []string{"drop", "other"} {
		sys.callAdminAPI(http.MethodPut, "/v1/sales/"+saleID, doc).expectStatus(http.StatusCreated)
	}
	claims := sys.commitClaimsDirectly("drop", listBuyerIDs(orderCount)...)
	sys.commitClaimsDirectly("other", listBuyerIDs(10)...)
	api := adminapi.New(sys.settings["SECKILL_ADMIN_URL"], sys.settings["SECKILL_ADMIN_TOKEN"])

	var output bytes.Buffer
	must(t, api.ExportOrders(t.Context(), "drop", adminapi.NDJSON, &firstWriteHook{&output, func() {
		sys.payOrder(claims[0].ID.String(), "card").expectStatus(http.StatusOK)
	}}))
	lines := bytes.Split(bytes.TrimSpace(output.Bytes()), []byte("\n"))
	if len(lines) != orderCount {
		t.Fatalf("expected each of %d orders once, got %d lines", orderCount, len(lines))
	}
	for i, line := range lines {
		if !bytes.HasPrefix(line, []byte(`{"id":"`+claims[i].ID.String())) {
			t.Fatalf("line %d: expected order %s, got %.80s", i, claims[i].ID, line)
		}
	}

	// A client that disconnects must release its slot in the limit on concurrent exports.
	for range 5 {
		waitUntil(t, func() error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := api.ExportOrders(ctx, "drop", adminapi.NDJSON, &firstWriteHook{io.Discard, cancel})
			if !errors.Is(err, context.Canceled) {
				return errors.Join(errors.New("expected the export to start and be cancelled, got another result"), err)
			}
			return nil
		})
	}

	db := sys.openDatabase()
	waitUntil(t, func() error { return api.ExportOrders(t.Context(), "other", adminapi.CSV, io.Discard) })
	breakDatabase := func() { db.MustExec("RENAME TABLE orders TO orders_renamed") }
	err := api.ExportOrders(t.Context(), "drop", adminapi.NDJSON, &firstWriteHook{io.Discard, breakDatabase})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("expected io.ErrUnexpectedEOF for a failure in mid-stream, got %v", err)
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "orders.csv"), []byte("yesterday's"), 0o600))
	runCLI(t, dir, sys.settings, "export", "drop", "-o", "orders.csv").expectExit(2, "unavailable")
	entries, _ := os.ReadDir(dir)
	content, _ := os.ReadFile(filepath.Join(dir, "orders.csv"))
	if len(entries) != 1 || string(content) != "yesterday's" {
		t.Fatalf("expected only the unchanged orders.csv after a failed export, got %v and %q", entries, content)
	}
}

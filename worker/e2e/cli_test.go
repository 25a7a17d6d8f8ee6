package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/joho/godotenv"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/buyertoken"
)

func TestCLIManagesSaleLifecycle(t *testing.T) {
	t.Parallel()
	sys, dir := startSystem(t), t.TempDir()
	runCommand := func(args ...string) cliResult { return runCLI(t, dir, nil, args...) }
	writeFile := func(name, content string) { must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)) }
	saleFile := fmt.Sprintf("id: drop\ntitle: Drop\nopens_at: 2020-01-01 09:00 +08:00\ncloses_at: %s\ncurrency: eur\n"+
		"items:\n  - {id: eu42, name: EU 42, price: 129.10, stock: 2}\n", time.Now().Add(time.Hour).Format(time.RFC3339))
	writeFile("sale.yaml", saleFile)
	writeFile("wrong.yaml", strings.Replace(saleFile, "stock", "stok", 1))
	runCommand("sale", "apply", "--check", "sale.yaml").expectExit(0, "valid")
	runCommand("sale", "apply", "sale.yaml").expectExit(2, "SECKILL_ADMIN_URL is not set")

	must(t, os.Mkdir(filepath.Join(dir, ".seckill"), 0o700))
	must(t, godotenv.Write(sys.settings, filepath.Join(dir, ".seckill", "env")))
	runCommand("sale", "apply", "wrong.yaml").
		expectExit(1, `items[0].stok: is not a known field; did you mean "stock"? (line 7)`)
	runCommand("sale", "apply", "sale.yaml").expectExit(0, "Created the sale.")
	runCommand("sale", "pause", "drop").expectExit(0, "State paused")
	writeFile("shown.json", runCommand("sale", "show", "drop", "--json").expectExit(0, ""))
	var view adminapi.Sale
	must(t, json.Unmarshal([]byte(runCommand("sale", "apply", "shown.json", "--json").expectExit(0, "")), &view))
	if view.State != "paused" || view.Revision != 2 || view.Items[0].Price != "129.10" {
		t.Fatalf("expected a paused sale at revision 2 with price 129.10, got %+v", view)
	}
	runCommand("sale", "resume", "drop").expectExit(0, "eu42 129.10 EUR 2 2 2 0 0 0 EU 42")
	sys.waitForSale("drop")

	token := strings.TrimSpace(runCommand("token", "+8613800138000").expectExit(0, ""))
	sys.postOrderWithAuthorization("drop", "Bearer "+token, object{"item": defaultItemID}).
		expectStatus(http.StatusAccepted)
	sys.waitForResult("drop", "+8613800138000", "held")
	runCommand("token", "--explain", token).expectExit(0, "accepts")
	buyerSecret := sys.settings["SECKILL_BUYER_SECRET"]
	expiredToken, err := buyertoken.SignToken(buyerSecret, "alice", time.Now().Add(-time.Hour), nil)
	must(t, err)
	runCommand("token", "--explain", "Bearer "+expiredToken).expectExit(1, "expired")
	runCommand("sale", "list").expectExit(0, "1 1 0 Drop")
	runCommand("export", "drop").expectExit(0, ",'+8613800138000,held,")
	runCommand("export", "drop", "-o", "orders.jsonl").expectExit(0, "")
	exportedOrders, _ := os.ReadFile(filepath.Join(dir, "orders.jsonl"))
	must(t, validateSchema("Order", exportedOrders))

	sys.waitForAudit("drop")
	runCommand("audit", "drop").expectExit(0, "The audit passed. Orders: 1.")
	runCommand("audit", "none").expectExit(1, `no sale "none"`)
	runCommand("audit", "drop", "--admin-token", "wrong").expectExit(2, "does not accept")
	runCommand("audit", "drop", "--admin-url", sys.url).expectExit(2, "SECKILL_ADMIN_TOKEN is not set")
	sys.consumer.Stop() // its reconcile job would repair Redis before the audit
	db := sys.openDatabase()
	// Simulate a restore of MySQL from a backup in which the order is paid.
	db.MustExec("UPDATE orders SET state = 'paid'")
	db.MustExec("UPDATE stock SET held = 0, holds = 0, paid = 1")
	runCommand("audit", "drop").expectExit(1, "the audit failed")
	runCommand("audit", "drop", "--repair").expectExit(0, "Rebuilt Redis")
	sys.waitForResult("drop", "+8613800138000", "paid")
	sys.admin.Stop()
	runCommand("audit", "drop").expectExit(2, "check that Seckill runs")
}

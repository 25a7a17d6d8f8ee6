package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/rehearsal"
)

func (c *client) runRehearsal(args ...string) (result rehearsal.Result) {
	c.t.Helper()
	run := c.runCLI(append([]string{"rehearse", "--json", "--hold", "3s"}, args...)...)
	err := json.Unmarshal([]byte(run.stdout), &result)
	if err != nil || run.exitCode != 0 || !result.OK || !result.Audit.OK {
		c.t.Errorf("seckill rehearse %v: expected success, got exit code %d:\n%s%s",
			args, run.exitCode, run.stdout, run.stderr)
	}
	return result
}

// interruptRehearsal starts a rehearsal, sends SIGINT once its sale has orders, and checks the exit code.
func (c *client) interruptRehearsal(args ...string) {
	c.t.Helper()
	command := newCLICommand(c.t, c.settings, append([]string{"rehearse"}, args...)...)
	must(c.t, command.Start())
	waitUntil(c.t, func() error {
		var list adminapi.SaleList
		c.callAdminAPI(http.MethodGet, "/v1/sales", nil).decodeJSON(&list)
		if !list.Sales[0].Test || list.Sales[0].Version == 0 {
			return errors.New("expected a test sale with orders, got none")
		}
		return nil
	})
	must(c.t, command.Process.Signal(syscall.SIGINT))
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 {
		c.t.Fatalf("expected exit code 130, got %v", err)
	}
}

// putConvention stores docs/examples/convention.yaml with a thousandth of its stock, and with fields replaced.
func (c *client) putConvention(saleID string, fields object) {
	c.t.Helper()
	example, err := os.ReadFile(filepath.Join(docsDirectory, "examples/convention.yaml"))
	must(c.t, err)
	c.putSale(saleID, strings.NewReplacer(
		"harbour-con", saleID, "2027-", "2127-", "000,", ",", "000}", "}", "stock: 200,", "stock: 2,",
		"stock: 500,", "stock: 3,",
	).Replace(string(example)))
	var document object
	c.callAdminAPI(http.MethodGet, "/v1/sales/"+saleID, nil).expectStatus(http.StatusOK).decodeJSON(&document)
	maps.Copy(document, fields)
	c.putSale(saleID, document)
}

// checkConventionRehearsal checks that a rehearsal sells Saturday's wave, and refunds an order in part.
func (c *client) checkConventionRehearsal(saleID string) {
	const saturdayOpeningStock = 20
	result := c.runRehearsal(saleID, "--buyers", "120")
	if !result.Finished || result.BuyerOutcomes["partly_refunded"] == 0 || len(result.Audit.Quotas) != 2 ||
		result.Audit.Quotas[0].Paid <= saturdayOpeningStock {
		c.t.Errorf("sale %s: expected a finished run with a refund and a sold wave, got %+v", saleID, result)
	}
}

func TestRehearsalSellsOutCopyAndCleansUp(t *testing.T) {
	t.Parallel()
	receiver, withWebhooks := startWebhookReceiver(t)
	sys := startSystem(t, withWebhooks, withDefaultLimits())
	opensAt := time.Now().Add(24 * time.Hour).Truncate(time.Second)
	restrictedSale, drawSale := newOpenSale(20), newOpenSale(20)
	restrictedSale["captcha"], restrictedSale["invite_only"] = true, true
	restrictedSale["opens_at"], restrictedSale["closes_at"] = opensAt, opensAt.Add(time.Hour)
	restrictedSale["items"].([]object)[0]["waves"] = []object{{"at": opensAt.Add(time.Minute), "stock": 10}}
	drawSale["draw_at"], drawSale["draw_beacon"] = time.Now().Add(30*time.Minute), "a lottery"
	drawSale["max_open_holds"] = 15
	sys.putSale("guarded", restrictedSale)
	sys.putSale("drawn", drawSale)
	conventions := map[string]object{
		"carts":          {"waiting_list": false, "waiting_list_after_sell_out": false},
		"carts-waitlist": {},
		"carts-draw":     {"draw_at": "2127-03-01T18:00:00+09:00", "waiting_list_after_sell_out": false},
	}
	for saleID, fields := range conventions {
		sys.putConvention(saleID, fields)
	}
	salesBefore := sys.callAdminAPI(http.MethodGet, "/v1/sales", nil).body

	var webhookSaleID string
	var group sync.WaitGroup
	for saleID, expectedPaid := range map[string]int{"guarded": 30, "drawn": 20, "": 21} {
		group.Go(func() {
			webhooksFlag := fmt.Sprint("--webhooks=", saleID == "drawn")
			result := sys.runRehearsal(append(strings.Fields(saleID), "--buyers", "200", webhooksFlag)...)
			if saleID == "drawn" {
				webhookSaleID = result.Sale
			}
			outcomes := result.BuyerOutcomes
			if !result.Finished || outcomes["paid"] != expectedPaid || outcomes["walked_away"] == 0 ||
				result.Requests[0].ResponseCount < 240 || result.Requests[0].P99Millis <= 0 {
				t.Errorf("sale %q: expected a finished run with %d paid, got %+v", saleID, expectedPaid, result)
			}
		})
	}
	for saleID := range conventions {
		group.Go(func() { sys.checkConventionRehearsal(saleID) })
	}
	// Behind a proxy, as from a remote host, all simulated buyers share one client address.
	rateLimitedEdge := sys.addRole("edge", "SECKILL_TRUSTED_PROXIES=127.0.0.1", "SECKILL_ADDRESS_RATE=2")
	proxyURL := startForwardingProxy(t, rateLimitedEdge.url, "203.0.113.7")
	result := sys.runRehearsal("guarded", "--edge-url", proxyURL, "--buyers", "20", "--hold", "1m", "--limit", "8s")
	if result.Finished || len(result.Requests) == 0 ||
		result.Requests[0].Outcomes["rate_limited"]+result.Requests[1].Outcomes["rate_limited"] == 0 {
		t.Errorf("expected an unfinished, rate-limited run, got %+v", result)
	}
	group.Wait()
	receiver.Lock()
	for _, order := range receiver.orders {
		if !order.Test || order.Sale != webhookSaleID {
			t.Errorf("expected only test orders of sale %s, got %+v", webhookSaleID, order)
		}
	}
	if len(receiver.orders) < 200 {
		t.Errorf("expected webhooks for at least 200 buyers, got %d", len(receiver.orders))
	}
	receiver.Unlock()

	sys.interruptRehearsal("--rate", "100")
	sys.runCLI("rehearse", "--buyers", "100", "--buyer-secret", strings.Repeat("x", 32)).
		expectExit(2, "does not match the buyer secret")
	sys.runCLI("rehearse", "none").expectExit(1, "no sale")
	sys.runCLI("rehearse", "--buyers", "1000001").expectExit(80, "--buyers must be")

	salesAfter := sys.callAdminAPI(http.MethodGet, "/v1/sales", nil).body
	assertEqual(t, "sales after the rehearsals", string(salesAfter), string(salesBefore))
	sys.waitForOccurrences("rehearsal-", "deletions.id")
	sys.waitForNoOrphanRows()
	sys.waitForQueueDepth(".dead", 0)
	for _, process := range sys.listProcesses() {
		if process.Edge != nil && process.Edge.UntrustedProxy != "" {
			t.Errorf("expected no untrusted proxy report, got %s", process.Edge.UntrustedProxy)
		}
	}
	sys.waitForAudit("guarded")
	sys.waitForAudit("drawn")
}

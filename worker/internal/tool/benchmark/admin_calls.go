package benchmark

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

func init() {
	registerWorkload(workload{
		name: "admin", sortOrder: 205, isLong: true, description: "the admin API on a sale of a million orders",
		run: benchmarkAdminCalls,
	})
}

// benchmarkAdminCalls times the calls that the console and the CLI make. The audit and the report read every order.
func benchmarkAdminCalls(ctx context.Context, bench *bench) error {
	run, err := bench.getLargeSale(ctx)
	if err != nil {
		return err
	}
	var page struct{ Orders []struct{ ID string } }
	sale := "/v1/sales/" + run.sale
	if err := bench.callAdmin(ctx, http.MethodGet, sale+"/orders?limit=1", nil, decodeInto(&page)); err != nil {
		return err
	}
	placeholders := strings.NewReplacer(
		"SALE", sale, "ORDER", "/v1/orders/"+page.Orders[0].ID, "BUYER", url.QueryEscape(run.buyers[0].ID),
	)
	extension := jsonObject{"expires_at": time.Now().Add(2 * longHoldDuration)}
	calls := []struct {
		call           string
		body           any
		readsAllOrders bool
	}{
		{call: "GET /v1/sales"},
		{call: "GET SALE"},
		{call: "GET SALE/live"},
		{call: "GET SALE/traffic"},
		{call: "GET SALE/orders?after=1000&limit=1000"},
		{call: "GET SALE/orders?buyer=BUYER"},
		{call: "GET SALE/coupons"},
		{call: "GET ORDER"},
		{call: "GET /v1/webhooks"},
		{call: "GET /v1/processes"},
		{call: "GET /metrics"},
		{call: "POST SALE/pause"},
		{call: "POST SALE/resume"},
		{call: "POST SALE/notice", body: jsonObject{"text": "Soon"}},
		{call: "POST SALE/items/" + itemID + "/stock", body: jsonObject{"add": 1}},
		{call: "PUT SALE/coupons/TEN", body: jsonObject{"percent_off": "10", "uses": 5}},
		{call: "POST ORDER/extend", body: extension},
		{call: "PUT SALE"},
		{call: "GET SALE/report", readsAllOrders: true},
		{call: "GET SALE/audit", readsAllOrders: true},
	}
	stock := largeScaleFactor * bench.Buyers
	return bench.runRounds(func() (samples []sample, _ error) {
		slowestSample := sample{
			name: "a million orders, the slowest interactive admin call", unit: "ms", target: newMaximumTarget(200),
		}
		for _, call := range calls {
			if call.call == "PUT SALE" {
				stock++ // A PUT without If-Match is rejected unless it includes the unit that this round added.
				call.body = buildDocument(stock, longHoldDuration, nil)
			}
			method, path, _ := strings.Cut(call.call, " ")
			startedAt := time.Now()
			if err := bench.callAdmin(ctx, method, placeholders.Replace(path), call.body, discardBody); err != nil {
				return nil, err
			}
			elapsed := time.Since(startedAt)
			logProgress("%s: %s", call.call, elapsed.Round(time.Millisecond))
			if call.readsAllOrders {
				samples = append(samples, sample{
					name: "a million orders, " + strings.TrimPrefix(path, "SALE/"), value: elapsed.Seconds(), unit: "s",
				})
			} else {
				slowestSample.value = max(slowestSample.value, toMilliseconds(elapsed))
			}
		}
		return append(samples, slowestSample), nil
	})
}

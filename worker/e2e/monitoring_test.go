package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"seckill/worker/internal/tool/localstack"
)

func (r *role) scrapeMetrics() string {
	r.t.Helper()
	url, headers := r.url, []string(nil)
	switch r.Name {
	case "edge":
		url = localstack.FormatURL(r.settings["SECKILL_EDGE_METRICS_LISTEN"])
	case "admin":
		headers = []string{"Authorization", "Bearer " + r.settings["SECKILL_ADMIN_TOKEN"]}
	}
	return string(sendHTTP(r.t, http.MethodGet, url+"/metrics", nil, headers...).expectStatus(http.StatusOK).body)
}

// getMetric returns the value of series, or -1 if the role does not expose it.
func (r *role) getMetric(series string) float64 {
	r.t.Helper()
	_, suffix, isFound := strings.Cut(r.scrapeMetrics(), "\n"+series+" ")
	if !isFound {
		return -1
	}
	value, err := strconv.ParseFloat(strings.Fields(suffix)[0], 64)
	must(r.t, err)
	return value
}

func (r *role) waitForMetric(series string, expected float64) {
	r.t.Helper()
	waitUntil(r.t, func() error {
		if actual := r.getMetric(series); actual != expected {
			return fmt.Errorf("expected the %s's %s to be %v, got %v", r.Name, series, expected, actual)
		}
		return nil
	})
}

func TestRolesExposeMetricsAndLogOrderIDs(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, withEnv("SECKILL_EDGE_METRICS_LISTEN", findFreeAddress(t)))
	sys.putSale("drop", newOpenSale(2))
	sys.intake.waitForMetric(`seckill_intake_claims_total{outcome="failed"}`, 0)
	sys.consumer.waitForMetric(`seckill_job_failures_total{job_name="sweep"}`, 0)
	sys.consumer.waitForMetric(`seckill_swept_claims_total{sale="drop"}`, 0)
	for _, testRole := range []*role{sys.intake, sys.consumer, sys.admin} {
		testRole.waitForMetric(`seckill_order_changes_total{sale="drop",state="paid"}`, 0)
	}
	paidOrderID, heldOrderID := sys.createHold("drop", "alice"), sys.createHold("drop", "bob")
	sys.payOrder(paidOrderID, "payment-1").expectStatus(http.StatusOK)
	expectOutcomes(t, sys.buyConcurrently("drop", 0, 300), map[string]int{"409 all_held": 300})
	sys.getPath("/v1/sales/made-up").expectStatus(http.StatusNotFound)

	sys.edge.waitForMetric(`seckill_edge_requests_total{outcome="all_held",request="buy",sale="drop"}`, 300)
	sys.edge.waitForMetric(`seckill_edge_requests_total{outcome="not_found",request="status",sale=""}`, 1)
	sys.intake.waitForMetric(`seckill_intake_claims_total{outcome="published"}`, 2)
	sys.consumer.waitForMetric(`seckill_order_changes_total{sale="drop",state="held"}`, 2)
	sys.admin.waitForMetric(`seckill_sale_units{item="eu42",sale="drop",state="paid"}`, 1)
	sys.putSale("festival", newFestivalSale())
	sys.admin.waitForMetric(`seckill_quota_units{quota="sun",sale="festival",state="available"}`, 8)
	sys.admin.waitForMetric(`seckill_http_request_seconds_count{route="POST /v1/orders/{id}/pay",status="200"}`, 1)
	sys.admin.waitForMetric(`seckill_processes{role="edge"}`, 1)
	sys.admin.getPath("/metrics").expectStatus(http.StatusUnauthorized)
	baselineMetrics := ""
	for _, testRole := range sys.roles {
		testRole.waitForMetric(`seckill_ready{role="`+testRole.Name+`"}`, 1)
		baselineMetrics += testRole.scrapeMetrics()
	}

	for testRole, expectedPatterns := range map[*role][]string{
		sys.edge:     {`"msg":"claims created".*` + paidOrderID},
		sys.intake:   {`"msg":"claims published".*` + paidOrderID},
		sys.consumer: {`"state":"held".*` + paidOrderID, `"state":"held".*` + heldOrderID},
		sys.admin:    {`"state":"paid".*` + paidOrderID},
	} {
		log := testRole.readLog()
		for _, pattern := range expectedPatterns {
			if !regexp.MustCompile(pattern).MatchString(log) {
				t.Errorf("%s: expected a log line that matches %s, got none", testRole.Name, pattern)
			}
		}
		for line := range strings.Lines(log) {
			if !json.Valid([]byte(line)) {
				t.Errorf("%s: expected a JSON log line, got %s", testRole.Name, line)
			}
		}
		if lineCount := strings.Count(log, "\n"); lineCount > 30 || strings.Contains(log, "alice") {
			t.Errorf("%s: expected at most 30 log lines and no buyer id, got %d lines:\n%s", testRole.Name, lineCount, log)
		}
	}

	// Some series exist only during a fault.
	sys.redis.Kill()
	waitUntil(t, func() error {
		sys.getResult("drop", "alice")
		outageMetrics := sys.edge.scrapeMetrics() + sys.consumer.scrapeMetrics()
		for _, file := range []string{"alerts.yml", "dashboard.json", "../reference/monitoring.md"} {
			text, err := os.ReadFile("../../docs/monitoring/" + file)
			must(t, err)
			for _, name := range regexp.MustCompile(`seckill_[a-z_]+`).FindAllString(string(text), -1) {
				if !regexp.MustCompile(`\n` + name + `(_count)?[ {]`).MatchString(baselineMetrics + outageMetrics) {
					return fmt.Errorf("%s: expected a role to expose %s, got no such series", file, name)
				}
			}
		}
		return nil
	})
}

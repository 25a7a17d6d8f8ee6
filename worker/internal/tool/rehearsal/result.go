package rehearsal

import (
	"cmp"
	"fmt"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/loadgen"
)

// Result is the outcome of a rehearsal.
type Result struct {
	OK     bool   `json:"ok"`
	Sale   string `json:"sale"`
	Buyers int    `json:"buyers"`
	Units  int    `json:"units"`
	// Finished is false if Plan.Timeout expired while buyers were still active.
	Finished bool    `json:"finished"`
	Seconds  float64 `json:"seconds"`
	// Requests are by kind: buy, poll, cancel and pay, and refund if an order can have several units.
	Requests []*RequestStats `json:"requests"`
	// BuyerOutcomes counts the buyers by their final stage.
	BuyerOutcomes map[string]int         `json:"fates"`
	Audit         sale.Audit             `json:"audit"`
	Webhooks      adminapi.WebhookStatus `json:"webhooks"`
	// Failures lists the reasons that OK is false.
	Failures []string `json:"faults"`
}

// CountMissedHolds counts the buyers whose hold expired before the simulation sent their payment.
func (r *Result) CountMissedHolds() int {
	return r.BuyerOutcomes[string(sale.Expired)] + r.BuyerOutcomes[string(stagePaidTooLate)]
}

// RequestStats summarizes one kind of request. PerSecond counts only the time in which these were being sent.
type RequestStats struct {
	Kind          string         `json:"kind"`
	ResponseCount int            `json:"answered"`
	PerSecond     float64        `json:"per_second"`
	P50Millis     float64        `json:"p50_ms"`
	P99Millis     float64        `json:"p99_ms"`
	MaxMillis     float64        `json:"max_ms"`
	Outcomes      map[string]int `json:"outcomes"`

	elapsed   time.Duration
	latencies loadgen.Latencies
}

const noResponseOutcome = "unanswered"

func (r *RequestStats) addRunResult(run *loadgen.Result) {
	r.elapsed, r.latencies = r.elapsed+run.Elapsed, append(r.latencies, run.Latencies...)
	for outcome, count := range run.Outcomes {
		r.Outcomes[cmp.Or(outcome.Code, "ok")] += count
	}
	if run.FailedCount > 0 {
		r.Outcomes[noResponseOutcome] += run.FailedCount
	}
}

func (r *RequestStats) computePercentiles() {
	r.ResponseCount = len(r.latencies)
	if r.ResponseCount > 0 {
		getMillis := func(p float64) float64 { return float64(r.latencies.GetPercentile(p).Microseconds()) / 1000 }
		r.PerSecond = float64(r.ResponseCount) / r.elapsed.Seconds()
		r.P50Millis, r.P99Millis, r.MaxMillis = getMillis(50), getMillis(99), getMillis(100)
	}
}

func (r *Result) addFailure(format string, args ...any) {
	r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
}

// verifyInvariants compares the responses with the audit. paidUnits is the result of countPaidUnits.
func (r *Result) verifyInvariants(paidUnits map[string]unitRange) {
	r.Failures = append(r.Failures, r.Audit.Differences...)
	confirmedUnits := 0
	for _, item := range r.Audit.Items {
		expected := paidUnits[item.ID]
		confirmedUnits += expected.min
		if item.Paid < expected.min || item.Paid > expected.max {
			r.addFailure("item %s: the accepted payments and refunds leave %d paid units, but the ledger has %d",
				item.ID, expected.min, item.Paid)
		}
	}
	if confirmedUnits == 0 && r.Units > 0 {
		r.addFailure("no buyer completed a payment")
	}
	if count := r.BuyerOutcomes[string(stageRefundRejected)]; count > 0 {
		r.addFailure("%d partial refunds of paid orders were rejected", count)
	}
	for _, requests := range r.Requests {
		requests.computePercentiles()
		failedCount := requests.Outcomes[noResponseOutcome] + requests.Outcomes["unavailable"]
		if failedCount*100 > requests.ResponseCount {
			r.addFailure("%d %s requests had no response or an unknown outcome, which is over 1%%",
				failedCount, requests.Kind)
		}
	}
	if r.Webhooks.State == adminapi.WebhooksFailing {
		r.addFailure("webhooks are failing: %s", r.Webhooks.LastError)
	}
	r.OK = len(r.Failures) == 0
}

package rehearsal

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

func TestScenarioTriggersTheDrawThenWavesInAtMostThreeGroups(t *testing.T) {
	originalDoc, originalTime := NewSampleDocument(30), time.Unix(1_800_000_000, 0)
	originalDoc.DrawAt, originalDoc.CheckoutURL = originalTime, "https://shop.example/checkout"
	for index := range 7 {
		wave := sale.Wave{At: originalTime.Add(time.Duration(index) * time.Hour), Stock: 1}
		originalDoc.Items[0].Waves = append(originalDoc.Items[0].Waves, wave)
	}
	scenario, now := newScenario(originalDoc, time.Second, time.Hour), time.Now()

	var releasedCounts []int
	for scenario.triggerNextEvent(now) {
		releasedCount := 0
		for _, wave := range scenario.Items[0].Waves {
			if !wave.At.After(now) {
				releasedCount++
			}
		}
		releasedCounts = append(releasedCounts, releasedCount)
	}

	if expected := []int{0, 3, 6, 7}; !slices.Equal(releasedCounts, expected) || !scenario.DrawAt.Equal(now) {
		t.Errorf("released wave counts are %v, expected %v; draw_at is %s", releasedCounts, expected, scenario.DrawAt)
	}
	if !scenario.Test || scenario.CheckoutURL != "" {
		t.Errorf("expected a test sale without checkout_url, got %+v", scenario.Document)
	}
	if !originalDoc.Items[0].Waves[0].At.Equal(originalTime) || originalDoc.Test {
		t.Errorf("the original was modified: %+v", originalDoc)
	}
}

func TestAResponseSetsTheBuyersNextStage(t *testing.T) {
	for _, test := range []struct {
		initialStage stage
		kind         string
		status       int
		body         string
		expected     stage
	}{
		{stageBuying, "buy", http.StatusAccepted, `{"state":"queued"}`, stageQueued},
		{stageBuying, "buy", http.StatusConflict, `{"code":"sold_out"}`, "sold_out"},
		{stageQueued, "buy", http.StatusConflict, `{"code":"sold_out"}`, stageQueued},
		{stageBuying, "buy", http.StatusTooManyRequests, `{"code":"rate_limited"}`, stageBuying},
		{stageQueued, "poll", http.StatusOK, `{"state":"none"}`, stageBuying},
		{stageQueued, "poll", http.StatusOK, `{"state":"held"}`, stagePaying},
		{stageQueued, "poll", http.StatusOK, `{"state":"rejected","reason":"all_held"}`, "all_held"},
		{stageCancelling, "cancel", http.StatusOK, `{}`, stageCancelled},
	} {
		simulatedBuyer := buyer{stage: test.initialStage}
		new(simulation).handleResponse(&simulatedBuyer, test.kind, test.status, []byte(test.body))
		if simulatedBuyer.stage != test.expected {
			t.Errorf("%+v: got the stage %s", test, simulatedBuyer.stage)
		}
	}
}

func TestVerifyFailsUnlessTheLedgerHasEveryConfirmedPaymentAndRefund(t *testing.T) {
	for _, test := range []struct {
		stage                 stage
		passUnits, shirtUnits int
		isOK                  bool
	}{
		{stageAbandoned, 2, 1, true},
		{stageAbandoned, 1, 1, false},
		{stageAbandoned, 3, 1, false},
		{stageAbandoned, 1, 2, false},
		{stagePaying, 2, 1, true},
		{stagePaying, 4, 2, true},
		{stagePaying, 1, 1, false},
		{stagePaying, 5, 2, false},
		{stageRefunding, 4, 1, true},
		{stageRefunding, 4, 2, true},
		{stageRefunding, 3, 2, false},
		{stagePartlyRefunded, 4, 1, true},
		{stagePartlyRefunded, 4, 2, false},
		{stageRefundRejected, 4, 2, false},
	} {
		lineItems := cart{{Item: "pass", Quantity: 2}, {Item: "shirt", Quantity: 1}}
		sim := simulation{
			buyers: []buyer{{stage: stagePaid, lineItems: lineItems}, {stage: test.stage, lineItems: lineItems}},
		}
		result := Result{Units: 10, BuyerOutcomes: map[string]int{string(test.stage): 1}}
		result.Audit.Items = []sale.AuditItem{{ID: "pass", Paid: test.passUnits}, {ID: "shirt", Paid: test.shirtUnits}}
		result.verifyInvariants(sim.countPaidUnits())
		if result.OK != test.isOK {
			t.Errorf("%+v: got the failures %q", test, result.Failures)
		}
	}
}

func TestScenarioOfAPresaleIsValidAfterEveryEvent(t *testing.T) {
	originalDoc := newCartDocument()
	scenario := newScenario(originalDoc, time.Second, time.Hour)

	var states []string
	for hasEvent := true; hasEvent; hasEvent = scenario.triggerNextEvent(time.Now()) {
		if err := scenario.Validate(); err != nil {
			t.Fatal(err)
		}
		now := time.Now()
		states = append(states, fmt.Sprint(scenario.Presales[0].OpensAt.Before(now), scenario.OpensAt.Before(now),
			scenario.DrawAt.Before(now), scenario.Quotas[0].CountReleasedAt(now)))
	}

	expected := []string{"true false false 50", "true true false 50", "true true true 50", "true true true 60"}
	if !slices.Equal(states, expected) {
		t.Errorf("the states are %q, expected %q", states, expected)
	}
	if originalDoc.ComputeETag() != newCartDocument().ComputeETag() {
		t.Errorf("the original was modified: %+v", originalDoc)
	}
}

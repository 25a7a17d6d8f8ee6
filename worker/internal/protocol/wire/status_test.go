package wire

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
)

// newSaleAtOpening returns a sale whose clock is its opening time, which is not a whole millisecond.
func newSaleAtOpening() *sale.Sale {
	document := sale.NewDocument()
	document.OpensAt = time.Date(2027, 3, 1, 4, 0, 0, 500_000, time.UTC)
	document.ClosesAt = time.Date(2027, 3, 2, 4, 0, 0, 0, time.UTC)
	document.Items = []sale.Item{{ID: "eu42", Stock: new(2)}}
	return &sale.Sale{
		ID: "drop", Document: &document, Revision: 3, Clock: document.OpensAt, WaitlistState: sale.NewWaitlistState(),
	}
}

func TestNewStatusEncodesPublicFormat(t *testing.T) {
	status, err := NewStatus(newSaleAtOpening())
	if err != nil {
		t.Fatal(err)
	}
	actual, err := json.Marshal(status)
	expected := `{"id":"drop","revision":3,"opens_at":"2027-03-01T04:00:00.0005Z","closes_at":"2027-03-02T04:00:00Z",` +
		`"notice":"","state":"open","next_wave_at":null,"items":[{"id":"eu42","availability":"available"}]}`
	if err != nil || string(actual) != expected {
		t.Errorf("expected %s, got %s, %v", expected, actual, err)
	}
}

func TestNewStatusAppliesCountsWavesAndWaitlistCapacity(t *testing.T) {
	currentSale := newSaleAtOpening()
	waveTime := currentSale.OpensAt.Add(time.Hour)
	currentSale.Items[0].Waves = []sale.Wave{{At: waveTime, Stock: 1}}
	currentSale.WaitingList, currentSale.MaxWaiting = true, 2
	for counts, expected := range map[sale.UnitCounts]ItemStatus{
		{Held: 1}:             {ID: "eu42", Availability: "available"},
		{Held: 1, Assured: 1}: {ID: "eu42", Availability: "all_held", Joinable: true},
		{Paid: 2, Waiting: 1}: {ID: "eu42", Availability: "all_held", Joinable: true},
		{Held: 2, Waiting: 2}: {ID: "eu42", Availability: "all_held"},
	} {
		currentSale.Counts = map[string]sale.UnitCounts{"eu42": counts}
		status, err := NewStatus(currentSale)
		if err != nil {
			t.Fatal(err)
		}
		if status.Items[0] != expected || !status.NextWaveAt.Equal(waveTime) || status.Line == nil {
			t.Errorf("counts %+v: expected %+v, a wave at %v and a waitlist, got %+v", counts, expected, waveTime, status)
		}
	}
}

func TestNewStatusAppliesSharedQuotasAndPresales(t *testing.T) {
	s := newSaleAtOpening()
	s.Clock = s.OpensAt.Add(-time.Hour)
	s.Quotas = []sale.Quota{{ID: "sat", Stock: 1}, {ID: "sun", Stock: 1}}
	s.Items = []sale.Item{
		{ID: "sun", Quotas: []string{"sun"}},
		{ID: "weekend", Quotas: []string{"sun", "sat"}},
		{ID: "sat", Quotas: []string{"sat"}},
	}
	s.Presales = []sale.Presale{
		{ID: "members", OpensAt: s.Clock, MaxUnits: 1},
		{ID: "press", OpensAt: s.Clock},
		{ID: "later", OpensAt: s.Clock.Add(time.Minute)},
	}
	s.Counts, s.PresaleUnits = map[string]sale.UnitCounts{"sat": {Paid: 1}}, map[string]int{"members": 1}
	expected := Status{
		StaticStatus: NewStaticStatus(s), State: sale.PhaseScheduled,
		Items: []ItemStatus{{"sun", "available", false}, {"weekend", "sold_out", false}, {"sat", "sold_out", false}},
		Presales: []PresaleStatus{
			{"members", s.Clock, "full"}, {"press", s.Clock, "open"}, {"later", s.Clock.Add(time.Minute), "scheduled"},
		},
	}
	if status, err := NewStatus(s); err != nil || !reflect.DeepEqual(status, expected) {
		t.Errorf("expected %+v, got %+v (error: %v)", expected, status, err)
	}
}

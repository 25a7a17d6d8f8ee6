package rehearsal

import (
	"maps"
	"slices"
	"time"

	"seckill/worker/internal/domain/sale"
)

// maxWaveEvents limits the number of wave events. Further waves are released in groups.
const maxWaveEvents = 3

// NewSampleDocument returns a sale of three items whose total stock is units, rounded up to a multiple of 3.
func NewSampleDocument(units int) *sale.Document {
	doc := sale.NewDocument()
	doc.Title, doc.Currency = "a sample sale", "EUR"
	for _, size := range []string{"s", "m", "l"} {
		doc.Items = append(doc.Items, sale.Item{ID: size, Name: "Size " + size, Price: "49.00", Stock: new((units + 2) / 3)})
	}
	return &doc
}

// scenario is the test sale and its pending events: the general opening after a presale, the draw and the waves. Each
// is scheduled for the end of the sale until it is triggered, so that a rehearsal has the same sequence on a slow
// machine as on a fast one.
type scenario struct {
	sale.Document
	pendingEvents []func(now time.Time)
	isInPresale   bool
}

func newScenario(originalDoc *sale.Document, hold, duration time.Duration) *scenario {
	result, now := &scenario{Document: *originalDoc}, time.Now().Truncate(time.Second)
	result.Test, result.Title = true, "Rehearsal"
	// The test sale's page must not redirect to the shop.
	result.LoginURL, result.CheckoutURL = "", ""
	result.OpensAt, result.ClosesAt, result.HoldSeconds = now.Add(-time.Hour), now.Add(duration), int(hold.Seconds())
	lastSecond := result.ClosesAt.Add(-time.Second)
	if len(result.Presales) > 0 {
		result.schedulePresales(lastSecond)
	}
	if !result.DrawAt.IsZero() {
		result.DrawAt = lastSecond
		result.pendingEvents = append(result.pendingEvents, func(now time.Time) { result.DrawAt = now })
	}
	waves := map[int64][]*sale.Wave{}
	postponeWaves := func(originalWaves []sale.Wave) []sale.Wave {
		postponedWaves := slices.Clone(originalWaves)
		for i, wave := range originalWaves {
			waves[wave.At.UnixMilli()] = append(waves[wave.At.UnixMilli()], &postponedWaves[i])
			postponedWaves[i].At = lastSecond
		}
		return postponedWaves
	}
	result.Items, result.Quotas = slices.Clone(result.Items), slices.Clone(result.Quotas)
	for i := range result.Items {
		result.Items[i].Waves = postponeWaves(result.Items[i].Waves)
	}
	for i := range result.Quotas {
		result.Quotas[i].Waves = postponeWaves(result.Quotas[i].Waves)
	}
	for group := range slices.Chunk(slices.Sorted(maps.Keys(waves)), max(1, (len(waves)+maxWaveEvents-1)/maxWaveEvents)) {
		result.pendingEvents = append(result.pendingEvents, func(now time.Time) {
			for _, waveMillis := range group {
				for _, wave := range waves[waveMillis] {
					wave.At = now
				}
			}
		})
	}
	return result
}

// schedulePresales opens every presale, and postpones the general opening, which must precede lastSecond's draw.
func (s *scenario) schedulePresales(lastSecond time.Time) {
	opensAt := s.OpensAt
	s.Presales = slices.Clone(s.Presales)
	for i := range s.Presales {
		s.Presales[i].OpensAt = opensAt.Add(-time.Hour)
	}
	s.OpensAt, s.isInPresale = lastSecond.Add(-time.Second), true
	s.pendingEvents = append(s.pendingEvents, func(time.Time) { s.OpensAt, s.isInPresale = opensAt, false })
}

// triggerNextEvent applies the next pending event to the document, and reports whether there was one.
func (s *scenario) triggerNextEvent(now time.Time) bool {
	if len(s.pendingEvents) == 0 {
		return false
	}
	s.pendingEvents[0](now)
	s.pendingEvents = s.pendingEvents[1:]
	return true
}

package sale

import (
	"crypto/rand"
	"encoding/hex"
	"math"
	"time"
)

const (
	// MaxEntries is the maximum number of units that a draw's entries may request in excess of an item's stock.
	MaxEntries = 5_000_000
	// drawGracePeriod delays the draw for in-flight entries that Redis has lost.
	drawGracePeriod = 500 * time.Millisecond
)

// DrawStage is a draw's progress. Each stage is committed before the next begins, so a crash cannot change the result.
type DrawStage int

// The stages of a draw. Their numeric values are stored.
const (
	// DrawOpen means that purchase requests become entries.
	DrawOpen DrawStage = iota
	// DrawListed means that the list of entries is frozen.
	DrawListed
	// DrawRanked means that the ranking is frozen, and sequence numbers are being assigned in its order.
	DrawRanked
	// DrawAssigned means that every entry has a sequence number.
	DrawAssigned
)

// Draw is the state of a sale's draw.
type Draw struct {
	// Secret must not be disclosed before Stage is DrawRanked.
	Secret string    `json:"secret"`
	Stage  DrawStage `json:"stage"`
	// Value is the public random value from the source in the document's draw_beacon.
	Value       string `json:"value,omitempty"`
	EntryCount  int64  `json:"entries,omitempty"`
	EntriesHash string `json:"entries_sha256,omitempty"`
	RankingHash string `json:"ranking_sha256,omitempty"`
	// OpenUntilMillis is the Unix time up to which entries had been accepted when draw_at was last changed.
	OpenUntilMillis int64 `json:"open_until_ms,omitempty"`
	// LastAssignedSequence is the highest sequence number that the draw has assigned.
	LastAssignedSequence int64 `json:"dealt,omitempty"`
}

// NewWaitlistState returns the state for a new sale. It always generates a draw secret, since an edit can add a draw.
func NewWaitlistState() WaitlistState {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // rand.Read never returns an error
	return WaitlistState{Draw: Draw{Secret: hex.EncodeToString(secret[:])}}
}

// IsCollectingEntries reports whether the sale has a draw whose list of entries is not frozen yet.
func (s *Sale) IsCollectingEntries() bool { return !s.DrawAt.IsZero() && s.Draw.Stage == DrawOpen }

// IsBeforeEntryCutoff reports whether a request made at the time at takes part in the draw. Moving draw_at into the
// past excludes no accepted entry.
func (s *Sale) IsBeforeEntryCutoff(timestamp time.Time) bool {
	return timestamp.Before(s.DrawAt) || timestamp.UnixMilli() < s.Draw.OpenUntilMillis
}

// CountRankedEntries returns the size of the draw's ranking. A sequence number up to that size is a rank.
func (s *Sale) CountRankedEntries() int64 {
	if s.Draw.Stage < DrawRanked {
		return 0
	}
	return s.Draw.EntryCount
}

// getMaxFinalSequence returns the sequence number up to which the waitlist order is final: the draw assigns only higher
// ones.
func (s *Sale) getMaxFinalSequence() int64 {
	if s.DrawAt.IsZero() || s.Draw.Stage == DrawAssigned {
		return math.MaxInt64
	}
	return s.Draw.LastAssignedSequence
}

// DrawStep is an operation that advances a draw.
type DrawStep int

// The steps of a draw.
const (
	NoDrawStep DrawStep = iota
	FreezeEntriesStep
	RankEntriesStep
	AssignRanksStep
)

// GetNextDrawStep returns the step that can run at the sale's Clock, or NoDrawStep.
func (s *Sale) GetNextDrawStep() DrawStep {
	switch {
	case s.DrawAt.IsZero() || s.Suspended || s.GetPhase(s.Clock) == PhaseClosed:
	case s.Draw.Stage == DrawOpen && !s.Clock.Before(s.DrawAt.Add(drawGracePeriod)):
		return FreezeEntriesStep
	case s.Draw.Stage == DrawListed && (s.DrawBeacon == "" || s.Draw.Value != ""):
		return RankEntriesStep
	case s.Draw.Stage == DrawRanked:
		return AssignRanksStep
	}
	return NoDrawStep
}

// FreezeEntries fixes the draw's entries, which must be sorted. It reserves the next lateEntryCount sequence numbers
// for the orders that arrived after the cutoff.
func (a *Aggregate) FreezeEntries(entries []OrderID, lateEntryCount int) {
	a.Draw.Stage, a.Draw.EntryCount, a.Draw.EntriesHash = DrawListed, int64(len(entries)), hashIDs(entries)
	a.LastSequence = a.Draw.EntryCount + int64(lateEntryCount)
	a.Revision++
}

// SupplyDrawValue sets the public random value, which cannot be changed afterwards.
func (a *Aggregate) SupplyDrawValue(value string) error {
	var fieldErrors ValidationError
	fieldErrors.checkSingleLine("value", value, true, 1000)
	switch {
	case len(fieldErrors) > 0:
		return fieldErrors
	case a.DrawBeacon == "":
		return NewError(Conflict, "the sale has no draw_beacon")
	case a.Draw.Stage == DrawOpen:
		return NewError(Conflict, "the value can be supplied only after the list of entries is published, at draw_at")
	case a.Draw.Value != "" && a.Draw.Value != value:
		return NewError(Conflict, "another value has been supplied")
	}
	setControl(a, &a.Draw.Value, value)
	return nil
}

// FreezeRanking records the hash of the stored ranking and sets the stage to DrawRanked.
func (a *Aggregate) FreezeRanking(ranking []OrderID) {
	a.Draw.Stage, a.Draw.RankingHash = DrawRanked, hashIDs(ranking)
	a.Revision++
}

// AssignRanks sets each order's Sequence to its rank. rankedIDs is the next part of the ranking, and its orders must be
// loaded.
func (a *Aggregate) AssignRanks(rankedIDs []OrderID) {
	for _, id := range rankedIDs {
		a.Draw.LastAssignedSequence++
		if order := a.orders[id]; order != nil && order.State == Waiting {
			a.enqueueOrder(order, a.Draw.LastAssignedSequence)
		}
	}
}

// AssignLateEntries processes the next orders that are not in the ranking: it rejects those from before the cutoff as
// Blocked, and assigns sequence numbers to the others. An empty slice completes the draw.
func (a *Aggregate) AssignLateEntries(orders []*Order) {
	for _, order := range orders {
		if a.IsBeforeEntryCutoff(order.CreatedAt) {
			a.setState(order, Rejected, Blocked)
			continue
		}
		a.Draw.LastAssignedSequence++
		a.enqueueOrder(order, a.Draw.LastAssignedSequence)
	}
	if len(orders) == 0 {
		a.Draw.Stage = DrawAssigned
	}
}

// updateEntryCutoff records how long entries have been accepted, if doc changes draw_at.
func (a *Aggregate) updateEntryCutoff(doc *Document) {
	if !a.IsCollectingEntries() || doc.DrawAt.Equal(a.DrawAt) {
		return
	}
	a.Draw.OpenUntilMillis = max(a.Draw.OpenUntilMillis, min(a.DrawAt.UnixMilli(), a.Clock.UnixMilli()+1))
}

// checkDrawEdit returns an error if doc changes the terms of a draw that has closed or has entries.
func (a *Aggregate) checkDrawEdit(doc *Document) error {
	switch {
	case a.Draw.Stage != DrawOpen && (!doc.DrawAt.Equal(a.DrawAt) || doc.DrawBeacon != a.DrawBeacon):
		return NewError(Conflict, "draw_at and draw_beacon cannot change: the draw has closed")
	case a.Version > 0 && (doc.DrawAt.IsZero() != a.DrawAt.IsZero() || doc.DrawBeacon != a.DrawBeacon):
		return NewError(Conflict, "a draw or its draw_beacon cannot be added, changed or removed: the sale has orders")
	}
	return nil
}

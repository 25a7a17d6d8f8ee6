package sale

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Quota is a pool of stock. One unit of an item takes one unit of each of the item's quotas.
type Quota struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Stock int    `json:"stock"`
	Waves []Wave `json:"waves,omitempty"`
}

// Wave is stock that is added to a quota at a set time.
type Wave struct {
	At    time.Time `json:"at"`
	Stock int       `json:"stock"`
}

// QuotaKey identifies a quota within a sale: an item's id for that item's own stock, or "@" and the id of a shared
// quota. It is stored in MySQL and Redis.
type QuotaKey string

const sharedQuotaPrefix = "@"

// NewSharedQuotaKey returns the key of the entry of Document.Quotas with this id.
func NewSharedQuotaKey(id string) QuotaKey { return QuotaKey(sharedQuotaPrefix + id) }

// SplitKey returns the id of the shared quota or of the item.
func (k QuotaKey) SplitKey() (id string, isShared bool) {
	return strings.CutPrefix(string(k), sharedQuotaPrefix)
}

// FormatLabel returns "quota ID" or "item ID", for messages.
func (k QuotaKey) FormatLabel() string {
	id, isShared := k.SplitKey()
	if isShared {
		return "quota " + id
	}
	return "item " + id
}

// ReleaseStep is a quota's cumulative released stock from the time At.
type ReleaseStep struct {
	At       time.Time
	Released int
}

// ListReleaseSteps returns the cumulative released stock in time order. The first step is the initial stock and has
// the zero time, so that every time has a step.
func (q *Quota) ListReleaseSteps() []ReleaseStep {
	waves := slices.SortedFunc(slices.Values(q.Waves), func(a, b Wave) int {
		return cmp.Compare(a.At.UnixMilli(), b.At.UnixMilli())
	})
	steps := []ReleaseStep{{Released: q.Stock}}
	for _, wave := range waves {
		steps = append(steps, ReleaseStep{wave.At, steps[len(steps)-1].Released + wave.Stock})
	}
	return steps
}

// CountReleasedAt returns the initial stock plus every wave up to and including at.
func (q *Quota) CountReleasedAt(timestamp time.Time) int {
	releasedUnits := q.Stock
	for _, wave := range q.Waves {
		if !wave.At.After(timestamp) {
			releasedUnits += wave.Stock
		}
	}
	return releasedUnits
}

// CountTotalStock returns the initial stock plus all waves.
func (q *Quota) CountTotalStock() int { return q.CountReleasedAt(MaxTime) }

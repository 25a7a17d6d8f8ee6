package sale

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
)

// Plan describes the effect of replacing a sale's document.
type Plan struct {
	Created bool `json:"created"`
	// ETag is the entity tag of the current document, or "" if Created is true.
	ETag    string        `json:"etag"`
	Changes []FieldChange `json:"changes"`
	Effects []Effect      `json:"effects"`
}

// FieldChange is one difference between two documents. From is nil for an added field, and To for a removed one.
type FieldChange struct {
	Field string         `json:"field"`
	From  jsontext.Value `json:"from,omitzero"`
	To    jsontext.Value `json:"to,omitzero"`
}

// Effect is a consequence of an edit that the operator has to confirm.
type Effect struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// NewCreationPlan returns the plan for a sale that does not exist yet.
func NewCreationPlan() Plan {
	return Plan{Created: true, Changes: []FieldChange{}, Effects: []Effect{}}
}

// PlanReplacement returns the plan for ReplaceDocument. addedStock has the units that AddStock has added to each quota
// since a document last stated them. If keepAddedStock is true, removing those is an error instead of an Effect.
func (a *Aggregate) PlanReplacement(doc *Document, addedStock map[QuotaKey]int, keepAddedStock bool) (Plan, error) {
	plan := Plan{ETag: a.ComputeETag(), Changes: diffDocuments(a.Document, doc), Effects: a.listScheduleEffects(doc)}
	if key := a.findUnfulfillableQuota(doc); key != "" {
		plan.Effects = append(plan.Effects, Effect{"rejects_waiting_orders", fmt.Sprintf(
			"without waiting_list_after_sell_out, the orders that wait for %s are rejected as sold_out", key.FormatLabel())})
	}
	for _, key := range a.ListReducedQuotas(doc) {
		if addedStock[key] == 0 {
			continue
		}
		message := fmt.Sprintf("the document would remove units from %s, to which add-stock has added %d; "+
			"write stock: %d to keep them", key.FormatLabel(), addedStock[key], a.getInventory().FindQuota(key).Stock)
		if keepAddedStock {
			return plan, NewError(Conflict, "%s", message)
		}
		plan.Effects = append(plan.Effects, Effect{"removes_added_stock", message})
	}
	return plan, nil
}

// findUnfulfillableQuota returns the key of a fully paid quota that has waiting orders, if doc turns off
// waiting_list_after_sell_out, or else "".
func (a *Aggregate) findUnfulfillableQuota(doc *Document) QuotaKey {
	if !a.WaitingListAfterSellOut || doc.WaitingListAfterSellOut {
		return ""
	}
	for _, quota := range (&Sale{Document: doc, Counts: a.Counts}).NewInventory().Quotas {
		if quota.hasWaitingOrders() && quota.isFullyPaid() {
			return quota.Key
		}
	}
	return ""
}

// ListReducedQuotas returns the keys of the quotas that doc removes or gives a lower initial stock.
func (a *Aggregate) ListReducedQuotas(doc *Document) (keys []QuotaKey) {
	editedInventory := (&Sale{Document: doc}).NewInventory()
	for _, quota := range a.getInventory().Quotas {
		if editedQuota := editedInventory.FindQuota(quota.Key); editedQuota == nil || editedQuota.Stock < quota.Stock {
			keys = append(keys, quota.Key)
		}
	}
	return keys
}

func (a *Aggregate) listScheduleEffects(doc *Document) []Effect {
	effects := []Effect{}
	addEffect := func(code, format string, args ...any) {
		effects = append(effects, Effect{code, fmt.Sprintf(format, args...)})
	}
	isClosed, remainsOpen := a.GetPhase(a.Now) == PhaseClosed, doc.ClosesAt.After(a.Now)
	switch {
	case !isClosed && !remainsOpen:
		addEffect("closes_sale", "closes_at is in the past: the sale closes now, and orders that wait for stock or for the "+
			"draw (%d units) are rejected", a.totalCounts.Waiting)
	case a.Closed && !doc.OpensAt.Equal(a.OpensAt):
		addEffect("replaces_closed_sale", "the sale was closed permanently and stays closed; only its document is replaced. "+
			"Use a different id for a new sale")
	case isClosed && !a.Closed && remainsOpen:
		addEffect("reopens_sale", "the sale has ended and reopens with its earlier orders: %d paid units still count "+
			"against its stock and its buyers' limits", a.totalCounts.Paid)
	}
	if remainsOpen && a.IsCollectingEntries() && a.DrawAt.After(a.Now) && !doc.DrawAt.IsZero() &&
		!doc.DrawAt.After(a.Now) {
		addEffect("runs_draw", "draw_at is in the past: the draw runs now, among the entries so far (%d units)",
			a.totalCounts.Waiting)
	}
	return effects
}

type fieldValues = map[string]jsontext.Value

func diffDocuments(oldDoc, newDoc *Document) []FieldChange {
	beforeFields, afterFields := encodeFields(oldDoc), encodeFields(newDoc)
	// diffList replaces each list with the order of its shared ids, so that appendChanges reports only a reordering.
	listChanges := slices.Concat(
		diffList("quotas", beforeFields, afterFields),
		diffList("items", beforeFields, afterFields),
		diffList("presales", beforeFields, afterFields),
	)
	return append(appendChanges([]FieldChange{}, "", beforeFields, afterFields), listChanges...)
}

// diffList compares the entries of the named list by id.
func diffList(name string, beforeFields, afterFields fieldValues) (changes []FieldChange) {
	beforeIDs, beforeEntries := indexByID(beforeFields[name])
	afterIDs, afterEntries := indexByID(afterFields[name])
	for _, id := range beforeIDs {
		path := name + "[" + id + "]"
		if afterEntries[id] == nil {
			changes = append(changes, FieldChange{Field: path, From: beforeEntries[id]})
		} else {
			changes = appendChanges(changes, path+".", encodeFields(beforeEntries[id]), encodeFields(afterEntries[id]))
		}
	}
	for _, id := range afterIDs {
		if beforeEntries[id] == nil {
			changes = append(changes, FieldChange{Field: name + "[" + id + "]", To: afterEntries[id]})
		}
	}
	beforeFields[name] = encodeSharedIDs(beforeIDs, afterEntries)
	afterFields[name] = encodeSharedIDs(afterIDs, beforeEntries)
	return changes
}

func indexByID(list jsontext.Value) (ids []string, entriesByID fieldValues) {
	var entries []jsontext.Value
	_ = json.Unmarshal(list, &entries) // An absent list has no entries.
	entriesByID = fieldValues{}
	for _, entry := range entries {
		var id string
		_ = json.Unmarshal(encodeFields(entry)["id"], &id) // Every entry has a string id.
		ids, entriesByID[id] = append(ids, id), entry
	}
	return ids, entriesByID
}

func appendChanges(changes []FieldChange, prefix string, oldFields, newFields fieldValues) []FieldChange {
	allFields := maps.Clone(oldFields)
	maps.Copy(allFields, newFields)
	for _, name := range slices.Sorted(maps.Keys(allFields)) {
		if !slices.Equal(oldFields[name], newFields[name]) {
			changes = append(changes, FieldChange{prefix + name, oldFields[name], newFields[name]})
		}
	}
	return changes
}

// encodeSharedIDs returns the JSON array of the ids that are keys of other.
func encodeSharedIDs(ids []string, otherFields fieldValues) jsontext.Value {
	return encodeValue(slices.DeleteFunc(append([]string{}, ids...), func(id string) bool {
		return otherFields[id] == nil
	}))
}

func encodeValue(value any) jsontext.Value {
	encodedJSON, _ := json.Marshal(value) // the parts of a valid document always encode
	return encodedJSON
}

func encodeFields(object any) (fields fieldValues) {
	_ = json.Unmarshal(encodeValue(object), &fields) // a struct encodes as an object
	return fields
}

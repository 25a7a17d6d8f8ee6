package sale

import (
	"fmt"
	"slices"
	"strings"
)

func (v *ValidationError) checkUniqueID(field, id string, seenIDs map[string]bool) {
	if seenIDs[id] {
		v.addError(field, "%q is used twice", id)
	}
	seenIDs[id] = true
	v.checkID(field, id)
}

// checkListLength reports whether the list is within its limit, so that its entries are worth checking.
func (v *ValidationError) checkListLength(field string, length, maxLength int) bool {
	if length > maxLength {
		v.addError(field, "must list at most %d entries, got %d", maxLength, length)
	}
	return length <= maxLength
}

// checkReferences checks that ids are distinct keys of knownIDs.
func (v *ValidationError) checkReferences(field, kind string, ids []string, knownIDs map[string]bool, maxLength int) {
	if !v.checkListLength(field, len(ids), maxLength) {
		return
	}
	for i, id := range ids {
		if !knownIDs[id] {
			v.addError(fmt.Sprintf("%s[%d]", field, i), "the sale has no %s %.80q", kind, id)
		} else if slices.Contains(ids[:i], id) {
			v.addError(fmt.Sprintf("%s[%d]", field, i), "%q is listed twice", id)
		}
	}
}

func (d *Document) validatePresales(fieldErrors *ValidationError) {
	if !fieldErrors.checkListLength("presales", len(d.Presales), MaxPresales) {
		return
	}
	ids := map[string]bool{}
	for i, presale := range d.Presales {
		path := fmt.Sprintf("presales[%d]", i)
		fieldErrors.checkUniqueID(path+".id", presale.ID, ids)
		fieldErrors.checkTimestamp(path+".opens_at", presale.OpensAt)
		if !presale.OpensAt.IsZero() && !presale.OpensAt.Before(d.OpensAt) {
			fieldErrors.addError(path+".opens_at", "must be before the sale's opens_at")
		}
		fieldErrors.checkRange(path+".max_units", presale.MaxUnits, 0, MaxStock)
	}
}

func (d *Document) validateQuotasAndItems(fieldErrors *ValidationError) {
	if len(d.Items) == 0 || len(d.Items) > MaxItems {
		fieldErrors.addError("items", "must list 1 to %d items", MaxItems)
		return
	}
	if !fieldErrors.checkListLength("quotas", len(d.Quotas), MaxQuotas) {
		return
	}
	quotaIDs, itemIDs := map[string]bool{}, map[string]bool{}
	for i, quota := range d.Quotas {
		path := fmt.Sprintf("quotas[%d]", i)
		fieldErrors.checkUniqueID(path+".id", quota.ID, quotaIDs)
		fieldErrors.checkText(path+".name", quota.Name, false, 200)
		d.validateStock(fieldErrors, path, quota.Stock, quota.Waves)
	}
	for i := range d.Items {
		path := fmt.Sprintf("items[%d]", i)
		fieldErrors.checkUniqueID(path+".id", d.Items[i].ID, itemIDs)
		d.validateItem(fieldErrors, path, &d.Items[i])
		fieldErrors.checkReferences(path+".quotas", "quota", d.Items[i].Quotas, quotaIDs, MaxQuotasPerItem)
	}
	for i, item := range d.Items {
		fieldErrors.checkReferences(fmt.Sprintf("items[%d].requires", i), "item", item.Requires, itemIDs, MaxRequiredItems)
	}
	if len(*fieldErrors) == 0 {
		d.validateRequirementGraph(fieldErrors)
	}
}

func (d *Document) validateItem(fieldErrors *ValidationError, path string, item *Item) {
	_, isKnownCurrency := d.Currency.GetDecimals()
	if _, err := d.Currency.ParseAmount(item.Price); err != nil && isKnownCurrency {
		fieldErrors.addError(path+".price", "%v", err)
	}
	fieldErrors.checkText(path+".name", item.Name, true, 200)
	switch {
	case item.Stock != nil:
		d.validateStock(fieldErrors, path, *item.Stock, item.Waves)
	case len(item.Quotas) == 0:
		fieldErrors.addError(path+".stock", "is required, unless the item has quotas")
	case len(item.Waves) > 0:
		fieldErrors.addError(path+".stock", "is required with waves; it may be 0")
	}
	fieldErrors.checkRange(path+".limit_per_buyer", item.LimitPerBuyer, 0, MaxLimitPerBuyer)
	maxQuantity := d.GetItemLimit(item)
	if !item.IsAddOn() {
		maxQuantity = min(maxQuantity, d.LimitPerBuyer)
	}
	if item.MinQuantity < 0 || item.MinQuantity > max(1, maxQuantity) {
		fieldErrors.addError(path+".min_quantity", "must be from 1 to the limit_per_buyer of %d, got %d",
			maxQuantity, item.MinQuantity)
	}
}

func (d *Document) validateStock(fieldErrors *ValidationError, path string, stock int, waves []Wave) {
	fieldErrors.checkRange(path+".stock", stock, 0, MaxStock)
	if len(waves) > MaxWavesPerItem {
		fieldErrors.addError(path+".waves", "must list at most %d waves", MaxWavesPerItem)
		return
	}
	for i, wave := range waves {
		wavePath := fmt.Sprintf("%s.waves[%d]", path, i)
		fieldErrors.checkRange(wavePath+".stock", wave.Stock, 1, MaxStock)
		if wave.At.Before(d.GetFirstOpening()) || !wave.At.Before(d.ClosesAt) {
			fieldErrors.addError(wavePath+".at", "must be from opens_at to before closes_at")
		}
	}
}

// validateRequirementGraph reports the first cycle in requires, by depth-first search.
func (d *Document) validateRequirementGraph(fieldErrors *ValidationError) {
	indexes, isVisited := make(map[string]int, len(d.Items)), map[string]bool{}
	for i, item := range d.Items {
		indexes[item.ID] = i
	}
	var findCycle func(path []string, id string) []string
	findCycle = func(path []string, id string) []string {
		if start := slices.Index(path, id); start >= 0 {
			return append(path[start:], id)
		}
		if isVisited[id] {
			return nil
		}
		isVisited[id] = true
		path = append(path, id)
		for _, requiredID := range d.Items[indexes[id]].Requires {
			if cycle := findCycle(path, requiredID); cycle != nil {
				return cycle
			}
		}
		return nil
	}
	for _, item := range d.Items {
		if cycle := findCycle(nil, item.ID); cycle != nil {
			fieldErrors.addError(fmt.Sprintf("items[%d].requires", indexes[cycle[0]]),
				"forms a cycle: %s", strings.Join(cycle, " requires "))
			return
		}
	}
}

package sale

import (
	"slices"
	"time"
)

// Presale lets its members order from OpensAt until the sale's own opening.
type Presale struct {
	ID      string    `json:"id"`
	OpensAt time.Time `json:"opens_at"`
	// MaxUnits caps the units in the presale's open and paid orders, not counting add-ons. Zero is no cap.
	MaxUnits int `json:"max_units,omitempty"`
}

// FindPresale returns the presale with this id, or nil.
func (d *Document) FindPresale(id string) *Presale {
	index := slices.IndexFunc(d.Presales, func(presale Presale) bool { return presale.ID == id })
	if index < 0 {
		return nil
	}
	return &d.Presales[index]
}

// GetFirstOpening returns the earliest of opens_at and the presales' openings.
func (d *Document) GetFirstOpening() time.Time {
	firstOpening := d.OpensAt
	for _, presale := range d.Presales {
		if presale.OpensAt.Before(firstOpening) {
			firstOpening = presale.OpensAt
		}
	}
	return firstOpening
}

// selectPresale returns the first presale, in the document's order, that is among ids, was open at reservedAt and has
// capacity for lineItems, or "".
func (a *Aggregate) selectPresale(ids []string, lineItems []LineItem, reservedAt time.Time) string {
	for _, presale := range a.Presales {
		if slices.Contains(ids, presale.ID) && !reservedAt.Before(presale.OpensAt) &&
			a.hasPresaleCapacity(presale.ID, lineItems) {
			return presale.ID
		}
	}
	return ""
}

// hasPresaleCapacity reports whether max_units allows lineItems. The cap does not apply after the general opening.
func (a *Aggregate) hasPresaleCapacity(id string, lineItems []LineItem) bool {
	presale := a.FindPresale(id)
	if presale == nil || presale.MaxUnits == 0 || !a.Now.Before(a.OpensAt) {
		return true
	}
	return a.PresaleUnits[id]+a.getInventory().countMainUnits(lineItems) <= presale.MaxUnits
}

// checkPresaleEdit rejects a new max_units that is below the units in the presale's orders, while the cap applies.
func (a *Aggregate) checkPresaleEdit(doc *Document) error {
	for _, presale := range doc.Presales {
		currentPresale, units := a.FindPresale(presale.ID), a.PresaleUnits[presale.ID]
		isChanged := currentPresale == nil || currentPresale.MaxUnits != presale.MaxUnits
		if isChanged && presale.MaxUnits > 0 && units > presale.MaxUnits && a.Now.Before(doc.OpensAt) {
			return NewError(Conflict, "presale %s would be oversold: %d units are in orders, and max_units would be %d",
				presale.ID, units, presale.MaxUnits)
		}
	}
	return nil
}

package sale

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestValidateNamesInvalidField(t *testing.T) {
	store := newConventionStore(1, 1, 1, func(d *Document) {
		d.Presales = []Presale{{"members", d.OpensAt.Add(-time.Hour), 5}}
	})
	mustSucceed(t, store.sale.Validate())
	for expected, edit := range map[string]func(*Document){
		`items[1].quotas[0]: the sale has no quota "mon"`:    func(d *Document) { d.Items[1].Quotas = []string{"mon"} },
		`items[4].requires[0]: the sale has no item "vip"`:   func(d *Document) { d.Items[4].Requires = []string{"vip"} },
		"items[4].requires: forms a cycle: shirt requires":   func(d *Document) { d.Items[4].Requires = []string{"shirt"} },
		"items[3].requires: forms a cycle: weekend requires": func(d *Document) { d.Items[3].Requires = []string{"shirt"} },

		`items[1].id: "fri" is used twice`:        func(d *Document) { d.Items[1].ID = "fri" },
		"items[1].stock: is required, unless":     func(d *Document) { d.Items[1].Quotas = nil },
		"items[1].stock: is required with waves":  func(d *Document) { d.Items[1].Waves = []Wave{{d.OpensAt, 1}} },
		"items[1].limit_per_buyer: must be from":  func(d *Document) { d.Items[1].LimitPerBuyer = -1 },
		"items[4].min_quantity: must be from 1":   func(d *Document) { d.Items[4].MinQuantity = 4 },
		`quotas[3].id: "sat" is used twice`:       func(d *Document) { d.Quotas = append(d.Quotas, d.Quotas[1]) },
		"quotas[0].stock: must be from 0":         func(d *Document) { d.Quotas[0].Stock = -1 },
		"quotas[0].waves[0].at: must be from":     func(d *Document) { d.Quotas[0].Waves = []Wave{{d.ClosesAt, 1}} },
		"max_line_items: must be from 1 to 10":    func(d *Document) { d.MaxLineItems = 11 },
		"presales[0].opens_at: must be before":    func(d *Document) { d.Presales[0].OpensAt = d.OpensAt },
		"presales[0].max_units: must be from 0":   func(d *Document) { d.Presales[0].MaxUnits = -1 },
		`presales[1].id: "members" is used twice`: func(d *Document) { d.Presales = slices.Repeat(d.Presales, 2) },
		`items[1].quotas[1]: "sat" is listed twice`: func(d *Document) {
			d.Items[1].Quotas = []string{"sat", "sat"}
		},
		"waiting_list_after_sell_out: requires": func(d *Document) {
			d.WaitingList, d.WaitingListAfterSellOut = false, true
		},
	} {
		fieldErrors, _ := errors.AsType[ValidationError](store.copyDocument(edit).Validate())
		if len(fieldErrors) != 1 || !strings.HasPrefix(fieldErrors.Error(), expected) {
			t.Errorf("expected only %q, got %q", expected, fieldErrors)
		}
	}
}

func TestClaimWithRepeatedItemOrTooManyEntriesIsInvalid(t *testing.T) {
	const maxCart = "a+b+c+d+e+f+g+h+i+j"
	for name, testCase := range map[string]struct {
		cart        string
		choiceCount int
		isValid     bool
	}{
		"at the limits":    {maxCart, MaxChoices, true},
		"eleven items":     {maxCart + "+k", 0, false},
		"repeated item":    {"a+b+a", 0, false},
		"six choices":      {"a", MaxChoices + 1, false},
		"quantity too big": {"a+b*1001", 0, false},
	} {
		cart := parseCart(testCase.cart)
		claim := Claim{Buyer: "ann", LineItems: cart, Choices: slices.Repeat([][]LineItem{cart}, testCase.choiceCount)}
		if claim.IsValid() != testCase.isValid {
			t.Errorf("%s: expected IsValid = %t", name, testCase.isValid)
		}
	}
}

func TestEditThatConflictsWithOrdersNamesCause(t *testing.T) {
	store := newConventionStore(0, 3, 3, func(d *Document) {
		d.Quotas[0].Waves = []Wave{{d.OpensAt.Add(time.Minute), 1}}
		d.Presales, d.OpensAt = []Presale{{"members", d.OpensAt, 5}}, d.OpensAt.Add(time.Minute)
	})
	for _, cart := range []string{"weekend*2+sat+shirt*2", "fri"} {
		store.commitClaims(Claim{LineItems: parseCart(cart), Presales: []string{"members"}})
	}
	store.expectStates(t, "held waiting")
	for expected, edit := range map[string]func(*Document){
		"quota sat would be oversold: 3 units":       func(d *Document) { d.Quotas[1].Stock = 2 },
		"2 units are in orders, and 1 would be":      func(d *Document) { d.Items[4].Stock = new(1) },
		"item shirt would be oversold: 2 units":      func(d *Document) { d.Items = d.Items[:4] },
		"presale members would be oversold: 4 units": func(d *Document) { d.Presales[0].MaxUnits = 3 },
		"quota fri would have no unit left":          func(d *Document) { d.Quotas[0].Waves = nil },
		"item fri would have no unit left":           func(d *Document) { d.Items = d.Items[1:] },
		"item weekend has open or paid orders":       func(d *Document) { d.Items[3].Quotas = []string{"sun"} },
		"item sat has open or paid orders, so its":   func(d *Document) { d.Items[1].Stock = new(100) },
		"so requires cannot be added or removed":     func(d *Document) { d.Items[4].Requires = nil },
		"a buyer has 3 units, over limit_per_buyer":  func(d *Document) { d.LimitPerBuyer = 2 },
		"a buyer has 2 units of item weekend":        func(d *Document) { d.Items[3].LimitPerBuyer = 1 },
	} {
		if err := store.editDocument(edit); getErrorCode(err) != Conflict || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected a conflict with %q, got %v", expected, err)
		}
	}
	mustSucceed(t, store.editDocument(func(d *Document) {
		d.Items[2].Quotas, d.Items[3].Quotas = []string{"fri"}, []string{"sun", "sat"}
		d.Quotas[2].Stock, d.LimitPerBuyer, d.Presales[0].MaxUnits = 2, 3, 4
	}))
}

func TestEditCannotLowerLimitBelowLaterChoice(t *testing.T) {
	store := newConventionStore(0, 3, 3, func(d *Document) { d.DrawAt = d.OpensAt.Add(time.Minute) })
	store.commitClaims(Claim{Choices: [][]LineItem{parseCart("weekend"), parseCart("sat*2+sun")}})
	if err := store.editDocument(func(d *Document) { d.LimitPerBuyer = 2 }); getErrorCode(err) != Conflict {
		t.Errorf("expected a conflict, got %v", err)
	}
}

func TestPlanWarnsBeforeWaitingOrdersForPaidQuotaAreRejected(t *testing.T) {
	store := newConventionStore(0, 1, 1, func(d *Document) { d.WaitingListAfterSellOut = true })
	store.commitCarts("sat", "weekend")
	disable := func(d *Document) { d.WaitingListAfterSellOut = false }
	listEffects := func() []Effect {
		plan, err := NewAggregate(store.sale, store.now).PlanReplacement(store.copyDocument(disable), nil, false)
		mustSucceed(t, err)
		return plan.Effects
	}
	if effects := listEffects(); len(effects) != 0 {
		t.Errorf("before the payment: expected no effect, got %v", effects)
	}
	mustSucceed(t, store.payOrder(0))
	if effects := listEffects(); len(effects) != 1 || effects[0].Code != "rejects_waiting_orders" {
		t.Errorf("expected the effect rejects_waiting_orders, got %v", effects)
	}
	mustSucceed(t, store.editDocument(disable))
	store.expectStates(t, "paid sold_out")
}

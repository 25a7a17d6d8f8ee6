package demo

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

type checkoutPage struct {
	Order     sale.OrderView
	LineItems []checkoutLineItem
	SalePage  string
	// Payable is true for an expired hold too: Seckill accepts a late payment while stock lasts.
	Payable bool
	// Attempt identifies this form, so that submitting it twice makes one payment.
	Attempt string
	Charge  charge
	// LastEvent is the order's state in the latest webhook.
	LastEvent snapshot
}

type checkoutLineItem struct {
	sale.LineItemView
	Name string
}

func listLineItems(order sale.OrderView, doc *sale.Document) (lineItems []checkoutLineItem) {
	for _, lineItem := range order.LineItems {
		name := "An item that is no longer on sale"
		if item := doc.FindItem(lineItem.Item); item != nil {
			name = item.Name
		}
		lineItems = append(lineItems, checkoutLineItem{lineItem, name})
	}
	return lineItems
}

// readBuyerOrder reads the order from the admin API, because the browser's request is untrusted.
// It writes an error response unless the order belongs to the signed-in buyer.
func (s *shop) readBuyerOrder(w http.ResponseWriter, r *http.Request) (order sale.OrderView, ok bool) {
	id, err := sale.ParseOrderID(r.FormValue("order"))
	if err != nil {
		renderMessage(w, http.StatusNotFound, "No such order", err.Error()+".")
		return order, false
	}
	buyer := s.getBuyerID(r)
	if buyer == "" {
		http.Redirect(w, r, "/login?return_to="+url.QueryEscape(buildCheckoutPath(id)), http.StatusSeeOther)
		return order, false
	}
	order, err = s.adminClient.GetOrder(r.Context(), id)
	switch {
	case adminapi.HasStatus(err, http.StatusNotFound), err == nil && order.Buyer != buyer:
		renderMessage(w, http.StatusNotFound, "No such order", "The account "+buyer+" has no order with this number.")
	case err != nil:
		renderMessage(w, http.StatusServiceUnavailable, "Please try again",
			"The order cannot be read just now. Reload to ask again.")
	default:
		return order, true
	}
	return order, false
}

func buildCheckoutPath(id sale.OrderID) string { return "/checkout?order=" + id.String() }

func isPayable(order sale.OrderView) bool {
	return order.State == sale.Held || order.State == sale.Expired
}

func (s *shop) showCheckout(w http.ResponseWriter, r *http.Request) {
	order, ok := s.readBuyerOrder(w, r)
	if !ok {
		return
	}
	currentSale, err := s.adminClient.GetSale(r.Context(), order.Sale)
	if err != nil {
		renderMessage(w, http.StatusServiceUnavailable, "Please try again",
			"The sale cannot be read just now. Reload to ask again.")
		return
	}
	renderPage(w, http.StatusOK, "checkout", checkoutPage{
		Order: order, LineItems: listLineItems(order, currentSale.ToDocument()), SalePage: s.getReturnURL(r, order.Sale),
		Payable: isPayable(order), Attempt: rand.Text(),
		Charge: s.payments.getCharge(order.Reference), LastEvent: s.orders.getSnapshot(order.ID),
	})
}

var attemptPattern = regexp.MustCompile(`^[A-Z0-9]{1,64}$`)

// handlePayment authorises the card, calls the pay endpoint, and only then captures, so that a buyer whose
// hold has been released is never charged.
func (s *shop) handlePayment(w http.ResponseWriter, r *http.Request) {
	order, ok := s.readBuyerOrder(w, r)
	if !ok {
		return
	}
	if !attemptPattern.MatchString(r.FormValue("attempt")) || r.FormValue("total") != order.Total {
		renderMessage(w, http.StatusConflict, "Nothing was charged",
			"The form does not match the order. Open the checkout again.")
		return
	}
	reference := order.ID.String() + "-" + r.FormValue("attempt")
	if isPayable(order) {
		s.payments.authorizeCharge(reference, order.Total+" "+string(order.Currency))
	}
	// An authorisation may also remain from an earlier attempt whose pay call got no response.
	if s.payments.getCharge(reference).State == chargeAuthorised {
		_, err := s.adminClient.PayOrder(r.Context(), order.ID, reference)
		switch {
		case err == nil:
			s.payments.finalizeCharge(reference, chargeCaptured)
		case adminapi.HasStatus(err, http.StatusConflict):
			s.payments.finalizeCharge(reference, chargeVoided)
		default:
			// The payment may have been accepted, so the authorisation stays. A real shop
			// also retries the call from a background job, in case the buyer does not reload.
			renderMessage(w, http.StatusServiceUnavailable, "Not confirmed yet",
				"Reload to ask again. You will not be charged twice.")
			return
		}
	}
	if s.payments.getCharge(reference).State == chargeVoided {
		renderMessage(w, http.StatusConflict, "Nothing was charged",
			"This order can no longer be paid, so the amount on your card was released.")
		return
	}
	http.Redirect(w, r, buildCheckoutPath(order.ID), http.StatusSeeOther)
}

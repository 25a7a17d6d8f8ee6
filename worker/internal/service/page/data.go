package page

import (
	"fmt"

	"seckill/worker/internal/domain/sale"
)

// saleData is the JSON form of the Sale type in static/sale/lib/types.js. The page is public, so it omits stock
// quantities.
type saleData struct {
	ID                      string     `json:"id"`
	Revision                int64      `json:"revision"`
	Title                   string     `json:"title"`
	Description             string     `json:"description"`
	ImageURL                string     `json:"image_url"`
	LoginURL                string     `json:"login_url"`
	OpensAtMs               int64      `json:"opens_at_ms"`
	ClosesAtMs              int64      `json:"closes_at_ms"`
	Currency                string     `json:"currency"`
	Decimals                int        `json:"decimals"`
	LimitPerBuyer           int        `json:"limit_per_buyer"`
	HoldSeconds             int        `json:"hold_seconds"`
	Captcha                 bool       `json:"captcha"`
	InviteOnly              bool       `json:"invite_only"`
	MaxLapsedHolds          int        `json:"max_lapsed_holds"`
	MaxUnpaidOrders         int        `json:"max_unpaid_orders"`
	MaxLineItems            int        `json:"max_line_items"`
	WaitingListAfterSellOut bool       `json:"waiting_list_after_sell_out"`
	NeedsCartViews          bool       `json:"needs_cart_views"`
	Items                   []itemData `json:"items"`
}

type itemData struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Price is normalized to the currency's number of decimals.
	Price         string `json:"price"`
	LimitPerBuyer int    `json:"limit_per_buyer,omitzero"`
	// MinQuantity is zero unless it is greater than 1.
	MinQuantity int      `json:"min_quantity,omitzero"`
	Requires    []string `json:"requires,omitempty"`
}

func newSaleData(s *sale.Sale) (saleData, error) {
	decimals, _ := s.Currency.GetDecimals()
	pageData := saleData{
		ID: s.ID, Revision: s.Revision, Title: s.Title, Description: s.Description,
		ImageURL: s.ImageURL, LoginURL: s.LoginURL,
		OpensAtMs: s.OpensAt.UnixMilli(), ClosesAtMs: s.ClosesAt.UnixMilli(),
		Currency: string(s.Currency), Decimals: decimals,
		LimitPerBuyer: s.LimitPerBuyer, HoldSeconds: s.HoldSeconds, Captcha: s.Captcha, InviteOnly: s.InviteOnly,
		MaxLapsedHolds: s.MaxLapsedHolds, MaxUnpaidOrders: sale.MaxUnpaidOrders,
		MaxLineItems: s.GetMaxLineItems(), WaitingListAfterSellOut: s.WaitingListAfterSellOut,
		NeedsCartViews: needsCartViews(s.Document),
	}
	formatAmount := s.Currency.NewFormatter()
	for _, item := range s.Items {
		price, err := s.Currency.ParseAmount(item.Price)
		if err != nil {
			return saleData{}, fmt.Errorf("price of item %s: %w", item.ID, err)
		}
		entry := itemData{
			ID: item.ID, Name: item.Name, Price: formatAmount(price),
			LimitPerBuyer: item.LimitPerBuyer, Requires: item.Requires,
		}
		if item.MinQuantity > 1 {
			entry.MinQuantity = item.MinQuantity
		}
		pageData.Items = append(pageData.Items, entry)
	}
	return pageData, nil
}

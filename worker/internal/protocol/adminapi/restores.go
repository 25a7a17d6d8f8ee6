package adminapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"seckill/worker/internal/domain/sale"
)

// RestoreList lists each sale's latest restore incident, newest first.
type RestoreList struct {
	Restores []sale.Restore `json:"restores"`
}

// LostOrderPage is a page of the orders that a restore lost, by id. Next is zero on the last page.
type LostOrderPage struct {
	Orders []sale.LostOrder `json:"orders"`
	Next   sale.OrderID     `json:"next,omitzero"`
}

// ListRestores returns each sale's latest restore incident.
func (c *Client) ListRestores(ctx context.Context) (RestoreList, error) {
	return fetchJSON[RestoreList](ctx, c, http.MethodGet, "/v1/restores", nil)
}

// ListLostOrders fetches every page of a sale's lost orders.
func (c *Client) ListLostOrders(ctx context.Context, saleID string) (LostOrderPage, error) {
	combinedPage := LostOrderPage{Orders: []sale.LostOrder{}}
	for afterID := (sale.OrderID{}); ; {
		path := fmt.Sprintf("/v1/restores/%s/orders?limit=%d&after=%s", url.PathEscape(saleID), MaxPageSize, afterID)
		page, err := fetchJSON[LostOrderPage](ctx, c, http.MethodGet, path, nil)
		combinedPage.Orders, afterID = append(combinedPage.Orders, page.Orders...), page.Next
		if err != nil || afterID == (sale.OrderID{}) {
			return combinedPage, err
		}
	}
}

// DiscardRestore removes the incident and the lost orders of a sale that is not in the ledger.
func (c *Client) DiscardRestore(ctx context.Context, saleID string) error {
	_, err := c.CallEndpoint(ctx, http.MethodDelete, "/v1/restores/"+url.PathEscape(saleID), nil, nil)
	return err
}

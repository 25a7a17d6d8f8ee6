package adminapi

import (
	"context"
	"net/http"

	"seckill/worker/internal/domain/sale"
)

// ErasureRequest is the body that erases one buyer.
type ErasureRequest struct {
	Buyer string `json:"buyer"`
	// Force also erases the buyer id from sales that are not closed, and from the block list.
	Force bool `json:"force,omitempty"`
}

// BuyerErasure counts the erased rows, and lists where the buyer id is retained.
type BuyerErasure struct {
	Orders      int                 `json:"orders"`
	ListEntries int                 `json:"list_entries"`
	Retained    []RetainedReference `json:"kept"`
}

// RetainedReference is a sale or list that still contains the buyer id. Sale is empty for the block list.
type RetainedReference struct {
	Sale   string              `json:"sale,omitempty"`
	Reason sale.ErasureBlocker `json:"reason"`
}

// SaleErasure counts the orders, invitations and captchas that one call erased, and those that remain.
type SaleErasure struct {
	Erased    int `json:"erased"`
	Remaining int `json:"remaining"`
}

// EraseBuyer erases one buyer id wherever no sale.ErasureBlocker applies.
func (c *Client) EraseBuyer(ctx context.Context, request ErasureRequest) (BuyerErasure, error) {
	return fetchJSON[BuyerErasure](ctx, c, http.MethodPost, "/v1/buyers/erase", request)
}

// EraseSale erases a batch of a finished sale's buyer ids. Call it until Remaining is 0.
func (c *Client) EraseSale(ctx context.Context, id string) (SaleErasure, error) {
	return fetchJSON[SaleErasure](ctx, c, http.MethodPost, buildSalePath(id)+"/erase", nil)
}

// DeleteSale deletes a test sale.
func (c *Client) DeleteSale(ctx context.Context, id string) error {
	_, err := c.CallEndpoint(ctx, http.MethodDelete, buildSalePath(id), nil, nil)
	return err
}

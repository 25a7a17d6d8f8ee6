package adminapi

import (
	"context"
	"net/http"
)

// ResumeWebhooks ends the suspension that a 410 or a Retry-After from the shop's endpoint has caused.
func (c *Client) ResumeWebhooks(ctx context.Context) (WebhookStatus, error) {
	return fetchJSON[WebhookStatus](ctx, c, http.MethodPost, "/v1/webhooks/resume", nil)
}

// DisableSaleWebhooks stops the webhooks of a test sale permanently.
func (c *Client) DisableSaleWebhooks(ctx context.Context, saleID string) error {
	_, err := c.CallEndpoint(ctx, http.MethodDelete, buildSalePath(saleID)+"/webhooks", nil, nil)
	return err
}

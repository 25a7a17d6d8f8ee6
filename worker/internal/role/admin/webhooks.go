package admin

import (
	"context"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/webhook"
)

const maxListedFailures = 20

func (a *api) registerWebhookRoutes(routes *router.Router) {
	routes.GET("/v1/webhooks", handleJSON(a.getWebhookStatus))
	routes.POST("/v1/webhooks/resume", handleJSON(a.resumeWebhooks))
	routes.DELETE("/v1/sales/{sale}/webhooks", httpserver.AdaptHandler(a.disableSaleWebhooks))
}

func (a *api) resumeWebhooks(ctx context.Context, httpCtx *fasthttp.RequestCtx) (adminapi.WebhookStatus, error) {
	wasSuspended, err := a.database.Webhooks.ResumeWebhooks(ctx)
	if err != nil {
		return adminapi.WebhookStatus{}, err
	}
	setChangedHeader(httpCtx, wasSuspended)
	return a.getWebhookStatus(ctx, httpCtx)
}

func (a *api) disableSaleWebhooks(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	wasEnabled, err := a.database.Webhooks.DisableSaleWebhooks(ctx, getPathParam(httpCtx, "sale"))
	if err != nil {
		return err
	}
	setChangedHeader(httpCtx, wasEnabled)
	httpCtx.SetStatusCode(fasthttp.StatusNoContent)
	return nil
}

func (a *api) getWebhookStatus(ctx context.Context, _ *fasthttp.RequestCtx) (adminapi.WebhookStatus, error) {
	status, err := a.database.Webhooks.GetWebhookStatus(ctx, webhook.JobName, maxListedFailures)
	view := adminapi.WebhookStatus{
		State: adminapi.WebhooksOK, Backlog: status.Backlog, Retrying: status.Retrying,
		FailingSince: status.FailingSince, Failures: []adminapi.WebhookFailure{},
		Disabled: status.Gone, PausedUntil: status.PausedUntil,
	}
	for _, message := range status.LatestFailures {
		view.Failures = append(view.Failures, adminapi.WebhookFailure{
			Sale: message.Sale, Order: message.Order.ID, Version: message.Order.Version,
			Attempts: message.Attempts, Error: message.Error, NextAttemptAt: message.DueAt,
		})
	}
	if len(view.Failures) > 0 {
		view.LastError = view.Failures[0].Error
	}
	if status.Gone {
		view.LastError = "the endpoint returned 410 Gone; nothing is sent until `seckill webhooks --resume`," +
			" or until SECKILL_WEBHOOK_URL changes"
	}
	if view.LastError != "" || !view.FailingSince.IsZero() {
		view.State = adminapi.WebhooksFailing
	}
	if !status.Sending {
		view.State = adminapi.WebhooksOff
	}
	return view, err
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("webhooks", groupSales, "Show the status of webhook delivery.", &webhooksCommand{})
}

type webhooksCommand struct {
	Resume bool `help:"Resume delivery after the endpoint has responded with 410 or Retry-After."`

	apiCommand `embed:""`
}

func (*webhooksCommand) Help() string {
	return `Exits with 1 while deliveries fail.

Examples:

    seckill webhooks
    seckill webhooks --resume
    seckill webhooks --json | jq .backlog`
}

func (c *webhooksCommand) Run(ctx context.Context) error {
	if c.Resume {
		return c.resumeDelivery(ctx)
	}
	var status adminapi.WebhookStatus
	err := callAndPrint(c.apiCommand, writeWebhooks, func(api *adminapi.Client) (_ adminapi.WebhookStatus, err error) {
		status, err = api.GetWebhookStatus(ctx)
		return status, err
	})
	if err == nil && status.State == adminapi.WebhooksFailing {
		return errors.New("webhooks are failing")
	}
	return err
}

func (c *webhooksCommand) resumeDelivery(ctx context.Context) error {
	message := "Resumed. Run `seckill webhooks` to see whether the endpoint accepts the messages."
	writeResult := func(writer io.Writer, _ *adminapi.WebhookStatus) { fmt.Fprintln(writer, message) }
	return callAndPrint(c.apiCommand, writeResult, func(api *adminapi.Client) (adminapi.WebhookStatus, error) {
		status, err := api.GetWebhookStatus(ctx)
		if err != nil || (!status.Disabled && status.PausedUntil.IsZero()) {
			message = "Nothing changed: webhooks are neither disabled nor paused."
			return status, err
		}
		return api.ResumeWebhooks(ctx)
	})
}

func writeWebhooks(writer io.Writer, status *adminapi.WebhookStatus) {
	writeRow(writer, "State", status.State)
	writeRow(writer, "Not tried yet", status.Backlog)
	writeRow(writer, "To be repeated", status.Retrying)
	writeField(writer, "Failing since", status.FailingSince)
	writeField(writer, "Paused until", status.PausedUntil)
	if status.Disabled {
		writeRow(writer, "Disabled", status.LastError)
	}
	writeTableHeader(writer, len(status.Failures), "SALE\tORDER\tATTEMPTS\tNEXT\tERROR")
	for _, failure := range status.Failures {
		writeRow(writer, failure.Sale, failure.Order, failure.Attempts, failure.NextAttemptAt, failure.Error)
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
)

// deadline is an argument that is given as a timestamp with a UTC offset, or as a duration from now.
type deadline struct{ timestamp time.Time }

func (d *deadline) UnmarshalText(text []byte) (err error) {
	if duration, parseErr := time.ParseDuration(string(text)); parseErr == nil {
		d.timestamp = time.Now().Add(duration)
		return nil
	}
	d.timestamp, err = salefile.ParseTime(string(text))
	if err != nil {
		return fmt.Errorf("%w, or as a duration such as 15m", err)
	}
	return nil
}

// maxUnconfirmedExtension is how far ahead a hold's deadline may be set without confirmation.
const maxUnconfirmedExtension = 24 * time.Hour

// confirmExtension asks for confirmation of a deadline beyond maxUnconfirmedExtension. subject names the holds.
func (c confirmationFlags) confirmExtension(ctx context.Context, subject string, deadlineTime deadline) error {
	duration := time.Until(deadlineTime.timestamp)
	if duration <= maxUnconfirmedExtension {
		return nil
	}
	return c.confirmAction(ctx, fmt.Sprintf("keep %s until %s, which is %.1f days from now",
		subject, deadlineTime.timestamp.Format(time.RFC3339), duration.Hours()/24))
}

type saleRestockCommand struct {
	saleArguments `embed:""`
	ID            string `arg:"" help:"The item's id, or with --quota the quota's."`
	Units         int    `arg:"" help:"Number of units to add."`
	Quota         bool   `help:"Add to a shared quota instead of an item's own stock."`
}

func (*saleRestockCommand) Help() string {
	return `Each invocation adds the units exactly once, even if it retries its request.

Examples:

    seckill sale add-stock demo eu42 25
    seckill sale add-stock convention --quota sat 500`
}

func (c *saleRestockCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeSale, func(api *adminapi.Client) (adminapi.Sale, error) {
		if c.Quota {
			return api.AddQuotaStock(ctx, c.Sale, c.ID, c.Units)
		}
		return api.AddStock(ctx, c.Sale, c.ID, c.Units)
	})
}

type saleNoticeCommand struct {
	saleArguments `embed:""`
	Text          string `arg:"" help:"Up to 500 characters. An empty string removes the notice."`
}

func (*saleNoticeCommand) Help() string {
	return `Examples:

    seckill sale notice demo "Payments are slow. Your hold is safe."
    seckill sale notice demo ""`
}

func (c *saleNoticeCommand) Run(ctx context.Context) error {
	return c.sendControl(ctx, "notice", adminapi.Notice{Text: c.Text})
}

type saleExtendCommand struct {
	saleArguments     `embed:""`
	Until             deadline `arg:"" optional:"" help:"A duration from now, or a time with its offset from UTC."`
	Clear             bool     `help:"End the extension for new holds."`
	confirmationFlags `embed:""`
}

func (*saleExtendCommand) Help() string {
	return `No existing or new hold expires before <until>. An earlier time, or --clear, applies to new holds; no hold
is ever shortened. More than 24 hours needs confirmation. Exits with 1 if the extension changes nothing.

Examples:

    seckill sale extend demo 30m
    seckill sale extend demo 2027-03-01T14:00:00+08:00
    seckill sale extend demo --clear`
}

func (c *saleExtendCommand) Validate() error {
	if c.Clear != c.Until.timestamp.IsZero() {
		return errors.New("give either a time or --clear")
	}
	return nil
}

func (c *saleExtendCommand) Run(ctx context.Context) error {
	if c.Clear {
		return c.changeSale("the sale had no extension", func(api *adminapi.Client) (adminapi.Sale, error) {
			return api.ClearExtension(ctx, c.Sale)
		})
	}
	if err := c.confirmExtension(ctx, "every hold of sale "+quoteIfUnprintable(c.Sale), c.Until); err != nil {
		return err
	}
	var extendedSale adminapi.Sale
	err := callAndPrint(c.apiCommand, writeSale, func(api *adminapi.Client) (_ adminapi.Sale, err error) {
		extendedSale, err = api.ApplyControl(ctx, c.Sale, "extend", adminapi.Extension{ExpiresAt: c.Until.timestamp})
		return extendedSale, err
	})
	if err == nil && extendedSale.Unchanged {
		return fmt.Errorf("nothing changed: no hold would expire before %s", c.Until.timestamp.Format(time.RFC3339))
	}
	return err
}

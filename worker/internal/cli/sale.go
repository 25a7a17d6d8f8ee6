package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("sale", groupSales, "Create, inspect and control sales.", &saleCommand{})
}

type saleCommand struct {
	Apply    saleApplyCommand   `cmd:"" help:"Create or update a sale from a YAML or JSON file."`
	List     saleListCommand    `cmd:"" help:"List the sales, newest first."`
	Show     saleShowCommand    `cmd:"" help:"Show a sale and its stock."`
	Pause    saleControlCommand `cmd:"" help:"Stop new orders until 'resume'."`
	Resume   saleControlCommand `cmd:"" help:"Undo 'pause'."`
	Close    saleControlCommand `cmd:"" help:"Stop new orders permanently. Holds can still be paid."`
	AddStock saleRestockCommand `cmd:"" help:"Release more units of an item or quota immediately."`
	Notice   saleNoticeCommand  `cmd:"" help:"Show a notice on the sale page, also where it is already open."`
	Extend   saleExtendCommand  `cmd:"" help:"Extend the deadline of all holds."`
	Watch    saleWatchCommand   `cmd:"" help:"Print stock and request counts periodically."`
	Erase    saleEraseCommand   `cmd:"" help:"Erase the buyer ids of a finished sale."`
	Delete   saleDeleteCommand  `cmd:"" help:"Delete a test sale, or a sale that has no orders."`
}

func writeSale(writer io.Writer, s *adminapi.Sale) {
	fmt.Fprintf(writer, "Sale\t%s, revision %d\n", s.ID, s.Revision)
	writeRow(writer, "Title", s.Title)
	writeField(writer, "Test", s.Test)
	writeRow(writer, "State", s.State)
	writeRow(writer, "Opens", s.OpensAt)
	writeRow(writer, "Closes", s.ClosesAt)
	writeField(writer, "Draw", s.DrawAt)
	writeRow(writer, "Page", "/s/"+s.ID+" on the edge")
	writeField(writer, "Notice", s.Notice)
	writeField(writer, "Holds kept until", s.HoldsUntil)
	if s.MaxLineItems > 1 {
		writeRow(writer, "Line items", fmt.Sprint("up to ", s.MaxLineItems, " in one order"))
	}
	writeTableHeader(writer, len(s.Presales), "PRESALE\tOPENS\tUNITS\tMAX UNITS")
	for _, presale := range s.Presales {
		writeRow(writer, presale.ID, presale.OpensAt, presale.Units, formatOptional(presale.MaxUnits))
	}
	writeTableHeader(writer, len(s.Quotas), "QUOTA\tTOTAL\tRELEASED\tAVAILABLE\tHELD\tPAID\tWAITING\tNAME")
	for _, quota := range s.Quotas {
		writeRow(writer, quota.ID, quota.CountTotalStock(), quota.Released, quota.Available, quota.Held, quota.Paid,
			quota.Waiting+quota.Assured, quota.Name)
	}
	writeItems(writer, s)
}

func writeItems(out io.Writer, s *adminapi.Sale) {
	header := []any{"ITEM", "PRICE", "TOTAL", "RELEASED", "AVAILABLE", "HELD", "PAID", "WAITING"}
	hasQuotas := len(s.Quotas) > 0
	hasAddOns := slices.ContainsFunc(s.Items, func(item adminapi.Item) bool { return item.IsAddOn() })
	// writeCells omits the columns of the features that the sale does not use.
	writeCells := func(cells []any, quotas, requires, name string) {
		if hasQuotas {
			cells = append(cells, quotas)
		}
		if hasAddOns {
			cells = append(cells, requires)
		}
		writeRow(out, append(cells, name)...)
	}
	fmt.Fprintln(out)
	writeCells(header, "QUOTAS", "REQUIRES", "NAME")
	inventory := (&sale.Sale{Document: s.ToDocument()}).NewInventory()
	for _, item := range s.Items {
		cells := []any{
			item.ID, item.Price + " " + string(s.Currency), inventory.CountItemStock(item.ID), item.Released,
			item.Available, item.Held, item.Paid, item.Waiting + item.Assured,
		}
		quotas, requires := strings.Join(item.Quotas, ","), strings.Join(item.Requires, ",")
		writeCells(cells, formatOptional(quotas), formatOptional(requires), item.Name)
	}
}

type saleListCommand struct {
	apiCommand `embed:""`
}

func (*saleListCommand) Help() string {
	return `AVAILABLE is summed over the quotas and the items' own stock, and HELD and PAID over the items.

Example:

    seckill sale list --json | jq -r '.sales[] | select(.state == "open") | .id'`
}

func (c *saleListCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeSales, func(api *adminapi.Client) (list adminapi.SaleList, err error) {
		list.Sales, err = api.ListSales(ctx)
		return list, err
	})
}

func writeSales(writer io.Writer, list *adminapi.SaleList) {
	writeRow(writer, "SALE", "STATE", "OPENS", "AVAILABLE", "HELD", "PAID", "TITLE")
	for _, summary := range list.Sales {
		units := summary.SumUnits()
		writeRow(writer, summary.ID, summary.State, summary.OpensAt, units.Available, units.Held, units.Paid, summary.Title)
	}
}

// saleArguments holds the first argument and the flags of every command on one sale.
type saleArguments struct {
	Sale       string `arg:"" help:"The sale's id."`
	apiCommand `embed:""`
}

func (a saleArguments) sendControl(ctx context.Context, control string, body any) error {
	return a.changeSale("the sale was already in that state", func(api *adminapi.Client) (adminapi.Sale, error) {
		return api.ApplyControl(ctx, a.Sale, control, body)
	})
}

// changeSale prints the sale that write returns, and unchangedReason if write had no effect.
func (a saleArguments) changeSale(
	unchangedReason string, sendChange func(*adminapi.Client) (adminapi.Sale, error),
) error {
	return callAndPrint(a.apiCommand, writeSale, func(api *adminapi.Client) (adminapi.Sale, error) {
		currentSale, err := sendChange(api)
		if err == nil && currentSale.Unchanged {
			reportUnchanged(unchangedReason)
		}
		return currentSale, err
	})
}

type saleShowCommand struct {
	saleArguments `embed:""`
}

func (*saleShowCommand) Help() string {
	return `An item's TOTAL, RELEASED and AVAILABLE are the minimum over its quotas and its own stock.

Examples:

    seckill sale show demo
    seckill sale show demo --json > sale.json`
}

func (c *saleShowCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeSale, func(api *adminapi.Client) (adminapi.Sale, error) {
		return api.GetSale(ctx, c.Sale)
	})
}

// saleControlCommand implements "pause", "resume" and "close". The command's name is also the API's path segment.
type saleControlCommand struct {
	saleArguments `embed:""`
}

func (*saleControlCommand) Help() string {
	return `Examples:

    seckill sale pause demo
    seckill sale resume demo
    seckill sale close demo`
}

func (c *saleControlCommand) Run(ctx context.Context, kongCtx *kong.Context) error {
	return c.sendControl(ctx, kongCtx.Selected().Name, nil)
}

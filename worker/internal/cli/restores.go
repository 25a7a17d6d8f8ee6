package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("restores", groupSales, "List the orders lost by restoring a MySQL backup.", &restoresCommand{})
}

type restoresCommand struct {
	Sale    string `arg:"" optional:"" help:"List this sale's lost orders."`
	Discard bool   `help:"Delete the incident and the lost orders of a sale that the ledger lacks."`

	apiCommand `embed:""`
}

func (*restoresCommand) Help() string {
	return `A sale is paused when its ledger is found to be older than Redis. Repeat the lost payments and refunds,
lower the stock by the paid units that remain unrecorded, and resume the sale. Without a sale, exits with 1 while
an incident is open.

Examples:

    seckill restores
    seckill restores demo --json | jq '.orders[] | select(.state == "paid")'`
}

func (c *restoresCommand) Run(ctx context.Context) error {
	switch {
	case c.Discard:
		return c.discardIncident(ctx)
	case c.Sale != "":
		return callAndPrint(c.apiCommand, writeLostOrders, func(api *adminapi.Client) (adminapi.LostOrderPage, error) {
			return api.ListLostOrders(ctx, c.Sale)
		})
	}
	var list adminapi.RestoreList
	err := callAndPrint(c.apiCommand, writeRestores, func(api *adminapi.Client) (_ adminapi.RestoreList, err error) {
		list, err = api.ListRestores(ctx)
		return list, err
	})
	if err == nil && slices.ContainsFunc(list.Restores, func(restore sale.Restore) bool { return restore.Open }) {
		return errors.New("a restore incident is open; `seckill restores SALE` lists its lost orders")
	}
	return err
}

func (c *restoresCommand) discardIncident(ctx context.Context) error {
	if c.Sale == "" {
		return errors.New("--discard needs a sale's id")
	}
	client, err := c.newAdminClient()
	if err != nil {
		return err
	}
	return classifyError(client.DiscardRestore(ctx, c.Sale))
}

func writeRestores(writer io.Writer, list *adminapi.RestoreList) {
	if len(list.Restores) == 0 {
		fmt.Fprintln(writer, "No restore has been detected.")
		return
	}
	writeRow(writer, "SALE", "STATUS", "DETECTED", "LOST ORDERS", "UNRECORDED PAID UNITS")
	for _, restore := range list.Restores {
		status := "resumed"
		if restore.SaleMissing {
			status = "not in the ledger"
		} else if restore.Open {
			status = "paused"
		}
		var units []string
		for _, item := range slices.Sorted(maps.Keys(restore.UnrecordedPaidUnits)) {
			units = append(units, fmt.Sprint(item, ": ", restore.UnrecordedPaidUnits[item]))
		}
		writeRow(writer, restore.Sale, status, restore.DetectedAt, restore.LostOrderCount, strings.Join(units, ", "))
	}
}

func writeLostOrders(writer io.Writer, list *adminapi.LostOrderPage) {
	writeRow(writer, "ORDER", "BUYER", "ITEM", "QUANTITY", "TOTAL", "IN REDIS", "IN THE LEDGER")
	for _, order := range list.Orders {
		if order.LedgerState == "" {
			order.LedgerState = "missing"
		}
		items, units := summarizeLineItems(order.LineItems)
		writeRow(writer, order.ID, order.Buyer, items, units, order.Total, order.State, order.LedgerState)
	}
}

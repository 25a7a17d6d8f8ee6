package cli

import (
	"context"
	"fmt"
	"io"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("buyer", groupSales, "Look up or erase one buyer.", &buyerCommand{})
}

type buyerCommand struct {
	Show  buyerShowCommand  `cmd:"" help:"List a buyer's orders and their states."`
	Erase buyerEraseCommand `cmd:"" help:"Erase a buyer's id from every sale and list."`
}

type buyerArguments struct {
	Buyer      string `arg:"" help:"The buyer's id: an account id, an e-mail address or a phone number."`
	apiCommand `embed:""`
}

func (a *buyerArguments) Validate() error {
	if len(sale.ListBuyerSpellings(a.Buyer)) == 0 {
		return fmt.Errorf("a buyer's id is text of 1 to %d bytes", sale.MaxBuyerBytes)
	}
	return nil
}

type buyerShowCommand struct {
	buyerArguments `embed:""`
	Sale           []string `placeholder:"ID" help:"Search only these sales. All by default."`
}

func (*buyerShowCommand) Help() string {
	return `A request that the edge rejected, for example after the sell-out, creates no order.

Examples:

    seckill buyer show +8613800138000
    seckill buyer show alice --sale demo --json`
}

type buyerOrders struct {
	Orders []sale.OrderView `json:"orders"`
}

func (c *buyerShowCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeBuyerOrders, func(api *adminapi.Client) (buyerOrders, error) {
		result, ids := buyerOrders{[]sale.OrderView{}}, c.Sale
		if len(ids) == 0 {
			sales, err := api.ListSales(ctx)
			if err != nil {
				return result, err
			}
			for _, summary := range sales {
				ids = append(ids, summary.ID)
			}
		}
		for _, id := range ids {
			orders, err := findBuyerOrders(ctx, api, id, c.Buyer)
			if err != nil {
				return result, err
			}
			result.Orders = append(result.Orders, orders...)
		}
		return result, nil
	})
}

// findBuyerOrders returns a sale's orders under any of sale.ListBuyerSpellings(buyer).
func findBuyerOrders(ctx context.Context, api *adminapi.Client, saleID, buyer string) ([]sale.OrderView, error) {
	var orders []sale.OrderView
	for _, spelling := range sale.ListBuyerSpellings(buyer) {
		for afterVersion, hasMore := int64(0), true; hasMore; {
			page, err := api.ListOrders(ctx, saleID, afterVersion, spelling)
			if err != nil {
				return nil, err
			}
			orders = append(orders, page.Orders...)
			afterVersion, hasMore = page.Next, len(page.Orders) == adminapi.MaxPageSize
		}
	}
	return orders, nil
}

func writeBuyerOrders(writer io.Writer, result *buyerOrders) {
	if len(result.Orders) == 0 {
		fmt.Fprintln(writer,
			"This buyer has no orders. An account id's letter case and a phone number's leading + must match.")
		return
	}
	writeRow(writer, "SALE", "ORDER", "ITEM", "UNITS", "STATE", "REASON", "TOTAL", "CREATED")
	for _, o := range result.Orders {
		items, units := summarizeLineItems(o.LineItems)
		writeRow(writer, o.Sale, o.ID, items, units, o.State, o.Reason, o.Total+" "+string(o.Currency), o.CreatedAt)
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("order", groupSales, "Show, pay, cancel, refund or extend one order.", &orderCommand{})
}

type orderCommand struct {
	Show   orderShowCommand   `cmd:"" help:"Show an order."`
	Pay    orderPayCommand    `cmd:"" help:"Record a payment that the shop has received."`
	Cancel orderCancelCommand `cmd:"" help:"Cancel an order, and return its units to the stock."`
	Refund orderRefundCommand `cmd:"" help:"Return some units of a paid order to the stock."`
	Extend orderExtendCommand `cmd:"" help:"Extend the deadline of one hold."`
}

type orderArguments struct {
	Order      sale.OrderID `arg:"" help:"The order's id. 'seckill buyer show' finds it."`
	apiCommand `embed:""`
}

// changeOrder prints the order that write returns, and reports whether write changed it.
func (a orderArguments) changeOrder(
	ctx context.Context, sendChange func(*adminapi.Client) (sale.OrderView, error),
) (isChanged bool, err error) {
	err = callAndPrint(a.apiCommand, writeOrder, func(api *adminapi.Client) (sale.OrderView, error) {
		orderBefore, err := api.GetOrder(ctx, a.Order)
		if err != nil && !adminapi.HasStatus(err, http.StatusNotFound) {
			return orderBefore, err
		}
		orderAfter, err := sendChange(api)
		isChanged = orderAfter.Version != orderBefore.Version
		return orderAfter, err
	})
	return isChanged, err
}

func writeOrder(writer io.Writer, order *sale.OrderView) {
	writeRow(writer, "Order", order.ID)
	writeRow(writer, "Sale", order.Sale)
	writeField(writer, "Test", order.Test)
	writeRow(writer, "Buyer", order.Buyer)
	writeField(writer, "Item", order.Item)
	writeField(writer, "Quantity", order.Quantity)
	writeRow(writer, "State", order.State)
	writeField(writer, "Reason", order.Reason)
	writeField(writer, "Rejected item", order.RejectedItem)
	writeField(writer, "Presale", order.Presale)
	writeField(writer, "Rank", order.Rank)
	if order.Choice != nil {
		writeRow(writer, "Choice", fmt.Sprintf("%d (0 is the first)", *order.Choice))
	}
	writeField(writer, "Coupon", order.Coupon)
	writeField(writer, "Total", order.Total)
	writeField(writer, "Refunded", order.RefundedTotal)
	writeField(writer, "Currency", order.Currency)
	writeField(writer, "Reference", order.Reference)
	writeField(writer, "Expires", order.ExpiresAt)
	writeRow(writer, "Created", order.CreatedAt)
	writeRow(writer, "Changed", order.UpdatedAt)
	if len(order.LineItems) == 1 && order.RefundedTotal == "" {
		return
	}
	writeTableHeader(writer, len(order.LineItems), "ITEM\tQUANTITY\tREFUNDED\tUNIT PRICE\tTOTAL")
	for _, lineItem := range order.LineItems {
		writeRow(writer, lineItem.Item, lineItem.Quantity, lineItem.RefundedQuantity,
			formatOptional(lineItem.UnitPrice), formatOptional(lineItem.Total))
	}
}

// summarizeLineItems returns an order's item and unit cells for a table of orders, as in "pass + shirt" and
// "2 (1 refunded) + 1".
func summarizeLineItems(lineItems []sale.LineItemView) (items, units string) {
	itemParts, unitParts := make([]string, len(lineItems)), make([]string, len(lineItems))
	for i, lineItem := range lineItems {
		itemParts[i], unitParts[i] = lineItem.Item, strconv.Itoa(lineItem.Quantity)
		if lineItem.RefundedQuantity > 0 {
			unitParts[i] += fmt.Sprintf(" (%d refunded)", lineItem.RefundedQuantity)
		}
	}
	return strings.Join(itemParts, " + "), strings.Join(unitParts, " + ")
}

type orderShowCommand struct {
	orderArguments `embed:""`
}

func (*orderShowCommand) Help() string {
	return `Example:

    seckill order show 01a3c9f07b2e4d61a0c85e19f3b7d204 --json | jq -r .state`
}

func (c *orderShowCommand) Run(ctx context.Context) error {
	return callAndPrint(c.apiCommand, writeOrder, func(api *adminapi.Client) (sale.OrderView, error) {
		return api.GetOrder(ctx, c.Order)
	})
}

type orderPayCommand struct {
	orderArguments `embed:""`
	Reference      string `arg:"" help:"The payment's id at the shop or its provider."`
}

func (*orderPayCommand) Help() string {
	return `Exit status 1 means that the payment is rejected: void or refund it. After status 2, repeat the command
with the same reference.

Example:

    seckill order pay 01a3c9f07b2e4d61a0c85e19f3b7d204 transfer-8812`
}

func (c *orderPayCommand) Run(ctx context.Context) error {
	isChanged, err := c.changeOrder(ctx, func(api *adminapi.Client) (sale.OrderView, error) {
		return api.PayOrder(ctx, c.Order, c.Reference)
	})
	if err == nil && !isChanged {
		reportUnchanged("the payment was already recorded")
	}
	return err
}

type orderCancelCommand struct {
	orderArguments `embed:""`
	Refund         bool `help:"Also cancel a paid order. The shop must refund the payment itself."`
}

func (*orderCancelCommand) Help() string {
	return `Examples:

    seckill order cancel 01a3c9f07b2e4d61a0c85e19f3b7d204
    seckill order cancel 01a3c9f07b2e4d61a0c85e19f3b7d204 --refund`
}

func (c *orderCancelCommand) Run(ctx context.Context) error {
	isChanged, err := c.changeOrder(ctx, func(api *adminapi.Client) (sale.OrderView, error) {
		order, err := api.CancelOrder(ctx, c.Order, c.Refund)
		if problem, isProblem := errors.AsType[*adminapi.Problem](err); isProblem {
			problem.Detail = strings.Replace(problem.Detail, `{"refund": true}`, "--refund", 1)
		}
		return order, err
	})
	if err == nil && !isChanged {
		reportUnchanged("the order had already ended")
	}
	return err
}

// lineItemArgument is an argument of the form ITEM or ITEM=QUANTITY.
type lineItemArgument sale.ItemQuantity

func (l *lineItemArgument) UnmarshalText(text []byte) (err error) {
	item, quantity, hasQuantity := strings.Cut(string(text), "=")
	l.Item, l.Quantity = item, 1
	if hasQuantity {
		l.Quantity, err = strconv.Atoi(quantity)
	}
	if err != nil || l.Quantity < 1 {
		return fmt.Errorf("must be ITEM or ITEM=QUANTITY with a quantity of 1 or more, got %.80q", text)
	}
	return nil
}

type orderRefundCommand struct {
	orderArguments `embed:""`
	Reference      string             `arg:"" help:"The refund's id at the shop or its provider."`
	LineItems      []lineItemArgument `arg:"" help:"ITEM for one unit, or ITEM=QUANTITY."`
}

func (*orderRefundCommand) Help() string {
	return `The shop must return the money itself: the amount by which Refunded increases. Refunding the last unit
cancels the order. After status 2, repeat the command with the same reference.

Example:

    seckill order refund 01a3c9f07b2e4d61a0c85e19f3b7d204 refund-17 weekend=2 shirt`
}

func (c *orderRefundCommand) Run(ctx context.Context) error {
	refund := sale.Refund{Reference: c.Reference}
	for _, lineItem := range c.LineItems {
		refund.LineItems = append(refund.LineItems, sale.ItemQuantity(lineItem))
	}
	isChanged, err := c.changeOrder(ctx, func(api *adminapi.Client) (sale.OrderView, error) {
		return api.RefundOrder(ctx, c.Order, refund)
	})
	if err == nil && !isChanged {
		reportUnchanged("the refund was already recorded")
	}
	return err
}

type orderExtendCommand struct {
	orderArguments    `embed:""`
	Until             deadline `arg:"" help:"A duration from now, or a time with its offset from UTC."`
	confirmationFlags `embed:""`
}

func (*orderExtendCommand) Help() string {
	return `It never shortens a hold, and exits with 1 if it changes nothing. More than 24 hours needs confirmation.

Example:

    seckill order extend 01a3c9f07b2e4d61a0c85e19f3b7d204 15m`
}

func (c *orderExtendCommand) Run(ctx context.Context) error {
	if err := c.confirmExtension(ctx, "the hold of order "+c.Order.String(), c.Until); err != nil {
		return err
	}
	isChanged, err := c.changeOrder(ctx, func(api *adminapi.Client) (sale.OrderView, error) {
		return api.ExtendHold(ctx, c.Order, c.Until.timestamp)
	})
	if err == nil && !isChanged {
		return errors.New("nothing changed: the hold already lasts at least that long")
	}
	return err
}

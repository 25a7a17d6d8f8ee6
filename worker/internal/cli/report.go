package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("report", groupSales, "Print a sale's funnel, rejections, stock and actions.", &reportCommand{})
}

type reportCommand struct {
	saleArguments `embed:""`
}

func (*reportCommand) Help() string {
	return `Reads every order. Exits with 1 if an item's or quota's unit counts do not sum to its stock.

Examples:

    seckill report demo
    seckill report demo --json | jq .funnel`
}

func (c *reportCommand) Run(ctx context.Context) error {
	var report adminapi.Report
	err := callAndPrint(c.apiCommand, writeReport, func(api *adminapi.Client) (_ adminapi.Report, err error) {
		defer newProgress(-1, "Reading the orders").Close()
		report, err = api.GetReport(ctx, c.Sale)
		return report, err
	})
	if err == nil && !report.Balanced {
		return errors.New("the stock counts are inconsistent; run `seckill audit` for the differences")
	}
	return err
}

func convertMillisToDuration(millis int64) time.Duration {
	return time.Duration(millis) * time.Millisecond
}

func writeReport(writer io.Writer, report *adminapi.Report) {
	writeRow(writer, "Sale", report.Sale)
	writeRow(writer, "Title", report.Title)
	writeRow(writer, "State", report.State)
	writeRow(writer, "Revenue", report.Revenue+" "+string(report.Currency))
	hasRefunds := slices.ContainsFunc(report.Items, func(item adminapi.ReportItem) bool { return item.RefundedUnits > 0 })
	if hasRefunds {
		writeRow(writer, "Refunds", report.Refunds+" "+string(report.Currency)+", not included in the revenue")
	}
	writeField(writer, "First order", report.FirstOrderAt)
	if report.TimeToSellOutMillis != nil {
		writeRow(writer, "Time to sell out", convertMillisToDuration(*report.TimeToSellOutMillis))
	}
	if timeToPay := report.PaymentLatency; timeToPay != nil {
		fmt.Fprintf(writer, "Time to pay\tmedian %s, 90%% within %s, longest %s\n",
			convertMillisToDuration(timeToPay.MedianMillis), convertMillisToDuration(timeToPay.P90Millis),
			convertMillisToDuration(timeToPay.MaxMillis))
	}
	fmt.Fprint(writer, "\nPAGE VIEWS\tBUY REQUESTS\tORDERS\tHOLDS\tPAID\n")
	funnel := report.Funnel
	writeRow(writer, funnel.PageViews, funnel.BuyRequests, funnel.Orders, funnel.Holds, funnel.Paid)
	writeTableHeader(writer, len(report.Rejections), "REFUSED BY\tREASON\tCOUNT")
	for _, rejection := range report.Rejections {
		writeRow(writer, rejection.Source, rejection.Reason, rejection.Count)
	}
	writeTableHeader(writer, len(report.Outcomes), "STATE\tREASON\tORDERS")
	for _, outcome := range report.Outcomes {
		writeRow(writer, outcome.State, outcome.Reason, outcome.Orders)
	}
	writeStockEquations(writer, report, hasRefunds)
	writeTableHeader(writer, len(report.Actions), "AT\tOPERATOR\tFROM\tACTION\tDETAIL")
	for _, action := range report.Actions {
		writeRow(writer, action.At, action.Operator, action.Address, action.Action, action.Detail)
	}
}

func writeStockEquations(out io.Writer, report *adminapi.Report, hasRefunds bool) {
	const equationColumns = "\tSTOCK\t= UNRELEASED\t+ AVAILABLE\t+ ASSURED\t+ HELD\t+ PAID\tADDS UP"
	listCells := func(s adminapi.ReportStock) []any {
		return []any{s.ID, s.Stock, s.Unreleased, s.Available, s.Assured, s.Held, s.Paid, s.Balanced}
	}
	writeTableHeader(out, len(report.Quotas), "QUOTA"+equationColumns)
	for _, quota := range report.Quotas {
		writeRow(out, listCells(quota)...)
	}
	itemColumns := "ITEM" + equationColumns + "\tREVENUE"
	if hasRefunds {
		itemColumns += "\tREFUNDED UNITS\tREFUNDS"
	}
	writeTableHeader(out, len(report.Items), itemColumns)
	for _, item := range report.Items {
		cells := append(listCells(item.ReportStock), item.Revenue)
		if item.Stock == 0 && len(item.Quotas) > 0 {
			copy(cells[1:], []any{"-", "-", "-"}) // these terms are in the equations of the item's quotas
		}
		if hasRefunds {
			cells = append(cells, item.RefundedUnits, item.Refunds)
		}
		writeRow(out, cells...)
	}
}

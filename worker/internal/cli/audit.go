package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"seckill/worker/internal/domain/sale"
)

func init() {
	registerCommand("audit", groupSales, "Check a sale's consistency in MySQL and Redis.", &auditCommand{})
}

type auditCommand struct {
	Sale   string `arg:"" help:"The sale's id."`
	Repair bool   `help:"If Redis differs, rebuild it from MySQL. Purchases get a retryable error meanwhile."`

	outputSettings      `embed:""`
	adminClientSettings `embed:""`
}

func (*auditCommand) Help() string {
	return `Safe to run during a sale. Exits with 0 if the audit passes, with 1 if it fails or the sale does not
exist, and with 2 if the result is unknown: the admin API is unavailable, or Redis cannot be compared.

Examples:

    seckill audit demo
    seckill audit demo --repair`
}

func (c *auditCommand) Run(ctx context.Context) error {
	client, err := c.newAdminClient()
	if err != nil {
		return err
	}
	audit, err := client.AuditSale(ctx, c.Sale)
	var repairedDifferences []string
	if err == nil && audit.Status == sale.AuditDiffers && !audit.Restored && c.Repair {
		repairedDifferences = audit.Differences
		audit, err = client.RepairSale(ctx, c.Sale)
	}
	if err != nil {
		return classifyError(err)
	}
	err = c.printResult(audit, func(writer *tabwriter.Writer) {
		if len(repairedDifferences) > 0 {
			differences := strings.Join(repairedDifferences, "\n  ")
			fmt.Fprintf(writer, "Rebuilt Redis from the ledger, because:\n  %s\n\n", differences)
		}
		writeAudit(writer, &audit)
	})
	if err == nil && audit.Status == sale.AuditUnknown {
		message := "the result is unknown: the ledger's own checks pass, but " + audit.UnknownReason
		return inconclusiveError{errors.New(message)}
	}
	if err == nil && !audit.OK {
		return errors.New("the audit failed:\n" + strings.Join(audit.Differences, "\n"))
	}
	return err
}

func writeAudit(writer io.Writer, audit *sale.Audit) {
	if len(audit.Quotas) > 0 {
		writeAuditCounts(writer, "QUOTA", audit.Quotas)
		fmt.Fprintln(writer)
	}
	writeAuditCounts(writer, "ITEM", audit.Items)
	if audit.OK {
		fmt.Fprintf(writer, "\nThe audit passed. Orders: %d.\n", audit.OrderCount)
	}
}

func writeAuditCounts(out io.Writer, idColumn string, rows []sale.AuditItem) {
	fmt.Fprint(out, idColumn, "\tRELEASED\tHELD\tPAID\tREDIS TAKEN\tREDIS PAID\tREDIS QUEUED\n")
	for _, row := range rows {
		redisCells := "-\t-\t-"
		if counts := row.Redis; counts != nil {
			redisCells = fmt.Sprintf("%d\t%d\t%d", counts.Taken, counts.Paid, counts.Queued)
		}
		fmt.Fprintf(out, "%s\t%d\t%d\t%d\t%s\n", row.ID, row.Released, row.Held, row.Paid, redisCells)
	}
}

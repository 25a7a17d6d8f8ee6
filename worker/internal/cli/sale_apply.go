package cli

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"text/tabwriter"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
)

type saleApplyCommand struct {
	File   string `arg:"" help:"The sale document plus an id, or - for standard input."`
	Check  bool   `xor:"mode" help:"Only validate the file, without a server. With --json, print the parsed sale."`
	DryRun bool   `xor:"mode" help:"Print the changes without applying them."`

	confirmationFlags `embed:""`
	apiCommand        `embed:""`
}

func (*saleApplyCommand) Help() string {
	return `Prints the fields that change. Needs confirmation, or --yes, if the change closes the sale, runs its draw
or reopens it. A file that would remove units that 'add-stock' added is rejected, also with --yes. Applying a
file never undoes a pause or a close.
Exits with 1 if the file is rejected, and with 2 if the admin API is unavailable.

A minimal file:

    id: trail-runner-2
    title: Trail Runner 2
    opens_at: 2027-03-01T12:00:00+08:00
    closes_at: 2027-03-01T18:00:00+08:00
    currency: EUR
    items:
      - {id: eu42, name: EU 42, price: 129.00, stock: 100}

Examples:

    seckill sale apply --check sale.yaml
    seckill sale apply --dry-run sale.yaml
    seckill sale apply sale.yaml
    seckill sale show trail-runner-2 --json > sale.json`
}

func (c *saleApplyCommand) Run(ctx context.Context) error {
	id, doc, err := readSaleFile(c.File)
	if err != nil {
		return err
	}
	if c.Check {
		return c.printResult(struct {
			ID string `json:"id"`
			*sale.Document
		}{id, doc}, func(writer *tabwriter.Writer) { fmt.Fprintf(writer, "Sale %s is valid.\n", id) })
	}
	client, err := c.newAdminClient()
	if err != nil {
		return err
	}
	plan, err := client.PlanSale(ctx, id, doc)
	if err != nil {
		return classifyError(err)
	}
	if c.DryRun {
		return c.printResult(plan, func(writer *tabwriter.Writer) { writeDryRun(writer, plan) })
	}
	if err := c.confirmPlan(ctx, id, plan); err != nil {
		return err
	}
	appliedSale, err := client.ApplyPlan(ctx, id, doc, plan)
	if adminapi.HasStatus(err, http.StatusPreconditionFailed) {
		return fmt.Errorf("nothing was changed: sale %s was edited during this command; run it again", id)
	} else if err != nil {
		return classifyError(err)
	}
	return c.printResult(appliedSale, func(writer *tabwriter.Writer) {
		fmt.Fprintf(writer, "%s\n\n", summarizePlan(plan, "Created the sale.", "Updated the sale."))
		writeSale(writer, &appliedSale)
	})
}

// confirmPlan prints the changes, and asks for confirmation if they have irreversible effects.
func (c *saleApplyCommand) confirmPlan(ctx context.Context, saleID string, plan adminapi.Plan) error {
	writer := os.Stdout
	if c.JSON {
		writer = os.Stderr
	}
	writeChanges(writer, plan)
	if len(plan.Effects) == 0 {
		return nil
	}
	messages := make([]string, len(plan.Effects))
	for i, effect := range plan.Effects {
		messages[i] = effect.Message
	}
	return c.confirmAction(ctx, fmt.Sprintf("edit sale %s (%s)", saleID, quoteIfUnprintable(strings.Join(messages, "; "))))
}

func summarizePlan(plan adminapi.Plan, createdMessage, updatedMessage string) string {
	switch {
	case plan.Created:
		return createdMessage
	case len(plan.Changes) > 0:
		return updatedMessage
	default:
		return "The sale is up to date."
	}
}

func writeDryRun(writer io.Writer, plan adminapi.Plan) {
	writeChanges(writer, plan)
	for _, effect := range plan.Effects {
		fmt.Fprintf(writer, "Needs confirmation: %s.\n", quoteIfUnprintable(effect.Message))
	}
	fmt.Fprintln(writer, summarizePlan(plan, "Dry run: the sale would be created.", "Dry run: nothing was changed."))
}

func writeChanges(writer io.Writer, plan adminapi.Plan) {
	for _, change := range plan.Changes {
		fmt.Fprintf(writer, "%s: %s -> %s\n",
			quoteIfUnprintable(change.Field), formatValue(change.From), formatValue(change.To))
	}
}

// formatValue returns a field's JSON value without HTML escapes, and safe for a terminal.
func formatValue(value jsontext.Value) string {
	if len(value) == 0 {
		return "(none)"
	}
	_ = value.Format() // the client has already parsed it
	return escapeJSONForTerminal(string(value))
}

func readSaleFile(path string) (id string, doc *sale.Document, err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return "", nil, err
		}
		defer file.Close()
	}
	text, err := io.ReadAll(io.LimitReader(file, salefile.MaxBytes+1))
	if err != nil {
		return "", nil, err
	}
	id, doc, err = salefile.ParseSale(text, "")
	if validationErr, ok := errors.AsType[sale.ValidationError](err); ok {
		lines := []string{file.Name() + " is not a valid sale:"}
		for _, fieldError := range validationErr {
			lines = append(lines, fieldError.Field+": "+fieldError.Message)
		}
		return "", nil, errors.New(strings.Join(lines, "\n"))
	}
	return id, doc, err
}

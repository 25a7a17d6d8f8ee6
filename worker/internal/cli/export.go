package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/text/transform"

	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("export", groupSales, "Write all orders of a sale as CSV or NDJSON.", &exportCommand{})
}

type exportCommand struct {
	Sale   string `arg:"" help:"The sale's id."`
	Output string `short:"o" placeholder:"FILE" help:"Output file, created atomically. Standard output by default."`
	Format string `enum:"csv,ndjson," default:"" placeholder:"csv|ndjson" help:"${export_format_help}"`

	adminClientSettings `embed:""`
}

func (*exportCommand) Help() string {
	return `CSV is for spreadsheets: text that one would evaluate, round or convert to a date gets a leading
apostrophe. It has one row for each line item, with that line item's quantities and amounts. NDJSON has one
line for each order, and preserves every value exactly. Exits with 2 if the export is incomplete.

Examples:

    seckill export demo -o orders.csv
    seckill export demo --format ndjson | jq 'select(.state == "paid")'`
}

func (c *exportCommand) getFormat() string {
	switch extension := strings.ToLower(filepath.Ext(c.Output)); {
	case c.Format != "":
		return c.Format
	case extension == ".ndjson" || extension == ".jsonl":
		return adminapi.NDJSON
	}
	return adminapi.CSV
}

func (c *exportCommand) Run(ctx context.Context) error {
	client, err := c.newAdminClient()
	if err != nil {
		return err
	}
	writeOrders := func(writer io.Writer) error {
		return classifyError(client.ExportOrders(ctx, c.Sale, c.getFormat(), writer))
	}
	if c.Output == "" || c.Output == "-" {
		if isTerminal(os.Stdout) {
			return writeOrders(transform.NewWriter(os.Stdout, terminalSanitizer))
		}
		return writeOrders(os.Stdout)
	}
	// The rename below would replace a device or a pipe, not write to it.
	if fileInfo, err := os.Stat(c.Output); err == nil && !fileInfo.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; omit --output, and redirect standard output", c.Output)
	}
	temporaryFile, err := os.CreateTemp(filepath.Dir(c.Output), filepath.Base(c.Output)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(temporaryFile.Name())
	progress := progressbar.DefaultBytesSilent(-1)
	if isTerminal(os.Stderr) {
		progress = progressbar.DefaultBytes(-1, c.Output)
	}
	defer progress.Close()
	if err := errors.Join(writeOrders(io.MultiWriter(temporaryFile, progress)), temporaryFile.Close()); err != nil {
		return err
	}
	return os.Rename(temporaryFile.Name(), c.Output)
}

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

func init() {
	registerCommand("draw", groupSales, "Verify a published draw, or supply its public random value.", &drawCommand{})
}

type drawCommand struct {
	Verify drawVerifyCommand `cmd:"" help:"Recompute a draw's ranking from its published file alone."`
	Supply drawSupplyCommand `cmd:"" help:"Supply the public random value that the sale's draw_beacon names."`
}

type drawVerifyCommand struct {
	File       *os.File `arg:"" help:"The file from the edge's /v1/sales/SALE/draw, or - for standard input."`
	Commitment string   `placeholder:"HEX" help:"The commitment published before the draw, which the file must match."`
	Entry      []string `placeholder:"ID" help:"Also show the ranks of these entries."`
	Top        uint     `default:"10" help:"Number of top ranks to show. --json prints all."`

	outputSettings `embed:""`
}

func (*drawVerifyCommand) Help() string {
	return `Needs no server. Exits with 0 if the file is consistent, and otherwise with 1.

Examples:

    curl -o draw.json https://drop.example/v1/sales/trail-runner/draw
    seckill draw verify draw.json --entry 01a2e3c4d5f60718293a4b5c6d7e8f90`
}

func (c *drawVerifyCommand) Run() error {
	defer c.File.Close()
	var file sale.DrawFile
	decoder := json.NewDecoder(transform.NewReader(c.File, unicode.BOMOverride(transform.Nop)))
	if err := decoder.Decode(&file); err != nil {
		return fmt.Errorf("%s is not a complete draw file: %w", c.File.Name(), err)
	}
	ranking, err := file.VerifyRanking()
	if err != nil {
		return err
	}
	if c.Commitment != "" && !strings.EqualFold(c.Commitment, file.Commitment) {
		return fmt.Errorf("the file's commitment is %s, which differs from --commitment", file.Commitment)
	}
	var shownIndexes []int
	for i := range min(int(c.Top), len(ranking)) {
		shownIndexes = append(shownIndexes, i)
	}
	for _, entry := range c.Entry {
		id, err := sale.ParseOrderID(entry)
		if err != nil {
			return err
		}
		index := slices.Index(ranking, id)
		if index < 0 {
			return fmt.Errorf("entry %s is not in the draw", id)
		}
		shownIndexes = append(shownIndexes, index)
	}
	return c.printResult(struct {
		sale.DrawRecord
		Ranking []sale.OrderID `json:"ranking"`
	}{file.DrawRecord, ranking}, func(writer *tabwriter.Writer) {
		fmt.Fprintf(writer, "The draw of %q is valid.\n\n", file.Sale)
		fmt.Fprintf(writer, "Entries\t%d\nCommitment\t%s\n", len(ranking), file.Commitment)
		if file.Beacon != "" {
			fmt.Fprintf(writer, "Beacon\t%q\nValue\t%q; check it against the beacon yourself\n", file.Beacon, file.Value)
		}
		fmt.Fprint(writer, "\nRANK\tENTRY\n")
		for _, i := range slices.Compact(slices.Sorted(slices.Values(shownIndexes))) {
			fmt.Fprintf(writer, "%d\t%s\n", i+1, ranking[i])
		}
	})
}

type drawSupplyCommand struct {
	Sale  string `arg:"" help:"The sale's id."`
	Value string `arg:"" help:"The value, exactly as the beacon published it. It cannot be changed."`

	outputSettings      `embed:""`
	adminClientSettings `embed:""`
}

func (*drawSupplyCommand) Help() string {
	return `Example:

    seckill draw supply trail-runner 8d1f0c52e7b94a36`
}

func (c *drawSupplyCommand) Run(ctx context.Context) error {
	client, err := c.newAdminClient()
	if err != nil {
		return err
	}
	s, err := client.ApplyControl(ctx, c.Sale, "draw", adminapi.DrawValue{Value: c.Value})
	if err != nil {
		return classifyError(err)
	}
	if s.Unchanged {
		reportUnchanged("the draw already had this value")
	}
	return c.printResult(s, func(writer *tabwriter.Writer) {
		fmt.Fprintf(writer, "The draw of %s has its value.\n", s.ID)
	})
}

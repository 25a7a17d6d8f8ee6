package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/listfile"
)

// importBatchSize keeps a request within the admin API's body limit, even if JSON escapes every byte.
const importBatchSize = 3000

type listImportCommand struct {
	listArguments  `embed:""`
	File           string `arg:"" help:"Text, CSV or JSON Lines, or - for standard input."`
	Column         string `placeholder:"NAME|N" help:"The column with the values, by its name or its number from 1."`
	Header         *bool  `negatable:"" help:"Whether the file has a header. Detected by default."`
	Remove         bool   `help:"Remove the file's values from the list instead."`
	IncludePrivate bool   `help:"Also block the file's private and loopback ranges."`
	Check          bool   `xor:"preview" help:"Only show how the file is parsed, without a server."`
	DryRun         bool   `xor:"preview" help:"Only show the column, sample entries, and the number of changes."`
	listTermFlags  `embed:""`
}

func (*listImportCommand) Help() string {
	return `The file has one value on each line, or a header such as buyer,expires_at,note.
If the column is ambiguous, the columns are listed and nothing is imported.
Exits with 1 if lines were rejected; the valid lines are still imported. Repeating an import is safe.

Example:

    seckill list import invite demo members.csv --dry-run`
}

func (c *listImportCommand) Run(ctx context.Context) error {
	entries, report, err := c.readEntries()
	if err != nil {
		return err
	}
	result := struct {
		adminapi.ListFileReport
		*accesslist.ListCounts
		Entries []accesslist.ListEntry `json:"entries,omitempty"`
	}{ListFileReport: report}
	if c.Check {
		result.Entries = entries
	} else {
		result.ListCounts, err = c.sendEntries(ctx, entries)
		if err != nil {
			return err
		}
	}
	err = c.printResult(result, func(writer *tabwriter.Writer) {
		printFileLayout(writer, report)
		if c.Check {
			printEntries(writer, entries)
		} else if c.DryRun {
			printEntries(writer, report.Samples)
		}
		printFileSummary(writer, report)
		if !c.Check {
			c.printCounts(writer, *result.ListCounts)
		}
	})
	if err == nil && report.RejectedCount > 0 {
		return fmt.Errorf("not every line of %s is an entry; line %d is the first that is not: %s",
			c.File, report.RejectedLines[0].Line, report.RejectedLines[0].Reason)
	}
	return err
}

func printFileLayout(writer io.Writer, report adminapi.ListFileReport) {
	printColumn := func(label string, number int) {
		switch {
		case number == 0:
		case report.Columns[number-1].Name == "":
			fmt.Fprintf(writer, "%s: column %d.\n", label, number)
		default:
			fmt.Fprintf(writer, "%s: column %d, %q.\n", label, number, report.Columns[number-1].Name)
		}
	}
	printColumn("Values", report.Column)
	printColumn("Expiries", report.ExpiryColumn)
	printColumn("Notes", report.NoteColumn)
	if report.HeaderLine > 1 {
		fmt.Fprintf(writer, "The header is on line %d; the lines above it were skipped.\n", report.HeaderLine)
	} else if report.HeaderLine == 1 && report.Column == 0 {
		fmt.Fprintf(writer, "Line 1, %q, is the header.\n", report.Columns[0].Name)
	}
}

func printFileSummary(w io.Writer, report adminapi.ListFileReport) {
	for _, line := range slices.Concat(report.RejectedLines, report.SkippedRanges) {
		fmt.Fprintf(w, "line %d: %q: %s\n", line.Line, line.Text, line.Reason)
	}
	if report.SkippedCount > 0 {
		fmt.Fprintf(w, "Private or loopback ranges left out: %d. --include-private blocks them too.\n", report.SkippedCount)
	}
	if report.TruncatedNotes > 0 {
		fmt.Fprintf(w, "Notes truncated to %d bytes: %d.\n", accesslist.MaxNoteBytes, report.TruncatedNotes)
	}
	fmt.Fprintf(w, "Entries read: %d. Lines refused: %d.\n", report.AcceptedCount, report.RejectedCount)
}

func (c *listImportCommand) printCounts(w *tabwriter.Writer, counts accesslist.ListCounts) {
	if c.DryRun {
		fmt.Fprint(w, "Dry run; nothing was stored. ")
	}
	if c.Remove {
		fmt.Fprintf(w, "Entries removed: %d. Not on the list: %d.\n", counts.Removed, counts.Unchanged)
	} else {
		fmt.Fprintf(w, "Entries added: %d. Updated: %d. Unchanged: %d.\n", counts.Added, counts.Updated, counts.Unchanged)
	}
	printKeptEntries(w, counts)
}

func (c *listImportCommand) readEntries() (entries []accesslist.ListEntry, report adminapi.ListFileReport, err error) {
	list, err := c.parseList()
	if err != nil {
		return nil, report, err
	}
	location, err := c.loadLocation()
	if err != nil {
		return nil, report, err
	}
	file := os.Stdin
	if c.File != "-" {
		file, err = os.Open(c.File)
		if err != nil {
			return nil, report, err
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, listfile.MaxBytes+1))
	if err != nil {
		return nil, report, err
	}
	entries, report, err = listfile.ReadEntries(content, list, listfile.Options{
		Column:         c.Column,
		HasHeader:      c.Header,
		Remove:         c.Remove,
		IncludePrivate: c.IncludePrivate,
		Location:       location,
		Now:            time.Now(),
	})
	if report.ColumnRequired {
		err = newColumnError(report)
	}
	return entries, report, err
}

func newColumnError(report adminapi.ListFileReport) error {
	var table strings.Builder
	writer := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprint(writer, "COLUMN\tNAME\tSAMPLES")
	for _, column := range report.Columns {
		samples := quoteIfUnprintable(strings.Join(column.Samples, ", "))
		fmt.Fprintf(writer, "\n%d\t%s\t%s", column.Number, quoteIfUnprintable(column.Name), samples)
	}
	_ = writer.Flush() // a strings.Builder does not fail
	return fmt.Errorf("nothing was imported: %s. Pass --column with one of these:\n%s", report.ColumnReason, &table)
}

func (c *listImportCommand) sendEntries(
	ctx context.Context, entries []accesslist.ListEntry,
) (*accesslist.ListCounts, error) {
	list, client, err := c.resolveListAndClient()
	if err != nil {
		return nil, err
	}
	// Deduplicate, so that each value is counted once, and sort, because MySQL inserts much faster in index order.
	entries = accesslist.CompactEntries(entries)
	progress := progressbar.DefaultSilent(-1)
	if term.IsTerminal(int(os.Stderr.Fd())) && len(entries) > importBatchSize {
		progress = progressbar.Default(int64(len(entries)), c.File)
	}
	defer progress.Exit() //nolint:errcheck // a rendering error does not affect the import
	options := adminapi.ListEditOptions{
		Overwrite: c.getOverwrite(accesslist.OverwriteNone), Exact: true, DryRun: c.DryRun,
	}
	counts, sentCount := accesslist.NewListCounts(), 0
	for batch := range slices.Chunk(entries, importBatchSize) {
		batchCounts, err := client.EditListWithCounts(ctx, list, newListEdit(batch, c.Remove), options)
		if err != nil {
			return nil, classifyError(fmt.Errorf("after %d of %d entries: %w", sentCount, len(entries), err))
		}
		counts.AddCounts(batchCounts)
		sentCount += len(batch)
		_ = progress.Set(sentCount)
	}
	return &counts, nil
}

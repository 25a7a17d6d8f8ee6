package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/listfile"
)

func init() {
	registerCommand("list", groupSales, "Block, allow and invite buyers and addresses.", &listCommand{})
}

type listCommand struct {
	Add    listAddCommand    `cmd:"" help:"Add values to a list, or extend their expiry."`
	Remove listRemoveCommand `cmd:"" help:"Remove values from a list."`
	Show   listShowCommand   `cmd:"" help:"Show a list's entries."`
	Import listImportCommand `cmd:"" help:"Add the entries of a text, CSV or JSON Lines file."`
}

func (*listCommand) Help() string {
	return `A change reaches every edge within a second.

Examples:

    seckill list add block ip 203.0.113.0/24 --expires 48h --note "scraper"
    seckill list add allow buyer staff-17
    seckill list import invite demo members.csv
    seckill list add invite convention alice --presale members
    seckill list show block buyer --prefix +8613`
}

// listArguments holds the leading arguments and the flags of every list command.
type listArguments struct {
	List    string `arg:"" enum:"block,allow,invite" help:"block, allow or invite."`
	Scope   string `arg:"" name:"of" help:"buyer or ip; after invite, the sale's id."`
	Presale string `placeholder:"ID" help:"After invite, use this presale's list instead of the sale's."`

	outputSettings      `embed:""`
	adminClientSettings `embed:""`
}

func (a listArguments) parseList() (accesslist.List, error) {
	switch {
	case a.Presale != "" && a.List != "invite":
		return "", fmt.Errorf("--presale applies only to invite, got %s", a.List)
	case a.List == "invite" && strings.Contains(a.Scope, "/"):
		return "", fmt.Errorf("the argument after invite must be a sale's id, got %q", a.Scope)
	case a.Presale != "":
		return accesslist.NewPresaleList(a.Scope, a.Presale), nil
	case a.List == "invite":
		return accesslist.NewInvitationList(a.Scope), nil
	case a.Scope != "buyer" && a.Scope != "ip":
		return "", fmt.Errorf("the argument after %s must be buyer or ip, got %q", a.List, a.Scope)
	}
	return accesslist.List(a.List + "/" + a.Scope), nil
}

func (a listArguments) resolveListAndClient() (accesslist.List, *adminapi.Client, error) {
	list, err := a.parseList()
	if err != nil {
		return "", nil, err
	}
	client, err := a.newAdminClient()
	return list, client, err
}

// editList validates the values before it sends them, so that an error names its value.
func (a listArguments) editList(
	ctx context.Context, values []string, terms accesslist.ListEntry, isRemoval bool, options adminapi.ListEditOptions,
) error {
	list, client, err := a.resolveListAndClient()
	if err != nil {
		return err
	}
	mode := accesslist.AddSpellings
	if options.Exact {
		mode = accesslist.ExactValue
	} else if isRemoval {
		mode = accesslist.MatchSpellings
	}
	var entries []accesslist.ListEntry
	for _, value := range values {
		terms.Value = value
		var fieldError *sale.FieldError
		entries, fieldError = list.ExpandEntry(entries, terms, mode, time.Now())
		if fieldError != nil {
			return fmt.Errorf("%q: %s %s", value, fieldError.Field, fieldError.Message)
		}
	}
	edit := newListEdit(entries, isRemoval)
	options.Exact = true // the entries are expanded already
	report, err := client.EditListWithResults(ctx, list, edit, options)
	if err != nil {
		return classifyError(err)
	}
	output := struct {
		adminapi.ListEdit
		adminapi.ListEditReport
	}{edit, report}
	return a.printResult(output, func(writer *tabwriter.Writer) {
		for _, result := range report.Results {
			value := quoteIfUnprintable(result.Value)
			switch {
			case isRemoval && result.Outcome == accesslist.EntryUnchanged:
				fmt.Fprintln(writer, value, "is not on the list")
			case result.PreviousNote != "":
				fmt.Fprintf(writer, "%s %s; its note was %q\n", result.Outcome, value, result.PreviousNote)
			default:
				fmt.Fprintln(writer, result.Outcome, value)
			}
		}
		printKeptEntries(writer, report.ListCounts)
	})
}

func newListEdit(entries []accesslist.ListEntry, isRemoval bool) (edit adminapi.ListEdit) {
	if !isRemoval {
		return adminapi.ListEdit{Add: entries}
	}
	for _, entry := range entries {
		edit.Remove = append(edit.Remove, entry.Value)
	}
	return edit
}

func printKeptEntries(w *tabwriter.Writer, counts accesslist.ListCounts) {
	if counts.Kept > 0 {
		fmt.Fprintf(w, "Entries that kept their later expiry or their note: %d. --replace overwrites both.\n", counts.Kept)
		printEntries(w, counts.KeptEntries)
	}
}

// listTermFlags control how an expiry and a note are read and stored.
type listTermFlags struct {
	Replace  bool   `help:"Overwrite the expiry and note of existing entries, also with an earlier expiry or no note."`
	TimeZone string `default:"UTC" placeholder:"ZONE" help:"The IANA time zone of expiries that have no offset."`
}

func (f listTermFlags) getOverwrite(defaultMode accesslist.Overwrite) accesslist.Overwrite {
	if f.Replace {
		return accesslist.OverwriteAll
	}
	return defaultMode
}

func (f listTermFlags) loadLocation() (*time.Location, error) {
	location, err := time.LoadLocation(f.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("--time-zone must be an IANA time zone such as Europe/Berlin, got %q", f.TimeZone)
	}
	return location, nil
}

type listAddCommand struct {
	listArguments `embed:""`
	Values        []string `arg:"" sep:"none" help:"Buyer ids, or addresses and ranges such as 203.0.113.0/24."`
	Expires       string   `placeholder:"WHEN" help:"A duration such as 48h, or a date or time. Never by default."`
	Note          string   `placeholder:"TEXT" help:"A comment to store with the entries."`
	Exact         bool     `help:"Add buyer ids byte for byte, without their normalised and canonical spellings."`

	listTermFlags `embed:""`
}

func (*listAddCommand) Help() string {
	return `Example:

    seckill list add block ip 203.0.113.0/24 --expires 48h --note "scraper"`
}

func (c *listAddCommand) Run(ctx context.Context) error {
	location, err := c.loadLocation()
	if err != nil {
		return err
	}
	expiresAt, err := listfile.ParseExpiry(c.Expires, location)
	if duration, parseErr := time.ParseDuration(c.Expires); parseErr == nil {
		expiresAt = time.Now().Add(duration)
	} else if err != nil {
		return fmt.Errorf("%w, or as a duration such as 48h", err)
	}
	options := adminapi.ListEditOptions{Overwrite: c.getOverwrite(accesslist.OverwriteNote), Exact: c.Exact}
	return c.editList(ctx, c.Values, accesslist.ListEntry{ExpiresAt: expiresAt, Note: c.Note}, false, options)
}

type listRemoveCommand struct {
	listArguments `embed:""`
	Values        []string `arg:"" sep:"none" help:"Buyer ids, addresses or ranges, as they are on the list."`
	Exact         bool     `help:"Remove buyer ids byte for byte, and leave their other spellings."`
}

func (*listRemoveCommand) Help() string {
	return `Example:

    seckill list remove block ip 203.0.113.0/24`
}

func (c *listRemoveCommand) Run(ctx context.Context) error {
	return c.editList(ctx, c.Values, accesslist.ListEntry{}, true, adminapi.ListEditOptions{Exact: c.Exact})
}

type listShowCommand struct {
	listArguments `embed:""`
	Prefix        string `placeholder:"TEXT" help:"Show only values that begin with TEXT."`
	Covers        string `placeholder:"ADDRESS" help:"Show only the addresses and ranges that contain ADDRESS."`
	After         string `placeholder:"VALUE" help:"Show only values that sort after VALUE."`
	Limit         int    `default:"100" help:"Maximum number of entries; 0 for all."`
}

func (*listShowCommand) Help() string {
	return `Example:

    seckill list show block buyer --prefix +8613`
}

func (c *listShowCommand) Run(ctx context.Context) error {
	list, client, err := c.resolveListAndClient()
	if err != nil {
		return err
	}
	if c.Limit < 0 {
		return errors.New("--limit cannot be negative")
	}
	result := adminapi.ListPage{Entries: []accesslist.ListEntry{}, Next: c.After}
	filter := adminapi.ListFilter{Prefix: c.Prefix, Covers: c.Covers}
	for hasMore := true; hasMore; {
		limit := adminapi.MaxPageSize
		if c.Limit > 0 {
			limit = min(limit, c.Limit-len(result.Entries))
		}
		page, err := client.ListEntries(ctx, list, filter, result.Next, limit)
		if err != nil {
			return classifyError(err)
		}
		result.Entries, result.Next = append(result.Entries, page.Entries...), page.Next
		if page.Total != nil {
			result.Total = page.Total
		}
		hasMore = len(page.Entries) == limit && len(result.Entries) != c.Limit
	}
	return c.printResult(result, func(writer *tabwriter.Writer) {
		printEntries(writer, result.Entries)
		if result.Total != nil && *result.Total > len(result.Entries) {
			fmt.Fprintf(writer, "and %d more; --limit 0 shows all\n", *result.Total-len(result.Entries))
		} else if result.Total == nil && c.Limit > 0 && len(result.Entries) == c.Limit {
			fmt.Fprintln(writer, "there may be more; --limit 0 shows all")
		}
	})
}

func printEntries(writer *tabwriter.Writer, entries []accesslist.ListEntry) {
	fmt.Fprintln(writer, "VALUE\tEXPIRES\tNOTE")
	for _, entry := range entries {
		expiryText := "never"
		if !entry.ExpiresAt.IsZero() {
			expiryText = entry.ExpiresAt.Format(time.RFC3339)
		}
		fmt.Fprintf(writer, "%s\t%s\t%s\n", quoteIfUnprintable(entry.Value), expiryText, quoteIfUnprintable(entry.Note))
	}
}

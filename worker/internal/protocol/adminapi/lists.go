package adminapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"seckill/worker/internal/domain/accesslist"
)

// MaxListEditSize is the maximum number of values in one ListEdit.
const MaxListEditSize = 10_000

// ListTerms is the optional body of the PUT of one value.
type ListTerms struct {
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Note      string    `json:"note,omitempty"`
}

// ListPage is a page of a list's entries, sorted by value.
type ListPage struct {
	Entries []accesslist.ListEntry `json:"entries"`
	Next    string                 `json:"next"`
	// Total is the size of the whole list. It is set only in the first page.
	Total *int `json:"total,omitempty"`
}

// ListEdit is a bulk change to a list. Remove is applied before Add.
type ListEdit struct {
	Add    []accesslist.ListEntry `json:"add,omitempty"`
	Remove []string               `json:"remove,omitempty"`
}

// ListEditOptions are the query parameters of a ListEdit.
type ListEditOptions struct {
	// Overwrite is accesslist.OverwriteNote if it is empty.
	Overwrite accesslist.Overwrite
	// Exact disables the normalisation of buyer ids.
	Exact  bool
	DryRun bool
}

// ListEditReport is the effect of a ListEdit.
type ListEditReport struct {
	accesslist.ListCounts
	// Results has the removals and then the additions, each sorted by value. It is omitted with report=counts.
	Results []accesslist.ListResult `json:"results,omitempty"`
}

// ListImport reports how a file was parsed, and the effect of its entries.
type ListImport struct {
	ListFileReport
	accesslist.ListCounts
}

// ListFileReport reports how a file was parsed. Columns are numbered from 1, and 0 means none.
type ListFileReport struct {
	// AcceptedCount counts the entries, including duplicates.
	AcceptedCount int `json:"accepted"`
	// HeaderLine is the line number of the column names, or 0. Lines up to and including it are not entries.
	HeaderLine   int          `json:"header_line"`
	Column       int          `json:"column"`
	ExpiryColumn int          `json:"expiry_column"`
	NoteColumn   int          `json:"note_column"`
	Columns      []ListColumn `json:"columns"`
	// ColumnRequired is true if no entry was read because the value column is ambiguous. ColumnReason has the cause.
	ColumnRequired bool   `json:"column_required"`
	ColumnReason   string `json:"column_reason,omitempty"`
	// Samples are the first entries.
	Samples        []accesslist.ListEntry `json:"samples"`
	TruncatedNotes int                    `json:"truncated_notes"`
	RejectedCount  int                    `json:"refused"`
	// RejectedLines has the first of the lines counted in RejectedCount.
	RejectedLines []RejectedLine `json:"refusals"`
	// SkippedCount counts the lines from which private ranges were excluded, and SkippedRanges has the first of them.
	SkippedCount  int            `json:"skipped"`
	SkippedRanges []RejectedLine `json:"skipped_ranges"`
}

// ListColumn describes one column of a file. Name is empty if the file has no header.
type ListColumn struct {
	Number  int      `json:"number"`
	Name    string   `json:"name"`
	Samples []string `json:"samples"`
}

// RejectedLine is a line of a file that was not imported.
type RejectedLine struct {
	Line   int    `json:"line"`
	Text   string `json:"text"`
	Reason string `json:"reason"`
}

func buildListPath(list accesslist.List) string {
	saleID, presaleID, isInvitationList := list.ParseInvitationList()
	switch {
	case !isInvitationList:
		return "/v1/lists/" + string(list)
	case presaleID != "":
		return buildSalePath(saleID) + "/presales/" + url.PathEscape(presaleID) + "/invitations"
	}
	return buildSalePath(saleID) + "/invitations"
}

// ListFilter selects entries by at most one of its fields.
type ListFilter struct {
	// Prefix is the start of a value.
	Prefix string
	// Covers is an address that an entry's range contains.
	Covers string
}

// ListEntries reads up to limit entries that match filter and sort after the given value.
func (c *Client) ListEntries(
	ctx context.Context, list accesslist.List, filter ListFilter, afterValue string, limit int,
) (ListPage, error) {
	query := url.Values{
		"prefix": {filter.Prefix}, "covers": {filter.Covers}, "after": {afterValue}, "limit": {strconv.Itoa(limit)},
	}
	return fetchJSON[ListPage](ctx, c, http.MethodGet, buildListPath(list)+"?"+query.Encode(), nil)
}

// EditList adds and removes entries. It is idempotent.
func (c *Client) EditList(ctx context.Context, list accesslist.List, edit ListEdit) error {
	_, err := c.CallEndpoint(ctx, http.MethodPatch, buildListPath(list), edit, nil)
	return err
}

// EditListWithResults is EditList that returns the counts and each value's result.
func (c *Client) EditListWithResults(
	ctx context.Context, list accesslist.List, edit ListEdit, options ListEditOptions,
) (ListEditReport, error) {
	return fetchJSON[ListEditReport](ctx, c, http.MethodPatch, buildListPath(list)+options.encodeQuery("true"), edit)
}

// EditListWithCounts is EditList that returns the counts.
func (c *Client) EditListWithCounts(
	ctx context.Context, list accesslist.List, edit ListEdit, options ListEditOptions,
) (accesslist.ListCounts, error) {
	path := buildListPath(list) + options.encodeQuery("counts")
	return fetchJSON[accesslist.ListCounts](ctx, c, http.MethodPatch, path, edit)
}

func (o ListEditOptions) encodeQuery(report string) string {
	return "?" + url.Values{
		"report":    {report},
		"overwrite": {string(o.Overwrite)},
		"exact":     {strconv.FormatBool(o.Exact)},
		"dry_run":   {strconv.FormatBool(o.DryRun)},
	}.Encode()
}

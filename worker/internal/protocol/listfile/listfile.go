// Package listfile reads lists of buyers or addresses from text, CSV and JSON Lines.
package listfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

const (
	// MaxBytes is the size of the largest file that is read.
	MaxBytes = 128 << 20
	// MaxEntries is the maximum number of values in one file, before expansion to spellings and CIDR ranges.
	MaxEntries = 5_000_000
	// maxExpandedEntries is the maximum number of entries after expansion.
	maxExpandedEntries = 3 * MaxEntries
	// Rejected or skipped lines beyond maxReportedLines are only counted.
	maxReportedLines                  = 1000
	maxEntrySamples, maxColumnSamples = 5, 3
	truncationSuffix                  = "…"
)

// Options configures ReadEntries.
type Options struct {
	// Column is the name, or the number from 1, of the column with the values. By default it is detected.
	Column string
	// HasHeader, if not nil, overrides the detection of a header.
	HasHeader *bool
	// Remove reads values for removal: it ignores expiries and notes, and skips no private range.
	Remove bool
	// IncludePrivate keeps private and loopback ranges in a file for accesslist.BlockedAddresses.
	IncludePrivate bool
	// Location applies to expiries without an offset. It is UTC if nil.
	Location *time.Location
	Now      time.Time
}

type reader struct {
	Options
	layout
	list       accesslist.List
	entries    []accesslist.ListEntry
	valueCount int
	report     adminapi.ListFileReport
}

// ReadEntries returns a file's entries in their stored form, and reports the rejected lines. If the whole file is
// unreadable, the error is a sale.ValidationError for the field "file"; if the report has ColumnRequired, for "column".
func ReadEntries(
	file []byte, list accesslist.List, options Options,
) ([]accesslist.ListEntry, adminapi.ListFileReport, error) {
	options.Location = cmp.Or(options.Location, time.UTC)
	r := reader{Options: options, list: list, report: adminapi.ListFileReport{
		Columns:       []adminapi.ListColumn{},
		Samples:       []accesslist.ListEntry{},
		RejectedLines: []adminapi.RejectedLine{},
		SkippedRanges: []adminapi.RejectedLine{},
	}}
	err := r.readFile(file)
	if _, isColumnError := errors.AsType[columnError](err); isColumnError {
		r.report.ColumnRequired, r.report.ColumnReason = true, err.Error()
		message := fmt.Sprintf("must be chosen by name or number: %s. The columns are %s",
			err, formatColumns(r.report.Columns))
		return nil, r.report, sale.ValidationError{{Field: "column", Message: message}}
	}
	if err != nil {
		return nil, r.report, sale.ValidationError{{Field: "file", Message: err.Error()}}
	}
	r.report.Column, r.report.ExpiryColumn, r.report.NoteColumn = r.valueIndex+1, r.expiryIndex+1, r.noteIndex+1
	r.report.AcceptedCount = len(r.entries)
	r.report.Samples = append(r.report.Samples, r.entries[:min(len(r.entries), maxEntrySamples)]...)
	return r.entries, r.report, nil
}

var (
	newlineReplacer = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// separatorHintPattern matches the "sep=" first line that specifies the separator for Excel.
	separatorHintPattern = regexp.MustCompile(`^"?sep=.*`)
)

func decodeText(file []byte) (string, error) {
	if len(file) > MaxBytes {
		return "", fmt.Errorf("is over %d MB; split it", MaxBytes>>20)
	}
	decodedText, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return "", err
	}
	text := newlineReplacer.Replace(strings.TrimRight(string(decodedText), "\x1a"))
	if strings.ContainsRune(text, 0) {
		return "", errors.New("is not text; save a spreadsheet as CSV UTF-8")
	}
	return text[len(separatorHintPattern.FindString(text)):], nil
}

func (r *reader) readFile(file []byte) error {
	text, err := decodeText(file)
	if err != nil {
		return err
	}
	r.layout, err = detectLayout(text, r.list, r.Options)
	r.report.HeaderLine = r.headerLine
	for i, column := range r.columns {
		samples := []string{}
		for _, cell := range column.samples[:min(len(column.samples), maxColumnSamples)] {
			samples = append(samples, buildExcerpt(cell))
		}
		r.report.Columns = append(r.report.Columns,
			adminapi.ListColumn{Number: i + 1, Name: buildExcerpt(column.heading), Samples: samples})
	}
	if err != nil {
		return err
	}
	// Growing the slice by appending would copy a large file's entries about five times.
	r.entries = make([]accesslist.ListEntry, 0, min(strings.Count(text, "\n")+1, MaxEntries))
	for currentRow := range r.rows {
		// Concatenated files repeat their header.
		if currentRow.line <= r.headerLine ||
			r.headerLine > 0 && r.header != nil && slices.Equal(currentRow.cells, r.header) {
			continue
		}
		entryCount := len(r.entries)
		if err := r.readRow(currentRow); err != nil {
			r.entries = r.entries[:entryCount]
			r.report.RejectedCount++
			r.report.RejectedLines = appendLine(r.report.RejectedLines, currentRow, err.Error())
		}
		if r.valueCount > MaxEntries || len(r.entries) > maxExpandedEntries {
			return fmt.Errorf("has over %d entries; split it", MaxEntries)
		}
	}
	if len(r.entries)+r.report.RejectedCount+r.report.SkippedCount == 0 {
		return errors.New("has no entries")
	}
	return nil
}

// splitRow returns a row's value, expiry and note.
func (r *reader) splitRow(currentRow row) (value, expiry, note string, err error) {
	switch {
	case currentRow.err != nil:
		return "", "", "", currentRow.err
	case r.valueIndex != noColumn && r.header != nil && len(currentRow.cells) > len(r.header):
		return "", "", "", errors.New("has more cells than the header; put quotes around a cell that has the separator in it")
	case r.valueIndex != noColumn:
		return currentRow.getCell(r.valueIndex), currentRow.getCell(r.expiryIndex), currentRow.getCell(r.noteIndex), nil
	case r.list.IsAddressList():
		value, note = cutAddress(strings.Join(currentRow.cells, string(r.separator)))
		return value, "", note, checkComment(note)
	case len(currentRow.cells) > 1 || strings.ContainsAny(currentRow.cells[0], "\t;"):
		return "", "", "", errors.New("has several cells; add a header such as buyer,expires_at,note, or choose the column")
	}
	return currentRow.cells[0], "", "", nil
}

func (r *reader) readRow(currentRow row) error {
	if r.valueIndex == noColumn && !r.list.IsAddressList() {
		if addresses := splitMailboxes(currentRow.text); addresses != nil {
			for _, address := range addresses {
				if err := r.addEntry(currentRow, accesslist.ListEntry{Value: address}); err != nil {
					return err
				}
			}
			return nil
		}
	}
	value, expiry, note, err := r.splitRow(currentRow)
	if err != nil {
		return err
	}
	entry := accesslist.ListEntry{Value: unescapeCell(value)}
	if r.Remove {
		return r.addEntry(currentRow, entry)
	}
	entry.ExpiresAt, err = ParseExpiry(expiry, r.Location)
	if err != nil {
		return err
	}
	if !utf8.ValidString(note) {
		return errEncoding
	}
	entry.Note = note
	if len(note) > accesslist.MaxNoteBytes {
		entry.Note = strings.ToValidUTF8(note[:accesslist.MaxNoteBytes-len(truncationSuffix)], "") + truncationSuffix
	}
	err = r.addEntry(currentRow, entry)
	if err == nil && entry.Note != note {
		r.report.TruncatedNotes++
	}
	return err
}

func (r *reader) addEntry(source row, entry accesslist.ListEntry) error {
	if err := checkValue(entry.Value, r.list); err != nil {
		return err
	}
	r.valueCount++
	if r.list != accesslist.BlockedAddresses || r.IncludePrivate {
		return r.expandEntry(entry)
	}
	prefixes, err := accesslist.ParseRanges(entry.Value)
	if err != nil || !slices.ContainsFunc(prefixes, overlapsPrivateRange) {
		return r.expandEntry(entry)
	}
	publicPrefixes, err := subtractPrivateRanges(prefixes)
	if err != nil {
		return err
	}
	if r.Remove {
		// An import may have stored the whole range or only its public parts.
		publicPrefixes = append(publicPrefixes, prefixes...)
	}
	for _, prefix := range publicPrefixes {
		entry.Value = prefix.String()
		if err := r.expandEntry(entry); err != nil {
			return err
		}
	}
	if !r.Remove {
		reason := "is a private or loopback range"
		if len(publicPrefixes) > 0 {
			reason = "contains a private or loopback range; only the rest is imported"
		}
		r.report.SkippedCount++
		r.report.SkippedRanges = appendLine(r.report.SkippedRanges, source, reason)
	}
	return nil
}

func (r *reader) expandEntry(entry accesslist.ListEntry) error {
	mode := accesslist.AddSpellings
	if r.Remove {
		mode = accesslist.MatchSpellings
	}
	var fieldError *sale.FieldError
	r.entries, fieldError = r.list.ExpandEntry(r.entries, entry, mode, r.Now)
	if fieldError != nil {
		return errors.New(fieldError.Field + " " + fieldError.Message)
	}
	return nil
}

func appendLine(lines []adminapi.RejectedLine, source row, reason string) []adminapi.RejectedLine {
	if len(lines) == maxReportedLines {
		return lines
	}
	return append(lines, adminapi.RejectedLine{Line: source.line, Text: buildExcerpt(source.text), Reason: reason})
}

func buildExcerpt(text string) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.120s", strings.TrimSpace(text)), "\ufffd")
}

func formatColumns(columns []adminapi.ListColumn) string {
	descriptions := make([]string, len(columns))
	for i, column := range columns {
		descriptions[i] = fmt.Sprint(column.Number)
		if column.Name != "" {
			descriptions[i] += fmt.Sprintf(" %.40q", column.Name)
		}
		if len(column.Samples) > 0 {
			descriptions[i] += fmt.Sprintf(" (such as %.40q)", column.Samples[0])
		}
	}
	return strings.Join(descriptions, ", ")
}

package listfile

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
)

// row is a record that is neither empty nor a comment.
type row struct {
	// line is the number of its first line, and text its source.
	line int
	text string
	// cells are trimmed and have no empty cell at the end. The next row reuses the slice.
	cells []string
	// followsEmptyRow is true if an empty row precedes it.
	followsEmptyRow bool
	err             error
}

func (r row) getCell(index int) string {
	if index < 0 || index >= len(r.cells) {
		return ""
	}
	return r.cells[index]
}

func (r row) countValues() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// dialect is the syntax of delimited text.
type dialect struct {
	separator     rune
	isAddressList bool
	// commentPrefix starts a comment in addition to "#", unless it is empty.
	commentPrefix string
}

// isComment requires white space after "#" in a list of buyers, whose ids may have the form #1001. It also matches
// Markdown code fences, which occur in pasted text.
func (d dialect) isComment(line string) bool {
	remainder, hasHash := strings.CutPrefix(line, "#")
	if hasHash {
		return d.isAddressList || remainder == "" || strings.ContainsAny(remainder[:1], " \t#")
	}
	return strings.HasPrefix(line, "```") || d.commentPrefix != "" && strings.HasPrefix(line, d.commentPrefix) ||
		d.isAddressList && strings.HasPrefix(line, "//")
}

// hasQuotedCell reports whether any cell of line starts with a quote.
func (d dialect) hasQuotedCell(line string) bool {
	if !strings.Contains(line, `"`) {
		return false
	}
	for cell := range strings.SplitSeq(line, string(d.separator)) {
		if strings.HasPrefix(strings.TrimLeftFunc(cell, unicode.IsSpace), `"`) {
			return true
		}
	}
	return false
}

// lineReader returns at most one line from each Read. A csv.Reader then never reads past its record, so offset can
// be moved between records.
type lineReader struct {
	text   string
	offset int
}

func (r *lineReader) peekLine() string {
	remainder := r.text[r.offset:]
	if end := strings.IndexByte(remainder, '\n'); end >= 0 {
		return remainder[:end+1]
	}
	return remainder
}

func (r *lineReader) Read(buffer []byte) (int, error) {
	if r.offset == len(r.text) {
		return 0, io.EOF
	}
	window := lineReader{text: r.text[r.offset:min(len(r.text), r.offset+len(buffer))]}
	count := copy(buffer, window.peekLine())
	r.offset += count
	return count, nil
}

var errQuote = errors.New("has a quote that is not closed, or one in a cell that is not doubled")

// readRows yields the rows of text. After a syntax error it resumes at the row's second line.
func (d dialect) readRows(text string) iter.Seq[row] {
	return func(yield func(row) bool) {
		source := &lineReader{text: text}
		parser := csv.NewReader(source)
		parser.Comma, parser.TrimLeadingSpace = d.separator, d.separator != '\t'
		parser.FieldsPerRecord, parser.ReuseRecord = -1, true
		for lineNumber, followsEmptyRow := 1, false; source.offset < len(text); {
			start, line := source.offset, source.peekLine()
			currentRow := row{line: lineNumber, text: line, followsEmptyRow: followsEmptyRow}
			if content := trimCell(line); content != "" && !d.isComment(content) {
				// A quote inside an unquoted cell, as in 5" or ="007", is text.
				parser.LazyQuotes = !d.hasQuotedCell(line)
				cells, err := parser.Read()
				if err != nil {
					currentRow.err = errQuote
				} else {
					currentRow.text, currentRow.cells = text[start:source.offset], trimCells(cells)
				}
			}
			source.offset = start + len(currentRow.text)
			lineNumber += strings.Count(currentRow.text, "\n")
			followsEmptyRow = currentRow.err == nil && !slices.ContainsFunc(currentRow.cells, hasContent)
			if !followsEmptyRow && !yield(currentRow) {
				return
			}
		}
	}
}

// hasContent is false for an empty cell, and for the rule under the header of a Markdown or SQL table.
func hasContent(cell string) bool {
	return cell != "" && (!strings.Contains(cell, "---") || strings.Trim(cell, "-:+| ") != "")
}

// trimCell also drops the format characters around text that was copied from a phone or a web page.
func trimCell(cell string) string {
	return strings.TrimFunc(cell, func(char rune) bool {
		return unicode.IsSpace(char) || char > unicode.MaxASCII && unicode.Is(unicode.Cf, char)
	})
}

func trimCells(cells []string) []string {
	for i := range cells {
		cells[i] = trimCell(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// sampleRows returns copies of the first sampleRowCount rows that have no syntax error.
func sampleRows(rows iter.Seq[row]) (samples []row) {
	for currentRow := range rows {
		if currentRow.err != nil {
			continue
		}
		currentRow.cells = slices.Clone(currentRow.cells)
		samples = append(samples, currentRow)
		if len(samples) == sampleRowCount {
			break
		}
	}
	return samples
}

package listfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// The header is one of the first maxHeaderRows rows, and is detected from the first sampleRowCount rows.
	maxHeaderRows, sampleRowCount = 10, 50
	noHeader                      = -1
)

// sample is the first rows of a file, split by one separator.
type sample struct {
	dialect
	rows []row
}

// collectColumnsBelow returns the columns under the assumption that the row at index is the header.
func (s sample) collectColumnsBelow(index int) []column {
	return collectColumns(s.rows[index].cells, s.rows[index+1:])
}

// findHeaderByName returns the index of the first row that has a cell with this name.
func (s sample) findHeaderByName(name string) int {
	return slices.IndexFunc(s.rows[:min(len(s.rows), maxHeaderRows)], func(sampleRow row) bool {
		return slices.ContainsFunc(sampleRow.cells, func(cell string) bool { return isSameName(cell, name) })
	})
}

// isSameName compares two column names after normalisation. It is false if they are empty.
func isSameName(a, b string) bool {
	return a != "" && a == b || normalizeName(a) != "" && normalizeName(a) == normalizeName(b)
}

// findKnownHeader returns the index of the first row that has a known name for the values, if only titles precede it.
func (s sample) findKnownHeader() int {
	for index := range min(len(s.rows), maxHeaderRows) {
		valueIndex := s.findValueName(index)
		if valueIndex == noColumn {
			continue
		}
		// A title such as "Members" is a known name too.
		if len(s.rows[index].cells) == 1 && index+1 < len(s.rows) && s.findValueName(index+1) != noColumn {
			continue
		}
		if !s.hasOnlyTitlesAbove(index, valueIndex) {
			break
		}
		return index
	}
	return noHeader
}

// findValueName returns the first column of a row that has a known name, unless the row looks like data.
func (s sample) findValueName(rowIndex int) int {
	if !s.isHeaderCandidate(rowIndex) {
		return noColumn
	}
	return slices.IndexFunc(s.collectColumnsBelow(rowIndex), func(candidate column) bool {
		// A cell that recurs in its column, such as a role or the provider in "email|1001", is data.
		return candidate.hasValueName(s.isAddressList) && !slices.Contains(candidate.samples, candidate.heading)
	})
}

// providerSubjectPattern matches what follows "|" in an identity provider's id such as "user|1001", but not "phone2".
var providerSubjectPattern = regexp.MustCompile(`^\d|\d.*\d`)

func (s sample) isHeaderCandidate(rowIndex int) bool {
	cells := s.rows[rowIndex].cells
	if s.separator == '|' && slices.ContainsFunc(cells, providerSubjectPattern.MatchString) {
		return false
	}
	return !slices.ContainsFunc(cells, isIdentifier)
}

func (s sample) hasOnlyTitlesAbove(headerIndex, valueIndex int) bool {
	width := s.rows[headerIndex].countValues()
	hasIdentifiers := s.collectColumnsBelow(headerIndex)[valueIndex].isUniform(emailCell, phoneCell, addressCell)
	isSeparated := false
	for index := headerIndex - 1; index >= 0; index-- {
		precedingRow := s.rows[index]
		firstWord, _ := cutWord(precedingRow.cells[0])
		isSeparated = s.rows[index+1].followsEmptyRow || isSeparated && width > 1
		firstCell := precedingRow.cells[0]
		isPhrase := strings.Contains(firstCell, " ") && strings.ContainsFunc(firstCell, unicode.IsLetter)
		switch {
		case isIdentifier(precedingRow.getCell(valueIndex)), s.isAddressList && classifyCell(firstWord) == addressCell:
			return false
		case isSeparated, hasIdentifiers, precedingRow.countValues() < width, width == 1 && (isPhrase || s.isAddressList):
		default:
			return false
		}
	}
	return true
}

// findFirstTableRow returns the index of the first row that is at least as wide as the next, which skips titles.
func (s sample) findFirstTableRow() int {
	for index := range min(len(s.rows)-1, maxHeaderRows) {
		if width := s.rows[index].countValues(); width > 1 && width >= s.rows[index+1].countValues() {
			return index
		}
	}
	return 0
}

// inferHeader returns the index of a header with unknown names: a row of text above a column of another kind.
func (s sample) inferHeader() int {
	index := s.findFirstTableRow()
	if len(s.rows) == 0 || !s.isHeaderCandidate(index) {
		return noHeader
	}
	columns := s.collectColumnsBelow(index)
	kinds := []cellKind{emailCell, phoneCell, addressCell}
	if s.separator != '|' {
		kinds = append(kinds, numberCell)
	}
	for _, candidate := range columns {
		if classifyCell(candidate.heading) == numberCell || slices.Contains(candidate.samples, candidate.heading) {
			return noHeader
		}
	}
	isHeading := func(candidate column) bool {
		// In a plain list, "staff-17" above two phone numbers is a buyer.
		isWords := len(candidate.samples) > 1 && !strings.ContainsAny(candidate.heading, "0123456789@|")
		return candidate.isUniform(kinds...) && (len(columns) > 1 || isWords && !s.isAddressList)
	}
	if !slices.ContainsFunc(columns, isHeading) {
		return noHeader
	}
	return index
}

// countTableRows counts the rows that have several cells and are not a mail client's list of recipients.
func (s sample) countTableRows() (count int) {
	for _, currentRow := range s.rows {
		if len(currentRow.cells) > 1 && splitMailboxes(currentRow.text) == nil {
			count++
		}
	}
	return count
}

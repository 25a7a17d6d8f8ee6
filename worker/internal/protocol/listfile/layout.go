package listfile

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"seckill/worker/internal/domain/accesslist"
)

const noColumn = -1

// layout locates the values in a file.
type layout struct {
	rows       iter.Seq[row]
	separator  rune
	header     []string
	headerLine int
	columns    []column
	// valueIndex is noColumn in a plain list, whose lines are not split into columns.
	valueIndex, expiryIndex, noteIndex int
}

// columnError means that the caller has to choose the value column.
type columnError struct{ error }

// detector finds a file's layout.
type detector struct {
	Options
	isAddressList bool
	// At most one of columnName and columnNumber is set, from Options.Column.
	columnName   string
	columnNumber int
}

// detectLayout also returns the columns with a columnError.
func detectLayout(text string, list accesslist.List, options Options) (layout, error) {
	layoutDetector := detector{Options: options, isAddressList: list.IsAddressList()}
	number, err := strconv.Atoi(options.Column)
	if err != nil {
		layoutDetector.columnName = options.Column
	} else {
		layoutDetector.columnNumber = number
	}
	if !jsonStartPattern.MatchString(text) {
		return layoutDetector.detectDelimited(text)
	}
	keys, err := findJSONKeys(text)
	if err != nil {
		return layout{}, err
	}
	rows := readJSONRows(text, keys)
	return layoutDetector.chooseColumns(layout{rows: rows, header: keys, columns: collectColumns(keys, sampleRows(rows))})
}

func (d detector) detectDelimited(text string) (layout, error) {
	var samples []sample
	for _, separator := range ",\t;|" {
		syntax := dialect{separator: separator, isAddressList: d.isAddressList}
		if d.isAddressList {
			syntax.commentPrefix = "; " // without the space, it may be an empty first cell
		}
		samples = append(samples, sample{dialect: syntax, rows: sampleRows(syntax.readRows(text))})
	}
	header := d.findWidestHeader(samples)
	for i := range samples {
		samples[i].rows = slices.DeleteFunc(samples[i].rows, func(r row) bool { return r.line <= header.line })
	}
	table, isTable := samples[header.sampleIndex], len(header.cells) > 1
	if !isTable {
		table = d.chooseSeparator(samples, header.line > 0)
		isTable = d.isTable(table)
	}
	isHeaderUncertain := false
	if len(header.cells) <= 1 && (isTable || header.line == 0) {
		if index := d.findUnknownHeader(table); index != noHeader {
			header.row, table.rows = table.rows[index], table.rows[index+1:]
			isHeaderUncertain = d.HasHeader == nil && d.Column == ""
		} else {
			header.cells = nil
		}
	}

	fileLayout := layout{separator: table.separator, header: header.cells, headerLine: header.line}
	fileLayout.columns = collectColumns(fileLayout.header, table.rows)
	var err error
	if isTable || len(fileLayout.header) > 1 {
		fileLayout, err = d.chooseColumns(fileLayout)
	} else {
		fileLayout, err = d.describePlainList(fileLayout, table.rows, isHeaderUncertain)
	}
	if d.isAddressList {
		table.commentPrefix = ";"
		if table.separator == ';' && fileLayout.valueIndex != noColumn &&
			(fileLayout.valueIndex > 0 || fileLayout.header != nil) {
			table.commentPrefix = ""
		}
	}
	fileLayout.rows = table.readRows(text)
	return fileLayout, err
}

// headerMatch is a header row, and the sample in which it was found. Its line is 0 if there is no header.
type headerMatch struct {
	row
	sampleIndex int
}

// findWidestHeader tries each separator, and returns the header with a known or chosen name that has the most cells.
func (d detector) findWidestHeader(samples []sample) (bestMatch headerMatch) {
	if d.HasHeader != nil && !*d.HasHeader {
		return bestMatch
	}
	for sampleIndex, rowSample := range samples {
		index := rowSample.findHeaderByName(d.columnName)
		if index == noHeader {
			index = rowSample.findKnownHeader()
		}
		if index != noHeader && len(rowSample.rows[index].cells) > len(bestMatch.cells) {
			bestMatch = headerMatch{row: rowSample.rows[index], sampleIndex: sampleIndex}
		}
	}
	return bestMatch
}

// chooseSeparator returns the sample with the most rows of several cells.
func (d detector) chooseSeparator(samples []sample, hasOneHeading bool) sample {
	// Identity providers use "|" in ids, so in a buyer list it is a separator only with a header or a column number.
	lastSample := samples[len(samples)-1]
	if !d.isAddressList && (hasOneHeading || d.columnNumber == 0 && lastSample.inferHeader() == noHeader) {
		samples = samples[:len(samples)-1]
	}
	countSeparatedRows := func(rowSample sample) (count int) {
		for _, currentRow := range rowSample.rows {
			if strings.ContainsRune(currentRow.text, rowSample.separator) {
				count++
			}
		}
		return count
	}
	return slices.MaxFunc(samples, func(a, b sample) int {
		return cmp.Or(a.countTableRows()-b.countTableRows(), countSeparatedRows(a)-countSeparatedRows(b))
	})
}

// isTable reports whether rows without a known header have columns, rather than one value on each line.
func (d detector) isTable(s sample) bool {
	switch tableRowCount := s.countTableRows(); {
	case d.columnNumber != 0 && tableRowCount > 0:
		return true
	case 2*tableRowCount <= len(s.rows):
		return false
	case !d.isAddressList:
		return true
	}
	// What follows an address at the start of a line is its note.
	startsWithAddress := func(sampleRow row) bool {
		address, _ := cutAddress(sampleRow.cells[0])
		return classifyCell(address) == addressCell
	}
	hasAddress := func(candidate column) bool { return candidate.hasKind(addressCell) }
	return !slices.ContainsFunc(s.rows, startsWithAddress) && slices.ContainsFunc(collectColumns(nil, s.rows), hasAddress)
}

func (d detector) findUnknownHeader(sample sample) int {
	switch {
	case len(sample.rows) == 0, d.HasHeader != nil && !*d.HasHeader:
		return noHeader
	case d.HasHeader != nil:
		return sample.findFirstTableRow()
	case d.isAddressList && sample.countTableRows() == 1:
		return noHeader // a title with a comma, above a plain list
	}
	return sample.inferHeader()
}

func (d detector) describePlainList(fileLayout layout, rows []row, isHeaderUncertain bool) (layout, error) {
	fileLayout.valueIndex, fileLayout.expiryIndex, fileLayout.noteIndex = noColumn, noColumn, noColumn
	lines := column{heading: strings.Join(fileLayout.header, "")}
	for _, currentRow := range rows {
		lines.samples = append(lines.samples, trimCell(currentRow.text))
	}
	fileLayout.columns = []column{lines}
	switch {
	case isHeaderUncertain:
		return fileLayout, columnError{fmt.Errorf(
			"line %d, %.40q, may be a heading; choose column 1 to skip it, or set header to false to import it",
			fileLayout.headerLine, lines.heading)}
	case len(rows) > 0 && d.Column != "" && d.columnNumber != 1 && !isSameName(lines.heading, d.columnName):
		return fileLayout, columnError{fmt.Errorf("the file has no column %.80q", d.Column)}
	}
	return fileLayout, nil
}

// chooseColumns sets the indexes of a layout that has columns.
func (d detector) chooseColumns(fileLayout layout) (layout, error) {
	var err error
	fileLayout.valueIndex, err = d.chooseValueColumn(fileLayout)
	if err != nil {
		return fileLayout, columnError{err}
	}
	findOtherColumns := func(isMatch func(column) bool) []int {
		return slices.DeleteFunc(findColumns(fileLayout.columns, isMatch), func(i int) bool {
			return i == fileLayout.valueIndex
		})
	}
	expiryIndexes := findOtherColumns(column.isExpiry)
	fileLayout.expiryIndex = append(expiryIndexes, noColumn)[0]
	fileLayout.noteIndex = append(findOtherColumns(column.isNote), noColumn)[0]
	if len(expiryIndexes) > 1 && !d.Remove {
		return fileLayout, fmt.Errorf("has the expiry columns %.40q and %.40q; rename one",
			fileLayout.header[expiryIndexes[0]], fileLayout.header[expiryIndexes[1]])
	}
	return fileLayout, nil
}

func (d detector) chooseValueColumn(fileLayout layout) (int, error) {
	namedIndexes := findColumns(fileLayout.columns, func(c column) bool { return isSameName(c.heading, d.columnName) })
	switch {
	case d.columnNumber >= 1 && d.columnNumber <= len(fileLayout.columns):
		return d.columnNumber - 1, nil
	case d.columnName != "" && len(namedIndexes) == 1:
		return namedIndexes[0], nil
	case d.columnName != "" && len(namedIndexes) > 1:
		return noColumn, fmt.Errorf("the file has %d columns named %.80q", len(namedIndexes), d.columnName)
	case d.Column != "":
		return noColumn, fmt.Errorf("the file has no column %.80q", d.Column)
	case fileLayout.header == nil:
		return noColumn, errors.New("the file has several columns and no recognised header")
	case len(fileLayout.columns) == 1 && fileLayout.columns[0].hasValueName(d.isAddressList):
		return 0, nil
	case d.isAddressList:
		return chooseAddressColumn(fileLayout.columns)
	}
	return chooseBuyerColumn(fileLayout.columns)
}

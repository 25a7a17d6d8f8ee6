package listfile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// jsonStartPattern does not match a buyer id such as {GUID} or [name].
var jsonStartPattern = regexp.MustCompile(`^\s*(\{\s*"|\[\s*(["{\]]|\d+\s*,|\n))`)

var errJSONLine = errors.New("is not a JSON object")

// parseJSONLine returns an object's members as cells. It returns none for a blank line or a feed's metadata record.
func parseJSONLine(line string) (map[string]string, error) {
	cells := map[string]string{}
	if trimCell(line) == "" {
		return cells, nil
	}
	var members map[string]jsontext.Value
	if json.Unmarshal([]byte(line), &members) != nil {
		return nil, errJSONLine
	}
	for name, value := range members {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value) // keeps every digit of a number
		}
		cells[name] = trimCell(text)
	}
	if cells["type"] == "metadata" {
		clear(cells)
	}
	return cells, nil
}

// findJSONKeys returns the sorted member names of the first sampleRowCount lines.
func findJSONKeys(text string) ([]string, error) {
	allCells, lineCount := map[string]string{}, 0
	for line := range strings.Lines(strings.TrimSpace(text)) {
		cells, err := parseJSONLine(line)
		if err != nil && lineCount == 0 {
			return nil, errors.New("is JSON, but not one object on each line; convert it to JSON Lines, CSV or text")
		}
		maps.Copy(allCells, cells)
		lineCount++
		if lineCount == sampleRowCount {
			break
		}
	}
	return slices.Sorted(maps.Keys(allCells)), nil
}

// readJSONRows yields each object as a row that has one cell for each of keys.
func readJSONRows(text string, keys []string) iter.Seq[row] {
	return func(yield func(row) bool) {
		lineNumber := 0
		for line := range strings.Lines(text) {
			lineNumber++
			cells, err := parseJSONLine(line)
			currentRow := row{line: lineNumber, text: line, err: err}
			for _, key := range keys {
				currentRow.cells = append(currentRow.cells, cells[key])
			}
			if (err != nil || len(cells) > 0) && !yield(currentRow) {
				return
			}
		}
	}
}

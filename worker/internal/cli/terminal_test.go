package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestWriteRowQuotesUnprintableCells(t *testing.T) {
	var output strings.Builder
	writeRow(&output, "张伟", "a\tb", "\x1b[2J", 3, time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC))
	expected := strings.Join([]string{"张伟", `"a\tb"`, `"\x1b[2J"`, "3", "2027-03-01T12:00:00Z\n"}, "\t")
	if output.String() != expected {
		t.Errorf("writeRow wrote %q, expected %q", output.String(), expected)
	}
}

func TestEscapeJSONForTerminalPreservesValues(t *testing.T) {
	const expected = "é\u009b\u202e\U000e0041"
	escapedJSON := escapeJSONForTerminal(`"` + expected + `"`)
	if strings.ContainsFunc(escapedJSON, isNonGraphic) {
		t.Errorf("%q contains a non-graphic character", escapedJSON)
	}
	var actual string
	if err := json.Unmarshal([]byte(escapedJSON), &actual); err != nil || actual != expected {
		t.Errorf("%s decodes to %q, %v; expected %q", escapedJSON, actual, err, expected)
	}
}

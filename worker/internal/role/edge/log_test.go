package edge

import (
	"log/slog"
	"testing"
)

func TestParseNginxLogLineRemovesRequestAndReferrer(t *testing.T) {
	for _, testCase := range []struct{ line, expected string }{
		{
			`2027/03/01 12:00:00 [error] 7#7: *1 too large, client: 192.0.2.1, ` +
				`request: "GET /?t=SECRET" HTTP/1.1", host: "a"`,
			"[error] 7#7: *1 too large, client: 192.0.2.1",
		},
		{`2027/03/01 12:00:00 [crit] 7#7: *1 failed, referrer: "http://shop/?SECRET"`, "[crit] 7#7: *1 failed"},
		{"\tstack traceback:\n", "stack traceback:"},
	} {
		if level, actual := parseNginxLogLine(testCase.line); actual != testCase.expected || level != slog.LevelError {
			t.Errorf("expected ERROR %q, got %s %q", testCase.expected, level, actual)
		}
	}
}

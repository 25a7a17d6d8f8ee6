package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const maxLogExcerptBytes = 8000

var (
	// crashPattern matches a data race, a Go panic, an nginx alert or a Lua error.
	crashPattern = regexp.MustCompile(`WARNING: DATA RACE|^panic: |^fatal error: |\[(alert|crit|emerg)\]|` +
		`lua entry thread aborted|lua user thread aborted|runtime error|stack traceback|failed to run \w+_by_lua|` +
		`writing a global Lua variable`)

	// projectionRepairPattern matches the error that the consumer's reconcile job logs before it rebuilds a sale in
	// Redis. It depends on the attribute key, which is stable, and not on the message.
	projectionRepairPattern = regexp.MustCompile(`"level":"ERROR".*"difference":`)
)

// checkLogs fails the test if a log has a forbidden line, and prints an excerpt of each log if the test has failed.
func checkLogs(t *testing.T, paths []string, allowedPatterns []*regexp.Regexp) {
	t.Helper()
	excerpts := make([]string, len(paths))
	for i, path := range paths {
		content, _ := os.ReadFile(path)
		log := string(content)
		excerptStart := max(0, len(log)-maxLogExcerptBytes)
		if line, offset := findForbiddenLine(log, allowedPatterns); line != "" {
			t.Errorf("%s: expected no crash and no projection repair, got %s", filepath.Base(path), line)
			excerptStart = min(excerptStart, offset)
		}
		excerpts[i] = log[excerptStart:min(len(log), excerptStart+maxLogExcerptBytes)]
	}
	for i, excerpt := range excerpts {
		if t.Failed() && excerpt != "" {
			t.Logf("%s:\n%s", filepath.Base(paths[i]), excerpt)
		}
	}
}

// findForbiddenLine returns the first line that reports a crash or a projection repair and matches none of
// allowedPatterns, with its byte offset. The line is empty if there is none.
func findForbiddenLine(log string, allowedPatterns []*regexp.Regexp) (forbiddenLine string, offset int) {
	for line := range strings.Lines(log) {
		isMatch := func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) }
		if (isMatch(crashPattern) || isMatch(projectionRepairPattern)) && !slices.ContainsFunc(allowedPatterns, isMatch) {
			return line, offset
		}
		offset += len(line)
	}
	return "", 0
}

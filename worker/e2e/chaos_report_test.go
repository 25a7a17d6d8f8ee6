package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

// faultResult holds the measurements of one fault.
type faultResult struct {
	Fault, Mode  string
	RecoveryTime time.Duration
	// RequestCount counts the requests from the creation of the fault's sale to the end of its last session.
	RequestCount int64
	// ResponseCounts counts, by responseKinds, the requests that were in flight between injection and recovery.
	ResponseCounts map[string]int
}

var responseKinds = []string{"normal", "fallback", "retryable", "no response", "not found"}

func (r *requestRecord) classifyResponse() string {
	switch {
	case r.status == 0:
		return "no response"
	case r.isRetryable():
		return "retryable"
	case r.status == http.StatusCreated:
		return "fallback"
	case r.status == http.StatusNotFound:
		return "not found"
	}
	return "normal"
}

func (r *faultResult) countResponses(start, end time.Time, records ...[]*requestRecord) {
	r.ResponseCounts = map[string]int{}
	for _, record := range slices.Concat(records...) {
		if record.receivedAt.After(start) && (record.sentAt.Before(end) || record.status == http.StatusNotFound) {
			r.ResponseCounts[record.classifyResponse()]++
		}
	}
}

// appendToFile appends r as a JSON line to path, which several runs may share.
func (r *faultResult) appendToFile(t *testing.T, path string) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(t, err)
	defer file.Close()
	must(t, json.NewEncoder(file).Encode(r))
}

// formatResultTable aggregates the results in path as a Markdown table. Faults on pairs of components share a row.
func formatResultTable(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	must(t, err)
	recoveries, responseCounts := map[string]loadgen.Latencies{}, map[string]map[string]int{}
	faultCount, requestCount := 0, int64(0)
	for line := range bytes.Lines(content) {
		var result faultResult
		must(t, json.Unmarshal(line, &result))
		if strings.Contains(result.Fault, " and ") {
			result.Fault = strings.Fields(result.Fault)[0] + " two at once"
		}
		if responseCounts[result.Fault] == nil {
			responseCounts[result.Fault] = map[string]int{}
		}
		for kind, count := range result.ResponseCounts {
			responseCounts[result.Fault][kind] += count
		}
		recoveries[result.Fault] = append(recoveries[result.Fault], result.RecoveryTime)
		faultCount++
		requestCount += result.RequestCount
	}
	table := fmt.Sprintf("%d faults over %d requests\n\n| fault | runs | %s | recovery, median | max |\n%s|\n",
		faultCount, requestCount, strings.Join(responseKinds, " | "), "|---"+strings.Repeat("|--:", len(responseKinds)+3))
	for _, name := range slices.Sorted(maps.Keys(responseCounts)) {
		recoveryTimes := recoveries[name]
		table += fmt.Sprintf("| %s | %d |", name, len(recoveryTimes))
		for _, kind := range responseKinds {
			table += fmt.Sprintf(" %d |", responseCounts[name][kind])
		}
		table += fmt.Sprintf(" %.1f s | %.1f s |\n",
			recoveryTimes.GetPercentile(50).Seconds(), recoveryTimes.GetPercentile(100).Seconds())
	}
	return table
}

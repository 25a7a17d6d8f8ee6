package loadgen

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Outcome is a class of response. Code is the problem document's code, or empty for a success.
type Outcome struct {
	Status int
	Code   string
}

// Result holds the counts and latencies of a run.
type Result struct {
	StartedAt time.Time
	Elapsed   time.Duration
	Outcomes  map[Outcome]int
	// FailedCount is the number of requests that got no complete response. Failure is the error of one of them.
	FailedCount int
	Failure     error
	// Latencies has one entry per response.
	Latencies Latencies
}

// CountResponses returns the number of responses of any status.
func (r *Result) CountResponses() int { return len(r.Latencies) }

// GetRate returns responses per second.
func (r *Result) GetRate() float64 { return float64(r.CountResponses()) / r.Elapsed.Seconds() }

// CountStatus returns the number of responses with this status.
func (r *Result) CountStatus(status int) int {
	count := 0
	for outcome, outcomeCount := range r.Outcomes {
		if outcome.Status == status {
			count += outcomeCount
		}
	}
	return count
}

// String lists the outcomes, as in "100 × 202, 99900 × 409 all_held".
func (r *Result) String() string {
	var segments []string
	for _, outcome := range slices.SortedFunc(maps.Keys(r.Outcomes), func(a, b Outcome) int {
		return cmp.Or(a.Status-b.Status, strings.Compare(a.Code, b.Code))
	}) {
		segments = append(segments, strings.TrimSpace(fmt.Sprintf("%d × %d %s", r.Outcomes[outcome], outcome.Status,
			outcome.Code)))
	}
	if r.FailedCount > 0 {
		segments = append(segments, fmt.Sprintf("%d with no response (%v)", r.FailedCount, r.Failure))
	}
	return strings.Join(segments, ", ")
}

// Latencies are response times, in any order.
type Latencies []time.Duration

// GetPercentile sorts l and returns its p-th percentile by the nearest-rank method.
func (l Latencies) GetPercentile(percent float64) time.Duration {
	if len(l) == 0 {
		return 0
	}
	slices.Sort(l)
	rank := int(math.Ceil(percent * float64(len(l)) / 100))
	return l[min(max(rank, 1), len(l))-1]
}

// FindStringField returns the first string member of this name in a JSON body, or nil.
// It searches instead of parsing, so it suits only values without escapes: ids, states and codes.
func FindStringField(body []byte, name string) []byte {
	_, remainder, _ := bytes.Cut(body, []byte(`"`+name+`":`))
	remainder, isString := bytes.CutPrefix(bytes.TrimLeft(remainder, " "), []byte(`"`))
	value, _, isTerminated := bytes.Cut(remainder, []byte(`"`))
	if !isString || !isTerminated {
		return nil
	}
	return value
}

// outcomeCounters holds one connection's counts. A run has few distinct outcomes, so a slice is faster than a map.
type outcomeCounters struct {
	outcomes    []outcomeCount
	failedCount int
	failure     error
}

type outcomeCount struct {
	Outcome
	count int
}

func (c *outcomeCounters) recordResponse(status int, body []byte) {
	var code []byte
	if status >= http.StatusBadRequest {
		code = FindStringField(body, "code")
	}
	for i := range c.outcomes {
		if entry := &c.outcomes[i]; entry.Status == status && entry.Code == string(code) {
			entry.count++
			return
		}
	}
	c.outcomes = append(c.outcomes, outcomeCount{Outcome{status, string(code)}, 1})
}

func (c *outcomeCounters) recordFailure(err error) {
	c.failedCount++
	c.failure = cmp.Or(c.failure, err)
}

func (r *run) buildResult(connections []*connection) *Result {
	result := &Result{StartedAt: r.startedAt, Elapsed: time.Since(r.startedAt), Outcomes: map[Outcome]int{}}
	for _, conn := range connections {
		for _, entry := range conn.counters.outcomes {
			result.Outcomes[entry.Outcome] += entry.count
		}
		result.FailedCount += conn.counters.failedCount
		result.Failure = cmp.Or(result.Failure, conn.counters.failure)
	}
	result.Latencies = slices.DeleteFunc(r.latencies, func(duration time.Duration) bool { return duration == 0 })
	return result
}

// Package history keeps the last hour of each sale's stock and backlog counts in memory, for the console's charts.
package history

import (
	"maps"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

const (
	// Retention is the age after which a sample is dropped.
	Retention = time.Hour
	// maxScopeCounts bounds one sale's memory. Beyond it, the oldest samples keep only their totals.
	maxScopeCounts = 200_000
	// maxGapSeconds is the longest interval between two samples that is charted without a gap.
	maxGapSeconds = 3
)

// Scope selects one item or one shared quota. The zero value selects the sale's totals.
type Scope struct{ ItemID, QuotaID string }

// Sample is a sale's counts at one second.
type Sample struct {
	Total  adminapi.StockUnits
	Scopes map[Scope]adminapi.StockUnits
	// Backlog is meaningful only if HasBacklog is true, which requires a response from Redis.
	Backlog    adminapi.Backlog
	HasBacklog bool
}

// sampleRun is a sample that did not change from firstSecond through lastSecond.
type sampleRun struct {
	Sample
	firstSecond, lastSecond int64
}

// series is one sale's samples, run-length encoded, oldest first.
type series []sampleRun

// addSample appends the sample taken at second, and drops what exceeds Retention and maxScopeCounts.
func (s series) addSample(second int64, sample Sample) series {
	if len(s) > 0 {
		previousRun := &s[len(s)-1]
		if second <= previousRun.lastSecond {
			return s
		}
		if second-previousRun.lastSecond <= maxGapSeconds {
			previousRun.lastSecond = second - 1
			if previousRun.Total == sample.Total && previousRun.Backlog == sample.Backlog &&
				previousRun.HasBacklog == sample.HasBacklog && maps.Equal(previousRun.Scopes, sample.Scopes) {
				previousRun.lastSecond = second
				return s
			}
		}
	}
	s = append(s, sampleRun{Sample: sample, firstSecond: second, lastSecond: second})
	for s[0].lastSecond < second-int64(Retention.Seconds()) {
		s[0] = sampleRun{}
		s = s[1:]
	}
	for i, scopeCount := len(s)-1, 0; i >= 0 && s[i].Scopes != nil; i-- {
		scopeCount += len(s[i].Scopes)
		if scopeCount > maxScopeCounts {
			s[i].Scopes = nil
		}
	}
	return s
}

// getPoints returns one point per step that has a sample at or after fromSecond, with the step's last stock counts
// and its maximum backlog.
func (s series) getPoints(scope Scope, fromSecond, stepSeconds int64) []adminapi.HistoryPoint {
	points := []adminapi.HistoryPoint{}
	if len(s) > 0 {
		fromSecond = max(fromSecond, s[len(s)-1].lastSecond-int64(Retention.Seconds()))
	}
	for _, run := range s {
		if run.lastSecond < fromSecond {
			continue
		}
		startSecond := max(run.firstSecond, fromSecond) / stepSeconds * stepSeconds
		for second := startSecond; second <= run.lastSecond; second += stepSeconds {
			if len(points) == 0 || points[len(points)-1].At != second {
				points = append(points, adminapi.HistoryPoint{At: second})
			}
			run.mergeInto(&points[len(points)-1], scope)
		}
	}
	return points
}

func (s Sample) mergeInto(point *adminapi.HistoryPoint, scope Scope) {
	if scope == (Scope{}) {
		point.Units = new(s.Total)
	} else if units, isFound := s.Scopes[scope]; isFound {
		point.Units = &units
	}
	if !s.HasBacklog {
		return
	}
	if point.Backlog == nil {
		point.Backlog = &adminapi.Backlog{}
	}
	point.Backlog.Claims = max(point.Backlog.Claims, s.Backlog.Claims)
	point.Backlog.AgeMillis = max(point.Backlog.AgeMillis, s.Backlog.AgeMillis)
}

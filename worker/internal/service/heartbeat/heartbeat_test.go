package heartbeat

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/intakeapi"
)

// collectReports runs role for duration on a fake clock, and returns every report passed to RecordReport.
// role.CheckReady and role.RecordReport default to functions that succeed.
func collectReports(t *testing.T, role Role, duration time.Duration) (reports []intakeapi.Report) {
	t.Helper()
	role.Name = "test"
	if role.CheckReady == nil {
		role.CheckReady = func(context.Context) error { return nil }
	}
	recordReport := role.RecordReport
	role.RecordReport = func(ctx context.Context, report intakeapi.Report) (time.Time, error) {
		reports = append(reports, report)
		if recordReport == nil {
			return time.Now(), nil
		}
		return recordReport(ctx, report)
	}
	synctest.Test(t, func(*testing.T) {
		stopHeartbeat := Start(role)
		time.Sleep(duration + reportInterval/2)
		stopHeartbeat()
	})
	return reports
}

func decodeProcess(t *testing.T, report intakeapi.Report) (process adminapi.Process) {
	t.Helper()
	if err := json.Unmarshal(report.Description, &process); err != nil {
		t.Fatal(err)
	}
	return process
}

func TestIdleProcessReportsAtIdleIntervalAndOnStop(t *testing.T) {
	reports := collectReports(t, Role{}, reportInterval+2*idleReportInterval)
	if len(reports) != 4 {
		t.Fatalf("expected 1 initial, 2 idle and 1 final report, got %d reports", len(reports))
	}
	for i, report := range reports {
		if report.Sequence != int64(i+1) || report.Stopped != (i == 3) {
			t.Errorf("report %d has Sequence %d and Stopped %t", i, report.Sequence, report.Stopped)
		}
	}
}

func TestFailedReportIsRetriedWithSameSequenceAndCounts(t *testing.T) {
	var drainCount, attemptCount int64
	reports := collectReports(t, Role{
		DrainCounts: func() []intakeapi.RequestCount {
			drainCount++
			return []intakeapi.RequestCount{{Requests: drainCount}}
		},
		RecordReport: func(context.Context, intakeapi.Report) (time.Time, error) {
			attemptCount++
			if attemptCount <= 2 {
				return time.Time{}, errors.New("connection reset")
			}
			return time.Now(), nil
		},
	}, 4*reportInterval)

	var sequences, requestCounts []int64
	for _, report := range reports {
		sequences = append(sequences, report.Sequence)
		requestCounts = append(requestCounts, report.Counts[0].Requests)
	}
	expected := []int64{1, 1, 1, 2, 3}
	if !slices.Equal(sequences, expected) || !slices.Equal(requestCounts, expected) {
		t.Errorf("expected sequences and request counts %v, got %v and %v", expected, sequences, requestCounts)
	}
}

func TestReadinessErrorIsReportedUntilRecovery(t *testing.T) {
	readinessErrors := []error{errors.New("connection refused"), nil}
	reports := collectReports(t, Role{CheckReady: func(context.Context) error {
		err := readinessErrors[0]
		readinessErrors = readinessErrors[1:]
		return err
	}}, 2*reportInterval)
	for i, expected := range []string{"connection refused", ""} {
		if actual := decodeProcess(t, reports[i]).ReadinessError; actual != expected {
			t.Errorf("report %d: expected the readiness error %q, got %q", i, expected, actual)
		}
	}
}

func TestClockOffsetIsEstimatedFromDatabaseTime(t *testing.T) {
	for _, offset := range []time.Duration{-2 * time.Second, 0, 5 * time.Second} {
		reports := collectReports(t, Role{RecordReport: func(context.Context, intakeapi.Report) (time.Time, error) {
			return time.Now().Add(-offset), nil
		}}, reportInterval)
		if actual := decodeProcess(t, reports[len(reports)-1]).ClockOffsetMillis; actual != offset.Milliseconds() {
			t.Errorf("expected ClockOffsetMillis %d, got %d", offset.Milliseconds(), actual)
		}
	}
}

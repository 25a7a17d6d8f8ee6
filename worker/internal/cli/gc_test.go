package cli

import (
	"math"
	"runtime/debug"
	"testing"
)

func TestConfigureGCAppliesOnlyToRolesWithoutOverride(t *testing.T) {
	const noMemoryLimit = math.MaxInt64
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(noMemoryLimit))
	for _, testCase := range []struct {
		command, gogc, gomemlimit string
		expectedLimit             int64
	}{
		{"edge", "", "", softMemoryLimit},
		{"intake", "", "", softMemoryLimit},
		{"consumer", "", "", softMemoryLimit},
		{"admin", "", "", softMemoryLimit},
		{"consumer", "200", "", noMemoryLimit},
		{"consumer", "", "1GiB", noMemoryLimit},
		{"list import <list> <of> <file>", "", "", noMemoryLimit},
		{"export <sale>", "", "", noMemoryLimit},
		{"rehearse", "", "", noMemoryLimit},
		{"up", "", "", noMemoryLimit},
	} {
		t.Setenv("GOGC", testCase.gogc)
		t.Setenv("GOMEMLIMIT", testCase.gomemlimit)
		configureGC(testCase.command)
		actualLimit, actualPercent := debug.SetMemoryLimit(noMemoryLimit), debug.SetGCPercent(100)
		isTuned := testCase.expectedLimit == softMemoryLimit
		if actualLimit != testCase.expectedLimit || (actualPercent == gcPercent) != isTuned {
			t.Errorf("%+v: memory limit is %d and GC percent is %d", testCase, actualLimit, actualPercent)
		}
	}
}

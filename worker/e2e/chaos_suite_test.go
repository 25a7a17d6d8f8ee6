//go:build chaos

package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"
)

var (
	chaosSeed            = flag.Uint64("seed", 1, "random seed for fault order, outage durations, sale modes and buyers")
	chaosFaultPattern    = flag.String("faults", "", "regular expression that selects faults by name")
	chaosShardCount      = flag.Int("parts", 1, "number of shards into which the faults are split")
	chaosShardNumber     = flag.Int("part", 1, "shard to run, from 1 to -parts")
	chaosResultPath      = flag.String("record", "", "file that accumulates the results of several runs for one table")
	chaosArrivalRate     = flag.Int("pace", 1000, "new buyers per second")
	chaosMaxRecoveryTime = flag.Duration("recovery", 5*time.Second, "maximum time from the end of a fault to a purchase")
)

// buildPatchedBinary builds the program without the race detector, and returns its path. patches are applied through a
// build overlay, so the checkout does not change.
func buildPatchedBinary(t *testing.T, patches ...sourcePatch) string {
	directory, replacements := t.TempDir(), map[string]string{}
	for _, patch := range patches {
		path, patchedSource := patch.applyToSource(t)
		replacements[path] = filepath.Join(directory, filepath.Base(path))
		must(t, os.WriteFile(replacements[path], []byte(patchedSource), 0o600))
	}
	overlay, err := json.Marshal(object{"Replace": replacements})
	must(t, err)
	overlayPath, program := filepath.Join(directory, "overlay.json"), filepath.Join(directory, "seckill")
	must(t, os.WriteFile(overlayPath, overlay, 0o600))
	runCommandIn(t, ".", "go", "build", "-buildvcs=false", "-overlay", overlayPath, "-o", program, "../cmd/seckill")
	return program
}

// runFaults runs faults in order, calls afterEach after each, and logs the result table.
func runFaults(runner *faultRunner, faults []fault, afterEach func()) {
	resultPath := cmp.Or(*chaosResultPath, filepath.Join(runner.t.TempDir(), "results"))
	for _, f := range faults {
		result := runner.runFault(f)
		runner.expectNoViolations()
		result.appendToFile(runner.t, resultPath)
		if result.RecoveryTime > *chaosMaxRecoveryTime {
			runner.t.Errorf("%s: expected recovery within %s, got %s", f.name, *chaosMaxRecoveryTime, result.RecoveryTime)
		}
		afterEach()
	}
	runner.checkAllSales()
	runner.t.Log(formatResultTable(runner.t, resultPath))
}

func TestChaosEveryFault(t *testing.T) {
	sys := startChaosSystem(t, *chaosSeed, *chaosArrivalRate,
		withProgram(buildPatchedBinary(t)), withPrivateServers("mysql", "rabbitmq"), allowProjectionRepair)
	pattern, err := regexp.Compile(*chaosFaultPattern)
	must(t, err)
	selectedFaults := slices.DeleteFunc(sys.listFaults(*chaosSeed), func(f fault) bool {
		return !pattern.MatchString(f.name)
	})
	sys.random.Shuffle(len(selectedFaults), func(i, j int) {
		selectedFaults[i], selectedFaults[j] = selectedFaults[j], selectedFaults[i]
	})
	// Faults that restart a role run first, so that a resource leak accumulates over the remaining faults.
	var roleEndingFaults, otherFaults []fault
	roleEndingPattern := regexp.MustCompile(`^kill .*(intake|consumer|admin)|every (role|admin)`)
	for i := *chaosShardNumber - 1; i < len(selectedFaults); i += *chaosShardCount {
		if roleEndingPattern.MatchString(selectedFaults[i].name) {
			roleEndingFaults = append(roleEndingFaults, selectedFaults[i])
		} else {
			otherFaults = append(otherFaults, selectedFaults[i])
		}
	}
	if len(roleEndingFaults)+len(otherFaults) == 0 {
		if pattern.MatchString(restoreFaultName) {
			t.Skip("-faults selects only the restore fault, which TestChaosRestoreDumpUnderLoad runs")
		}
		t.Fatal("-faults and -part select no fault")
	}
	peakMegabytes := 0
	runFaults(sys.faultRunner, append(roleEndingFaults, otherFaults...), func() {
		peakMegabytes = max(peakMegabytes, sys.checkResourceLimits())
	})
	t.Logf("peak memory of any process: %d MB", peakMegabytes)
	sys.checkGoroutineCounts()
}

func TestChaosUpIsKilled(t *testing.T) {
	stack := newUpStack(t, buildPatchedBinary(t), t.TempDir())
	stack.Env = append(stack.Env, "SECKILL_TRUSTED_PROXIES=127.0.0.1")
	startStack := func() *endpoints {
		stack.start()
		shop := *stack.client
		return &endpoints{[]string{shop.url}, &shop}
	}
	runner := newFaultRunner(t, *chaosSeed, *chaosArrivalRate, startStack())
	var faults []fault
	for _, mode := range sampledModes {
		faults = append(faults, fault{name: "kill seckill up, then start it again", mode: mode, injectFault: func() {
			pids := listProcessTree(t, stack.Pid())
			stack.Kill()
			waitForExit(t, pids)
			runner.generator.endpoints.Store(startStack())
		}})
	}
	runFaults(runner, faults, func() {})
}

func TestChaosCheckerDetectsMutations(t *testing.T) {
	for name, mutation := range mutations {
		t.Run(name, func(t *testing.T) {
			sys := startChaosSystem(t, *chaosSeed, *chaosArrivalRate,
				withProgram(buildPatchedBinary(t, mutation.patch)), allowProjectionRepair)
			sys.timeout = 8 * time.Second
			// The fault must coincide with a claim on the mutated code path, which may take several attempts.
			for attempt := 0; attempt < 5 && findViolation(sys.violations, mutation.invariant) == ""; attempt++ {
				fault := mutation.newFault(sys)
				fault.mode = saleModes[0]
				sys.runFault(fault)
			}
			violation := findViolation(sys.violations, mutation.invariant)
			if violation == "" {
				t.Fatalf("expected a violation of %q, got %q", mutation.invariant, sys.violations)
			}
			t.Log(violation)
		})
	}
}

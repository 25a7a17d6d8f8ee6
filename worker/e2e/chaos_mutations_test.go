package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// sourcePatch replaces one string in a source file. path is relative to the repository root.
type sourcePatch struct{ path, original, replacement string }

// applyToSource returns the file's absolute path and its patched content. original must occur exactly once.
func (p sourcePatch) applyToSource(t *testing.T) (absolutePath, patchedSource string) {
	t.Helper()
	absolutePath, err := filepath.Abs(filepath.Join("../..", p.path))
	must(t, err)
	source, err := os.ReadFile(absolutePath)
	must(t, err)
	if matchCount := strings.Count(string(source), p.original); matchCount != 1 {
		t.Fatalf("%s: expected 1 occurrence of %q, got %d", p.path, p.original, matchCount)
	}
	return absolutePath, strings.Replace(string(source), p.original, p.replacement, 1)
}

// mutations are the bugs that TestChaosCheckerDetectsMutations builds into the program. Under the fault from newFault,
// each must cause a violation of invariant.
var mutations = map[string]struct {
	patch     sourcePatch
	newFault  func(*chaosSystem) fault
	invariant string
}{
	"no stock check at commit": {
		patch:     sourcePatch{"worker/internal/domain/sale/inventory.go", "case claimable >= units:", "case true:"},
		newFault:  func(sys *chaosSystem) fault { return sys.newKillFault("Redis") },
		invariant: "oversold",
	},
	"no sweeper": {
		patch:     sourcePatch{"worker/internal/role/consumer/consumer.go", "c.newSweepJob(),", ""},
		newFault:  func(sys *chaosSystem) fault { return sys.newKillFault("intake") },
		invariant: "stranded",
	},
	"empty Redis returns sold_out": {
		patch:     sourcePatch{"lua/edge/orders/reservation.lua", `return nil, "unavailable"`, `return nil, "sold_out"`},
		newFault:  (*chaosSystem).newRedisFlushFault,
		invariant: "false sold out",
	},
	"held is returned before the commit": {
		patch:     sourcePatch{"lua/edge/orders/order_view.lua", `fields), "queued")`, `fields), "held")`},
		newFault:  (*chaosSystem).newClaimLossFault,
		invariant: "not durable",
	},
}

// newClaimLossFault flushes Redis while it has the only copy of some claims.
func (s *chaosSystem) newClaimLossFault() fault {
	return fault{name: "flush Redis while the intake is down", losesRedisData: true, injectFault: func() {
		s.intake.Kill()
		time.Sleep(chaosHoldDuration)
		s.callRedis("FLUSHALL")
		s.startProcesses("intake")
	}}
}

// This test has no chaos build tag, so a source change that invalidates a patch fails `make test`.
func TestMutationPatchesMatchSourceOnce(t *testing.T) {
	t.Parallel()
	for name, mutation := range mutations {
		t.Run(name, func(t *testing.T) { mutation.patch.applyToSource(t) })
	}
}

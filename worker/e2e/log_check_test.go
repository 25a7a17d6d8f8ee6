package e2e

import (
	"fmt"
	"testing"
)

// This test fails if the consumer's log line changes so that projectionRepairPattern no longer matches it.
func TestLogCheckDetectsProjectionRepair(t *testing.T) {
	t.Parallel()
	sys := startSystem(t, allowProjectionRepair)
	sys.putSale("drop", newOpenSale(1))
	sys.createHold("drop", "alice")
	sys.waitForAudit("drop")
	line, _ := findForbiddenLine(sys.consumer.readLog(), nil)
	assertEqual(t, "forbidden line before the corruption", line, "")

	sys.corruptRedis("drop", "DEL @:b:alice")
	waitUntil(t, func() error {
		log := sys.consumer.readLog()
		if line, _ := findForbiddenLine(log, nil); !projectionRepairPattern.MatchString(line) {
			return fmt.Errorf("expected a projection repair in the consumer's log, got %s", log)
		}
		return nil
	})
	sys.expectAudit("drop", 1, 1)
}

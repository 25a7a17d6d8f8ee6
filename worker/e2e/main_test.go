// Package e2e tests the built program through real nginx, Redis, RabbitMQ and MySQL.
//
// A typical test:
//
//	t.Parallel()
//	sys := startSystem(t)
//	sys.putSale("drop", newOpenSale(1))
//	sys.buyItem("drop", "alice").expect(http.StatusAccepted)
//	sys.waitForResult("drop", "alice", "held")
//	sys.waitForAudit("drop")
//
// The harness is this file and harness_*_test.go.
package e2e

import (
	"testing"
	"time"

	"seckill/worker/internal/testenv"
)

const (
	// waitTimeout bounds every wait. Only a failing test reaches it, so it is sized for a loaded machine.
	waitTimeout  = 45 * time.Second
	pollInterval = 20 * time.Millisecond
)

func TestMain(m *testing.M) { testenv.RunTests(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waitUntil polls check until it returns nil. After waitTimeout, it ends the test with the last error.
func waitUntil(t *testing.T, checkCondition func() error) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for err := checkCondition(); err != nil; err = checkCondition() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s: %v", waitTimeout, err)
		}
		time.Sleep(pollInterval)
	}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("%s: expected %v, got %v", name, expected, actual)
	}
}

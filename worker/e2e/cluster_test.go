package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"seckill/lua"
	"seckill/worker/internal/storage/redisstore"
	"seckill/worker/internal/tool/localstack"
)

func TestSaleContinuesAfterSentinelFailover(t *testing.T) {
	t.Parallel()
	sentinelGroup := startSentinels(t)
	sys := startSystem(t, trustForwardedFor, withEnv("SECKILL_REDIS_URL", sentinelGroup.url))
	sys.putSale("limited", newOpenSale(3))
	firstOrderID := sys.createHold("limited", "early")
	sentinelGroup.waitForQuorum()
	buyers := sys.startPurchaseStream("drop")

	sentinelGroup.master.Kill()
	logDuration(t, "recovery of reservations", buyers.waitForReservations)
	sentinelGroup.replica.waitForReply("role:master", "INFO", "replication")
	// The roles are connected to this sentinel, because it is first in the URL.
	sentinelGroup.sentinels[0].Kill()
	newEdge := sys.addRole("edge")
	if result := newEdge.waitForResult("limited", "early", "held"); result.ID != firstOrderID {
		t.Errorf("expected order %s, got %s", firstOrderID, result)
	}
	newEdge.createHold("limited", "second")
	sys.createHold("limited", "third")
	sys.waitForRejection("limited", "all_held")

	buyers.stopAndVerify()
	sys.expectAudit("limited", 3, 3)
}

func TestSaleContinuesDuringSlotMigrationAndShardOutage(t *testing.T) {
	t.Parallel()
	cluster := startRedisCluster(t, "")
	sys := startSystem(t, trustForwardedFor, withEnv("SECKILL_REDIS_URL", cluster.url))
	saleID, sameShardSaleID := cluster.findSaleIDOnMaster(1, "migrating"), cluster.findSaleIDOnMaster(1, "same-shard")
	frozenShardSaleID := cluster.findSaleIDOnMaster(0, "frozen-shard")
	migratingStream, sameShardStream := sys.startPurchaseStream(saleID), sys.startPurchaseStream(sameShardSaleID)
	sys.waitForResult(saleID, formatBuyerID(1), "held")
	redisStore, err := redisstore.Open(cluster.url)
	must(t, err)
	defer redisStore.Close()

	cluster.migrateSlot(saleID, cluster.nodes[1], cluster.nodes[2], func() {
		if _, err := redisStore.GetCounters(t.Context(), saleID); err == nil {
			t.Error("expected GetCounters to fail on a migrating slot, got no error")
		}
		sys.getResult(saleID, formatBuyerID(1)).expectStatus(http.StatusOK, "held")
	}, func() {
		migratingStream.waitForFallback()
		sameShardStream.waitForReservations()
	})
	logDuration(t, "recovery of reservations", migratingStream.waitForReservations)
	sys.buyItem(saleID, formatBuyerID(1)).expectStatus(http.StatusOK, "held")
	sameShardStream.stopAndVerify()

	frozenShardStream := sys.startPurchaseStream(frozenShardSaleID)
	cluster.nodes[0].Process.SuspendProcess()
	frozenShardStream.waitForFallback()
	migratingStream.waitForReservations()
	// Background jobs continue for the other shards, so the projector rebuilds the removed sale.
	migratingStream.stop()
	sys.waitForAudit(saleID)
	must(t, redisStore.RemoveSale(t.Context(), saleID))
	cluster.nodes[2].waitForReply("1", "HEXISTS", formatSaleKey(saleID), "ready")
	migratingStream.stopAndVerify()
	removedSaleID := cluster.findSaleIDOnMaster(2, "removed")
	cluster.nodes[2].runCommand("SET", formatSaleKey(removedSaleID)+lua.Wire.Keys.Buyer+"alice", "x")
	must(t, redisStore.RemoveSale(t.Context(), removedSaleID))
	if keys := cluster.nodes[2].listKeysInSlot(cluster.getSlot(removedSaleID)); len(keys) > 0 {
		t.Errorf("expected no keys after RemoveSale, got %q", keys)
	}

	cluster.nodes[0].Process.ResumeProcess()
	frozenShardStream.waitForReservations()
	frozenShardStream.stopAndVerify()
}

// migrateSlot migrates a sale's keys as redis-cli does: half of the other keys, the sale's hash, then the remainder.
// At each stage it checks that neither node runs any script, and calls onStage. It calls onHashMigrated once.
func (c *redisCluster) migrateSlot(saleID string, source, target *redisNode, onStage, onHashMigrated func()) {
	t, slot, hashKey := c.t, c.getSlot(saleID), formatSaleKey(saleID)
	targetID := target.runCommand("CLUSTER", "MYID")
	target.runCommand("CLUSTER", "SETSLOT", slot, "IMPORTING", source.runCommand("CLUSTER", "MYID"))
	source.runCommand("CLUSTER", "SETSLOT", slot, "MIGRATING", targetID)
	otherKeys := slices.DeleteFunc(source.listKeysInSlot(slot), func(key string) bool { return key == hashKey })
	for _, keys := range [][]string{nil, otherKeys[:len(otherKeys)/2], {hashKey}, otherKeys[len(otherKeys)/2:]} {
		if keys != nil {
			migrateCommand := []string{"MIGRATE", "127.0.0.1", target.port, "", "0", "30000", "AUTH", c.password, "KEYS"}
			source.runCommand(slices.Concat(migrateCommand, keys)...)
		}
		for _, node := range []*redisNode{source, target} {
			for _, script := range lua.ListModules("redis") {
				err := node.evalAsking(lua.BundleScript(script), hashKey, hashKey+lua.Wire.Keys.Guard)
				if text := fmt.Sprint(err); !strings.HasPrefix(text, "TRYAGAIN") && !strings.HasPrefix(text, "ASK ") {
					t.Fatalf("%s: expected TRYAGAIN or ASK from script %s, got %v", node.address, script, err)
				}
			}
		}
		onStage()
		if slices.Contains(keys, hashKey) {
			if err := target.evalAsking(lua.BundleScript("inspect"), hashKey); err != nil {
				// This is the control case: it shows that the guard key causes the errors above.
				t.Errorf("expected a script without the guard key to run on the partial sale, got %v", err)
			}
			onHashMigrated()
		}
	}
	for _, node := range []*redisNode{target, source} {
		node.runCommand("CLUSTER", "SETSLOT", slot, "NODE", targetID)
	}
}

// evalAsking sends ASKING and EVAL, as a client does after an ASK redirection.
func (n *redisNode) evalAsking(script string, keys ...string) error {
	eval := n.buildCommand(slices.Concat([]string{"EVAL", script, fmt.Sprint(len(keys))}, keys, []string{"{}"})...)
	return n.connection.DoMulti(n.t.Context(), n.buildCommand("ASKING"), eval)[1].Error()
}

func TestEdgeFailsOverBetweenIntakes(t *testing.T) {
	t.Parallel()
	secondAddress := findFreeAddress(t)
	sys := startSystem(t, trustForwardedFor, withSettings(func(settings localstack.Settings) {
		settings["SECKILL_INTAKE_URL"] += "," + localstack.FormatURL(secondAddress)
	}))
	secondIntake := sys.addRole("intake", "SECKILL_INTAKE_LISTEN="+secondAddress)
	buyers := sys.startPurchaseStream("drop")
	// The sweeper would mask a lost claim, so test the catalog fetch and a cancellation, which require an intake.
	checkIntakeRequests := func(saleID string) {
		sys.putSale(saleID, newOpenSale(1))
		sys.cancelAsBuyer(saleID, "alice", sys.createHold(saleID, "alice")).expectStatus(http.StatusOK, "cancelled")
		sys.expectAudit(saleID, 1, 0)
	}

	sys.intake.Kill()
	checkIntakeRequests("after-a-crash")
	sys.intake.start()
	secondIntake.SuspendProcess()
	checkIntakeRequests("after-a-freeze")
	secondIntake.ResumeProcess()

	buyers.waitForReservations()
	buyers.stopAndVerify()
}

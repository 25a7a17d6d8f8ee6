package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

// listFaults returns every fault once. The parity of seed selects whether a pair of components is killed or frozen.
func (s *chaosSystem) listFaults(seed uint64) []fault {
	faults := []fault{
		s.newReloadFault(), s.newReloadWithoutCatalogFault(), s.newRollingRestartFault(),
		s.newStopWithoutServersFault(), s.newDrawCrashFault(),
		s.newRedisFlushFault(), s.newStaleSnapshotFault(), s.newFailoverFault(),
		s.newKeyDeletionFault("a sale's hash", ""), s.newKeyDeletionFault("a pending list", ":pending"),
		s.newKeyDeletionFault("a buyer log", ":log:*"), s.newKeyDeletionFault("a buyer's record", ":b:*"),
		s.newKeyDeletionFault("a waitlist", ":line:*"),
		s.newConfirmDelayFault(), s.newLostCommitReplyFault(), s.newMemoryAlarmFault(), s.newEdgePartitionFault(),
		s.newAdminOutageFault(), s.newLongMySQLFreezeFault(), s.newRedisMemoryFault(),
	}
	for i, firstName := range componentNames {
		faults = append(faults, s.newKillFault(firstName), s.newFreezeFault(firstName))
		for _, secondName := range componentNames[:i] {
			seed++
			faults = append(faults, []func(...string) fault{s.newKillFault, s.newFreezeFault}[seed%2](secondName, firstName))
		}
	}
	return faults
}

func (s *chaosSystem) newKillFault(names ...string) fault {
	joinedNames := strings.Join(names, " and ")
	// losesRedisData is false: Redis writes its append-only file before it replies.
	return fault{name: "kill " + joinedNames, injectFault: func() {
		for _, name := range names {
			s.getProcess(name).Kill()
		}
		s.sleepDuringOutage()
		s.startProcesses(names...)
	}}
}

func (s *chaosSystem) newFreezeFault(names ...string) fault {
	return fault{name: "freeze " + strings.Join(names, " and "), injectFault: func() {
		for _, name := range names {
			s.getProcess(name).SuspendProcess()
			defer s.getProcess(name).ResumeProcess()
		}
		s.sleepDuringOutage()
	}}
}

func (s *chaosSystem) newReloadFault() fault {
	return fault{name: "reload nginx", injectFault: func() {
		for _, edge := range []*role{s.edge, s.secondEdge} {
			masterPID := listProcessTree(s.t, edge.Pid())[1]
			must(s.t, syscall.Kill(masterPID, syscall.SIGHUP))
		}
		time.Sleep(warmupDuration)
	}}
}

// newReloadWithoutCatalogFault starts new nginx workers while the sale catalog cannot be fetched.
func (s *chaosSystem) newReloadWithoutCatalogFault() fault {
	return fault{name: "reload nginx without an intake or MySQL", injectFault: func() {
		s.intake.Kill()
		s.mysql.Kill()
		for _, edge := range []*role{s.edge, s.secondEdge} {
			reloadWorkers(s.t, edge)
			edge.getPath("/readyz").expectStatus(http.StatusOK)
			edge.getPath("/s/" + s.limitedSale.id).expectStatus(http.StatusOK)
			edge.waitForResult(s.limitedSale.id, "nobody", "none")
		}
		s.sleepDuringOutage()
		s.startProcesses("MySQL", "intake")
	}}
}

func (s *chaosSystem) newRollingRestartFault() fault {
	return fault{name: "restart every role sequentially", injectFault: func() {
		for _, name := range localstack.Roles {
			s.stopGracefully(s.getProcess(name))
			must(s.t, s.getProcess(name).StartReady(s.t.Context()))
		}
	}}
}

func (s *chaosSystem) newStopWithoutServersFault() fault {
	return fault{name: "stop every role while all servers are frozen", injectFault: func() {
		for _, name := range componentNames[len(localstack.Roles):] {
			s.getProcess(name).SuspendProcess()
			defer s.getProcess(name).ResumeProcess()
		}
		time.Sleep(warmupDuration)
		var group sync.WaitGroup
		for _, name := range localstack.Roles {
			group.Go(func() { s.stopGracefully(s.getProcess(name)) })
		}
		group.Wait()
		s.startProcesses(localstack.Roles...)
	}}
}

// newDrawCrashFault kills the consumer while it stores the entry list, stores the ranking, or assigns the ranks.
func (s *chaosSystem) newDrawCrashFault() fault {
	var triggerSignal <-chan struct{}
	armTrigger := func() {
		statements := []string{"'list',", "'ranking',", "kind = 'ranking'"}
		triggerSignal = s.databaseProxy.DropReplyAfter(statements[s.random.IntN(len(statements))])
	}
	return fault{name: "kill consumer in mid-draw", mode: "draw", armTrigger: armTrigger, injectFault: func() {
		s.waitForTrigger(triggerSignal)
		s.consumer.Kill()
		s.startProcesses("consumer")
	}}
}

func (s *chaosSystem) newRedisFlushFault() fault {
	return fault{name: "flush Redis", losesRedisData: true, injectFault: func() { s.callRedis("FLUSHALL") }}
}

func (s *chaosSystem) newStaleSnapshotFault() fault {
	return fault{name: "restore Redis from an old snapshot", losesRedisData: true, injectFault: func() {
		dataDirectory, backup := s.copyRedisFiles()
		time.Sleep(chaosHoldDuration)
		s.redis.Kill()
		must(s.t, os.RemoveAll(dataDirectory))
		must(s.t, os.CopyFS(dataDirectory, backup))
		s.startProcesses("Redis")
	}}
}

func (s *chaosSystem) newFailoverFault() fault {
	return fault{name: "fail over to a lagging replica", losesRedisData: true, injectFault: func() {
		replica, replicationProxy := s.startReplica()
		replicationProxy.BlockTraffic(testenv.Replies)
		time.Sleep(chaosHoldDuration)
		s.redis.Kill()
		replicationProxy.CloseConnections()
		s.redis = replica
		s.callRedis("REPLICAOF", "NO", "ONE")
		for _, proxy := range []*testenv.Proxy{s.redisProxy, s.secondEdgeProxy} {
			proxy.SetUpstream(loopbackAddressPattern.FindString(replica.URL))
		}
	}}
}

func (s *chaosSystem) newKeyDeletionFault(description, suffix string) fault {
	keyFault := fault{name: "delete " + description + " in Redis", losesRedisData: true, injectFault: func() {
		waitUntil(s.t, func() error {
			keys := s.callRedisForStrings("KEYS", "seckill:{"+s.limitedSale.id+"}"+suffix)
			if len(keys) == 0 {
				return fmt.Errorf("expected a key with suffix %q, got none", suffix)
			}
			s.callRedis("DEL", keys[s.random.IntN(len(keys))])
			return nil
		})
	}}
	if strings.HasPrefix(suffix, ":line") {
		keyFault.mode = "waitlist"
	}
	return keyFault
}

func (s *chaosSystem) newConfirmDelayFault() fault {
	return fault{name: "delay a publisher confirm past its timeout", injectFault: func() {
		s.brokerProxy.BlockTraffic(testenv.Replies)
		defer s.brokerProxy.UnblockTraffic()
		s.waitForIntakeError("not connected")
	}}
}

func (s *chaosSystem) waitForIntakeError(expectedDetail string) {
	waitUntil(s.t, func() error {
		response := s.intake.getPath("/readyz")
		if response.status == http.StatusOK || !strings.Contains(response.Detail, expectedDetail) {
			return fmt.Errorf("expected an intake readiness error with %q, got %s", expectedDetail, response)
		}
		return nil
	})
}

func (s *chaosSystem) newLostCommitReplyFault() fault {
	return fault{name: "lose the reply to a commit", injectFault: func() {
		s.waitForTrigger(s.databaseProxy.DropReplyAfter("'"+unlimitedSaleID+"' FOR UPDATE", "UPDATE sales SET", "COMMIT"))
	}}
}

func (s *chaosSystem) newMemoryAlarmFault() fault {
	return fault{name: "raise RabbitMQ's memory alarm", injectFault: func() {
		s.runRabbitMQCtl("set_vm_memory_high_watermark", "0")
		s.waitForIntakeError("alarm")
		s.sleepDuringOutage()
		s.runRabbitMQCtl("set_vm_memory_high_watermark", "0.4")
	}}
}

// newEdgePartitionFault delivers the buffered traffic when it ends, so reservations run after their timeout.
func (s *chaosSystem) newEdgePartitionFault() fault {
	return fault{name: "partition one edge from Redis", injectFault: func() {
		s.secondEdgeProxy.BlockTraffic(testenv.Requests | testenv.Replies)
		defer s.secondEdgeProxy.UnblockTraffic()
		time.Sleep(time.Second)
		s.sleepDuringOutage()
	}}
}

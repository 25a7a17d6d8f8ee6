//go:build cluster

package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/localstack"
)

func TestClusterRedisFailoverToReplicaWithHostname(t *testing.T) {
	cluster := startRedisCluster(t, "cluster-announce-hostname localhost\ncluster-preferred-endpoint-type hostname\n")
	master, replica := cluster.nodes[0], cluster.addNode()
	masterID := master.runCommand("CLUSTER", "MYID")
	replica.waitForReply("cluster_state:ok\r\ncluster_slots_assigned:16384", "CLUSTER", "INFO")
	replica.runCommand("CLUSTER", "REPLICATE", masterID)
	replica.waitForReply("master_link_status:up", "INFO", "replication")
	waitForVoters := func(masterID string) {
		for _, voter := range cluster.nodes[1:3] {
			voter.waitForReply(" slave "+masterID, "CLUSTER", "NODES")
		}
	}
	waitForVoters(masterID)
	// cluster.url does not include the replica's address.
	sys := startSystem(t, trustForwardedFor, withEnv("SECKILL_REDIS_URL", cluster.url))
	affectedStream := sys.startPurchaseStream(cluster.findSaleIDOnMaster(0, "affected"))
	unaffectedStream := sys.startPurchaseStream(cluster.findSaleIDOnMaster(1, "unaffected"))

	master.Kill()
	logDuration(t, "recovery of reservations", affectedStream.waitForReservations)
	replica.waitForReply("role:master", "INFO", "replication")

	sys.restartServer(master.Server)
	waitUntil(t, func() error { return master.connection.Do(t.Context(), master.buildCommand("PING")).Error() })
	master.waitForReply("master_link_status:up", "INFO", "replication")
	replicaID := replica.runCommand("CLUSTER", "MYID")
	waitForVoters(replicaID)
	// A master ignores a failover request from a node that its CLUSTER NODES does not yet list as its replica.
	replica.waitForReply(" slave "+replicaID, "CLUSTER", "NODES")
	master.runCommand("CLUSTER", "FAILOVER")
	master.waitForReply("role:master", "INFO", "replication")
	affectedStream.waitForReservations()

	affectedStream.stopAndVerify()
	unaffectedStream.stopAndVerify()
}

func TestClusterSentinelFailoverFromFrozenMaster(t *testing.T) {
	sentinelGroup := startSentinels(t)
	sys := startSystem(t, trustForwardedFor, withEnv("SECKILL_REDIS_URL", sentinelGroup.url))
	sentinelGroup.waitForQuorum()
	buyers := sys.startPurchaseStream("drop")

	sentinelGroup.master.Process.SuspendProcess()
	sentinelGroup.replica.waitForReply("role:master", "INFO", "replication")
	logDuration(t, "recovery of reservations after the promotion", buyers.waitForReservations)
	// The former master keeps its role for some seconds, and runs the reservations in its socket buffers.
	sentinelGroup.master.Process.ResumeProcess()
	sentinelGroup.sentinels[0].Process.SuspendProcess()
	buyers.waitForReservations()
	buyers.stopAndVerify()
}

// rabbitCluster is three RabbitMQ nodes that use classic_config peer discovery.
type rabbitCluster struct {
	t     *testing.T
	nodes []*localstack.Server
	url   string
}

func formatRabbitNodeName(index int) string { return fmt.Sprintf("node%d@localhost", index) }

func startRabbitCluster(t *testing.T) *rabbitCluster {
	t.Helper()
	cluster, password, cookie := &rabbitCluster{t: t}, rand.Text(), rand.Text()
	peerConfig := "cluster_formation.peer_discovery_backend = classic_config\n"
	var urls []string
	for index := range 3 {
		directory := t.TempDir()
		config := localstack.ServerConfig{Dir: directory, LogDir: directory, Password: password}
		node, err := localstack.PrepareRabbitMQ(config)
		must(t, err)
		t.Cleanup(node.Kill)
		cluster.nodes, urls = append(cluster.nodes, node), append(urls, node.URL)
		peerConfig += fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s\n", index+1, formatRabbitNodeName(index))
		appendToFile(t, filepath.Join(directory, "rabbitmq.conf"), peerConfig)
		must(t, os.WriteFile(filepath.Join(directory, ".erlang.cookie"), []byte(cookie), 0o400))
		firstNodeEnv := cluster.nodes[0].Process.Env
		epmdPortSetting := firstNodeEnv[slices.IndexFunc(firstNodeEnv, func(setting string) bool {
			return strings.HasPrefix(setting, "ERL_EPMD_PORT=")
		})]
		node.Process.Env = append(node.Process.Env, epmdPortSetting, "RABBITMQ_NODENAME="+formatRabbitNodeName(index))
		must(t, node.Start(t.Context()))
	}
	cluster.url = strings.Join(urls, ", ")
	return cluster
}

// findLeader queries the node at queriedIndex until the claims queue has three members, and returns the leader's index.
func (c *rabbitCluster) findLeader(queriedIndex int) (leaderIndex int) {
	c.t.Helper()
	node := c.nodes[queriedIndex].Process
	waitUntil(c.t, func() error {
		program := filepath.Join(filepath.Dir(node.Command[0]), "rabbitmq-queues")
		command := exec.CommandContext(c.t.Context(), program, "quorum_status", "seckill.claims")
		command.Env, command.Dir = node.Env, node.Dir
		output, err := command.CombinedOutput()
		match := regexp.MustCompile(`node(\d)@localhost.*leader`).FindSubmatch(output)
		if err != nil || match == nil || strings.Count(string(output), "follower") != 2 {
			return errors.Join(err, fmt.Errorf("expected a leader and two followers, got %s", output))
		}
		leaderIndex = int(match[1][0] - '0')
		return nil
	})
	return leaderIndex
}

func TestClusterRabbitMQLeaderCrashLosesNoClaim(t *testing.T) {
	brokers := startRabbitCluster(t)
	sys := startSystem(t, trustForwardedFor,
		withEnv("SECKILL_AMQP_URL", brokers.url), withEnv("SECKILL_QUEUE", "seckill.claims"))
	sys.putSale("queued", newOpenSale(largeStock))
	buyers, confirmedCount := sys.startPurchaseStream("drop"), 0
	publishClaims := func() {
		for range 20 {
			confirmedCount++
			// These claims are not in Redis, so the sweeper cannot mask a message that the queue loses.
			message := formatClaimMessage("queued", confirmedCount)
			waitUntil(t, func() error {
				return sys.postClaims(sys.settings["SECKILL_INTAKE_SECRET"], message).checkStatus(http.StatusNoContent)
			})
		}
	}
	waitForHolds := func() {
		for index := range confirmedCount {
			sys.waitForResult("queued", formatBuyerID(index+1), "held")
		}
	}

	// These claims exist only in the queue when its leader is killed.
	leader := brokers.findLeader(0)
	sys.consumer.Stop()
	publishClaims()
	brokers.nodes[leader].Process.Kill()
	logDuration(t, "publisher confirms after a leader crash", publishClaims)
	sys.consumer.start()
	waitForHolds()

	must(t, brokers.nodes[leader].Process.StartReady(t.Context()))
	leader = brokers.findLeader(leader)
	brokers.nodes[leader].Process.Kill()
	logDuration(t, "delivery to a running consumer after a leader crash", func() { publishClaims(); waitForHolds() })

	buyers.waitForReservations()
	buyers.stopAndVerify()
	if heldCount := sys.waitForAudit("queued").Items[0].Held; heldCount != confirmedCount {
		t.Errorf("expected %d holds, one for each confirmed claim, got %d", confirmedCount, heldCount)
	}
}

// The test counts webhook deliveries, because they make a duplicate job run externally observable.
func TestClusterConsumerFailoverRunsEachJobOnce(t *testing.T) {
	secret := localstack.NewWebhookSecret()
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	shop := &webhookReceiver{t: t, verifier: verifier, orders: map[string]sale.OrderView{}, attempts: map[string]int{}}
	shop.setRejectFilter(func(sale.OrderView) bool { return false })
	server := httptest.NewServer(shop)
	t.Cleanup(server.Close)
	sys := startSystem(t, withEnv("SECKILL_WEBHOOK_URL", server.URL), withEnv("SECKILL_WEBHOOK_SECRET", secret))
	sys.putSale("drop", newSaleWith(largeStock, "hold_seconds", 1))
	orderCount := 0
	checkAllJobsRun := func() {
		sys.callRedis("FLUSHALL")
		waitUntil(t, func() error {
			if !slices.Contains(sys.callRedisForStrings("HKEYS", formatSaleKey("drop")), "ready") {
				return errors.New("expected a consumer to rebuild the sale in Redis")
			}
			return nil
		})
		for range 10 {
			orderCount++
			sys.reserveWithRetry("drop", formatBuyerID(orderCount), object{"item": defaultItemID})
		}
		for index := range orderCount {
			shop.waitForOrders(orderCount, formatBuyerID(index+1), sale.Expired)
		}
		sys.expectAudit("drop", orderCount, 0)
		sys.waitForWebhookStatus(func(status adminapi.WebhookStatus) bool { return status.Backlog == 0 })
	}

	checkAllJobsRun() // The first consumer acquires every lease.
	secondConsumer := sys.addRole("consumer")
	checkAllJobsRun()
	sys.consumer.Kill()
	logDuration(t, "job failover after a crash", checkAllJobsRun)
	sys.consumer.start()
	secondConsumer.SuspendProcess()
	logDuration(t, "job failover after a freeze", checkAllJobsRun)
	secondConsumer.ResumeProcess()
	checkAllJobsRun()

	shop.Lock()
	defer shop.Unlock()
	for id, attemptCount := range shop.attempts {
		if attemptCount > 1 {
			t.Errorf("webhook %s: expected 1 delivery, got %d", id, attemptCount)
		}
	}
}

package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/rueidis"

	"seckill/lua"
	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

// redisNode is one Redis server or sentinel, with a client that follows no redirection.
type redisNode struct {
	*localstack.Server
	t             *testing.T
	connection    rueidis.Client
	address, port string
}

// startRedisNode appends extraConfig to the default redis.conf, and arguments to the command line.
func startRedisNode(t *testing.T, password, extraConfig string, arguments ...string) *redisNode {
	t.Helper()
	server := testenv.StartPrivateServer(t, func(config localstack.ServerConfig) (*localstack.Server, error) {
		config.Password = password
		server, err := localstack.PrepareRedis(config)
		must(t, err)
		server.Process.Command = append(server.Process.Command, arguments...)
		appendToFile(t, filepath.Join(config.Dir, "redis.conf"),
			"masterauth "+password+"\nrepl-diskless-sync-delay 0\n"+extraConfig)
		return server, nil
	})
	options := rueidis.MustParseURL(server.URL)
	options.ForceSingleClient, options.DisableCache, options.DisableRetry, options.PipelineMultiplex = true, true, true, -1
	connection, err := rueidis.NewClient(options)
	must(t, err)
	t.Cleanup(connection.Close)
	_, port, _ := net.SplitHostPort(options.InitAddress[0])
	return &redisNode{server, t, connection, options.InitAddress[0], port}
}

func appendToFile(t *testing.T, path, text string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, append(content, text...), 0o600))
}

func (n *redisNode) buildCommand(arguments ...string) rueidis.Completed {
	return n.connection.B().Arbitrary(arguments[0]).Args(arguments[1:]...).Build()
}

// runCommand returns the reply formatted with fmt.Sprint.
func (n *redisNode) runCommand(arguments ...string) string {
	n.t.Helper()
	reply, err := n.connection.Do(n.t.Context(), n.buildCommand(arguments...)).ToAny()
	must(n.t, err)
	return fmt.Sprint(reply)
}

func (n *redisNode) waitForReply(expectedText string, arguments ...string) {
	n.t.Helper()
	waitUntil(n.t, func() error {
		if reply := n.runCommand(arguments...); !strings.Contains(reply, expectedText) {
			return fmt.Errorf("%s: expected %q from %v, got %s", n.address, expectedText, arguments, reply)
		}
		return nil
	})
}

func formatRedisURL(password string, nodes []*redisNode, query string) string {
	for _, node := range nodes[1:] {
		query += "&addr=" + node.address
	}
	return fmt.Sprintf("redis://:%s@%s?%s", password, nodes[0].address, strings.TrimPrefix(query, "&"))
}

// sentinelSet is a master and a replica monitored by three sentinels, which use a separate password.
type sentinelSet struct {
	url             string
	master, replica *redisNode
	sentinels       []*redisNode
}

const sentinelConfigTemplate = `sentinel monitor shop 127.0.0.1 %s 2
sentinel auth-pass shop %s
sentinel down-after-milliseconds shop 1500
sentinel failover-timeout shop 3000
`

func startSentinels(t *testing.T) *sentinelSet {
	t.Helper()
	password, sentinelPassword := rand.Text(), rand.Text()
	s := &sentinelSet{master: startRedisNode(t, password, "")}
	s.replica = startRedisNode(t, password, "replicaof 127.0.0.1 "+s.master.port+"\n")
	s.replica.waitForReply("master_link_status:up", "INFO", "replication")
	for range 3 {
		config := fmt.Sprintf(sentinelConfigTemplate, s.master.port, password)
		s.sentinels = append(s.sentinels, startRedisNode(t, sentinelPassword, config, "--sentinel"))
	}
	s.url = formatRedisURL(password, s.sentinels, "db=3&master_set=shop&sentinel_password="+sentinelPassword)
	return s
}

func (s *sentinelSet) waitForQuorum() {
	for _, sentinel := range s.sentinels {
		sentinel.waitForReply("slaves=1,sentinels=3", "INFO", "sentinel")
	}
}

// redisCluster has three masters, each with a third of the slots.
type redisCluster struct {
	t                          *testing.T
	url, password, extraConfig string
	nodes                      []*redisNode
}

const slotsPerMaster = 16384/3 + 1

func startRedisCluster(t *testing.T, extraConfig string) *redisCluster {
	t.Helper()
	cluster := &redisCluster{t: t, password: rand.Text(), extraConfig: extraConfig}
	for i := range 3 {
		firstSlot, lastSlot := i*slotsPerMaster, min((i+1)*slotsPerMaster, 16384)-1
		cluster.addNode().runCommand("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(firstSlot), strconv.Itoa(lastSlot))
	}
	for _, node := range cluster.nodes {
		node.waitForReply("cluster_state:ok\r\ncluster_slots_assigned:16384", "CLUSTER", "INFO")
	}
	cluster.url = formatRedisURL(cluster.password, cluster.nodes, "")
	return cluster
}

func (c *redisCluster) addNode() *redisNode {
	c.t.Helper()
	_, busPort, _ := net.SplitHostPort(findFreeAddress(c.t))
	node := startRedisNode(c.t, c.password,
		"cluster-enabled yes\ncluster-require-full-coverage no\ncluster-node-timeout 3000\n"+
			"cluster-port "+busPort+"\n"+c.extraConfig)
	node.runCommand("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(len(c.nodes)+1))
	for _, otherNode := range c.nodes {
		otherNode.runCommand("CLUSTER", "MEET", "127.0.0.1", node.port, busPort)
	}
	c.nodes = append(c.nodes, node)
	return node
}

func formatSaleKey(saleID string) string { return fmt.Sprintf(lua.Wire.Keys.Sale, saleID) }

func (c *redisCluster) getSlot(saleID string) string {
	return c.nodes[2].runCommand("CLUSTER", "KEYSLOT", formatSaleKey(saleID))
}

// findSaleIDOnMaster returns a sale id whose slot is initially assigned to the master at masterIndex.
func (c *redisCluster) findSaleIDOnMaster(masterIndex int, prefix string) string {
	for i := 0; ; i++ {
		saleID := fmt.Sprint(prefix, "-", i)
		if slot, _ := strconv.Atoi(c.getSlot(saleID)); slot/slotsPerMaster == masterIndex {
			return saleID
		}
	}
}

func (n *redisNode) listKeysInSlot(slot string) []string {
	n.t.Helper()
	keys, err := n.connection.Do(n.t.Context(), n.buildCommand("CLUSTER", "GETKEYSINSLOT", slot, "1000000")).AsStrSlice()
	must(n.t, err)
	return keys
}

package e2e

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

// chaosSystem is a deployment with two edges, and with proxies between its roles and servers.
type chaosSystem struct {
	*system
	*faultRunner
	t *testing.T
	// secondEdge connects to Redis through secondEdgeProxy. The consumer bypasses brokerProxy.
	secondEdge                                              *role
	redisProxy, secondEdgeProxy, databaseProxy, brokerProxy *testenv.Proxy
}

func startChaosSystem(t *testing.T, seed uint64, arrivalRate int, options ...systemOption) *chaosSystem {
	t.Helper()
	r := &chaosSystem{t: t}
	var databaseDSN, brokerURL, secondEdgeRedisURL string
	r.system = startSystem(t, append(options, withoutRoles("consumer"), withDefaultLimits(),
		withEnv("SECKILL_LOG_LEVEL", "warn"), trustForwardedFor,
		// nginx logs these alerts when a worker is killed or stopped with requests in flight.
		allowLogPattern(`\[alert\].*(exited on signal|open socket #\d+ left|aborting)`),
		withSettings(func(settings localstack.Settings) {
			databaseDSN, brokerURL = settings["SECKILL_MYSQL_DSN"], settings["SECKILL_AMQP_URL"]
			r.secondEdgeProxy, secondEdgeRedisURL = startServerProxy(t, settings["SECKILL_REDIS_URL"])
		}),
		withProxy(t, "SECKILL_REDIS_URL", &r.redisProxy), withProxy(t, "SECKILL_MYSQL_DSN", &r.databaseProxy),
		withProxy(t, "SECKILL_AMQP_URL", &r.brokerProxy))...)
	r.consumer = r.addRole("consumer", "SECKILL_AMQP_URL="+brokerURL)
	r.secondEdge = r.addRole("edge", "SECKILL_REDIS_URL="+secondEdgeRedisURL)
	r.settings["SECKILL_MYSQL_DSN"] = databaseDSN // The checker bypasses databaseProxy.
	r.faultRunner = newFaultRunner(t, seed, arrivalRate, &endpoints{[]string{r.edge.url, r.secondEdge.url}, r.client})
	return r
}

var componentNames = []string{"edge", "intake", "consumer", "admin", "Redis", "RabbitMQ", "MySQL"}

func (s *chaosSystem) getServer(name string) *localstack.Server {
	return map[string]*localstack.Server{"Redis": s.redis, "RabbitMQ": s.rabbitmq, "MySQL": s.mysql}[name]
}

func (s *chaosSystem) getProcess(name string) *localstack.Process {
	if server := s.getServer(name); server != nil {
		return server.Process
	}
	return map[string]*role{"edge": s.edge, "intake": s.intake, "consumer": s.consumer, "admin": s.admin}[name].Process
}

// startProcesses waits for servers to accept connections, but not for roles, whose startup counts as recovery time.
func (s *chaosSystem) startProcesses(names ...string) {
	for _, name := range names {
		must(s.t, s.getProcess(name).Start())
	}
	for _, name := range names {
		if s.getServer(name) != nil {
			must(s.t, s.getProcess(name).WaitUntilReady(s.t.Context()))
		}
	}
}

// outageDurations are below and above the product's timeouts, which range from 1 to 4 seconds.
var outageDurations = []time.Duration{
	300 * time.Millisecond, 700 * time.Millisecond, 1500 * time.Millisecond,
	2800 * time.Millisecond, 4500 * time.Millisecond,
}

func (s *chaosSystem) sleepDuringOutage() {
	time.Sleep(outageDurations[s.random.IntN(len(outageDurations))])
}

// shutdownTimeout is the documented limit between SIGTERM and a role's exit.
const shutdownTimeout = 10 * time.Second

// stopGracefully sends SIGTERM, and expects exit status 0 within shutdownTimeout.
func (s *chaosSystem) stopGracefully(process *localstack.Process) {
	signalledAt := time.Now()
	process.Stop()
	if status, elapsed := process.WaitForExit(), time.Since(signalledAt); !status.Success() || elapsed > shutdownTimeout {
		s.t.Errorf("%s: expected exit status 0 within %s, got %s after %s", process.Name, shutdownTimeout, status, elapsed)
	}
}

// copyRedisFiles copies the append-only files. It retries if an AOF rewrite removes a file during the copy.
func (s *chaosSystem) copyRedisFiles() (dataDirectory string, backup fs.FS) {
	dataDirectory = filepath.Join(s.redis.Process.Dir, "appendonlydir")
	waitUntil(s.t, func() error {
		backupDirectory := s.t.TempDir()
		backup = os.DirFS(backupDirectory)
		return os.CopyFS(backupDirectory, os.DirFS(dataDirectory))
	})
	return dataDirectory, backup
}

// startReplica returns a synchronized Redis replica and the proxy that carries its replication stream.
func (s *chaosSystem) startReplica() (*localstack.Server, *testenv.Proxy) {
	primary, err := url.Parse(s.redis.URL)
	must(s.t, err)
	password, _ := primary.User.Password()
	replicationProxy := testenv.NewProxy(s.t, primary.Host)
	s.callRedis("CONFIG", "SET", "repl-diskless-sync-delay", "0")
	replica := testenv.StartPrivateServer(s.t, func(config localstack.ServerConfig) (*localstack.Server, error) {
		config.Password = password
		return localstack.PrepareRedis(config)
	})
	callReplica := (&system{client: s.client, redis: replica}).callRedis
	callReplica("CONFIG", "SET", "masterauth", password)
	callReplica(append([]string{"REPLICAOF"}, strings.Split(replicationProxy.Address, ":")...)...)
	waitUntil(s.t, func() error {
		replicationInfo := callReplica("INFO", "replication", "persistence")
		text, _ := replicationInfo.ToString()
		if !strings.Contains(text, "master_link_status:up") || !strings.Contains(text, "aof_rewrite_in_progress:0") {
			return fmt.Errorf("expected a synchronized replica, got %s", text)
		}
		return nil
	})
	return replica, replicationProxy
}

func (s *chaosSystem) runRabbitMQCtl(arguments ...string) {
	broker := s.rabbitmq.Process
	program := filepath.Join(filepath.Dir(broker.Command[0]), "rabbitmqctl")
	command := exec.CommandContext(s.t.Context(), program, arguments...)
	command.Env, command.Dir = slices.Clone(broker.Env), broker.Dir
	if output, err := command.CombinedOutput(); err != nil {
		s.t.Fatalf("rabbitmqctl %v: %v\n%s", arguments, err, output)
	}
}

// waitForTrigger waits on the channel that DropReplyAfter returns.
func (s *chaosSystem) waitForTrigger(triggerSignal <-chan struct{}) {
	select {
	case <-triggerSignal:
	case <-time.After(waitTimeout):
		s.t.Fatalf("no request matched the proxy's trigger within %s", waitTimeout)
	}
}

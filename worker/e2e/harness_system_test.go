package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

// system is a deployment for one test. Its client calls the first edge and the first admin.
type system struct {
	*client

	edge, intake, consumer, admin *role
	// redis is always private to the test. mysql and rabbitmq are nil unless withPrivateServers names them.
	redis, mysql, rabbitmq *localstack.Server

	dir    string
	roles  []*role
	config systemConfig
}

// role is one process of the program, with a client that calls that process.
type role struct {
	*localstack.Process
	*client
}

// roleNamesByURL maps a base URL, such as http://127.0.0.1:4000, to the name of the role that listens on it.
var roleNamesByURL sync.Map

type systemConfig struct {
	program                      string
	stoppedRoles, privateServers []string
	allowedLogPatterns           []*regexp.Regexp
	settingsEditors              []func(localstack.Settings)
}

type systemOption func(*systemConfig)

// withEnv adds or overrides one setting for every role.
func withEnv(name, value string) systemOption {
	return withSettings(func(settings localstack.Settings) { settings[name] = value })
}

// withSettings applies edit to the final settings before any role starts, for example to insert a proxy.
func withSettings(editSettings func(localstack.Settings)) systemOption {
	return func(config *systemConfig) { config.settingsEditors = append(config.settingsEditors, editSettings) }
}

func withDefaultLimits() systemOption {
	return withSettings(func(settings localstack.Settings) { delete(settings, "SECKILL_BUYER_RATE") })
}

// withProgram runs the executable at path instead of the one from getBinaryPath.
func withProgram(path string) systemOption {
	return func(config *systemConfig) { config.program = path }
}

// withoutRoles leaves roles stopped until the test calls their start method.
func withoutRoles(roles ...string) systemOption {
	return func(config *systemConfig) { config.stoppedRoles = append(config.stoppedRoles, roles...) }
}

// withPrivateServers starts a dedicated "mysql" or "rabbitmq", which the test may kill or freeze. RabbitMQ takes
// several seconds to start.
func withPrivateServers(servers ...string) systemOption {
	return func(config *systemConfig) { config.privateServers = append(config.privateServers, servers...) }
}

// allowLogPattern exempts log lines that match pattern from checkLogs, for a test that causes an alert on purpose.
func allowLogPattern(pattern string) systemOption {
	return func(config *systemConfig) {
		config.allowedLogPatterns = append(config.allowedLogPatterns, regexp.MustCompile(pattern))
	}
}

// allowProjectionRepair is the option for a test that corrupts Redis on purpose. Without it, a rebuild by the
// consumer's reconcile job fails the test, because the rebuild would hide a projection bug.
func allowProjectionRepair(config *systemConfig) {
	config.allowedLogPatterns = append(config.allowedLogPatterns, projectionRepairPattern)
}

// startSystem runs one process of each role on an empty database, Redis and queue, until the test ends.
func startSystem(t *testing.T, options ...systemOption) *system {
	t.Helper()
	sys := &system{client: &client{t: t, settings: localstack.NewSecrets()}, dir: t.TempDir()}
	for _, applyOption := range options {
		applyOption(&sys.config)
	}
	if sys.config.program == "" {
		sys.config.program = getBinaryPath(t)
	}
	sys.connectServers()
	sys.settings["SECKILL_EDGE_WORKERS"] = "2"
	// Polling as one buyer would exceed the default rate limit. withDefaultLimits removes this setting.
	sys.settings["SECKILL_BUYER_RATE"] = "100000"
	for _, name := range localstack.Roles {
		address := findFreeAddress(t)
		sys.settings[localstack.GetListenSettingName(name)] = address
		sys.settings[localstack.GetURLSettingName(name)] = localstack.FormatURL(address)
	}
	for _, edit := range sys.config.settingsEditors {
		edit(sys.settings)
	}
	t.Cleanup(sys.stop)

	sys.consumer, sys.admin = sys.newRole("consumer", nil), sys.newRole("admin", nil)
	sys.intake, sys.edge = sys.newRole("intake", nil), sys.newRole("edge", nil)
	sys.url = sys.edge.url
	enabledRoles := slices.DeleteFunc(slices.Clone(sys.roles), func(testRole *role) bool {
		return slices.Contains(sys.config.stoppedRoles, testRole.Name)
	})
	for _, testRole := range enabledRoles {
		must(t, testRole.Start())
	}
	for _, testRole := range enabledRoles {
		if testRole == sys.edge && slices.Contains(sys.config.stoppedRoles, "intake") {
			// The edge is not ready until it has loaded the catalog from an intake, so wait for liveness only.
			waitUntil(t, func() error { return testRole.getPath("/healthz").checkStatus(http.StatusOK) })
			continue
		}
		must(t, testRole.WaitUntilReady(t.Context()))
	}
	if sys.rabbitmq != nil {
		must(t, sys.rabbitmq.WaitUntilPersisted(t.Context()))
	}
	return sys
}

func (s *system) connectServers() {
	s.t.Helper()
	s.redis = testenv.StartPrivateServer(s.t, localstack.PrepareRedis)
	s.settings["SECKILL_REDIS_URL"] = s.redis.URL
	if slices.Contains(s.config.privateServers, "mysql") {
		s.mysql = testenv.StartPrivateServer(s.t, localstack.PrepareMySQL)
		s.settings["SECKILL_MYSQL_DSN"] = s.mysql.URL
	} else {
		s.settings["SECKILL_MYSQL_DSN"] = testenv.CreateDatabase(s.t)
	}
	if slices.Contains(s.config.privateServers, "rabbitmq") {
		s.rabbitmq = testenv.StartPrivateServer(s.t, localstack.PrepareRabbitMQ)
		s.settings["SECKILL_AMQP_URL"], s.settings["SECKILL_QUEUE"] = s.rabbitmq.URL, "seckill.claims"
	} else {
		s.settings["SECKILL_AMQP_URL"], s.settings["SECKILL_QUEUE"] = testenv.AllocateQueue(s.t)
	}
}

// addRole starts an additional process of the named role. settings are overrides in the form "NAME=value".
func (s *system) addRole(name string, settings ...string) *role {
	s.t.Helper()
	overrides := localstack.Settings{localstack.GetListenSettingName(name): findFreeAddress(s.t)}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		overrides[key] = value
	}
	testRole := s.newRole(name, overrides)
	testRole.start()
	return testRole
}

func (s *system) newRole(name string, overrides localstack.Settings) *role {
	basePath := filepath.Join(s.dir, fmt.Sprint(len(s.roles), "-", name))
	settings := maps.Clone(s.settings)
	settings["SECKILL_EDGE_DIR"] = basePath
	maps.Copy(settings, overrides)
	process := localstack.PrepareRole(s.config.program, name, settings, basePath+".log")
	process.Env = append(process.Env, raceExitDelayEnv)
	r := &role{process, &client{s.t, localstack.FormatURL(settings[localstack.GetListenSettingName(name)]), settings}}
	s.roles = append(s.roles, r)
	roleNamesByURL.Store(r.url, name)
	return r
}

// raceExitDelayEnv disables the race detector's 1 s sleep at process exit.
const raceExitDelayEnv = "GORACE=atexit_sleep_ms=0"

// start starts a role that is not running, on its assigned port, and waits until it is ready.
func (r *role) start() {
	r.t.Helper()
	must(r.t, r.StartReady(r.t.Context()))
}

// readLog returns the log of all runs of the role.
func (r *role) readLog() string {
	content, _ := os.ReadFile(r.LogPath)
	return string(content)
}

// restartServer kills server if it is running, and starts it with its existing data directory.
func (s *system) restartServer(server *localstack.Server) {
	s.t.Helper()
	server.Kill()
	must(s.t, server.Start(s.t.Context()))
}

func (s *system) stop() {
	var group sync.WaitGroup
	for _, role := range s.roles {
		group.Go(role.Stop)
	}
	group.Wait()
	var logPaths []string
	for _, role := range s.roles {
		logPaths = append(logPaths, role.LogPath)
	}
	checkLogs(s.t, logPaths, s.config.allowedLogPatterns)
}

func findFreeAddress(t *testing.T) string {
	t.Helper()
	port, err := localstack.ReserveFreePort()
	must(t, err)
	return localstack.FormatAddress(port)
}

package localstack

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// slowStartThreshold is the startup time after which a warning names the child's log.
const slowStartThreshold = 20 * time.Second

var serverKinds = []struct {
	name, setting string
	prepareServer func(ServerConfig) (*Server, error)
}{
	{"redis", "SECKILL_REDIS_URL", PrepareRedis},
	{"rabbitmq", "SECKILL_AMQP_URL", PrepareRabbitMQ},
	{"mysql", "SECKILL_MYSQL_DSN", PrepareMySQL},
}

// Roles lists the roles, each after those that it calls.
var Roles = []string{"consumer", "admin", "intake", "edge"}

// publishedSettings are written to the env file if they are set.
var publishedSettings = []string{
	"SECKILL_EDGE_URL", "SECKILL_ADMIN_URL", "SECKILL_ADMIN_TOKEN", "SECKILL_BUYER_SECRET",
	"SECKILL_REDIS_URL", "SECKILL_AMQP_URL", "SECKILL_MYSQL_DSN",
	"SECKILL_INTAKE_URL", "SECKILL_INTAKE_SECRET", "SECKILL_QUEUE", "SECKILL_WEBHOOK_URL", "SECKILL_WEBHOOK_SECRET",
	"SECKILL_WEBHOOK_SECRET_PREVIOUS",
}

// Stack is the whole system on one machine. Call Open, Start, WriteEnvFile and Close, in that order.
type Stack struct {
	// Settings go to every role. They are complete after Open, and may be added to before Start.
	Settings Settings
	// WebhookSecret is stored in the state directory, for a receiver that runs beside the stack.
	WebhookSecret string
	// ExternalServers lists the settings that name an existing server, for which no private one is started.
	ExternalServers []string

	directory       *stateDirectory
	port            int
	servers         []*Server
	roles           map[string]*Process
	supervisors     sync.WaitGroup
	stopSupervisors context.CancelFunc
}

// Open locks the state directory and assigns every address and secret, so that a port conflict or a missing
// server is reported before anything runs. The edge gets port; 0 means free ports throughout.
func Open(dir string, port int, overrides Settings) (*Stack, error) {
	directory, err := openStateDirectory(dir)
	if err != nil {
		return nil, err
	}
	stack := &Stack{directory: directory, port: port, roles: map[string]*Process{}, stopSupervisors: func() {}}
	if err := stack.applySettings(overrides); err != nil {
		directory.close()
		return nil, err
	}
	return stack, nil
}

func (s *Stack) applySettings(overrides Settings) error {
	secrets, err := s.directory.loadSecrets()
	if err != nil {
		return err
	}
	s.WebhookSecret = secrets.Webhook
	s.Settings = Settings{"SECKILL_EDGE_DIR": s.directory.joinPath("edge")}
	maps.Copy(s.Settings, secrets.Roles)
	maps.Copy(s.Settings, overrides)

	for _, kind := range serverKinds {
		password := secrets.Passwords[kind.name]
		// A URL with this directory's password comes from a shell that sourced an earlier env file.
		if url := overrides[kind.setting]; url != "" && !strings.Contains(url, password) {
			s.ExternalServers = append(s.ExternalServers, kind.setting)
			continue
		}
		server, err := kind.prepareServer(ServerConfig{
			Dir: s.directory.joinPath(kind.name), LogDir: s.GetLogDirectory(), Password: password,
		})
		if err != nil {
			return err
		}
		s.servers = append(s.servers, server)
		s.Settings[kind.setting] = server.URL
	}
	return s.assignRoleAddresses()
}

// Start returns when every server and role is ready. From then on, a child process that exits is restarted.
func (s *Stack) Start(ctx context.Context) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	var children []*Process
	servers, serversCtx := errgroup.WithContext(ctx)
	for _, server := range s.servers {
		for _, process := range server.listProcesses() {
			process.enableLogRotation()
			children = append(children, process)
		}
		servers.Go(func() error { return startWithSlowWarning(serversCtx, server.Process, server.Start) })
	}
	if err := servers.Wait(); err != nil {
		return err
	}

	roles, rolesCtx := errgroup.WithContext(ctx)
	for _, name := range Roles {
		role := PrepareRole(binary, name, s.Settings, s.directory.joinPath("log", name+".log"))
		role.enableLogRotation()
		s.roles[name] = role
		children = append(children, role)
		roles.Go(func() error { return startWithSlowWarning(rolesCtx, role, role.StartReady) })
	}
	if err := roles.Wait(); err != nil {
		return err
	}
	for _, server := range s.servers {
		if err := server.WaitUntilPersisted(ctx); err != nil {
			return err
		}
	}

	ctx, s.stopSupervisors = context.WithCancel(ctx)
	for _, child := range children {
		if err := s.writePid(child); err != nil {
			return err
		}
		s.supervisors.Go(func() { s.superviseProcess(ctx, child) })
	}
	return nil
}

func startWithSlowWarning(ctx context.Context, process *Process, startProcess func(context.Context) error) error {
	defer time.AfterFunc(slowStartThreshold, func() {
		slog.Warn("still starting", "child", process.Name, "log", process.LogPath)
	}).Stop()
	return startProcess(ctx)
}

// WaitForPage returns when the edge serves the page at url.
func (s *Stack) WaitForPage(ctx context.Context, url string) error {
	return s.roles["edge"].waitForProbe(ctx, newHTTPProbe(url))
}

// WriteEnvFile writes the env file, which tells other programs that the stack is ready.
func (s *Stack) WriteEnvFile() (path string, err error) {
	path = s.directory.joinPath("env")
	names := slices.DeleteFunc(slices.Clone(publishedSettings), func(name string) bool { return s.Settings[name] == "" })
	return path, writeAtomically(path, s.Settings.formatAsShell(names...))
}

// GetLogDirectory returns the directory that has one log file per child.
func (s *Stack) GetLogDirectory() string { return s.directory.joinPath("log") }

// Close stops the children and unlocks the state directory. Roles stop in pipeline order, so that each
// can forward its buffered claims to the next.
func (s *Stack) Close() {
	s.stopSupervisors()
	s.supervisors.Wait()
	_ = os.Remove(s.directory.joinPath("env"))
	for _, name := range slices.Backward(Roles) {
		if role := s.roles[name]; role != nil {
			role.Stop()
		}
	}
	var stopGroup sync.WaitGroup
	for _, server := range s.servers {
		stopGroup.Go(server.Stop)
	}
	stopGroup.Wait()
	s.directory.close()
}

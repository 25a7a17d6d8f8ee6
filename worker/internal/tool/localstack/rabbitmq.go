package localstack

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

const rabbitNode = "seckill@localhost"

// Setting default_user keeps the broker from creating the user "guest".
const rabbitConf = `listeners.tcp.1 = %s
default_user = seckill
default_pass = %s
log.console = true
log.file = false
`

// The rabbitmq-server on the PATH may be a symlink to rabbitWrapper, which switches to the system-wide broker's
// user or directory. The real start script is in the same directory.
const rabbitWrapper = "rabbitmq-script-wrapper"

// PrepareRabbitMQ prepares a private broker. Its Process is the Erlang VM itself.
func PrepareRabbitMQ(c ServerConfig) (*Server, error) {
	program, err := findProgram("rabbitmq-server", "rabbitmq-server")
	if err != nil {
		return nil, err
	}
	if target, _ := filepath.EvalSymlinks(program); filepath.Base(target) == rabbitWrapper {
		program = filepath.Join(filepath.Dir(target), "rabbitmq-server")
	}
	mapper, mapperPort, err := preparePortMapper(c)
	if err != nil {
		return nil, err
	}
	port, err := ReserveFreePort()
	if err != nil {
		return nil, err
	}
	distributionPort, err := ReserveFreePort()
	if err != nil {
		return nil, err
	}
	if err := c.writeFile("rabbitmq.conf", fmt.Sprintf(rabbitConf, FormatAddress(port), c.Password)); err != nil {
		return nil, err
	}
	if err := c.writeFile("enabled_plugins", "[].\n"); err != nil {
		return nil, err
	}
	directory := brokerData{c}
	if err := directory.prepareDirectory(); err != nil {
		return nil, err
	}

	url := fmt.Sprintf("amqp://seckill:%s@%s/", c.Password, FormatAddress(port))
	process := c.newProcess("rabbitmq", program, "-noinput")
	process.Env = append(process.Env,
		// With this the script execs the VM, where it would otherwise stay as its parent.
		"RABBITMQ_ALLOW_INPUT=true",
		"RABBITMQ_NODENAME="+rabbitNode,
		"RABBITMQ_CONFIG_FILE="+filepath.Join(c.Dir, "rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+filepath.Join(c.Dir, "enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+avoidApostrophe(c.Dir, directory.getPath()),
		"RABBITMQ_LOG_BASE="+c.LogDir,
		// These two files need not exist. Setting them disables the files in /etc/rabbitmq.
		"RABBITMQ_CONF_ENV_FILE="+filepath.Join(c.Dir, "rabbitmq-env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+filepath.Join(c.Dir, "advanced.config"),
		"RABBITMQ_DIST_PORT="+strconv.Itoa(distributionPort),
		// The cores are shared with the other servers, so schedulers neither busy-wait nor bind to them.
		"RABBITMQ_SCHEDULER_BUSY_WAIT_THRESHOLD=none",
		"RABBITMQ_SCHEDULER_BIND_TYPE=u",
		"ERL_EPMD_PORT="+strconv.Itoa(mapperPort),
		"ERL_EPMD_ADDRESS="+loopback,
		// Unlike the broker's own settings, this also reaches the short-lived VMs that it starts.
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
	)
	process.Probe = func(context.Context) error {
		connection, err := amqp.DialConfig(url, amqp.Config{Dial: amqp.DefaultDial(probeTimeout)})
		if err != nil {
			return err
		}
		return connection.Close()
	}
	return &Server{
		URL: url, Process: process, auxiliaryProcesses: []*Process{mapper}, checkPersisted: directory.markInitialized,
	}, nil
}

// avoidApostrophe returns a path that contains an apostrophe as one below /proc/self/cwd.
// RabbitMQ 4.2 hangs at startup when its data path has an apostrophe.
func avoidApostrophe(workingDir, path string) string {
	if !strings.Contains(path, "'") {
		return path
	}
	return filepath.Join("/proc/self/cwd", strings.TrimPrefix(path, workingDir))
}

// preparePortMapper prepares Erlang's epmd. If the VM started it, it would daemonize and outlive the broker.
func preparePortMapper(config ServerConfig) (*Process, int, error) {
	program, err := findProgram("erlang-base", "epmd")
	if err != nil {
		return nil, 0, err
	}
	port, err := ReserveFreePort()
	if err != nil {
		return nil, 0, err
	}
	process := config.newProcess("epmd", program, "-address", loopback, "-port", strconv.Itoa(port))
	process.Probe = func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", FormatAddress(port))
		if err != nil {
			return err
		}
		return connection.Close()
	}
	return process, port, nil
}

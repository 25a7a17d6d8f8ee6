// Package edge is the buyer-facing role. It writes the Lua modules and their configuration to disk, and runs nginx.
package edge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v7"

	"seckill/worker/internal/protocol/listmap"
)

const (
	// nginx is killed if it has not exited stopTimeout after SIGQUIT.
	stopTimeout = 6 * time.Second
	// portReleaseTimeout is how long to wait for the nginx of a previous edge process to release the port.
	portReleaseTimeout = 2 * time.Second
)

// Config holds the edge's validated settings.
type Config struct {
	Listen string
	// Directory receives the generated files. If it is empty, a temporary directory is used.
	Directory string
	// NginxPath is the executable. If it is empty, findNginx searches for OpenResty and then nginx.
	NginxPath string
	// Workers is the number of nginx workers, or 0 for one per core.
	Workers        int
	TrustedProxies []netip.Prefix
	CORSOrigins    []string
	// BuyerSecrets holds one secret, or two during a key rotation.
	BuyerSecrets []string
	IntakeSecret string
	Intakes      []Server
	Redis        Redis
	Limits       Limits
	TLS          TLS
	// ClientTimeout limits the time to send the headers, and the idle time while sending the body or reading.
	ClientTimeout time.Duration
	// MetricsListen, if set, is where /metrics is served.
	MetricsListen string
}

// Server is a host name or an address, and a port.
type Server struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// Run runs nginx until ctx is cancelled. It returns an error if nginx exits earlier.
func Run(ctx context.Context, config Config) error {
	binary, err := findNginx(ctx, config.NginxPath)
	if err != nil {
		return err
	}
	if config.Directory == "" {
		config.Directory, err = os.MkdirTemp("", "seckill-edge-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(config.Directory)
	}
	config.Listen, err = waitForPort(ctx, "SECKILL_EDGE_LISTEN", config.Listen)
	if err != nil {
		return err
	}
	if config.TLS.Listen != "" {
		config.TLS.Listen, err = waitForPort(ctx, "SECKILL_TLS_LISTEN", config.TLS.Listen)
		if err != nil {
			return err
		}
	}
	hosts := config.resolveHosts(ctx, nil)
	err = errors.Join(writeLuaModules(config.Directory), writeLuaConfig(config, hosts), writeNginxConf(config, binary))
	if err != nil {
		return fmt.Errorf("write the edge's files: %w", err)
	}

	lists, err := listmap.New()
	if err != nil {
		return fmt.Errorf("create the shared memory for the access lists: %w", err)
	}
	defer lists.Close()

	// Pdeathsig is sent when the thread that started nginx exits, so this goroutine must keep its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	nginx := exec.CommandContext(ctx, binary.path, "-p", config.Directory+"/", "-c", "nginx.conf", "-e", "stderr")
	nginx.Env, nginx.ExtraFiles = []string{}, []*os.File{lists.GetFile()}
	nginx.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	nginx.Cancel, nginx.WaitDelay = func() error { return nginx.Process.Signal(syscall.SIGQUIT) }, stopTimeout
	stopMonitoring, err := startMonitoring(config, nginx)
	if err != nil {
		return err
	}
	defer stopMonitoring()
	if err := nginx.Start(); err != nil {
		return err
	}
	watchCtx, stopWatching := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer stopWatching()
	group.Go(func() { replicateLists(watchCtx, config, lists) })
	go watchHosts(watchCtx, config, hosts, nginx.Process)
	go watchCertificate(watchCtx, config.TLS, nginx.Process)
	if err := nginx.Wait(); ctx.Err() == nil {
		return errors.Join(errors.New("nginx stopped; its messages are above"), err)
	}
	return nil
}

// waitForPort waits until listen can be bound, and returns it in the syntax of nginx's listen directive. nginx binds
// with SO_REUSEPORT, so without this check it would silently share the port with another edge.
func waitForPort(ctx context.Context, settingName, listenAddress string) (string, error) {
	address, err := net.ResolveTCPAddr("tcp", listenAddress)
	if err != nil {
		return "", err
	}
	listener, err := backoff.Retry(ctx, func() (*net.TCPListener, error) { return net.ListenTCP("tcp", address) },
		backoff.WithBackOff(backoff.NewConstantBackOff(portReleaseTimeout/20)),
		backoff.WithMaxElapsedTime(portReleaseTimeout))
	if err != nil {
		return "", fmt.Errorf("%w; stop what uses the address, or set %s to another", backoff.LastError(err), settingName)
	}
	boundAddress := listener.Addr().String()
	if boundAddress[0] == '[' {
		boundAddress += " ipv6only=off"
	}
	return boundAddress, listener.Close()
}

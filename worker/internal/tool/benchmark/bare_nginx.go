package benchmark

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/prometheus/procfs"

	"seckill/worker/internal/tool/loadgen"
	"seckill/worker/internal/tool/localstack"
)

// bareNginx is the edge's nginx binary without Lua. Its throughput is the ceiling for this machine and generator.
type bareNginx struct {
	process localstack.Process
	program string
	// filesDirectory is served under /files/.
	filesDirectory string
	target         loadgen.Target
}

const bareConfig = `daemon off;
pid nginx.pid;
error_log stderr;
%[1]s
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    %[2]s
    server {
        listen %[3]s%[4]s;
        location / { return 200; }
        location /files/ { root .; open_file_cache max=16; sendfile on; tcp_nopush on; }
    }
}
`

// These patterns select the settings that are copied from the running edge's nginx.conf, so that both use the same.
var (
	processSettings = regexp.MustCompile(
		`(?m)^\s*((worker_(processes|rlimit_nofile|cpu_affinity|priority)|timer_resolution)\s[^;]*;|events\s*\{[^}]*\})`)
	connectionSettings = regexp.MustCompile(`(?m)^\s*(keepalive_(requests|timeout)|tcp_nodelay|server_tokens)\s[^;]*;`)
	listenOptions      = regexp.MustCompile(`(?m)^\s*listen\s+[^\s;]+([^;]*);`)
	prefixArgument     = regexp.MustCompile(` -p (\S+)`)
)

func (n *bareNginx) start(ctx context.Context, dir string, edgeMaster procfs.Proc) (err error) {
	n.program, err = edgeMaster.Executable()
	if err != nil {
		return err
	}
	edge, err := readNginxConfig(edgeMaster)
	if err != nil {
		return err
	}
	port, err := localstack.ReserveFreePort()
	if err != nil {
		return err
	}
	n.target, err = loadgen.ParseTarget("http://" + localstack.FormatAddress(port))
	if err != nil {
		return err
	}
	config, err := buildBareConfig(edge, localstack.FormatAddress(port))
	if err != nil {
		return err
	}
	n.filesDirectory = filepath.Join(dir, "files")
	if err := os.MkdirAll(n.filesDirectory, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600); err != nil {
		return err
	}
	n.process = localstack.Process{
		Name:    "the bare nginx",
		Command: []string{n.program, "-p", dir, "-c", "nginx.conf", "-e", "stderr"},
		Dir:     dir,
		LogPath: filepath.Join(dir, "nginx.log"),
		Probe: func(ctx context.Context) error {
			_, err := fetchBody(ctx, n.target, newGetCall("/"))
			return err
		},
	}
	return startProcess(ctx, &n.process)
}

func readNginxConfig(master procfs.Proc) (string, error) {
	arguments, err := master.CmdLine()
	if err != nil {
		return "", err
	}
	prefix := prefixArgument.FindStringSubmatch(strings.Join(arguments, " "))
	if prefix == nil {
		return "", fmt.Errorf("the edge's nginx command line has no -p directory: %q", arguments)
	}
	config, err := os.ReadFile(filepath.Join(prefix[1], "nginx.conf"))
	return string(config), err
}

func buildBareConfig(edgeConfig, address string) (string, error) {
	listenMatch := listenOptions.FindStringSubmatch(edgeConfig)
	if listenMatch == nil {
		return "", fmt.Errorf("the edge's configuration has no listen line:\n%s", edgeConfig)
	}
	return fmt.Sprintf(bareConfig, strings.Join(processSettings.FindAllString(edgeConfig, -1), "\n"),
		strings.Join(connectionSettings.FindAllString(edgeConfig, -1), "\n"), address, listenMatch[1]), nil
}

// measureCeiling sends the requests to the bare nginx, and returns its rate as the reference sample.
func (b *bench) measureCeiling(
	ctx context.Context, name string, load loadgen.Load, requests []loadgen.Request,
) (sample, error) {
	load.OnResponse = nil
	meter, err := b.startCPUMeter()
	if err != nil {
		return sample{}, err
	}
	result, err := sendRequests(ctx, b.bareServer.target, load, requests, statusCounts{http.StatusOK: len(requests)})
	if err != nil {
		return sample{}, fmt.Errorf("bare nginx: %w", err)
	}
	cpu, err := meter.getMicrosecondsPerRequest(len(requests))
	return newResponseSample(name, result, cpu), err
}

func newGetCall(path string) loadgen.Call { return loadgen.Call{Method: http.MethodGet, Path: path} }

// fetchBody returns the body of one 200 response, without decompressing it.
func fetchBody(ctx context.Context, target loadgen.Target, call loadgen.Call) (body []byte, err error) {
	load := loadgen.Load{Connections: 1, OnResponse: func(_, _ int, response []byte) { body = append(body, response...) }}
	_, err = sendRequests(ctx, target, load, target.PrepareRequests(call, loadgen.Buyer{}), statusCounts{http.StatusOK: 1})
	return body, err
}

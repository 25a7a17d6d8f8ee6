package e2e

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

var upChildNames = []string{"edge", "intake", "consumer", "admin", "redis", "rabbitmq", "mysql"}

// The steps share one data directory, and each depends on the state that the previous one leaves.
func TestUpRecoversFromCrashesAndRestarts(t *testing.T) {
	t.Parallel()
	stack := newUpStack(t, getBinaryPath(t), filepath.Join(t.TempDir(), "Zoë's 秒杀 sale"))
	stack.start()
	var buyers []string
	sellNextUnit := func() {
		t.Helper()
		buyer := fmt.Sprint("buyer", len(buyers))
		buyers = append(buyers, buyer)
		waitUntil(t, func() error {
			if response := stack.buyItem("drop", buyer); response.ID == "" {
				return fmt.Errorf("expected an order, got %s", response)
			}
			return nil
		})
		for _, buyer := range buyers {
			stack.waitForResult("drop", buyer, "held")
		}
		assertEqual(t, "held units", stack.waitForAudit("drop").Items[0].Held, len(buyers))
	}

	t.Log("first start")
	stack.putSale("drop", newOpenSale(10))
	sellNextUnit()
	checkEnvFile(t, stack)
	checkListeners(t, stack)
	checkDoctorPasses(t, stack)
	stack.getPath("/s/demo").expectStatus(http.StatusNotFound)
	expectStartupError(t, newUpStack(t, getBinaryPath(t), stack.dir), "another `seckill up` is using "+stack.dir)
	checkEnvFile(t, stack)

	t.Log("SIGKILL to every child process")
	childPIDs := listProcessTree(t, stack.Pid())[1:]
	epmdPID, err := stack.getChildPID("epmd")
	must(t, err)
	killChildren(t, stack)
	waitForExit(t, slices.DeleteFunc(childPIDs, func(pid int) bool { return pid == epmdPID }))
	sellNextUnit()

	t.Log("SIGKILL to the supervisor")
	secret, allPIDs := stack.settings["SECKILL_BUYER_SECRET"], listProcessTree(t, stack.Pid())
	stack.Kill()
	waitForExit(t, allPIDs)
	stack.start()
	assertEqual(t, "buyer secret after a restart", stack.settings["SECKILL_BUYER_SECRET"], secret)
	sellNextUnit()

	t.Log("graceful shutdown")
	allPIDs = listProcessTree(t, stack.Pid())
	stack.Stop()
	if !stack.WaitForExit().Success() {
		t.Errorf("expected exit code 0 after SIGTERM, got %s", stack.WaitForExit())
	}
	waitForExit(t, allPIDs)
	for _, name := range []string{"env", "run/edge.pid", "run/mysql.pid"} {
		if _, err := os.Stat(filepath.Join(stack.dir, name)); err == nil {
			t.Errorf("expected %s to be removed, got an existing file", name)
		}
	}
}

func checkEnvFile(t *testing.T, stack *upStack) {
	t.Helper()
	path := filepath.Join(stack.dir, "env")
	fileInfo, err := os.Stat(path)
	must(t, err)
	if fileInfo.Mode().Perm() != 0o600 {
		t.Errorf("expected mode 0600 for the env file, got %s", fileInfo.Mode())
	}
	for _, name := range []string{
		"EDGE_URL", "ADMIN_URL", "ADMIN_TOKEN", "BUYER_SECRET", "REDIS_URL", "AMQP_URL", "MYSQL_DSN",
	} {
		value, err := exec.Command("sh", "-euc", `. "$0"; printf %s "$SECKILL_`+name+`"`, path).Output()
		if expected := stack.settings["SECKILL_"+name]; err != nil || expected == "" || string(value) != expected {
			t.Errorf("%s: expected the dotenv value %q in a shell, got %q and error %v", name, expected, value, err)
		}
	}
}

// checkListeners checks that every socket is on loopback and belongs to a child process. The supervisor itself must not
// listen, as it does for the demo shop's login.
func checkListeners(t *testing.T, stack *upStack) {
	t.Helper()
	command := exec.Command("ss", "--no-header", "--listening", "--tcp", "--udp", "--numeric", "--processes")
	sockets, err := command.Output()
	must(t, err)
	stackPIDs, addresses := listProcessTree(t, stack.Pid()), map[string]bool{}
	for line := range strings.Lines(string(sockets)) {
		for _, match := range regexp.MustCompile(`pid=(\d+)`).FindAllStringSubmatch(line, -1) {
			pid, _ := strconv.Atoi(match[1])
			if !slices.Contains(stackPIDs, pid) {
				continue
			}
			address := strings.Fields(line)[4]
			addresses[address] = true
			if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() || pid == stack.Pid() {
				t.Errorf("expected only loopback sockets of child processes, got %s", line)
			}
		}
	}
	const erlangPortCount = 2
	if len(addresses) < len(upChildNames)+erlangPortCount {
		t.Errorf("expected a socket for each child and Erlang port, got %v", slices.Collect(maps.Keys(addresses)))
	}
}

// killChildren sends SIGKILL to every child process, and waits until each has a new pid.
func killChildren(t *testing.T, stack *upStack) {
	t.Helper()
	killedPIDs := map[string]int{}
	for _, name := range upChildNames {
		pid, err := stack.getChildPID(name)
		must(t, err)
		if parentPID, _ := getParentPID(pid); parentPID != stack.Pid() {
			t.Fatalf("%s.pid: expected process %d to have parent %d, got %d", name, pid, stack.Pid(), parentPID)
		}
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		killedPIDs[name] = pid
	}
	for name, oldPID := range killedPIDs {
		waitUntil(t, func() error {
			if pid, err := stack.getChildPID(name); err != nil || pid == oldPID {
				return fmt.Errorf("%s: expected a new pid, got %d", name, pid)
			}
			return nil
		})
	}
}

func TestUpUsesConfiguredExternalServers(t *testing.T) {
	t.Parallel()
	brokerURL, queue := testenv.AllocateQueue(t)
	serverSettings := []string{
		"SECKILL_REDIS_URL=" + testenv.StartRedis(t),
		"SECKILL_MYSQL_DSN=" + testenv.CreateDatabase(t),
		"SECKILL_AMQP_URL=" + brokerURL,
	}
	stack := newUpStack(t, getBinaryPath(t), t.TempDir())
	stack.Env = append(append(stack.Env, serverSettings...), "SECKILL_QUEUE="+queue)
	stack.start()
	for _, setting := range serverSettings {
		name, value, _ := strings.Cut(setting, "=")
		if stack.settings[name] != value || !strings.Contains(stack.readOutput(), name) {
			t.Errorf("expected %s, named in the output, got %q and: %s", setting, stack.settings[name], stack.readOutput())
		}
	}
	for _, name := range []string{"redis", "rabbitmq", "mysql"} {
		if _, err := os.Stat(filepath.Join(stack.dir, name)); err == nil {
			t.Errorf("expected no local %s, got a data directory", name)
		}
	}
	stack.putSale("drop", newOpenSale(1))
	stack.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	stack.waitForResult("drop", "alice", "held")
	stack.waitForAudit("drop")
}

func TestUpReportsStartupErrors(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", findFreeAddress(t))
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))

	for _, testCase := range []struct {
		name, envVar string
		arguments    []string
		expected     string
	}{
		{
			name: "port in use", arguments: []string{"--port", port},
			expected: port + " is already in use: stop the program that has it, or choose another port with --port",
		},
		{
			name: "address in use", envVar: localstack.GetListenSettingName("admin") + "=" + listener.Addr().String(),
			expected: "change SECKILL_ADMIN_LISTEN",
		},
		{name: "impossible port", arguments: []string{"--port", "65535"}, expected: "--port must be from 0 to"},
		{name: "missing program", envVar: "PATH=" + t.TempDir(), expected: "is not installed: run `make deps-run`"},
		{name: "file as directory", arguments: []string{"--dir", file}, expected: "choose another directory with --dir"},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			t.Parallel()
			stack := newUpStack(t, getBinaryPath(t), t.TempDir(), testCase.arguments...)
			if testCase.envVar != "" {
				stack.Env = append(stack.Env, testCase.envVar)
			}
			expectStartupError(t, stack, testCase.expected)
		})
	}
}

func expectStartupError(t *testing.T, stack *upStack, expected string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	if err := stack.Run(ctx); err == nil || !strings.Contains(stack.readOutput(), expected) {
		t.Errorf("expected a failure that says %q, got %s: %s", expected, stack.WaitForExit(), stack.readOutput())
	}
}

//go:build cluster

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

const (
	keepalivedDirectory = "../../nginx/keepalived/"
	floatingAddress     = "192.0.2.100"
)

// networkNamespace is an anonymous network namespace, which is removed when the test process exits.
// It has no link to the host's network.
type networkNamespace struct {
	t    *testing.T
	path string
}

// runOnLockedThread runs callback on a thread that is never unlocked. The runtime therefore terminates the thread
// afterwards, so callback may change its namespace.
func runOnLockedThread[T any](callback func() (T, error)) (result T, err error) {
	doneSignal := make(chan struct{})
	go func() {
		defer close(doneSignal)
		runtime.LockOSThread()
		result, err = callback()
	}()
	<-doneSignal
	return result, err
}

func newNetworkNamespace(t *testing.T) *networkNamespace {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sleep", "3600")
	command.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if err := command.Start(); err != nil {
		t.Fatalf("create a network namespace (requires root): %v", err)
	}
	namespaceFile, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", command.Process.Pid))
	must(t, err)
	t.Cleanup(func() { namespaceFile.Close() })
	must(t, command.Process.Kill())
	_ = command.Wait()
	namespace := &networkNamespace{t, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), namespaceFile.Fd())}
	namespace.runCommand("ip link set lo up")
	return namespace
}

func runInNamespace[T any](namespace *networkNamespace, callback func() (T, error)) (T, error) {
	return runOnLockedThread(func() (zeroValue T, _ error) {
		namespaceFile, err := os.Open(namespace.path)
		if err != nil {
			return zeroValue, err
		}
		defer namespaceFile.Close()
		if err := unix.Setns(int(namespaceFile.Fd()), unix.CLONE_NEWNET); err != nil {
			return zeroValue, err
		}
		return callback()
	})
}

func (ns *networkNamespace) wrapCommand(arguments ...string) []string {
	return append([]string{"nsenter", "--net=" + ns.path}, arguments...)
}

func (ns *networkNamespace) runCommand(commandLine string) string {
	ns.t.Helper()
	arguments := ns.wrapCommand(strings.Fields(commandLine)...)
	output, err := exec.CommandContext(ns.t.Context(), arguments[0], arguments[1:]...).CombinedOutput()
	if err != nil {
		ns.t.Fatalf("%s: %v: %s", commandLine, err, output)
	}
	return string(output)
}

// attachNamespace returns a new namespace with address 192.0.2.hostNumber, whose eth0 is attached to ns's bridge.
func (ns *networkNamespace) attachNamespace(hostNumber int) *networkNamespace {
	peer := newNetworkNamespace(ns.t)
	ns.runCommand(fmt.Sprintf("ip link add port%d type veth peer name eth0 netns %s", hostNumber, peer.path))
	ns.runCommand(fmt.Sprintf("ip link set port%d master switch up", hostNumber))
	peer.runCommand(fmt.Sprintf("ip address add 192.0.2.%d/24 dev eth0", hostNumber))
	peer.runCommand("ip link set eth0 up")
	return peer
}

// forwardToHost forwards the loopback address in url from ns to the same address on the host.
func (ns *networkNamespace) forwardToHost(url string) {
	address := loopbackAddressPattern.FindString(url)
	listener, err := runInNamespace(ns, func() (net.Listener, error) { return net.Listen("tcp", address) })
	must(ns.t, err)
	testenv.NewProxyOnListener(ns.t, listener, func() (net.Conn, error) { return net.Dial("tcp", address) })
}

// forwardFromHost returns a URL on the host's loopback whose connections are forwarded to address, dialled from ns.
func (ns *networkNamespace) forwardFromHost(address string) string {
	listener, err := net.Listen("tcp", findFreeAddress(ns.t))
	must(ns.t, err)
	return localstack.FormatURL(testenv.NewProxyOnListener(ns.t, listener, func() (net.Conn, error) {
		return runInNamespace(ns, func() (net.Conn, error) { return net.DialTimeout("tcp", address, time.Second/2) })
	}).Address)
}

// startKeepalived runs the VRRP section of an unmodified file in nginx/keepalived.
func (ns *networkNamespace) startKeepalived(file string) {
	directory := ns.t.TempDir()
	daemon := &localstack.Process{
		Name: "keepalived", LogPath: directory + "/log",
		Command: ns.wrapCommand("keepalived", "--vrrp", "--dont-fork", "--no-syslog", "--log-console",
			"--use-file", keepalivedDirectory+file, "--pid", directory+"/pid", "--vrrp_pid", directory+"/vrrp.pid"),
	}
	must(ns.t, daemon.Start())
	ns.t.Cleanup(func() {
		daemon.Stop()
		checkLogs(ns.t, []string{daemon.LogPath}, nil)
	})
}

func (ns *networkNamespace) hasFloatingAddress() bool {
	return strings.Contains(ns.runCommand("ip address show eth0"), floatingAddress+"/")
}

func (ns *networkNamespace) waitForFloatingAddress() {
	ns.t.Helper()
	waitUntil(ns.t, func() error {
		if !ns.hasFloatingAddress() {
			return fmt.Errorf("expected %s on eth0", floatingAddress)
		}
		return nil
	})
}

// newBridgeNamespace returns the namespace that contains the bridge. Buyers connect from it.
func newBridgeNamespace(t *testing.T) *networkNamespace {
	namespace := newNetworkNamespace(t)
	namespace.runCommand("ip link add switch type bridge")
	namespace.runCommand("ip address add 192.0.2.1/24 dev switch")
	namespace.runCommand("ip link set switch up")
	return namespace
}

func TestClusterEdgeFloatingAddressFailover(t *testing.T) {
	sys, bridge := startSystem(t, trustForwardedFor, withoutRoles("edge")), newBridgeNamespace(t)
	namespaces, edges := []*networkNamespace{bridge.attachNamespace(11), bridge.attachNamespace(12)}, []*role{}
	for _, namespace := range namespaces {
		namespace.forwardToHost(sys.settings["SECKILL_REDIS_URL"])
		namespace.forwardToHost(sys.settings["SECKILL_INTAKE_URL"])
		edge := sys.newRole("edge", localstack.Settings{"SECKILL_EDGE_LISTEN": ":8080"})
		edge.Command, edge.url, edge.Probe = namespace.wrapCommand(edge.Command...),
			namespace.forwardFromHost("127.0.0.1:8080"), nil
		must(t, edge.Start())
		waitUntil(t, func() error { return edge.getPath("/readyz").checkStatus(http.StatusOK) })
		edges = append(edges, edge)
		namespace.startKeepalived("address.conf")
		namespaces[0].waitForFloatingAddress()
	}
	sys.url = bridge.forwardFromHost(floatingAddress + ":8080")
	buyers := sys.startPurchaseStream("drop")
	if namespaces[1].hasFloatingAddress() {
		t.Fatal("expected the floating address only at the healthy first edge, got it at the second")
	}

	edges[0].Kill()
	logDuration(t, "address failover after an edge crash", namespaces[1].waitForFloatingAddress)
	buyers.waitForReservations()
	if namespaces[0].hasFloatingAddress() {
		t.Fatal("expected the namespace of the crashed edge to release the floating address")
	}

	must(t, edges[0].Start())
	waitUntil(t, func() error { return edges[0].getPath("/readyz").checkStatus(http.StatusOK) })
	bridge.runCommand("ip link set port12 down")
	logDuration(t, "address failover after a link failure", namespaces[0].waitForFloatingAddress)
	buyers.waitForReservations()
	buyers.stopAndVerify()
}

// The virtual_server section is only checked by --config-test, because running it requires a kernel with IPVS.
func TestClusterDirectorFloatingAddressFailover(t *testing.T) {
	bridge := newBridgeNamespace(t)
	firstNamespace, secondNamespace := bridge.attachNamespace(2), bridge.attachNamespace(3)
	output := firstNamespace.runCommand("keepalived --config-test --use-file " + keepalivedDirectory + "lvs.conf")
	if output != "" {
		t.Fatalf("expected no output from --config-test, got %s", output)
	}
	firstNamespace.startKeepalived("lvs.conf")
	firstNamespace.waitForFloatingAddress()
	secondNamespace.startKeepalived("lvs.conf")
	bridge.runCommand("ip link set port2 down")
	secondNamespace.waitForFloatingAddress()
}

package e2e

import (
	"bytes"
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"seckill/worker/internal/platform/version"
)

const nobodyUID = 65534

func TestReleaseRunsDemoWithoutSourceOrRoot(t *testing.T) {
	t.Parallel()
	//nolint:usetesting // other users cannot access the parent of t.TempDir
	installDir, err := os.MkdirTemp("", "seckill-release-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(installDir) })

	sourceDir := copySource(t)
	// Cross-compiling every dependency takes minutes, so .ci/run builds the other architecture.
	runCommandIn(t, sourceDir, "make", "dist", "install", "PREFIX="+installDir, "ARCHITECTURES="+runtime.GOARCH)
	distDir := filepath.Join(sourceDir, "dist")
	checksumOutput := runCommandIn(t, distDir, "sha256sum", "--check", "--strict", "SHA256SUMS")
	if strings.Count(checksumOutput, ": OK") != 1 {
		t.Errorf("expected 1 archive, got %s", checksumOutput)
	}
	archivePrefix := "seckill-" + version.String() + "-linux-"
	runCommandIn(t, installDir, "tar", "-xzf", filepath.Join(distDir, archivePrefix+runtime.GOARCH+".tar.gz"))
	machine := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]
	checkUnpackedArchive(t, filepath.Join(installDir, archivePrefix+runtime.GOARCH), machine)
	must(t, os.RemoveAll(sourceDir))

	// The archived and the installed executable are identical, so one demo run covers both.
	program := filepath.Join(installDir, archivePrefix+runtime.GOARCH, "seckill")
	runCommandIn(t, installDir, "cmp", program, "bin/seckill")
	versionOutput := runCommandIn(t, installDir, program, "--version")
	if !strings.HasPrefix(versionOutput, "seckill "+version.String()) {
		t.Errorf("expected version %s, got %q", version.String(), versionOutput)
	}

	stack := newUpStack(t, program, filepath.Join(installDir, "data"), "--demo")
	stack.Dir = installDir
	if os.Geteuid() == 0 {
		must(t, os.Chown(installDir, nobodyUID, nobodyUID))
		uid := strconv.Itoa(nobodyUID)
		setprivCommand := []string{"setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", "--pdeathsig", "keep"}
		stack.Command = slices.Concat(setprivCommand, stack.Command)
		stack.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin"}
	}
	stack.start()
	page := sendHTTP(t, http.MethodGet, stack.getDemoPageURL(), nil).expectStatus(http.StatusOK)
	if !bytes.Contains(page.body, []byte("Trail Runner")) {
		t.Errorf("expected the demo sale's page, got %s", page)
	}
	var demo struct {
		LoginURL string `json:"login_url"`
	}
	stack.callAdminAPI(http.MethodGet, "/v1/sales/demo", nil).expectStatus(http.StatusOK).decodeJSON(&demo)
	sendHTTP(t, http.MethodGet, demo.LoginURL+"?return_to="+stack.getDemoPageURL(), nil).expectStatus(http.StatusOK)

	// The demo sale has not opened yet, so the purchase uses a new sale.
	stack.putSale("drop", newOpenSale(1))
	stack.buyItem("drop", "alice").expectStatus(http.StatusAccepted)
	stack.waitForResult("drop", "alice", "held")
	stack.waitForAudit("drop")
}

// copySource copies the checkout to a temporary directory, without top-level dotfiles, bin and dist.
func copySource(t *testing.T) string {
	t.Helper()
	const root = "../.."
	sourceDir := t.TempDir()
	entries, err := os.ReadDir(root)
	must(t, err)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && !slices.Contains([]string{"bin", "dist"}, name) {
			runCommandIn(t, root, "cp", "-R", name, sourceDir)
		}
	}
	return sourceDir
}

func checkUnpackedArchive(t *testing.T, dir string, machine elf.Machine) {
	t.Helper()
	program, err := elf.Open(filepath.Join(dir, "seckill"))
	must(t, err)
	defer program.Close()
	if libraries, err := program.ImportedLibraries(); program.Machine != machine || len(libraries) > 0 || err != nil {
		t.Errorf("expected a static executable for %s, got one for %s that imports %v: %v",
			machine, program.Machine, libraries, err)
	}
	for _, name := range []string{
		"LICENSE", "docs/how-to/install.md", "install-deps", "systemd/seckill.service", "systemd/seckill@.service",
	} {
		_, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
	}
}

func runCommandIn(t *testing.T, dir, program string, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Dir = dir
	// Under `make test`, MAKEFLAGS would pass the outer make's variables to the inner one.
	command.Env = append(os.Environ(), "MAKEFLAGS=")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

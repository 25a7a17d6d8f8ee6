package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// runOnTerminal runs the program with a pseudo-terminal, on which inputLine has been entered, as standard input.
func runOnTerminal(api *client, inputLine string, args ...string) cliResult {
	api.t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	must(api.t, err)
	defer master.Close()
	must(api.t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	terminalNumber, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	must(api.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", terminalNumber), os.O_RDWR|unix.O_NOCTTY, 0)
	must(api.t, err)
	defer terminal.Close()
	_, err = master.WriteString(inputLine + "\n")
	must(api.t, err)

	command := newCLICommand(api.t, api.settings, args...)
	command.Stdin = terminal
	output, _ := command.CombinedOutput()
	return cliResult{t: api.t, args: args, exitCode: command.ProcessState.ExitCode(), stdout: string(output)}
}

func TestCommandsReportChangesAndConfirmIrreversibleActions(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	path, futureTime := filepath.Join(t.TempDir(), "sale.yaml"), time.Now().Add(time.Hour).Format(time.RFC3339)
	const pastTime = "2020-01-02T00:00:00Z"
	writeFile := func(title, closesAt string, stock int) {
		const template = "id: drop\ntitle: %q\nopens_at: 2020-01-01T00:00:00Z\ncloses_at: %s\ncurrency: EUR\n" +
			"items: [{id: eu42, name: EU 42, price: 129.00, stock: %d}]\n"
		must(t, os.WriteFile(path, fmt.Appendf(nil, template, title, closesAt, stock), 0o600))
	}
	// expectCommand splits commandLine at spaces, and replaces FILE with the sale file's path.
	expectCommand := func(commandLine string, status int, expected ...string) {
		t.Helper()
		args := strings.Fields(commandLine)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "FILE", path)
		}
		run := sys.runCLI(args...)
		for _, text := range expected {
			run.expectExit(status, text)
		}
	}

	writeFile("Drop", futureTime, 10)
	expectCommand("sale apply --dry-run FILE", 0, "would be created")
	expectCommand("sale apply FILE", 0, "Created the sale.")
	expectCommand("sale delete drop", 0, "Deleted drop.")
	expectCommand("sale apply FILE", 0, "Created the sale.")
	expectCommand("sale apply FILE", 0, "up to date")

	expectCommand("sale add-stock drop eu42 5", 0, "EUR 15")
	expectCommand("sale apply --yes FILE", 1, "eu42", "stock: 15")
	writeFile("R&D #2\x1b", futureTime, 16)
	changes := `title: "Drop" -> "R&D #2\u001b" items[eu42].stock: 15 -> 16`
	expectCommand("sale apply --dry-run FILE", 0, changes, "nothing was changed")
	expectCommand("sale apply --dry-run --json FILE", 0, `"from": 15`)
	expectCommand("sale apply FILE", 0, changes, "Updated the sale.", "EUR 16")
	sys.waitForSale("drop")
	orderID := sys.createHold("drop", "alice")
	expectCommand("sale delete drop", 1, "orders")

	expectCommand("sale resume drop", 0, "Nothing changed")
	expectCommand("order extend "+orderID+" 1m", 1, "nothing changed")
	expectCommand("order extend "+orderID+" 25h", 1, "add --yes", "1.0 days")
	expectCommand("sale extend drop 700h", 1, "add --yes", "29.2 days")
	expiresAt := time.Now().UTC().Add(48 * time.Hour).Format(time.RFC3339)
	expectCommand("sale extend drop --yes "+expiresAt, 0, "Holds kept until "+expiresAt)
	expectCommand("sale extend drop --yes "+expiresAt, 1, "nothing changed")
	expectCommand("sale extend drop", 80, "either a time or --clear")
	output := sys.runCLI("sale", "extend", "drop", "--clear").expectExit(0, "")
	if strings.Contains(output, "Holds kept") {
		t.Errorf("expected no extension after --clear, got %s", output)
	}
	expectCommand("sale extend drop --clear", 0, "Nothing changed")
	expectCommand("order pay "+orderID+" card", 0, "State paid")
	expectCommand("order pay "+orderID+" card", 0, "Nothing changed")

	expectCommand("coupon retire drop early", 1, "EARLY")
	expectCommand("coupon set drop early --percent-off 10 --uses 5", 0, "EARLY 10% 0 5 true")
	expectCommand("coupon retire drop early", 0, "EARLY 10% 0 5 false")
	expectCommand("coupon retire drop early", 0, "Nothing changed")
	expectCommand("coupon set drop early --percent-off 10 --uses 6", 0, "EARLY 10% 0 6 false")
	expectCommand("coupon activate drop early", 0, "EARLY 10% 0 6 true")

	writeFile("Drop", pastTime, 16)
	expectCommand("sale apply --dry-run FILE", 0, "Needs confirmation", "closes now")
	expectCommand("sale apply FILE", 1, "add --yes", "closes now")
	runOnTerminal(sys.client, "no", "sale", "apply", path).expectExit(1, "nothing was changed")
	expectCommand("sale show drop", 0, "State open")
	runOnTerminal(sys.client, "yes", "sale", "apply", path).expectExit(0, "State closed")
	writeFile("Drop", futureTime, 16)
	expectCommand("sale apply FILE", 1, "add --yes", "reopens")
	expectCommand("sale apply --yes FILE", 0, "State open")
	sys.waitForAudit("drop")
}

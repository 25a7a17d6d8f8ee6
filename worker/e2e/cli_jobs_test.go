package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

// controlCharacterText has escape sequences that set a terminal's title and clear its screen, a right-to-left override,
// a tab and a newline.
const controlCharacterText = "x\x1b]0;t\a\u009b2J\u202e\tcell\nrow"

func TestCLICoversConsoleOperations(t *testing.T) {
	t.Parallel()
	sys := startSystem(t)
	expectCommand := func(status int, expected string, args ...string) string {
		t.Helper()
		run := sys.runCLI(args...)
		if output := run.stdout + run.stderr; strings.Contains(output, "\nrow") ||
			strings.ContainsFunc(output, func(char rune) bool { return char != '\n' && !strconv.IsGraphic(char) }) {
			t.Fatalf("seckill %q: expected escaped control characters, got %q", args, output)
		}
		return run.expectExit(status, expected)
	}
	doc := newSaleWith(2, "title", controlCharacterText)
	doc["items"].([]object)[0]["name"] = controlCharacterText
	sys.putSale("drop", doc)
	orderID := sys.createHold("drop", controlCharacterText)

	expectCommand(0, "eu42 129.00 EUR 5 5 4 1 0", "sale", "add-stock", "drop", defaultItemID, "3")
	expectCommand(1, "no item", "sale", "add-stock", "drop", "a/b"+controlCharacterText, "3")
	expectCommand(0, `Notice "x\x1b]0`, "sale", "notice", "drop", controlCharacterText)
	var view adminapi.Sale
	must(t, json.Unmarshal([]byte(expectCommand(0, "", "sale", "show", "drop", "--json")), &view))
	assertEqual(t, "notice", view.Notice, controlCharacterText)
	if output := expectCommand(0, "", "sale", "notice", "drop", ""); strings.Contains(output, "Notice") {
		t.Fatalf("expected no notice, got %s", output)
	}
	expectCommand(0, "4 1 0", "sale", "list")

	expectCommand(0, "drop "+orderID+" eu42 1 held", "buyer", "show", controlCharacterText)
	expectCommand(0, "has no orders", "buyer", "show", "+1 555", "--sale", "drop")
	expectCommand(80, "1 to 128 bytes", "buyer", "show", "")
	expectCommand(0, "State held", "order", "show", orderID)
	expectCommand(80, "32 hexadecimal digits", "order", "show", "17")
	expectCommand(80, "has no offset", "order", "extend", orderID, "2027-03-01 12:00")
	expectCommand(0, "", "order", "extend", orderID, "2h")
	remainingTime := time.Until(sys.waitForOrderState(orderID, sale.Held).ExpiresAt)
	if remainingTime < time.Hour || remainingTime > 2*time.Hour {
		t.Fatalf("expected the hold to expire in 1 to 2 h, got %s", remainingTime)
	}
	expiresAt := time.Now().UTC().Add(5 * time.Hour).Format(time.RFC3339)
	expectCommand(0, "Holds kept until "+expiresAt, "sale", "extend", "drop", expiresAt)
	expectCommand(0, "State paid", "order", "pay", orderID, controlCharacterText)
	expectCommand(1, "void or refund", "order", "pay", orderID, "another")
	expectCommand(1, "is paid; cancelling it requires --refund", "order", "cancel", orderID)

	expectCommand(0, "EARLY 12.5% 0 100", "coupon", "set", "drop", "early", "--percent-off", "12.5", "--uses", "100")
	expectCommand(0, "", "coupon", "set", "drop", "sorry", "--amount-off", "20", "--uses", "1")
	expectCommand(80, "can't be used together",
		"coupon", "set", "drop", "both", "--amount-off", "20", "--percent-off", "1", "--uses", "1")
	expectCommand(1, "no coupon", "coupon", "delete", "drop", "erly")
	expectCommand(0, "Deleted EARLY.", "coupon", "delete", "drop", "early")
	expectCommand(0, "ACTIVE SORRY 20.00 0 1 true", "coupon", "list", "drop")
	expectCommand(0, "State off", "webhooks")

	expectCommand(0, "open 4 0 1 0 0", "sale", "watch", "drop", "--count", "1")
	expectCommand(1, "no sale", "sale", "watch", "none")
	waitUntil(t, func() error {
		sys.buyItem("drop", controlCharacterText)
		line := expectCommand(0, `"paid":1`, "sale", "watch", "drop", "--count", "1", "--json")
		if !strings.Contains(line, `"buy":{"limit_reached":`) {
			return fmt.Errorf("expected a limit_reached count, got %s", line)
		}
		return nil
	})
	expectCommand(0, "Revenue 129.00 EUR", "report", "drop")
	expectCommand(0, "Reason refunded", "order", "cancel", orderID, "--refund", "--operator", "Zoë")
	expectCommand(0, "Zoë 127.0.0.1 cancel_order "+orderID, "report", "drop")
	sys.waitForAudit("drop")
}

func TestOperatorCommandHelpIncludesExample(t *testing.T) {
	t.Parallel()
	_, commandList, _ := strings.Cut(runCLI(t, "", nil, "--help").expectExit(0, ""), "Manage sales:")
	commandList, _, _ = strings.Cut(commandList, "\n\n")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+(?: [a-z-]+)?)  `).FindAllStringSubmatch(commandList, -1)
	if len(commands) < 20 {
		t.Fatalf("expected at least 20 commands, got %s", commandList)
	}
	for _, command := range commands {
		help := runCLI(t, "", nil, append(strings.Fields(command[1]), "--help")...).expectExit(0, "")
		if !strings.Contains(help, "Example") {
			t.Errorf("seckill %s --help: expected an example, got %s", command[1], help)
		}
	}
}

package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"seckill/worker/internal/tool/localstack"
)

type cliResult struct {
	t              *testing.T
	args           []string
	exitCode       int
	stdout, stderr string
}

// concurrentCommands are the subcommands other than roles that run under the race detector if the tests do.
var concurrentCommands = []string{"doctor", "rehearse"}

// newCLICommand prepares a run of the program with settings as its only configuration. Sequential subcommands use the
// build without the race detector, whose instrumentation multiplies their startup time by ten.
func newCLICommand(t *testing.T, settings localstack.Settings, args ...string) *exec.Cmd {
	t.Helper()
	build := buildUninstrumentedBinary
	if slices.Contains(localstack.Roles, args[0]) || slices.Contains(concurrentCommands, args[0]) {
		build = buildBinary
	}
	path, err := build()
	must(t, err)
	command := exec.CommandContext(t.Context(), path, args...)
	command.Env = []string{raceExitDelayEnv}
	for name, value := range settings {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// runCLI runs newCLICommand to completion, with dir as its working directory.
func runCLI(t *testing.T, dir string, settings localstack.Settings, args ...string) cliResult {
	t.Helper()
	var stdout, stderr strings.Builder
	command := newCLICommand(t, settings, args...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return cliResult{t, args, command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (c *client) runCLI(args ...string) cliResult {
	c.t.Helper()
	return runCLI(c.t, "", c.settings, args...)
}

// expectExit ends the test unless the exit code is expectedExitCode and the output, with whitespace collapsed, contains
// expectedText. It returns standard output.
func (r cliResult) expectExit(expectedExitCode int, expectedText string) string {
	r.t.Helper()
	output := strings.Join(strings.Fields(r.stdout+r.stderr), " ")
	if r.exitCode != expectedExitCode || !strings.Contains(output, expectedText) {
		r.t.Fatalf("seckill %v: expected exit code %d and %q, got %d:\n%s%s",
			r.args, expectedExitCode, expectedText, r.exitCode, r.stdout, r.stderr)
	}
	return r.stdout
}

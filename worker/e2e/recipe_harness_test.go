package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/joho/godotenv"

	"seckill/worker/internal/tool/localstack"
)

const docsDirectory = "../../docs"

var codeBlockPattern = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")

// codeBlock is a fenced block of a Markdown page, without its indentation.
type codeBlock struct {
	language, text string
}

func readCodeBlocks(t *testing.T, page string) (blocks []codeBlock) {
	t.Helper()
	markdown, err := os.ReadFile(filepath.Join(docsDirectory, page))
	must(t, err)
	for _, match := range codeBlockPattern.FindAllStringSubmatch(string(markdown), -1) {
		text := regexp.MustCompile("(?m)^"+match[1]).ReplaceAllString(match[3], "")
		blocks = append(blocks, codeBlock{language: match[2], text: text})
	}
	return blocks
}

// shellStep is an sh block. expectedOutput is the text block that follows it, or "" if there is none.
type shellStep struct {
	script, expectedOutput string
}

func readShellSteps(t *testing.T, page string) (steps []shellStep) {
	t.Helper()
	for _, block := range readCodeBlocks(t, page) {
		switch {
		case block.language == "sh":
			steps = append(steps, shellStep{script: block.text})
		case block.language == "text" && len(steps) > 0:
			steps[len(steps)-1].expectedOutput = block.text
		}
	}
	return steps
}

// recipe runs the sh blocks of one page in order. Shell variables persist from one block to the next.
type recipe struct {
	*client

	page, workingDirectory string
	pendingSteps           []shellStep
}

// newRecipe creates a directory that resembles a checkout in which `make run` is running sys, and runs the
// tutorial's first block there. The test fails unless it runs every sh block of page.
func newRecipe(t *testing.T, sys *system, page string) *recipe {
	t.Helper()
	r := &recipe{client: &client{t: t, url: sys.url, settings: sys.settings}, page: page, workingDirectory: t.TempDir()}
	absoluteDocsDirectory, err := filepath.Abs(docsDirectory)
	must(t, err)
	must(t, os.Mkdir(r.resolvePath("bin"), 0o700))
	must(t, os.Mkdir(r.resolvePath(".seckill"), 0o700))
	must(t, os.Symlink(getBinaryPath(t), r.resolvePath("bin/seckill")))
	must(t, os.Symlink(absoluteDocsDirectory, r.resolvePath("docs")))
	must(t, godotenv.Write(sys.settings, r.resolvePath(".seckill/env")))
	must(t, os.WriteFile(r.resolvePath("variables"), nil, 0o600))
	_, err = r.executeStep(readShellSteps(t, "tutorial.md")[0])
	must(t, err)

	r.pendingSteps = readShellSteps(t, page)
	t.Cleanup(func() {
		if !t.Failed() && len(r.pendingSteps) > 0 {
			t.Errorf("%s has a block that the test did not run:\n%s", page, r.pendingSteps[0].script)
		}
	})
	return r
}

func (r *recipe) resolvePath(name string) string { return filepath.Join(r.workingDirectory, name) }

func (r *recipe) readFile(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(r.resolvePath(name))
	must(r.t, err)
	return string(content)
}

// copyExample copies a file from docs/examples. replacements has pairs of old and new text.
func (r *recipe) copyExample(name string, replacements ...string) {
	r.t.Helper()
	content := r.readFile("docs/examples/" + name)
	for pair := range slices.Chunk(replacements, 2) {
		assertSubstring(r.t, content, pair[0])
		content = strings.ReplaceAll(content, pair[0], pair[1])
	}
	must(r.t, os.WriteFile(r.resolvePath(name), []byte(content), 0o600))
}

// popStep removes the next block, which must contain fragment.
func (r *recipe) popStep(fragment string) shellStep {
	r.t.Helper()
	if len(r.pendingSteps) == 0 || !strings.Contains(r.pendingSteps[0].script, fragment) {
		r.t.Fatalf("the next block of %s does not contain %q: %q", r.page, fragment, r.pendingSteps)
	}
	step := r.pendingSteps[0]
	r.pendingSteps = r.pendingSteps[1:]
	return step
}

func (r *recipe) executeStep(step shellStep) (string, error) {
	const saveVariables = `declare -p $(compgen -v | grep -E '^([a-z]|SECKILL_|PATH$)') > variables`
	script := "set -eo pipefail; . ./variables\n" + step.script + saveVariables
	command := exec.CommandContext(r.t.Context(), "bash", "-c", script)
	var stderr strings.Builder
	command.Dir, command.Stderr = r.workingDirectory, &stderr
	command.Env = []string{"PATH=" + os.Getenv("PATH"), raceExitDelayEnv}
	output, err := command.Output()
	if err == nil && step.expectedOutput != "" && string(output) != step.expectedOutput {
		err = fmt.Errorf("expected the output %q", step.expectedOutput)
	}
	if err != nil {
		return "", fmt.Errorf("%s:\n%s%w\n%s%s", r.page, step.script, err, output, &stderr)
	}
	return string(output), nil
}

// runStep runs the next block once, and returns its standard output.
func (r *recipe) runStep(fragment string) string {
	r.t.Helper()
	output, err := r.executeStep(r.popStep(fragment))
	must(r.t, err)
	return output
}

// pollStep repeats the next block, which must be read-only, until it succeeds with its expected output.
func (r *recipe) pollStep(fragment string) (output string) {
	r.t.Helper()
	step := r.popStep(fragment)
	waitUntil(r.t, func() (err error) {
		output, err = r.executeStep(step)
		return err
	})
	return output
}

// backgroundStep is a block with one command that runs until it is stopped.
type backgroundStep struct {
	*localstack.Process
}

// startStep starts the next block with the additional variables in env, and waits until it prints readyText.
func (r *recipe) startStep(fragment, readyText string, env ...string) backgroundStep {
	r.t.Helper()
	step := backgroundStep{&localstack.Process{
		Name:    fragment,
		Command: []string{"bash", "-c", ". ./variables; exec " + r.popStep(fragment).script},
		Env:     append(env, "PATH="+os.Getenv("PATH"), raceExitDelayEnv),
		Dir:     r.workingDirectory,
		LogPath: filepath.Join(r.t.TempDir(), "output.log"),
	}}
	step.Probe = func(context.Context) error { return step.checkOutput(readyText) }
	r.t.Cleanup(step.Stop)
	must(r.t, step.StartReady(r.t.Context()))
	return step
}

func (s backgroundStep) readOutput() string {
	content, _ := os.ReadFile(s.LogPath)
	return string(content)
}

func (s backgroundStep) checkOutput(expected string) error {
	output := s.readOutput()
	if !strings.Contains(output, expected) {
		return fmt.Errorf("expected %q in the output:\n%s", expected, output)
	}
	return nil
}

func assertSubstring(t *testing.T, text, expected string) {
	t.Helper()
	if !strings.Contains(text, expected) {
		t.Fatalf("expected %q in:\n%s", expected, text)
	}
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/joho/godotenv"

	"seckill/worker/internal/tool/localstack"
)

// upStack is one `seckill up` process. Its client calls the edge and the admin API named in its env file.
type upStack struct {
	*localstack.Process
	*client

	dir string
}

// newUpStack prepares `seckill up --port 0` with additional arguments, in a working directory outside the checkout.
func newUpStack(t *testing.T, program, dir string, arguments ...string) *upStack {
	t.Helper()
	workDir := t.TempDir()
	stack := &upStack{client: &client{t: t}, dir: dir}
	stack.Process = &localstack.Process{
		Name:    "up",
		Command: append([]string{program, "up", "--dir", dir, "--port", "0"}, arguments...),
		Env:     []string{"PATH=" + os.Getenv("PATH"), raceExitDelayEnv},
		Dir:     workDir,
		LogPath: filepath.Join(workDir, "up.log"),
	}
	t.Cleanup(func() {
		stack.Stop()
		logPaths := []string{stack.LogPath}
		for _, name := range localstack.Roles {
			logPaths = append(logPaths, filepath.Join(dir, "log", name+".log"))
		}
		checkLogs(t, logPaths, nil)
	})
	return stack
}

// start starts the process, waits for its ready message, and loads the env file.
func (s *upStack) start() {
	s.t.Helper()
	// A killed run leaves its env file, so readiness is detected in the output after outputOffset.
	outputOffset := len(s.readOutput())
	s.Probe = func(context.Context) error {
		if !strings.Contains(s.readOutput()[outputOffset:], "Seckill is ready") {
			return errors.New("expected the ready message, got none")
		}
		return nil
	}
	must(s.t, s.StartReady(s.t.Context()))
	settings, err := godotenv.Read(filepath.Join(s.dir, "env"))
	must(s.t, err)
	s.settings, s.url = settings, settings["SECKILL_EDGE_URL"]
}

// readOutput returns the output of all runs.
func (s *upStack) readOutput() string {
	content, _ := os.ReadFile(s.LogPath)
	return string(content)
}

// getDemoPageURL returns the demo sale's URL from the output of the first run.
func (s *upStack) getDemoPageURL() string {
	s.t.Helper()
	match := regexp.MustCompile(`Open the demo sale: (\S+)`).FindStringSubmatch(s.readOutput())
	if match == nil {
		s.t.Fatalf("expected the demo sale's URL, got %s", s.readOutput())
	}
	return match[1]
}

func (s *upStack) getChildPID(name string) (int, error) {
	content, err := os.ReadFile(filepath.Join(s.dir, "run", name+".pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(content)))
}

// getParentPID returns isAlive false for a process that has exited, including a zombie.
func getParentPID(pid int) (parentPID int, isAlive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, false
	}
	// The fields follow the command name, which is in parentheses and may contain any character.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	parentPID, _ = strconv.Atoi(fields[1])
	return parentPID, fields[0] != "Z"
}

// listProcessTree returns rootPID and its running descendants, in breadth-first order.
func listProcessTree(t *testing.T, rootPID int) []int {
	t.Helper()
	entries, err := os.ReadDir("/proc")
	must(t, err)
	children := map[int][]int{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if parentPID, isAlive := getParentPID(pid); isAlive {
				children[parentPID] = append(children[parentPID], pid)
			}
		}
	}
	pids := []int{rootPID}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

func waitForExit(t *testing.T, pids []int) {
	t.Helper()
	waitUntil(t, func() error {
		for _, pid := range pids {
			if _, isAlive := getParentPID(pid); isAlive {
				command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				return fmt.Errorf("expected process %d to exit, got the running command %q", pid, command)
			}
		}
		return nil
	})
}

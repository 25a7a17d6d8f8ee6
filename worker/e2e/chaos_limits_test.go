package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Resource limits of the roles after all buyer sessions have ended.
const (
	maxGoroutines          = 100
	maxOpenFiles           = 350 // four nginx workers may keep 64 connections each to the intake
	maxDatabaseConnections = 3 * 16
	// maxMemoryMegabytes limits a process's peak resident set size since its start.
	maxMemoryMegabytes = 150
)

// checkResourceLimits checks the memory and connections of every role's processes.
func (s *chaosSystem) checkResourceLimits() (peakMegabytes int) {
	s.generator.httpClient.CloseIdleConnections()
	waitUntil(s.t, func() error {
		if connectionCount := s.databaseProxy.CountConnections(); connectionCount > maxDatabaseConnections {
			return fmt.Errorf("expected at most %d MySQL connections, got %d", maxDatabaseConnections, connectionCount)
		}
		for _, role := range []*role{s.edge, s.secondEdge, s.intake, s.consumer, s.admin} {
			for _, pid := range listProcessTree(s.t, role.Pid()) {
				megabytes, openFileCount, err := readProcessUsage(pid)
				if err == nil && (megabytes > maxMemoryMegabytes || openFileCount > maxOpenFiles) {
					err = fmt.Errorf("%s: expected at most %d MB and %d open files, got %d MB and %d",
						role.Name, maxMemoryMegabytes, maxOpenFiles, megabytes, openFileCount)
				}
				if err != nil {
					return err
				}
				peakMegabytes = max(peakMegabytes, megabytes)
			}
		}
		return nil
	})
	return peakMegabytes
}

func readProcessUsage(pid int) (peakMegabytes, openFileCount int, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0, err
	}
	status, err := process.NewStatus()
	if err != nil {
		return 0, 0, err
	}
	openFileCount, err = process.FileDescriptorsLen()
	return int(status.VmHWM >> 20), openFileCount, err
}

var goroutineHeaderPattern = regexp.MustCompile(`(?m)^goroutine [1-9]`)

// checkGoroutineCounts terminates the Go roles with SIGQUIT, and counts the goroutines in the runtime's stack dump.
func (s *chaosSystem) checkGoroutineCounts() {
	httpClient.CloseIdleConnections()
	time.Sleep(warmupDuration)
	for _, role := range []*role{s.intake, s.consumer, s.admin} {
		logOffset := len(role.readLog())
		must(s.t, syscall.Kill(role.Pid(), syscall.SIGQUIT))
		<-role.Exited()
		dump := role.readLog()[logOffset:]
		// Remove the dump, which would otherwise fill the log excerpt of a failed test.
		must(s.t, os.Truncate(role.LogPath, int64(logOffset)))
		// Exclude fasthttp's workers: maxOpenFiles limits the active ones, and idle ones stay pooled for reuse.
		httpWorkerCount := strings.Count(dump, "fasthttp.(*workerPool).workerFunc(")
		goroutineCount := len(goroutineHeaderPattern.FindAllString(dump, -1)) - httpWorkerCount
		s.t.Logf("%s: %d goroutines", role.Name, goroutineCount)
		if goroutineCount == 0 || goroutineCount > maxGoroutines {
			s.t.Errorf("expected 1 to %d goroutines, got %d:\n%s", maxGoroutines, goroutineCount, dump)
		}
	}
}

package benchmark

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// processGroupNames are the groups of processes whose CPU time is reported, in the order of a request's path.
var processGroupNames = []string{
	"generator", "nginx", "redis", "intake", "rabbitmq", "consumer", "mysql", "admin", "edge",
}

// listProcesses lists each group's processes, parents first. "edge" is the Go role alone,
// and "nginx" is its children: the master and then the workers. "bare" is the bare nginx.
func (b *bench) listProcesses() (map[string][]procfs.Proc, error) {
	allProcesses, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	children := map[int][]procfs.Proc{}
	for _, process := range allProcesses {
		// An unrelated process may have exited since the listing.
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], process)
		}
	}
	roots := map[string]int{"generator": os.Getpid(), "bare": b.bareServer.process.Pid()}
	for _, name := range processGroupNames[2:] {
		text, err := os.ReadFile(filepath.Join(b.dir, "run", name+".pid"))
		if err != nil {
			return nil, err
		}
		roots[name], err = strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return nil, err
		}
	}
	groups := map[string][]procfs.Proc{}
	for name, pid := range roots {
		if pid == 0 {
			continue
		}
		root, err := procfs.NewProc(pid)
		if err != nil {
			return nil, fmt.Errorf("%s is not running: %w", name, err)
		}
		processTree := []procfs.Proc{root}
		for i := 0; i < len(processTree) && hasLongLivedChildren(name, i == 0); i++ {
			processTree = append(processTree, children[processTree[i].PID]...)
		}
		groups[name] = processTree
	}
	if len(groups["edge"]) < 3 {
		return nil, fmt.Errorf("the edge (process %d) has no nginx workers", roots["edge"])
	}
	groups["edge"], groups["nginx"] = groups["edge"][:1], groups["edge"][1:]
	return groups, nil
}

// hasLongLivedChildren excludes short-lived children: Redis's AOF rewrites, and RabbitMQ's subprocesses such as df.
func hasLongLivedChildren(groupName string, isRoot bool) bool {
	return groupName != "generator" && groupName != "redis" && (groupName != "rabbitmq" || isRoot)
}

// cpuMeter measures the CPU time that each process group has used since startCPUMeter.
type cpuMeter struct {
	groups  map[string][]procfs.Proc
	seconds map[string]float64
}

// startCPUMeter must be called immediately before the timed run.
func (b *bench) startCPUMeter() (*cpuMeter, error) {
	groups, err := b.listProcesses()
	if err != nil {
		return nil, err
	}
	// Only one of the process groups "nginx" and "bare" is under load at a time.
	groups["nginx"] = append(groups["nginx"], groups["bare"]...)
	// Collect the preparation's garbage now, so that the generator does not do it during the timed run.
	runtime.GC()
	meter := &cpuMeter{groups: groups}
	meter.seconds, err = meter.readSeconds()
	return meter, err
}

func (m *cpuMeter) readSeconds() (map[string]float64, error) {
	seconds := map[string]float64{}
	for _, name := range processGroupNames {
		for _, process := range m.groups[name] {
			stat, err := process.Stat()
			if err != nil {
				return nil, fmt.Errorf("a process of %s has ended: %w", name, err)
			}
			seconds[name] += stat.CPUTime()
		}
	}
	return seconds, nil
}

// getMicrosecondsPerRequest returns each process group's microseconds of CPU, user and system, per request.
func (m *cpuMeter) getMicrosecondsPerRequest(requestCount int) (map[string]float64, error) {
	usedSeconds, err := m.readSeconds()
	for name := range usedSeconds {
		usedSeconds[name] = (usedSeconds[name] - m.seconds[name]) * 1e6 / float64(requestCount)
	}
	return usedSeconds, err
}

// readPeakMegabytes returns the highest peak resident memory (VmHWM) among the processes.
func readPeakMegabytes(processes []procfs.Proc) (float64, error) {
	var peak uint64
	for _, process := range processes {
		status, err := process.NewStatus()
		if err != nil {
			return 0, err
		}
		peak = max(peak, status.VmHWM)
	}
	return float64(peak) / 1e6, nil
}

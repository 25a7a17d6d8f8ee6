// Package localstack runs the whole system on one machine: private Redis, RabbitMQ and MySQL
// servers and one process of each role, all as children that cannot outlive their parent.
package localstack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	// startTimeout allows for a server that replays its log after a crash, and for Erlang on a busy machine.
	startTimeout = 5 * time.Minute
	// stopTimeout is how long a child may ignore SIGTERM before it is killed.
	stopTimeout   = 12 * time.Second
	probeTimeout  = 2 * time.Second
	probeInterval = 25 * time.Millisecond
	logTailBytes  = 2000
)

// Process is a child that can be started any number of times, one run at a time.
type Process struct {
	Name    string
	Command []string
	Env     []string // the child's whole environment
	Dir     string
	LogPath string                      // standard output and error are appended here
	Probe   func(context.Context) error // returns nil once the child is ready

	rotatingLog *lumberjack.Logger // nil unless enableLogRotation was called

	mutex     sync.Mutex
	latestRun *processRun
}

type processRun struct {
	pid        int
	logOffset  int64
	exitSignal chan struct{}
	status     *os.ProcessState // set before exited is closed
}

// Start begins a run without waiting for it to be ready.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.LogPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	defer log.Close()
	fileInfo, err := log.Stat()
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	output, closeOutput, err := p.openOutput(log)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	cmd := exec.Command(p.Command[0], p.Command[1:]...) //nolint:noctx // Stop ends it, in order.
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = p.Env, p.Dir, output, output
	// A separate process group keeps a terminal's Ctrl-C from stopping the children out of order.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}

	run := &processRun{logOffset: fileInfo.Size(), exitSignal: make(chan struct{})}
	startResult := make(chan error)
	go func() {
		// Linux sends Pdeathsig when the parent *thread* exits, so this thread is locked until the child exits.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			closeOutput()
			startResult <- err
			return
		}
		run.pid = cmd.Process.Pid
		startResult <- nil
		_ = cmd.Wait()
		// Orphaned descendants would keep the child's ports and files open during the next run.
		_ = syscall.Kill(-run.pid, syscall.SIGKILL)
		closeOutput()
		run.status = cmd.ProcessState
		close(run.exitSignal)
	}()
	if err := <-startResult; err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.latestRun = run
	return nil
}

// StartReady begins a run and returns once Probe passes. Its error quotes the log.
func (p *Process) StartReady(ctx context.Context) error {
	if err := p.Start(); err != nil {
		return err
	}
	return p.WaitUntilReady(ctx)
}

// WaitUntilReady returns once Probe passes, the child exits or startTimeout expires.
func (p *Process) WaitUntilReady(ctx context.Context) error { return p.waitForProbe(ctx, p.Probe) }

func (p *Process) waitForProbe(ctx context.Context, runProbe func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		probeCtx, cancelProbe := context.WithTimeout(ctx, probeTimeout)
		err := runProbe(probeCtx)
		cancelProbe()
		if err == nil {
			return nil
		}
		select {
		case <-p.Exited():
			return p.wrapWithLogTail(fmt.Errorf("ended before it was ready (%s)", p.WaitForExit()))
		case <-ctx.Done():
			return p.wrapWithLogTail(fmt.Errorf("is not ready: %w", err))
		case <-time.After(probeInterval):
		}
	}
}

// Run starts the program, waits for it to exit, and returns an error unless its exit status is 0.
func (p *Process) Run(ctx context.Context) error {
	if err := p.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	if status := p.WaitForExit(); !status.Success() {
		return p.wrapWithLogTail(fmt.Errorf("failed (%s)", status))
	}
	return nil
}

// Pid is the process id of the latest run.
func (p *Process) Pid() int { return p.getLatestRun().pid }

// Exited is closed when the latest run has ended.
func (p *Process) Exited() <-chan struct{} { return p.getLatestRun().exitSignal }

// WaitForExit waits for the latest run to exit and returns its status.
func (p *Process) WaitForExit() *os.ProcessState {
	run := p.getLatestRun()
	<-run.exitSignal
	return run.status
}

// Stop sends SIGTERM, and SIGKILL after stopTimeout. It returns when the child has exited.
func (p *Process) Stop() {
	run := p.getLatestRun()
	run.sendSignal(run.pid, syscall.SIGTERM)
	p.ResumeProcess()
	select {
	case <-run.exitSignal:
	case <-time.After(stopTimeout):
		p.Kill()
	}
}

// Kill sends SIGKILL to the child's process group, and returns when the child has exited.
func (p *Process) Kill() {
	run := p.getLatestRun()
	run.sendSignal(-run.pid, syscall.SIGKILL)
	<-run.exitSignal
}

// SuspendProcess sends SIGSTOP to the child's process group: its sockets stay open, but it does not respond.
func (p *Process) SuspendProcess() {
	run := p.getLatestRun()
	run.sendSignal(-run.pid, syscall.SIGSTOP)
}

// ResumeProcess undoes SuspendProcess.
func (p *Process) ResumeProcess() {
	run := p.getLatestRun()
	run.sendSignal(-run.pid, syscall.SIGCONT)
}

// getLatestRun treats a process that was never started as one that has ended.
func (p *Process) getLatestRun() *processRun {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.latestRun == nil {
		p.latestRun = &processRun{exitSignal: make(chan struct{})}
		close(p.latestRun.exitSignal)
	}
	return p.latestRun
}

// sendSignal does nothing after the run, when its id may belong to another process.
func (r *processRun) sendSignal(target int, signal syscall.Signal) {
	select {
	case <-r.exitSignal:
	default:
		_ = syscall.Kill(target, signal)
	}
}

func (p *Process) wrapWithLogTail(cause error) error {
	log, _ := os.ReadFile(p.LogPath)
	offset := int(p.getLatestRun().logOffset)
	if offset > len(log) {
		offset = 0 // the log was rotated during this run
	}
	tail := bytes.TrimSpace(log[max(offset, len(log)-logTailBytes):])
	return fmt.Errorf("%s %w; %s ends with:\n%s", p.Name, cause, p.LogPath, tail)
}

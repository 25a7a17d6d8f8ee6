package localstack

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// The restart delay doubles up to maxRestartDelay, and is reset by a run that lasts stableRunDuration.
const (
	firstRestartDelay = 50 * time.Millisecond
	maxRestartDelay   = 2 * time.Second
	stableRunDuration = 10 * time.Second
)

func (s *Stack) superviseProcess(ctx context.Context, child *Process) {
	delay := backoff.ExponentialBackOff{InitialInterval: firstRestartDelay, Multiplier: 2, MaxInterval: maxRestartDelay}
	for {
		startedAt := time.Now()
		select {
		case <-ctx.Done():
			return
		case <-child.Exited():
		}
		_ = os.Remove(s.getPidPath(child))
		slog.Warn("restarting a child that exited",
			"child", child.Name, "status", child.WaitForExit().String(), "log", child.LogPath)
		if time.Since(startedAt) >= stableRunDuration {
			delay.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay.NextBackOff()):
		}
		err := child.Start()
		if err == nil {
			err = s.writePid(child)
		}
		if err != nil {
			slog.Error("restart failed", "child", child.Name, "error", err)
		}
	}
}

func (s *Stack) getPidPath(child *Process) string {
	return s.directory.joinPath("run", child.Name+".pid")
}

func (s *Stack) writePid(child *Process) error {
	return writeAtomically(s.getPidPath(child), fmt.Appendln(nil, child.Pid()))
}

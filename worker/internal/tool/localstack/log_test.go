package localstack

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogRotatesBetweenLinesAndLosesNone(t *testing.T) {
	const lineCount, lineBytes = 1500, 1000
	directory := t.TempDir()
	script := fmt.Sprintf("yes %s | head -n %d; echo last >&2; exit 1", strings.Repeat("x", lineBytes-1), lineCount)
	process := &Process{Name: "child", Command: []string{"sh", "-c", script}, LogPath: filepath.Join(directory, "c.log")}
	process.enableLogRotation()
	process.rotatingLog.MaxSize = 1
	if err := process.Run(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "last") {
		t.Errorf("expected an error that quotes the end of the log, got %v", err)
	}
	paths, _ := filepath.Glob(filepath.Join(directory, "c*.log"))
	totalBytes := 0
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil || len(content) > 1<<20 || !strings.HasSuffix(string(content), "\n") {
			t.Errorf("%s has %d bytes or ends within a line: %v", path, len(content), err)
		}
		totalBytes += strings.Count(string(content), "x")
	}
	if len(paths) != 2 || totalBytes != lineCount*(lineBytes-1) {
		t.Errorf("got %d bytes of text in %v", totalBytes, paths)
	}
}

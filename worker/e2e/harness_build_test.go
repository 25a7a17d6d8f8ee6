package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"seckill/worker/internal/testenv"
)

// buildBinary builds the program once, with the race detector if the tests run with it.
var buildBinary = sync.OnceValues(func() (string, error) {
	if !isRaceEnabled() {
		return buildUninstrumentedBinary()
	}
	path := filepath.Join(testenv.GetTempDirectory(), "seckill-race")
	return path, buildProgram(path, true)
})

// buildUninstrumentedBinary builds the program once, without the race detector.
var buildUninstrumentedBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(testenv.GetTempDirectory(), "seckill")
	return path, buildProgram(path, false)
})

// buildProgram builds the program to outputPath. Without the race detector it uses the options of `make build`, and so
// shares compiled packages with the release test.
func buildProgram(outputPath string, useRaceDetector bool, flags ...string) error {
	// Go's test cache tracks only files that the test process accesses, so list the inputs of the `go build` subprocess.
	for _, dir := range []string{"../../worker", "../../lua", "../../nginx", "../../static"} {
		_ = filepath.WalkDir(dir, func(string, fs.DirEntry, error) error { return nil })
	}
	modeFlag, cgoSetting := "-trimpath", "CGO_ENABLED=0"
	if useRaceDetector {
		modeFlag, cgoSetting = "-race", "CGO_ENABLED=1"
	}
	args := append([]string{"build", modeFlag, "-buildvcs=false", "-o", outputPath}, flags...)
	command := exec.Command("go", append(args, "../cmd/seckill")...)
	command.Env = append(os.Environ(), cgoSetting)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

func isRaceEnabled() bool {
	buildInfo, _ := debug.ReadBuildInfo() // always present in a module build
	return slices.Contains(buildInfo.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// getBinaryPath returns the path of the executable that buildBinary produces.
func getBinaryPath(t *testing.T) string {
	t.Helper()
	path, err := buildBinary()
	must(t, err)
	return path
}

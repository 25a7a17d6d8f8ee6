package cli

import (
	"os"
	"runtime/debug"
	"slices"
)

// A role has a live heap of a few megabytes and allocates in bursts, so Go's default settings would collect very often.
const (
	gcPercent       = 800
	softMemoryLimit = 64 << 20
)

// gcTunedCommands lists the commands that the benchmarks measure with these settings. Others, such as "list import"
// and "rehearse", can have a live heap above softMemoryLimit, which would make the collector run continuously.
var gcTunedCommands = []string{"edge", "intake", "consumer", "admin"}

// configureGC applies gcPercent and softMemoryLimit if command is in gcTunedCommands, unless GOGC or GOMEMLIMIT is set.
func configureGC(command string) {
	if slices.Contains(gcTunedCommands, command) && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(gcPercent)
		debug.SetMemoryLimit(softMemoryLimit)
	}
}

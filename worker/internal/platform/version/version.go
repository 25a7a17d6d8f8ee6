// Package version identifies the build.
package version

// The Makefile parses this declaration to name the release archives.
const release = "0.1.0"

// commit is set by the linker when the build is made from a git checkout.
var commit string

// String returns the release, with the commit as build metadata if it is set: 0.1.0+1a2b3c4.
func String() string {
	if commit == "" {
		return release
	}
	return release + "+" + commit
}

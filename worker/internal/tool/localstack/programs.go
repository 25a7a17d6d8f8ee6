package localstack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// debianServerDirectory is not on the PATH of an ordinary user.
const debianServerDirectory = "/usr/sbin"

// findProgram searches PATH by directory first and by name second, so that an earlier PATH entry
// takes precedence under any of names.
func findProgram(debianPackage string, names ...string) (string, error) {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), debianServerDirectory) {
		for _, name := range names {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not installed: run `make deps-run` in the source directory, or install the package %s",
		strings.Join(names, " or "), debianPackage)
}

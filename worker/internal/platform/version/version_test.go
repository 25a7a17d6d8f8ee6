package version

import (
	"regexp"
	"testing"
)

func TestStringIsSemanticVersionWithCommitAsBuildMetadata(t *testing.T) {
	originalCommit := commit
	t.Cleanup(func() { commit = originalCommit })
	for linkedCommit, pattern := range map[string]string{
		"":        `^\d+\.\d+\.\d+(-[\w.]+)?$`,
		"1a2b3c4": `^\d+\.\d+\.\d+(-[\w.]+)?\+1a2b3c4$`,
	} {
		commit = linkedCommit
		if actual := String(); !regexp.MustCompile(pattern).MatchString(actual) {
			t.Errorf("commit %q: %q does not match %s", linkedCommit, actual, pattern)
		}
	}
}

package edge

import "testing"

func TestOldReleasePatternMatchesVersionsWithoutHTTP2Directive(t *testing.T) {
	for release, isOld := range map[string]bool{
		"nginx/1.18.0 (Ubuntu)": true, "nginx/1.22.1": true, "openresty/1.21.4.3": true, "nginx/1.25.0": true,
		"nginx/1.25.1": false, "openresty/1.25.3.1": false, "openresty/1.27.1.2": false,
		"nginx/1.30.0": false, "nginx/2.0.0": false,
	} {
		if oldReleasePattern.MatchString("nginx version: "+release) != isOld {
			t.Errorf("%s: expected oldReleasePattern to match = %v", release, isOld)
		}
	}
}

package edge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHTTP2IsEnabledOnlyOnTLSServer(t *testing.T) {
	for _, hasDirective := range []bool{false, true} {
		config := Config{Directory: t.TempDir(), Listen: "127.0.0.1:8080", TLS: TLS{Listen: "127.0.0.1:8443"}}
		if err := writeNginxConf(config, nginxBinary{hasHTTP2Directive: hasDirective}); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(filepath.Join(config.Directory, "nginx.conf"))
		if err != nil {
			t.Fatal(err)
		}
		// The first part is the http block, whose directives every server inherits.
		for part := range strings.SplitSeq(string(text), "server {") {
			hasHTTP2 := strings.Contains(part, "http2 on;") || strings.Contains(part, " http2;")
			isTLS := strings.Contains(part, config.TLS.Listen) && !strings.Contains(part, config.Listen)
			if hasHTTP2 != isTLS {
				t.Errorf("hasHTTP2Directive=%v: HTTP/2 is %v in:\n%s", hasDirective, hasHTTP2, part)
			}
		}
	}
}

package edge

import (
	"context"
	"crypto/tls"
	"log/slog"
	"os"
	"reflect"
	"syscall"
	"time"
)

const certificateCheckInterval = 2 * time.Second

// TLS configures a second listener, for TLS with HTTP/1.1 or HTTP/2. The zero value disables it.
type TLS struct {
	Listen string
	// Certificate and Key are absolute paths of PEM files.
	Certificate, Key string
}

// LoadChain reads the certificate chain, and fails unless Key matches it.
func (t TLS) LoadChain() ([][]byte, error) {
	pair, err := tls.LoadX509KeyPair(t.Certificate, t.Key)
	return pair.Certificate, err
}

// watchCertificate reloads nginx when the certificate changes. A partly written pair is retried at the next check.
func watchCertificate(ctx context.Context, t TLS, nginx *os.Process) {
	currentChain, _ := t.LoadChain()
	for tick := time.Tick(certificateCheckInterval); t.Listen != ""; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if chain, err := t.LoadChain(); err == nil && !reflect.DeepEqual(chain, currentChain) {
			currentChain = chain
			if err := nginx.Signal(syscall.SIGHUP); err != nil {
				slog.Error("failed to reload nginx with the new certificate", "error", err)
			}
		}
	}
}

package loadgen

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// readBufferBytes fits the sale page in one read, and limits the size of response headers.
	readBufferBytes = 16 << 10
	// maxBodyBytes limits the response body. A larger response counts as a failed request.
	maxBodyBytes = 4 << 20
)

// connection is one client. It dials again when its socket has been closed.
type connection struct {
	target             Target
	load               *Load
	socket             net.Conn
	stopCancelCallback func() bool
	reader             *bufio.Reader
	response           fasthttp.Response
	counters           outcomeCounters
}

func newConnection(target Target, load *Load) *connection {
	return &connection{target: target, load: load, reader: bufio.NewReaderSize(nil, readBufferBytes)}
}

func (c *connection) openSocket(ctx context.Context) error {
	dialer := &net.Dialer{Timeout: c.load.RequestTimeout, KeepAlive: -1}
	dial := dialer.DialContext
	if c.target.usesTLS {
		dial = (&tls.Dialer{NetDialer: dialer, Config: c.load.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", c.target.address)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", c.target.host, err)
	}
	c.socket = socket
	// Closing the socket ends a wait for a frozen server, with no timer per request.
	c.stopCancelCallback = context.AfterFunc(ctx, func() { _ = socket.Close() })
	c.reader.Reset(socket)
	return nil
}

func (c *connection) closeSocket() {
	if c.socket != nil {
		c.stopCancelCallback()
		_ = c.socket.Close()
		c.socket = nil
	}
}

// roundTrip sends one request and reads its response. The body is valid until the next call.
func (c *connection) roundTrip(ctx context.Context, request Request) (status int, body []byte, err error) {
	if c.socket == nil {
		if err := c.openSocket(ctx); err != nil {
			return 0, nil, err
		}
	}
	if c.load.RequestTimeout > 0 {
		err = c.socket.SetDeadline(time.Now().Add(c.load.RequestTimeout))
	}
	if err == nil {
		_, err = c.socket.Write(request)
	}
	if err == nil {
		err = c.response.ReadLimitBody(c.reader, maxBodyBytes)
	}
	if err != nil || c.load.Reconnect || c.response.ConnectionClose() {
		c.closeSocket()
	}
	return c.response.StatusCode(), c.response.Body(), err
}

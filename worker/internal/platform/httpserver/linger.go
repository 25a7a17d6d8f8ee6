package httpserver

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

// lingerTimeout bounds how long the rest of a rejected request is read and discarded.
const lingerTimeout = 5 * time.Second

type lingeringListener struct{ net.Listener }

func (l lingeringListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &lingeringConn{TCPConn: conn.(*net.TCPConn)}, nil
}

// lingeringConn drains its input before it closes. Closing a socket with unread input sends a reset, and the client
// then never reads the response.
type lingeringConn struct {
	*net.TCPConn
	hasUnreadInput atomic.Bool
}

func (c *lingeringConn) Close() error {
	if c.hasUnreadInput.Swap(false) {
		// The errors are ignored: each means that the client has disconnected.
		_ = c.CloseWrite()
		_ = c.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, c.TCPConn)
	}
	return c.TCPConn.Close()
}

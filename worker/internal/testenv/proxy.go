package testenv

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Direction is a bit set of traffic directions through a Proxy.
type Direction int

// Requests is the traffic from client to server, and Replies the traffic from server to client.
const (
	Requests Direction = 1 << iota
	Replies
)

// Proxy is a TCP proxy that injects network faults.
type Proxy struct {
	// Address is the host:port on which the proxy listens.
	Address string

	mutex             sync.Mutex
	dialUpstream      func() (net.Conn, error)
	stateChanged      *sync.Cond
	blockedDirections Direction
	connections       map[*connectionPair]bool
	trigger           atomic.Pointer[dropTrigger]
}

// connectionPair is a client connection and its upstream connection.
type connectionPair struct {
	client, server net.Conn
	// While isDroppingReplies is true, neither replies nor the upstream's close are forwarded to the client.
	isDroppingReplies atomic.Bool
	// matchedCount is the number of trigger.patterns that the connection's requests have matched.
	trigger      *dropTrigger
	matchedCount int
}

type dropTrigger struct {
	patterns    []string
	firedSignal chan struct{}
}

// NewProxy forwards connections to upstream (host:port) until the test ends.
func NewProxy(t testing.TB, upstream string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	requireNoError(t, err)
	return NewProxyOnListener(t, listener, newDialer(upstream))
}

// NewProxyOnListener is NewProxy for an upstream whose address changes, or that is in another network namespace.
func NewProxyOnListener(t testing.TB, listener net.Listener, dialUpstream func() (net.Conn, error)) *Proxy {
	proxy := &Proxy{Address: listener.Addr().String(), dialUpstream: dialUpstream, connections: map[*connectionPair]bool{}}
	proxy.stateChanged = sync.NewCond(&proxy.mutex)
	t.Cleanup(func() {
		listener.Close()
		proxy.CloseConnections()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go proxy.serveConnection(client)
		}
	}()
	return proxy
}

// BlockTraffic delays the traffic in directions until UnblockTraffic or CloseConnections.
func (p *Proxy) BlockTraffic(directions Direction) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.blockedDirections = directions
	p.stateChanged.Broadcast()
}

// UnblockTraffic forwards the delayed traffic.
func (p *Proxy) UnblockTraffic() { p.BlockTraffic(0) }

// CloseConnections closes every connection, discards the delayed traffic, and unblocks new connections.
func (p *Proxy) CloseConnections() {
	p.mutex.Lock()
	for pair := range p.connections {
		pair.close()
	}
	p.mutex.Unlock()
	p.UnblockTraffic()
}

// SetUpstream forwards new connections to upstream (host:port), like a DNS change after a failover.
func (p *Proxy) SetUpstream(upstream string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.dialUpstream = newDialer(upstream)
}

// DropReplyAfter selects the first connection whose requests contain patterns in order. It forwards those requests,
// drops all later replies on that connection, and closes the returned channel.
func (p *Proxy) DropReplyAfter(patterns ...string) <-chan struct{} {
	trigger := &dropTrigger{patterns, make(chan struct{})}
	p.trigger.Store(trigger)
	return trigger.firedSignal
}

// CountConnections returns the number of connected clients.
func (p *Proxy) CountConnections() int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.connections)
}

func (c *connectionPair) close() {
	c.client.Close()
	c.server.Close()
}

func (p *Proxy) serveConnection(client net.Conn) {
	p.mutex.Lock()
	dialUpstream := p.dialUpstream
	p.mutex.Unlock()
	server, err := dialUpstream()
	if err != nil {
		client.Close()
		return
	}
	pair := &connectionPair{client: client, server: server}
	p.mutex.Lock()
	p.connections[pair] = true
	p.mutex.Unlock()
	go func() {
		p.forwardTraffic(pair, Replies, server, client)
		if !pair.isDroppingReplies.Load() {
			pair.close()
		}
	}()
	p.forwardTraffic(pair, Requests, client, server)
	pair.close()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.connections, pair)
}

func (p *Proxy) forwardTraffic(pair *connectionPair, direction Direction, source, destination net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		byteCount, err := source.Read(buffer)
		p.waitUntilUnblocked(direction)
		if err != nil {
			return
		}
		trigger := p.trigger.Load()
		isMatched := direction == Requests && trigger != nil && pair.advanceMatch(trigger, buffer[:byteCount])
		if isMatched && p.trigger.CompareAndSwap(trigger, nil) {
			pair.isDroppingReplies.Store(true)
			close(trigger.firedSignal)
		}
		if direction == Replies && pair.isDroppingReplies.Load() {
			continue
		}
		if _, err := destination.Write(buffer[:byteCount]); err != nil {
			return
		}
	}
}

func (c *connectionPair) advanceMatch(trigger *dropTrigger, request []byte) bool {
	if c.trigger != trigger {
		c.trigger, c.matchedCount = trigger, 0
	}
	if bytes.Contains(request, []byte(trigger.patterns[c.matchedCount])) {
		c.matchedCount++
	}
	return c.matchedCount == len(trigger.patterns)
}

func (p *Proxy) waitUntilUnblocked(direction Direction) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for p.blockedDirections&direction != 0 {
		p.stateChanged.Wait()
	}
}

func newDialer(address string) func() (net.Conn, error) {
	return func() (net.Conn, error) { return new(net.Dialer).DialContext(context.Background(), "tcp", address) }
}

// Package rabbitmq publishes and consumes claim messages.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"seckill/worker/internal/protocol/wire"
)

const (
	// ioTimeout limits connection setup, including declarations, and each write. On timeout the connection is closed.
	ioTimeout         = 5 * time.Second
	heartbeatInterval = 2 * time.Second
	// deliveryLimit far exceeds the redeliveries that outages cause. It is explicit because RabbitMQ's default and
	// the meaning of -1 differ by version.
	deliveryLimit = 1_000_000
)

// Broker holds the node URLs of one RabbitMQ cluster and a queue name. The exchange has the same name as the queue.
type Broker struct {
	urls  []string
	queue string
}

// NewBroker validates urls, a comma-separated list.
func NewBroker(urls, queue string) (Broker, error) {
	broker := Broker{strings.Split(urls, ","), queue}
	for i, url := range broker.urls {
		broker.urls[i] = strings.TrimSpace(url)
		if _, err := amqp.ParseURI(broker.urls[i]); err != nil {
			// err is not wrapped, because it would contain the password.
			return broker, errors.New("expected URLs such as amqp://USER:PASSWORD@HOST:5672/, separated by commas")
		}
	}
	return broker, nil
}

// GetDeadLetterQueue returns the name of the queue that receives malformed messages.
func (b Broker) GetDeadLetterQueue() string { return b.queue + ".dead" }

// session is one connection with one channel. It is never reused after a failure,
// so no acknowledgement can reach a channel other than its own.
type session struct {
	socket     net.Conn
	connection *amqp.Connection
	*amqp.Channel
}

// abortConnection closes the socket without the close handshake, which can block.
func (s *session) abortConnection() { _ = s.socket.Close() }

// close performs the close handshake first, so that the broker processes every acknowledgement already sent.
func (s *session) close() {
	defer time.AfterFunc(time.Second, s.abortConnection).Stop()
	_ = s.connection.Close()
	s.abortConnection()
}

// writeTimeoutConn applies ioTimeout to each write, so that a broker that stops reading cannot block a publisher.
type writeTimeoutConn struct{ net.Conn }

func (c writeTimeoutConn) Write(dataBytes []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(ioTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(dataBytes)
}

// openSession tries the nodes in random order. prepare runs within the ioTimeout of the connection setup.
func (b Broker) openSession(ctx context.Context, prepareSession func(*session) error) (newSession *session, err error) {
	for _, i := range rand.Perm(len(b.urls)) {
		newSession, err = b.openNodeSession(ctx, b.urls[i], prepareSession)
		if err == nil {
			return newSession, nil
		}
	}
	return nil, fmt.Errorf("connect to RabbitMQ: %w", err)
}

func (b Broker) openNodeSession(
	ctx context.Context, url string, prepareSession func(*session) error,
) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, ioTimeout)
	defer cancel()
	newSession, detachSocket := &session{}, func() bool { return true }
	dialNode := func(network, address string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		newSession.socket, detachSocket = socket, context.AfterFunc(ctx, func() { _ = socket.Close() })
		return writeTimeoutConn{socket}, nil
	}
	var err error
	newSession.connection, err = amqp.DialConfig(url, amqp.Config{Heartbeat: heartbeatInterval, Dial: dialNode})
	if err == nil {
		version, _ := newSession.connection.Properties["version"].(string)
		err = wire.CheckServerVersion("RabbitMQ", version)
	}
	if err == nil {
		newSession.Channel, err = newSession.connection.Channel()
	}
	if err == nil {
		err = b.declareTopology(newSession.Channel)
	}
	if err == nil {
		err = prepareSession(newSession)
	}
	if err != nil {
		return nil, err // the deferred cancel closes the socket
	}
	if !detachSocket() {
		return nil, ctx.Err()
	}
	return newSession, nil
}

// declareTopology declares the exchange and both queues. The queue arguments are a stored format: the broker rejects
// a redeclaration with different arguments.
func (b Broker) declareTopology(channel *amqp.Channel) error {
	if err := channel.ExchangeDeclare(b.queue, amqp.ExchangeDirect, true, false, false, false, nil); err != nil {
		return err
	}
	for _, name := range []string{b.GetDeadLetterQueue(), b.queue} {
		arguments := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(deliveryLimit)}
		if name == b.queue {
			arguments["x-dead-letter-exchange"] = b.queue
			arguments["x-dead-letter-routing-key"] = b.GetDeadLetterQueue()
			arguments["x-dead-letter-strategy"], arguments["x-overflow"] = "at-least-once", "reject-publish"
		}
		if _, err := channel.QueueDeclare(name, true, false, false, false, arguments); err != nil {
			return err
		}
		if err := channel.QueueBind(name, name, b.queue, false, nil); err != nil {
			return err
		}
	}
	return nil
}

package rabbitmq

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// maxInFlight limits the unconfirmed messages. At the limit, Publish blocks.
	maxInFlight = 256
	// After confirmTimeout the connection is closed, and the message's outcome is unknown.
	confirmTimeout = 2 * time.Second
	reconnectDelay = 250 * time.Millisecond
)

// Errors returned by Publish. After any error, the message may still have been enqueued.
var (
	ErrDisconnected = errors.New("not connected to RabbitMQ")
	ErrBlocked      = errors.New("RabbitMQ has a memory or disk alarm")
	errUnconfirmed  = errors.New("RabbitMQ did not confirm the message")
)

// Publisher publishes messages with publisher confirms. Run maintains its connection.
type Publisher struct {
	broker           Broker
	currentSession   atomic.Pointer[publisherSession]
	publishSemaphore chan struct{}
}

type publisherSession struct {
	*session
	returnedMessages chan amqp.Return
	isBlocked        atomic.Bool

	mutex     sync.Mutex
	hasReturn bool
}

// NewPublisher returns a publisher that is not connected yet.
func NewPublisher(broker Broker) *Publisher {
	return &Publisher{broker: broker, publishSemaphore: make(chan struct{}, maxInFlight)}
}

// Run maintains the connection until ctx is done, and reconnects after each failure.
func (p *Publisher) Run(ctx context.Context) {
	runWithReconnect(ctx, "publisher", func(onConnected func()) error {
		session, err := p.broker.openSession(ctx, func(session *session) error { return session.Confirm(false) })
		if err != nil {
			return err
		}
		defer session.close()
		returnedMessages := session.NotifyReturn(make(chan amqp.Return, maxInFlight))
		closeNotifications := session.NotifyClose(make(chan *amqp.Error, 1))
		blockNotifications := session.connection.NotifyBlocked(make(chan amqp.Blocking, 1))
		currentSession := &publisherSession{session: session, returnedMessages: returnedMessages}
		p.currentSession.Store(currentSession)
		defer p.currentSession.Store(nil)
		onConnected()
		for {
			select {
			case notification, isOpen := <-blockNotifications:
				currentSession.isBlocked.Store(notification.Active)
				if !isOpen {
					return ErrDisconnected
				}
			case cause := <-closeNotifications:
				if cause != nil {
					return errors.Join(ErrDisconnected, cause)
				}
				return ErrDisconnected
			case <-ctx.Done():
				return nil
			}
		}
	})
}

// runWithReconnect calls run repeatedly until ctx is done, and logs the start and the end of each outage.
func runWithReconnect(ctx context.Context, clientName string, run func(onConnected func()) error) {
	for isDisconnected := false; ctx.Err() == nil; {
		err := run(func() {
			if isDisconnected {
				slog.Info("reconnected to RabbitMQ", "for", clientName)
			}
			isDisconnected = false
		})
		if !isDisconnected && ctx.Err() == nil {
			slog.Warn("RabbitMQ is unavailable", "for", clientName, "error", err)
		}
		isDisconnected = true
		select {
		case <-time.After(reconnectDelay):
		case <-ctx.Done():
		}
	}
}

// CheckReady returns ErrDisconnected or ErrBlocked if Publish would fail immediately.
func (p *Publisher) CheckReady() error {
	_, err := p.getSession()
	return err
}

func (p *Publisher) getSession() (*publisherSession, error) {
	switch session := p.currentSession.Load(); {
	case session == nil:
		return nil, ErrDisconnected
	case session.isBlocked.Load():
		return nil, ErrBlocked
	default:
		return session, nil
	}
}

// PublishMessage returns nil once the broker has confirmed that body is persisted in the queue.
func (p *Publisher) PublishMessage(ctx context.Context, body []byte) error {
	select {
	case p.publishSemaphore <- struct{}{}:
		defer func() { <-p.publishSemaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	session, err := p.getSession()
	if err != nil {
		return err
	}
	confirmation, err := session.PublishWithDeferredConfirmWithContext(ctx, p.broker.queue, p.broker.queue, true, false,
		amqp.Publishing{ContentType: "application/x-ndjson", DeliveryMode: amqp.Persistent, Body: body})
	if err != nil {
		return err
	}
	select {
	case <-confirmation.Done():
		if confirmation.Acked() && !session.hasReturnedMessage() {
			return nil
		}
	case <-time.After(confirmTimeout):
	}
	if session.isBlocked.Load() {
		return ErrBlocked
	}
	// A new connection declares the queue again, and may reach a healthier node.
	session.abortConnection()
	return errUnconfirmed
}

// hasReturnedMessage must be checked after a confirm, because the broker also confirms unroutable messages.
func (s *publisherSession) hasReturnedMessage() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	select {
	case <-s.returnedMessages:
		s.hasReturn = true
	default:
	}
	return s.hasReturn
}

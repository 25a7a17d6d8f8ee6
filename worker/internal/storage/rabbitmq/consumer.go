package rabbitmq

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// prefetchCount limits the unacknowledged deliveries. Concurrent deliveries for one sale share transactions.
	prefetchCount = 256
	// At shutdown, a message whose handler exceeds drainTimeout is requeued.
	drainTimeout = 3 * time.Second
)

// Handler returns nil to acknowledge a message, or an error to dead-letter it. It must retry transient failures
// itself until ctx is done; the message is then requeued.
type Handler func(ctx context.Context, body []byte) error

// Consumer handles each message in its own goroutine.
type Consumer struct {
	broker      Broker
	isConnected atomic.Bool
}

// NewConsumer returns a consumer that is not connected yet.
func NewConsumer(broker Broker) *Consumer { return &Consumer{broker: broker} }

// CheckReady returns ErrDisconnected unless the consumer is subscribed to the queue.
func (c *Consumer) CheckReady() error {
	if !c.isConnected.Load() {
		return ErrDisconnected
	}
	return nil
}

// Run consumes messages until ctx is done, and reconnects after each failure.
func (c *Consumer) Run(ctx context.Context, handler Handler) {
	runWithReconnect(ctx, "consumer", func(onConnected func()) error {
		var deliveries <-chan amqp.Delivery
		session, err := c.broker.openSession(ctx, func(session *session) error {
			err := session.Qos(prefetchCount, 0, false)
			if err == nil {
				deliveries, err = session.Consume(c.broker.queue, "", false, false, false, false, nil)
			}
			return err
		})
		if err != nil {
			return err
		}
		defer session.close()
		c.isConnected.Store(true)
		defer c.isConnected.Store(false)
		onConnected()
		return dispatchDeliveries(ctx, deliveries, handler)
	})
}

func dispatchDeliveries(ctx context.Context, deliveries <-chan amqp.Delivery, handler Handler) error {
	handlerCtx, cancelHandlers := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelHandlers()
	var handlers sync.WaitGroup
	for {
		select {
		case delivery, isOpen := <-deliveries:
			if !isOpen {
				return ErrDisconnected
			}
			handlers.Go(func() { handleDelivery(handlerCtx, &delivery, handler) })
		case <-ctx.Done():
			defer time.AfterFunc(drainTimeout, cancelHandlers).Stop()
			handlers.Wait()
			return nil
		}
	}
}

var deadLetteredMessages = promauto.NewCounter(prometheus.CounterOpts{
	Name: "seckill_messages_set_aside_total", Help: "Claim messages routed to the dead-letter queue.",
})

// handleDelivery ignores a failed acknowledgement: the connection is then closed, and the message is redelivered.
func handleDelivery(ctx context.Context, delivery *amqp.Delivery, handler Handler) {
	switch err := handler(ctx, delivery.Body); {
	case err == nil:
		_ = delivery.Ack(false)
	case ctx.Err() == nil:
		deadLetteredMessages.Inc()
		slog.Error("dead-lettering a message", "error", err)
		_ = delivery.Reject(false)
	}
}

package rabbitmq

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// ProbeHealth returns the length of the dead-letter queue, and an error that wraps ErrBlocked during a resource alarm.
// RabbitMQ notifies only publishers of an alarm, so it publishes an empty, unroutable message.
func (b Broker) ProbeHealth(ctx context.Context) (deadLetterCount int, err error) {
	session, err := b.openSession(ctx, func(session *session) error {
		deadLetterQueue, err := session.QueueDeclarePassive(b.GetDeadLetterQueue(), true, false, false, false, nil)
		if err != nil {
			return err
		}
		deadLetterCount = deadLetterQueue.Messages
		return session.Confirm(false)
	})
	if err != nil {
		return 0, err
	}
	defer session.close()
	// The buffer also fits the unblocked notification, so that the library never blocks on this channel.
	blockNotifications := session.connection.NotifyBlocked(make(chan amqp.Blocking, 2))
	confirmation, err := session.PublishWithDeferredConfirmWithContext(ctx,
		b.queue, b.queue+".probe", false, false, amqp.Publishing{})
	if err != nil {
		return deadLetterCount, err
	}
	// The confirm of an unroutable message can arrive before the blocked notification, so wait for confirmTimeout.
	for timeout := time.After(confirmTimeout); ; {
		select {
		case notification, isOpen := <-blockNotifications:
			if !isOpen {
				return deadLetterCount, ErrDisconnected
			} else if notification.Active {
				return deadLetterCount, fmt.Errorf("%w: %s", ErrBlocked, notification.Reason)
			}
		case <-timeout:
			if !confirmation.Acked() {
				return deadLetterCount, errUnconfirmed
			}
			return deadLetterCount, nil
		}
	}
}

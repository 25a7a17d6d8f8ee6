package rabbitmq

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fakeAcknowledger records the acknowledgement of one delivery.
type fakeAcknowledger struct {
	amqp.Acknowledger
	outcome string
}

func (a *fakeAcknowledger) Ack(uint64, bool) error {
	a.outcome = "acknowledged"
	return nil
}

func (a *fakeAcknowledger) Reject(_ uint64, shouldRequeue bool) error {
	a.outcome = "dead-lettered"
	if shouldRequeue {
		a.outcome = "requeued"
	}
	return nil
}

func TestShutdownDrainsHandlersUntilDrainTimeout(t *testing.T) {
	for name, testCase := range map[string]struct {
		handlerDuration time.Duration
		handlerErr      error
		expected        string
	}{
		"success": {drainTimeout / 2, nil, "acknowledged"},
		"failure": {drainTimeout / 2, errors.New("malformed message"), "dead-lettered"},
		"timeout": {2 * drainTimeout, nil, "unacknowledged"},
	} {
		synctest.Test(t, func(t *testing.T) {
			acknowledger := &fakeAcknowledger{outcome: "unacknowledged"}
			deliveries := make(chan amqp.Delivery, 1)
			deliveries <- amqp.Delivery{Acknowledger: acknowledger}
			ctx, shutDown := context.WithCancel(t.Context())
			err := dispatchDeliveries(ctx, deliveries, func(ctx context.Context, _ []byte) error {
				shutDown()
				select {
				case <-time.After(testCase.handlerDuration):
					return testCase.handlerErr
				case <-ctx.Done():
					return ctx.Err()
				}
			})
			if err != nil || acknowledger.outcome != testCase.expected {
				t.Errorf("%s: expected %s, got %s and error %v", name, testCase.expected, acknowledger.outcome, err)
			}
		})
	}
}

func TestClosedDeliveryChannelReturnsErrDisconnected(t *testing.T) {
	deliveries := make(chan amqp.Delivery)
	close(deliveries)
	if err := dispatchDeliveries(t.Context(), deliveries, nil); !errors.Is(err, ErrDisconnected) {
		t.Errorf("expected ErrDisconnected, got %v", err)
	}
}

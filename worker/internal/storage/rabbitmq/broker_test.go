package rabbitmq_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seckill/worker/internal/storage/rabbitmq"
	"seckill/worker/internal/testenv"
)

const testTimeout = 30 * time.Second

func TestMain(m *testing.M) { testenv.RunTests(m) }

// waitUntilSuccess fails the test if check still returns an error when ctx is done.
func waitUntilSuccess(t *testing.T, ctx context.Context, checkCondition func() error) {
	t.Helper()
	for err := checkCondition(); err != nil; err = checkCondition() {
		if ctx.Err() != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestNewBrokerRejectsMalformedURLWithoutLeakingPassword(t *testing.T) {
	for _, urls := range []string{"http://app:hunter2@a/", "amqp://app:hunter2@a:port/", "amqp://app:hunter2@a/,b"} {
		_, err := rabbitmq.NewBroker(urls, "claims")
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "amqp://USER") {
			t.Errorf("%s: expected an error with the URL format and no password, got %v", urls, err)
		}
	}
}

func TestPublishFailsBeforeConnecting(t *testing.T) {
	err := rabbitmq.NewPublisher(rabbitmq.Broker{}).PublishMessage(t.Context(), nil)
	if !errors.Is(err, rabbitmq.ErrDisconnected) {
		t.Errorf("expected ErrDisconnected, got %v", err)
	}
}

func TestPublishedMessagesAreConsumedOrDeadLettered(t *testing.T) {
	broker, err := rabbitmq.NewBroker(testenv.AllocateQueue(t))
	if err != nil {
		t.Fatal(err)
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	defer cancel()

	publisher := rabbitmq.NewPublisher(broker)
	clients.Go(func() { publisher.Run(ctx) })
	waitUntilSuccess(t, ctx, publisher.CheckReady)
	expected := []string{"malformed", "valid"}
	for _, body := range expected {
		if err := publisher.PublishMessage(ctx, []byte(body)); err != nil {
			t.Fatal(err)
		}
	}

	bodies := make(chan string, 2*len(expected))
	clients.Go(func() {
		rabbitmq.NewConsumer(broker).Run(ctx, func(_ context.Context, body []byte) error {
			bodies <- string(body)
			if string(body) == "malformed" {
				return errors.New("malformed message")
			}
			return nil
		})
	})
	var actual []string
	for len(actual) < len(expected) && ctx.Err() == nil {
		select {
		case body := <-bodies:
			actual = append(actual, body)
		case <-ctx.Done():
		}
	}
	slices.Sort(actual)
	if !slices.Equal(actual, expected) {
		t.Fatalf("expected the messages %q, got %q", expected, actual)
	}

	var deadLetterCount int
	for deadLetterCount == 0 && err == nil {
		deadLetterCount, err = broker.ProbeHealth(ctx)
	}
	if deadLetterCount != 1 || err != nil {
		t.Errorf("expected 1 dead-lettered message, got %d and error %v", deadLetterCount, err)
	}
}

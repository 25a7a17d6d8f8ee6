package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/rueidis"

	"seckill/worker/internal/testenv"
	"seckill/worker/internal/tool/localstack"
)

var loopbackAddressPattern = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// startServerProxy starts a TCP proxy to the server in a URL or DSN, and returns that URL with the proxy's address.
func startServerProxy(t *testing.T, url string) (*testenv.Proxy, string) {
	t.Helper()
	address := loopbackAddressPattern.FindString(url)
	proxy := testenv.NewProxy(t, address)
	return proxy, strings.Replace(url, address, proxy.Address, 1)
}

// withProxy makes every role connect to the server in setting through a proxy, which it stores in *proxy.
func withProxy(t *testing.T, setting string, proxy **testenv.Proxy) systemOption {
	return withSettings(func(settings localstack.Settings) {
		*proxy, settings[setting] = startServerProxy(t, settings[setting])
	})
}

// callRedis sends one command directly to the test's Redis.
func (s *system) callRedis(arguments ...string) rueidis.RedisMessage {
	s.t.Helper()
	options, err := rueidis.ParseURL(s.redis.URL)
	must(s.t, err)
	options.ForceSingleClient, options.DisableCache = true, true
	connection, err := rueidis.NewClient(options)
	must(s.t, err)
	defer connection.Close()
	message, err := connection.Do(s.t.Context(), connection.B().Arbitrary(arguments...).Build()).ToMessage()
	if !rueidis.IsRedisNil(err) {
		must(s.t, err)
	}
	return message
}

// callRedisForStrings is callRedis for a command whose reply is an array of strings.
func (s *system) callRedisForStrings(arguments ...string) []string {
	s.t.Helper()
	message := s.callRedis(arguments...)
	values, err := message.AsStrSlice()
	must(s.t, err)
	return values
}

// waitForQueueDepth waits until expectedCount messages are ready. suffix is "", or ".dead" for the dead-letter queue.
func (s *system) waitForQueueDepth(suffix string, expectedCount int) {
	s.t.Helper()
	connection, err := amqp.Dial(s.settings["SECKILL_AMQP_URL"])
	must(s.t, err)
	defer connection.Close()
	channel, err := connection.Channel()
	must(s.t, err)
	waitUntil(s.t, func() error {
		queue, err := channel.QueueDeclarePassive(s.settings["SECKILL_QUEUE"]+suffix, true, false, false, false, nil)
		if err == nil && queue.Messages != expectedCount {
			err = fmt.Errorf("expected %d messages in %s, got %d", expectedCount, queue.Name, queue.Messages)
		}
		return err
	})
}

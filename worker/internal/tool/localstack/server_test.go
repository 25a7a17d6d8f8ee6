package localstack

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/rueidis"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer runs a server in a directory whose path has shell metacharacters and is too long for a Unix socket.
func startServer(t *testing.T, prepareServer func(ServerConfig) (*Server, error)) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a real server")
	}
	t.Parallel()
	dir := filepath.Join(t.TempDir(), `Zoë's "秒杀" $sale: 50% & more`, strings.Repeat("long", 30))
	server, err := prepareServer(ServerConfig{Dir: dir, LogDir: dir, Password: rand.Text()})
	must(t, err)
	t.Cleanup(server.Kill)
	must(t, server.Start(t.Context()))
	return server
}

func TestMySQLIsDurableAndRefusesLoginsWithoutAPassword(t *testing.T) {
	server := startServer(t, PrepareMySQL)
	db, err := sql.Open("mysql", server.URL)
	must(t, err)
	defer db.Close()
	var flushSetting int
	must(t, db.QueryRowContext(t.Context(), "SELECT @@innodb_flush_log_at_trx_commit").Scan(&flushSetting))
	if flushSetting != 1 {
		t.Errorf("innodb_flush_log_at_trx_commit is %d", flushSetting)
	}

	_, address, _ := strings.Cut(server.URL, "@")
	for _, user := range []string{"", "root", "seckill", "mariadb.sys"} {
		connection, err := sql.Open("mysql", fmt.Sprintf("%s@%s", user, strings.TrimSuffix(address, "seckill")))
		must(t, err)
		if err := connection.PingContext(t.Context()); err == nil || !strings.Contains(err.Error(), "Access denied") {
			t.Errorf("%q without a password: %v", user, err)
		}
		connection.Close()
	}
}

func TestRabbitMQHasNoGuest(t *testing.T) {
	address, err := url.Parse(startServer(t, PrepareRabbitMQ).URL)
	must(t, err)
	address.User = url.UserPassword("guest", "guest")
	if _, err := amqp.Dial(address.String()); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("guest: %v", err)
	}
}

func TestASavedQueueSurvivesACrashOfTheBroker(t *testing.T) {
	server := startServer(t, PrepareRabbitMQ)
	declareQueue := func() {
		t.Helper()
		connection, err := amqp.Dial(server.URL)
		must(t, err)
		defer connection.Close()
		// A queue without a leader never responds.
		defer time.AfterFunc(time.Minute, server.Kill).Stop()
		channel, err := connection.Channel()
		must(t, err)
		_, err = channel.QueueDeclare("new", true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
		must(t, err)
		_, _, err = channel.Get("new", true)
		must(t, err)
	}
	declareQueue()
	must(t, server.WaitUntilPersisted(t.Context()))
	server.Kill()
	must(t, server.Start(t.Context()))
	declareQueue()
}

func TestOnlyAnUninitializedBrokerDirectoryIsEmptied(t *testing.T) {
	directory := brokerData{ServerConfig{Dir: t.TempDir()}}
	survivesRestart := func() bool {
		must(t, directory.prepareDirectory())
		_, err := os.Stat(directory.getPath())
		return err == nil
	}
	must(t, directory.prepareDirectory())
	must(t, os.Mkdir(directory.getPath(), 0o700))
	if survivesRestart() {
		t.Error("an interrupted first start was kept")
	}
	must(t, os.Mkdir(directory.getPath(), 0o700))
	must(t, directory.markInitialized())
	if !survivesRestart() {
		t.Error("an initialized directory was emptied")
	}
}

func TestRedisKeepsItsDataOverACrash(t *testing.T) {
	server := startServer(t, PrepareRedis)
	client, err := rueidis.NewClient(rueidis.MustParseURL(server.URL))
	must(t, err)
	defer client.Close()
	must(t, client.Do(t.Context(), client.B().Set().Key("k").Value("kept").Build()).Error())

	server.Kill()
	must(t, server.Start(t.Context()))
	if actual, err := client.Do(t.Context(), client.B().Get().Key("k").Build()).ToString(); actual != "kept" {
		t.Errorf("got %q, %v", actual, err)
	}
}

func TestAMissingProgramNamesItsPackage(t *testing.T) {
	_, err := findProgram("some-package", "no-such-server")
	if err == nil || !strings.Contains(err.Error(), "no-such-server is not installed") ||
		!strings.Contains(err.Error(), "install the package some-package") {
		t.Errorf("got %v", err)
	}
}

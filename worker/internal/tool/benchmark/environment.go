package benchmark

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/rueidis"
)

// describeEnvironment describes the run, the machine and the versions that the servers report.
func (b *bench) describeEnvironment(ctx context.Context) (string, error) {
	machine, machineErr := describeMachine()
	nginx, nginxErr := exec.CommandContext(ctx, b.bareServer.program, "-v").CombinedOutput()
	redis, redisErr := describeRedis(ctx, b.env["SECKILL_REDIS_URL"])
	broker, brokerErr := describeBroker(b.env["SECKILL_AMQP_URL"])
	var mysql string
	mysqlErr := b.db.GetContext(ctx, &mysql,
		`SELECT CONCAT(VERSION(), ' (innodb_flush_log_at_trx_commit=', @@innodb_flush_log_at_trx_commit, ')')`)
	nginxVersion := strings.TrimSpace(strings.TrimPrefix(string(nginx), "nginx version:"))
	description := fmt.Sprintf("- Run: %s buyers over %d connections; rounds: %d.\n"+
		"- Machine: %s, shared by the generator and every server.\n- Programs: %s; %s; %s; MySQL server %s; %s.\n",
		formatInteger(b.Buyers), b.Connections, b.Rounds, machine, nginxVersion, redis, broker, mysql, runtime.Version())
	return description, errors.Join(machineErr, nginxErr, redisErr, brokerErr, mysqlErr)
}

func describeMachine() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cores, err := proc.CPUInfo()
	if err != nil {
		return "", err
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d cores of %s (%s), %d GiB",
		runtime.NumCPU(), cores[0].ModelName, runtime.GOARCH, *memory.MemTotalBytes>>30), nil
}

// readRedisInfo returns a function that reads one field of the server's INFO.
func readRedisInfo(ctx context.Context, address string) (func(name string) string, error) {
	option, err := rueidis.ParseURL(address)
	if err != nil {
		return nil, err
	}
	client, err := rueidis.NewClient(option)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	infoText, err := client.Do(ctx, client.B().Info().Build()).ToString()
	return func(name string) string {
		_, remainder, _ := strings.Cut(infoText, name+":")
		value, _, _ := strings.Cut(remainder, "\r")
		return value
	}, err
}

func describeRedis(ctx context.Context, address string) (string, error) {
	field, err := readRedisInfo(ctx, address)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Redis %s (aof_enabled=%s)", field("redis_version"), field("aof_enabled")), nil
}

func describeBroker(address string) (string, error) {
	connection, err := amqp.Dial(address)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(connection.Properties["product"], " ", connection.Properties["version"]), connection.Close()
}

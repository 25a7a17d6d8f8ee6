package benchmark

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"github.com/joho/godotenv"

	"seckill/worker/internal/tool/loadgen"
	"seckill/worker/internal/tool/localstack"
)

const (
	// runTimeout bounds one run of the load generator.
	runTimeout = 10 * time.Minute
	// waitTimeout bounds the wait for a round's commits, expiries or audit.
	waitTimeout = 2 * time.Minute
)

// bench holds the running system, the reference servers and the collected samples.
type bench struct {
	options
	dir          string
	env          map[string]string
	stackProcess localstack.Process
	bareServer   bareNginx
	edge         loadgen.Target
	admin        loadgen.Target
	db           *sqlx.DB
	population   loadgen.Population
	saleCount    int
	samples      []sample
	// largestRun is the latest sale of largeScaleFactor times --buyers whose orders are all still held.
	largestRun *purchaseRun
}

func (b *bench) start(ctx context.Context, dir string) (err error) {
	// Servers that drop root privileges must still be able to traverse dir.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	b.dir = filepath.Join(dir, "system")
	// Inherited SECKILL_* variables could change the defaults, or direct load at external servers.
	env := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "SECKILL_") })
	b.stackProcess = localstack.Process{
		Name:    "seckill up",
		Command: []string{b.Seckill, "up", "--port", "0", "--dir", b.dir},
		Env:     append(env, "SECKILL_TRUSTED_PROXIES=127.0.0.1"),
		Dir:     dir,
		LogPath: filepath.Join(dir, "up.log"),
		Probe: func(context.Context) (err error) {
			b.env, err = godotenv.Read(filepath.Join(b.dir, "env"))
			return err
		},
	}
	logProgress("starting the system in %s", dir)
	if err := startProcess(ctx, &b.stackProcess); err != nil {
		return err
	}
	b.population = loadgen.Population{Secret: b.env["SECKILL_BUYER_SECRET"], Prefix: "+861"}
	b.edge, err = loadgen.ParseTarget(b.env["SECKILL_EDGE_URL"])
	if err != nil {
		return err
	}
	b.admin, err = loadgen.ParseTarget(b.env["SECKILL_ADMIN_URL"])
	if err != nil {
		return err
	}
	dsn, err := mysql.ParseDSN(b.env["SECKILL_MYSQL_DSN"])
	if err != nil {
		return err
	}
	dsn.InterpolateParams = true
	b.db, err = sqlx.Open("mysql", dsn.FormatDSN())
	if err != nil {
		return err
	}
	processes, err := b.listProcesses()
	if err != nil {
		return err
	}
	return b.bareServer.start(ctx, filepath.Join(dir, "bare"), processes["nginx"][0])
}

func startProcess(ctx context.Context, process *localstack.Process) error {
	if err := process.Start(); err != nil {
		return err
	}
	return process.WaitUntilReady(ctx)
}

func (b *bench) stop() {
	if b.db != nil {
		_ = b.db.Close()
	}
	b.bareServer.process.Stop()
	b.stackProcess.Stop()
}

// runRounds repeats a measurement --rounds times. A round's samples are kept only if its checks pass.
func (b *bench) runRounds(runRound func() ([]sample, error)) error {
	for roundNumber := 1; roundNumber <= b.Rounds; roundNumber++ {
		samples, err := runRound()
		if err != nil {
			return fmt.Errorf("round %d: %w", roundNumber, err)
		}
		for _, result := range samples {
			logProgress("round %d: %s", roundNumber, result)
		}
		b.samples = append(b.samples, samples...)
	}
	return nil
}

// newDefaultLoad returns the closed-loop load that most workloads use.
func (b *bench) newDefaultLoad() loadgen.Load {
	return loadgen.Load{Connections: b.Connections, RunTimeout: runTimeout}
}

// statusCounts is the expected number of responses for each HTTP status.
type statusCounts map[int]int

// sendRequests runs the load generator, and fails unless the response counts equal expected.
func sendRequests(
	ctx context.Context, target loadgen.Target, load loadgen.Load, requests []loadgen.Request, expected statusCounts,
) (*loadgen.Result, error) {
	result, err := target.Run(ctx, load, requests)
	if err != nil {
		return nil, fmt.Errorf("%w, after: %v", err, result)
	}
	total := 0
	for status, count := range expected {
		if result.CountStatus(status) == count {
			total += count
		}
	}
	if total != len(requests) {
		return nil, fmt.Errorf("the responses were %s; expected by status: %v", result, expected)
	}
	return result, nil
}

// errNotReady is wrapped by a check that waitUntil should retry.
var errNotReady = errors.New("not ready")

// waitUntil repeats check until it passes, returns an error other than errNotReady, or waitTimeout expires.
func waitUntil(ctx context.Context, interval time.Duration, checkCondition func() error) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for {
		err := checkCondition()
		if !errors.Is(err, errNotReady) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		case <-time.After(interval):
		}
	}
}

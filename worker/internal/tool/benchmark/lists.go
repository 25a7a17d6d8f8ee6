package benchmark

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"seckill/worker/internal/tool/loadgen"
)

func init() {
	registerWorkload(workload{
		name: "lists", sortOrder: 220, isLong: true,
		description: "a million blocked buyers and ranges, beside a system with none", run: benchmarkLists,
	})
}

// benchmarkLists fills a second system, so that rounds with and without lists alternate, and later workloads have none.
func benchmarkLists(ctx context.Context, harness *bench) error {
	dir, err := os.MkdirTemp(filepath.Dir(harness.dir), "lists-")
	if err != nil {
		return err
	}
	fullBench := &bench{options: harness.options}
	defer fullBench.stop()
	if err := fullBench.start(ctx, dir); err != nil {
		return err
	}
	fillSamples, err := fullBench.fillLists(ctx, largeScaleFactor*harness.Buyers)
	if err != nil {
		return err
	}
	harness.samples = append(harness.samples, fillSamples...)
	systems := []*bench{harness, fullBench}
	return harness.runRounds(func() ([]sample, error) {
		results := map[*bench]runResult{}
		slices.Reverse(systems)
		for _, system := range systems {
			run, err := system.newPurchaseRun(ctx, harness.Buyers, stampedeStock, longHoldDuration)
			if err != nil {
				return nil, err
			}
			results[system], err = run.runAndAudit(ctx)
			if err != nil {
				return nil, err
			}
		}
		emptySample := newResponseSample("stampede, empty lists", results[harness].Result, results[harness].cpu)
		fillSamples := newResponseSample("stampede, full lists", results[fullBench].Result, results[fullBench].cpu)
		return []sample{emptySample, fillSamples.compareWith(emptySample, newMinimumTarget(0.95, 0))}, nil
	})
}

// fillLists imports entries block-list entries, half buyers and half IP ranges, that match no simulated buyer.
func (b *bench) fillLists(ctx context.Context, entryCount int) ([]sample, error) {
	const prefix, multiplier = "+869", 2_654_435_761
	var buyers, ranges bytes.Buffer
	for i := range entryCount / 2 {
		n := uint32(i * multiplier)
		fmt.Fprintf(&buyers, "%s%010d\n", prefix, n)
		switch ipv4 := netip.AddrFrom4([4]byte{byte(128 + n>>26), byte(n >> 16), byte(n >> 8), byte(n)}); i % 4 {
		case 0:
			fmt.Fprintf(&ranges, "2001:db8:%x:%x::/64\n", n>>16, uint16(n))
		case 1:
			fmt.Fprintf(&ranges, "%s/24\n", ipv4)
		default:
			fmt.Fprintln(&ranges, ipv4)
		}
	}
	sale, err := b.openSale(ctx, stampedeStock, longHoldDuration)
	if err != nil {
		return nil, err
	}
	megabytesBefore, err := b.readEdgeMegabytes()
	if err != nil {
		return nil, err
	}
	startedAt := time.Now()
	for kind, file := range map[string]io.Reader{"buyer": &buyers, "ip": &ranges} {
		command := exec.CommandContext(ctx, b.Seckill, "list", "import", "block", kind, "-", "--dir", b.dir)
		command.Stdin, command.Env = file, []string{}
		if output, err := command.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("import: %w: %s", err, output)
		}
	}
	importDuration := time.Since(startedAt)

	// The feed is in order, so an edge that has this entry has them all.
	signer := loadgen.Population{Secret: b.population.Secret, Prefix: "last"}
	lastBuyers, err := signer.GenerateBuyers(1)
	if err != nil {
		return nil, err
	}
	if err := b.callAdmin(ctx, http.MethodPut, "/v1/lists/block/buyer/"+lastBuyers[0].ID, nil, discardBody); err != nil {
		return nil, err
	}
	purchase := b.edge.PrepareRequests(loadgen.NewPurchaseCall(sale, itemID), lastBuyers...)
	startedAt = time.Now()
	err = waitUntil(ctx, 5*countPollInterval, func() error {
		_, err := sendRequests(ctx, b.edge, b.newDefaultLoad(), purchase, statusCounts{http.StatusForbidden: 1})
		if err != nil {
			return fmt.Errorf("%w: the buyer is not blocked: %w", errNotReady, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	propagationDelay := time.Since(startedAt)
	megabytesAfter, err := b.readEdgeMegabytes()
	return []sample{
		{
			name: "import of " + formatInteger(entryCount) + " entries", value: importDuration.Seconds(), unit: "s",
			target: newMaximumTarget(30),
		},
		{name: "a later block, until enforced", value: propagationDelay.Seconds(), unit: "s", target: newMaximumTarget(1)},
		{name: "their memory in the edge", value: megabytesAfter - megabytesBefore, unit: "MB", target: newMaximumTarget(50)},
	}, err
}

// readEdgeMegabytes returns the anonymous resident memory of the edge and nginx, plus their shared memory once.
func (b *bench) readEdgeMegabytes() (float64, error) {
	processes, err := b.listProcesses()
	if err != nil {
		return 0, err
	}
	var privateBytes, sharedBytes uint64
	for _, process := range append(processes["nginx"], processes["edge"]...) {
		status, err := process.NewStatus()
		if err != nil {
			return 0, err
		}
		privateBytes, sharedBytes = privateBytes+status.RssAnon, max(sharedBytes, status.RssShmem)
	}
	return float64(privateBytes+sharedBytes) / 1e6, nil
}

// Package benchmark measures a private copy of the whole system against a bare nginx on the same
// machine, and prints Markdown tables. A wrong count fails the run; a missed floor is only marked.
package benchmark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"seckill/worker/internal/tool/loadgen"
)

// workload is one benchmark. Each registers itself from its own file.
type workload struct {
	name        string
	description string
	// sortOrder orders the run and the report: lower comes first.
	sortOrder int
	// isLong workloads run only by name or under "all".
	isLong bool
	run    func(context.Context, *bench) error
}

var workloads []workload

func registerWorkload(workload workload) { workloads = append(workloads, workload) }

type options struct {
	Names       []string `arg:"" optional:"" name:"workload" help:"Workloads, or \"all\". Default: all short ones."`
	Rounds      int      `default:"3" help:"Rounds of each workload; figures are their medians."`
	Buyers      int      `default:"100000" help:"Buyer count. Other sizes scale with it; floors assume the default."`
	Connections int      `default:"256" help:"Connections that the buyers share."`
	Seckill     string   `default:"bin/seckill" type:"existingfile" help:"The program to measure."`
	Keep        bool     `help:"Keep the temporary directory with the logs and data."`
}

// minBuyers keeps every size that is derived from --buyers above zero.
const minBuyers = 1000

// Validate is called by kong.
func (o *options) Validate() error {
	if o.Rounds < 1 {
		return errors.New("--rounds must be 1 or more")
	}
	if maxBuyers := loadgen.MaxBuyers / largeScaleFactor; o.Buyers < minBuyers || o.Buyers > maxBuyers {
		return fmt.Errorf("--buyers must be from %d to %d", minBuyers, maxBuyers)
	}
	for _, name := range o.Names {
		if name != "all" && !slices.ContainsFunc(workloads, func(candidate workload) bool { return candidate.name == name }) {
			return fmt.Errorf("there is no workload %q; --help lists them", name)
		}
	}
	return nil
}

func (o *options) isSelected(w workload) bool {
	return slices.Contains(o.Names, w.name) || slices.Contains(o.Names, "all") || (len(o.Names) == 0 && !w.isLong)
}

// Main runs the command line and exits on failure.
func Main() {
	slices.SortFunc(workloads, func(a, b workload) int {
		return cmp.Or(a.sortOrder-b.sortOrder, strings.Compare(a.name, b.name))
	})
	var benchOptions options
	cli := kong.Parse(&benchOptions, kong.Name("bench"), kong.Description(formatDescription()))
	ctx, stopSignals := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := runWorkloads(ctx, benchOptions, os.Stdout)
	stopSignals()
	cli.FatalIfErrorf(err)
}

func formatDescription() string {
	var text strings.Builder
	text.WriteString("Measures a private Seckill on this machine. The workloads (* marks the long ones):\n\n")
	for _, workload := range workloads {
		if workload.isLong {
			workload.name += " *"
		}
		fmt.Fprintf(&text, "  %-14s %s\n", workload.name, workload.description)
	}
	return text.String()
}

// runWorkloads continues after a workload fails, so that the other workloads are still reported.
func runWorkloads(ctx context.Context, benchOptions options, writer io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "seckill-bench-")
	if err != nil {
		return err
	}
	defer func() {
		if benchOptions.Keep {
			logProgress("the logs and data are in %s", dir)
		} else {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	harness := &bench{options: benchOptions}
	defer harness.stop()
	if err := harness.start(ctx, dir); err != nil {
		return err
	}
	var failures []error
	for _, workload := range workloads {
		if benchOptions.isSelected(workload) && ctx.Err() == nil {
			if err := workload.run(ctx, harness); err != nil {
				logProgress("%s FAILED: %v", workload.name, err)
				failures = append(failures, fmt.Errorf("%s: %w", workload.name, err))
			}
		}
	}
	return errors.Join(append(failures, harness.writeReport(context.WithoutCancel(ctx), writer))...)
}

// logProgress writes to standard error, so that standard output holds only the Markdown report.
func logProgress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

const (
	// The edges' counts for the latest trafficLagSeconds may be incomplete.
	trafficLagSeconds = 2
	// The table header is repeated every watchHeaderInterval lines, so that it stays visible.
	watchHeaderInterval = 20
	watchFormat         = "%-8v  %-9v  %9v  %7v  %7v  %7v  %7v  %10v  %-10v  %v\n"
)

type saleWatchCommand struct {
	saleArguments `embed:""`
	Interval      time.Duration `name:"every" default:"1s" help:"Interval between lines."`
	Count         uint          `placeholder:"N" help:"Stop after N lines. By default it runs until Ctrl-C."`
}

func (*saleWatchCommand) Help() string {
	return `Stock columns are current unit counts. Request counts cover all edges since the previous line, and lag by
two seconds. AVAILABLE is summed over the quotas and the items' own stock. The command continues during an
outage. With --json, each line is one object, which also has each quota's counts.

Examples:

    seckill sale watch demo
    seckill sale watch demo --every 10s --json >> watch.ndjson`
}

func (c *saleWatchCommand) Validate() error {
	if c.Interval < time.Second {
		return fmt.Errorf("--every must be at least 1s, not %s", c.Interval)
	}
	return nil
}

// watchSample is one output line of "sale watch".
type watchSample struct {
	At        time.Time         `json:"at"`
	State     sale.Phase        `json:"state"`
	Available int               `json:"available"`
	Held      int               `json:"held"`
	Paid      int               `json:"paid"`
	Waiting   int               `json:"waiting"`
	Backlog   *adminapi.Backlog `json:"backlog"`
	Tier      string            `json:"tier,omitempty"`
	// Quotas has the counts of the shared quotas, by id.
	Quotas map[string]adminapi.Counts `json:"quotas,omitempty"`
	// Seconds is the length of the interval that Requests covers.
	Seconds  int64                  `json:"seconds"`
	Requests adminapi.RequestCounts `json:"requests"`
}

// collectSample counts the requests since the Unix second *from, by the server's clock, and advances *from.
func (c *saleWatchCommand) collectSample(
	ctx context.Context, api *adminapi.Client, fromSecond *int64,
) (watchSample, error) {
	currentSale, err := api.GetSale(ctx, c.Sale)
	if err != nil {
		return watchSample{}, err
	}
	traffic, err := api.GetTraffic(ctx, c.Sale, *fromSecond, 0, 1)
	if err != nil {
		return watchSample{}, err
	}
	toSecond := traffic.Now - trafficLagSeconds
	units := currentSale.SumUnits()
	sample := watchSample{
		At: time.Unix(traffic.Now, 0), State: currentSale.State, Backlog: traffic.Backlog,
		Seconds: max(0, toSecond-*fromSecond), Requests: adminapi.RequestCounts{}, Quotas: map[string]adminapi.Counts{},
		Available: units.Available, Held: units.Held, Paid: units.Paid, Waiting: units.Waiting + units.Assured,
	}
	for _, quota := range currentSale.Quotas {
		sample.Quotas[quota.ID] = quota.Counts
	}
	for _, point := range traffic.Points {
		if point.At >= toSecond {
			break
		}
		sample.Tier = point.Tier
		for request, outcomes := range point.Requests {
			for outcome, count := range outcomes {
				sample.Requests.AddCount(request, outcome, count)
			}
		}
	}
	*fromSecond = toSecond
	return sample, nil
}

func (s *watchSample) printRow() {
	var requestCount int64
	for _, outcomes := range s.Requests {
		for _, count := range outcomes {
			requestCount += count
		}
	}
	backlog := "no Redis"
	if s.Backlog != nil {
		backlog = fmt.Sprint(s.Backlog.Claims)
	}
	fmt.Printf(watchFormat, s.At.Format(time.TimeOnly), s.State, s.Available, s.Held, s.Paid, s.Waiting,
		backlog, requestCount/max(s.Seconds, 1), s.Tier, formatCounts(s.Requests["buy"]))
}

// formatCounts formats counts, sorted by key, as in "12 all_held, 3 queued".
func formatCounts[N int | int64](counts map[string]N) string {
	var segments []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		segments = append(segments, fmt.Sprint(counts[name], " ", quoteIfUnprintable(name)))
	}
	return strings.Join(segments, ", ")
}

func (c *saleWatchCommand) Run(ctx context.Context) error {
	api, err := c.newAdminClient()
	if err != nil {
		return err
	}
	start, err := api.GetTraffic(ctx, c.Sale, 0, 1, 1)
	if err != nil {
		return classifyError(err)
	}
	fromSecond := start.Now - trafficLagSeconds - 1
	for lineCount, tick := uint(0), time.Tick(c.Interval); ; {
		if !c.JSON && lineCount%watchHeaderInterval == 0 {
			fmt.Printf(watchFormat,
				"TIME", "STATE", "AVAILABLE", "HELD", "PAID", "WAITING", "BACKLOG", "REQUESTS/S", "TIER", "BUYING")
		}
		sample, err := c.collectSample(ctx, api, &fromSecond)
		err = classifyError(err)
		switch _, isOutage := errors.AsType[inconclusiveError](err); {
		case ctx.Err() != nil:
			return nil
		case isOutage:
			fmt.Fprintln(os.Stderr, sanitizedError{err})
		case err != nil:
			return err
		case c.JSON:
			err = printJSON(sample, "")
		default:
			sample.printRow()
		}
		lineCount++
		if lineCount == c.Count {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

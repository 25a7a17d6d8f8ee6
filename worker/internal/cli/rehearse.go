package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/loadgen"
	"seckill/worker/internal/tool/rehearsal"
)

func init() {
	registerCommand("rehearse", groupSales, "Load-test a copy of a sale with simulated buyers.", &rehearseCommand{})
}

const (
	defaultBuyerCount, maxDefaultBuyerCount, maxBuyerCount = 5000, 100_000, 1_000_000
	maxConnections                                         = 2000
	maxRehearsalDuration                                   = time.Hour
	// The sample sale has one unit for every buyersPerUnit buyers.
	buyersPerUnit = 10
	// The default hold duration allows one poll by every buyer, even at only minPollsPerSecond.
	minDefaultHold, minPollsPerSecond = 5 * time.Second, 2000
)

type rehearseCommand struct {
	Sale         string        `arg:"" optional:"" help:"The sale to copy. A sample sale by default."`
	Buyers       int           `placeholder:"N" help:"${rehearse_buyers_help}"`
	Connections  int           `default:"64" help:"Maximum number of concurrent requests."`
	Rate         int           `placeholder:"N" help:"Buyer arrivals per second. Unlimited by default."`
	HoldDuration time.Duration `name:"hold" placeholder:"TIME" help:"${rehearse_hold_help}"`
	Timeout      time.Duration `name:"limit" default:"2m" help:"Maximum duration of the load test."`
	Webhooks     bool          `help:"Send the copy's webhooks to the shop, marked \"test\": true."`

	EdgeURL     string `name:"edge-url" env:"SECKILL_EDGE_URL" placeholder:"URL"`
	BuyerSecret string `env:"SECKILL_BUYER_SECRET" placeholder:"SECRET"`
	apiCommand  `embed:""`
}

func (*rehearseCommand) Help() string {
	return `The copy has its own stock, and is deleted at the end, also after Ctrl-C.
The load is real, so rehearse before a sale and not during one.
Exits with 1 if a check fails, with 2 if a server is unavailable, and with 130 if it is interrupted.

Examples:

    seckill rehearse
    seckill rehearse trail-runner-2 --buyers 50000
    seckill rehearse tickets --rate 2000 --limit 10m --json`
}

func (c *rehearseCommand) Validate() error {
	minDuration := min(cmp.Or(c.HoldDuration, minDefaultHold), c.Timeout)
	switch {
	case c.Buyers < 0 || c.Buyers > maxBuyerCount:
		return fmt.Errorf("--buyers must be from 1 to %d", maxBuyerCount)
	case c.Connections < 1 || c.Connections > maxConnections:
		return fmt.Errorf("--connections must be from 1 to %d", maxConnections)
	case c.Rate < 0:
		return errors.New("--rate cannot be negative")
	case minDuration < time.Second || max(c.HoldDuration, c.Timeout) > maxRehearsalDuration:
		return errors.New("--hold and --limit must be from 1s to 1h")
	}
	return nil
}

func (c *rehearseCommand) buildPlan(ctx context.Context) (plan rehearsal.Plan, err error) {
	c.applyLocalSettings(map[string]*string{"SECKILL_EDGE_URL": &c.EdgeURL, "SECKILL_BUYER_SECRET": &c.BuyerSecret})
	plan = rehearsal.Plan{BuyerSecret: c.BuyerSecret, Connections: c.Connections, Rate: c.Rate, Timeout: c.Timeout}
	plan.SendWebhooks = c.Webhooks
	plan.Admin, err = c.newAdminClient()
	if err != nil {
		return plan, err
	}
	plan.Admin.Operator = "" // like a shop's, the rehearsal's payments have no operator and stay out of the action log
	if c.EdgeURL == "" || c.BuyerSecret == "" {
		return plan, inconclusiveError{errors.New("a rehearsal needs SECKILL_EDGE_URL and SECKILL_BUYER_SECRET")}
	}
	plan.Edge, err = loadgen.ParseTarget(c.EdgeURL)
	if err != nil {
		return plan, inconclusiveError{fmt.Errorf("SECKILL_EDGE_URL: %w", err)}
	}
	plan.Original = rehearsal.NewSampleDocument(max(1, cmp.Or(c.Buyers, defaultBuyerCount)/buyersPerUnit))
	if c.Sale != "" {
		s, err := plan.Admin.GetSale(ctx, c.Sale)
		if err != nil {
			return plan, classifyError(err)
		}
		plan.Original = s.ToDocument()
	}
	unitCount := rehearsal.CountUnits(plan.Original)
	plan.Buyers = cmp.Or(c.Buyers, min(max(defaultBuyerCount, 2*unitCount), maxDefaultBuyerCount))
	pollRoundDuration := time.Duration(plan.Buyers/minPollsPerSecond) * time.Second
	plan.HoldDuration = cmp.Or(c.HoldDuration, max(minDefaultHold, pollRoundDuration))
	sales, err := plan.Admin.ListSales(ctx)
	for _, s := range sales {
		if s.State == sale.PhaseOpen && !s.Test {
			fmt.Fprintf(os.Stderr, "Sale %s is open, and its buyers share the servers with this rehearsal.\n", s.ID)
		}
	}
	return plan, classifyError(err)
}

func (c *rehearseCommand) Run(ctx context.Context) error {
	plan, err := c.buildPlan(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Rehearsing %s: %d buyers for %d units.\n",
		quoteIfUnprintable(plan.Original.Title), plan.Buyers, rehearsal.CountUnits(plan.Original))
	progress, currentStage := newProgress(1, "Signing buyers in"), ""
	plan.ReportProgress = func(stage string, doneCount, total int) {
		if stage != currentStage && !isTerminal(os.Stderr) {
			fmt.Fprintln(os.Stderr, stage)
		}
		currentStage = stage
		progress.Describe(stage)
		progress.ChangeMax(total + 1) // progressbar stops rendering after it first reaches its maximum
		_ = progress.Set(min(doneCount, total))
	}
	result, err := plan.Run(ctx)
	progress.Close()
	if result != nil {
		err = cmp.Or(c.printResult(result, func(writer *tabwriter.Writer) { writeRehearsal(writer, result) }), err)
	}
	switch {
	case errors.Is(err, rehearsal.ErrCleanupFailed):
		// Copy only the text, or wrapInterruptError could replace the cleanup failure.
		return inconclusiveError{errors.New(err.Error())}
	case ctx.Err() != nil:
		return errInterrupted
	case err == nil && !result.OK:
		return errors.New("the rehearsal found faults:\n" + strings.Join(result.Failures, "\n"))
	}
	return classifyError(err)
}

func writeRehearsal(writer io.Writer, result *rehearsal.Result) {
	fmt.Fprint(writer, "\nREQUEST\tANSWERED\tPER SECOND\tMEDIAN\t99%\tSLOWEST\tOUTCOMES\n")
	for _, stats := range result.Requests {
		fmt.Fprintf(writer, "%s\t%d\t%.0f\t%.1f ms\t%.1f ms\t%.1f ms\t%s\n",
			stats.Kind, stats.ResponseCount, stats.PerSecond,
			stats.P50Millis, stats.P99Millis, stats.MaxMillis, formatCounts(stats.Outcomes))
	}
	fmt.Fprintf(writer, "\nBuyers after %.1f s: %s.\n", result.Seconds, formatCounts(result.BuyerOutcomes))
	if !result.Finished {
		fmt.Fprintln(writer, "The rehearsal timed out before the sale finished. Increase --limit to complete it.")
	}
	if result.CountMissedHolds() > 0 {
		fmt.Fprintf(writer, "Holds that expired before their payment: %d. "+
			"The servers or this machine are too slow for this --hold.\n", result.CountMissedHolds())
	}
	if result.Webhooks.State != adminapi.WebhooksOff {
		fmt.Fprintf(writer, "Webhooks: %s, with %d not delivered.\n",
			result.Webhooks.State, result.Webhooks.Backlog+result.Webhooks.Retrying)
	}
	fmt.Fprintln(writer)
	writeAudit(writer, &result.Audit)
}

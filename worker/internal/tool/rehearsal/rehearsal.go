// Package rehearsal runs simulated buyers against a test copy of a sale on a running deployment.
package rehearsal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/tool/loadgen"
)

const (
	// stepInterval is the minimum time between two simulation steps.
	stepInterval = 100 * time.Millisecond
	// propagationDelay is the time in which a new sale and its invitations reach every edge.
	propagationDelay = time.Second
	// webhookDrainTimeout bounds the wait for the webhook backlog, and cleanupTimeout the deletion of the test sale.
	webhookDrainTimeout, cleanupTimeout = 10 * time.Second, time.Minute
	// autoCloseDelay is how long after Plan.Timeout the test sale closes, in case this process cannot delete it.
	autoCloseDelay = 5 * time.Minute
	// minIdleDuration is how long a sale's version must be constant before its waiting orders count as blocked.
	minIdleDuration = 2 * time.Second
	// buyersPerMember is the number of buyers for each member of the presales.
	buyersPerMember = 4
)

// ErrCleanupFailed is wrapped by the error of a rehearsal that could not delete its sale.
var ErrCleanupFailed = errors.New("the test sale may not have been deleted")

// Plan configures a rehearsal: the deployment, the sale and the load.
type Plan struct {
	Admin       *adminapi.Client
	Edge        loadgen.Target
	BuyerSecret string
	// Original is the sale to copy. It is not modified.
	Original            *sale.Document
	Buyers, Connections int
	// Rate, if set, is how many buyers arrive in a second.
	Rate                  int
	HoldDuration, Timeout time.Duration
	// SendWebhooks enables webhook delivery for the test sale.
	SendWebhooks bool
	// ReportProgress is called with the current phase and its completed and total counts.
	ReportProgress func(phase string, doneCount, total int)
}

type rehearsal struct {
	*simulation
	scenario *scenario
}

// Run runs the rehearsal and always deletes the test sale. It may return both a result and an error.
func (p Plan) Run(ctx context.Context) (result *Result, err error) {
	run := rehearsal{
		&simulation{
			Plan: p, saleID: "rehearsal-" + strings.ToLower(rand.Text()[:12]),
			counts: map[string]*RequestStats{}, batchSize: initialBatchSize,
			catalog: newCatalog(p.Original), cumulativeHeldUnits: quotaUnits{},
		},
		newScenario(p.Original, p.HoldDuration, p.Timeout+autoCloseDelay),
	}
	if err := run.generateBuyers(); err != nil {
		return nil, err
	}
	// Cancelling this request could let MySQL commit the sale after its deletion, so it ignores ctx's cancellation.
	createCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if _, _, err := p.Admin.PutSale(createCtx, run.saleID, &run.scenario.Document); err != nil {
		_ = p.Admin.DeleteSale(createCtx, run.saleID) // The sale exists if only the response was lost.
		return nil, err
	}
	defer func() { err = errors.Join(err, run.deleteTestSale(context.WithoutCancel(ctx))) }()
	if err := run.prepareSale(ctx); err != nil {
		return nil, err
	}
	return run.runAndAudit(ctx)
}

// generateBuyers creates the buyers. In a sale with presales, the first of them are members of every presale.
func (r rehearsal) generateBuyers() error {
	population := loadgen.Population{
		Secret: r.BuyerSecret, Prefix: r.saleID + "-", Claims: map[string]any{"skip_captcha": true},
	}
	if !r.scenario.isInPresale {
		return r.addBuyers(&population, r.Buyers, stageBuying)
	}
	var presaleIDs []string
	for _, presale := range r.scenario.Presales {
		presaleIDs = append(presaleIDs, presale.ID)
	}
	population.Claims["presales"] = presaleIDs
	memberCount := max(1, r.Buyers/buyersPerMember)
	if err := r.addBuyers(&population, memberCount, stageBuying); err != nil || memberCount == r.Buyers {
		return err
	}
	delete(population.Claims, "presales")
	return r.addBuyers(&population, r.Buyers-memberCount, stageNotOpen)
}

func (r rehearsal) addBuyers(population *loadgen.Population, count int, firstStage stage) error {
	generatedBuyers, err := population.GenerateBuyers(count)
	for _, generatedBuyer := range generatedBuyers {
		// The edge would report this machine as an untrusted proxy if it sent X-Forwarded-For.
		generatedBuyer.Address = ""
		index := len(r.buyers)
		choices := r.catalog.generateChoices(index)
		r.buyers = append(r.buyers, buyer{
			Buyer: generatedBuyer, choices: choices, lineItems: choices[0],
			doubleClicks: index%doubleClickPeriod == 0, stage: firstStage,
		})
	}
	return err
}

func (r rehearsal) prepareSale(ctx context.Context) error {
	if !r.SendWebhooks {
		if err := r.Admin.DisableSaleWebhooks(ctx, r.saleID); err != nil {
			return err
		}
	}
	for offset := 0; r.scenario.InviteOnly && offset < len(r.buyers); offset += adminapi.MaxListEditSize {
		r.ReportProgress("Inviting", offset, len(r.buyers))
		var edit adminapi.ListEdit
		for _, buyer := range r.buyers[offset:min(len(r.buyers), offset+adminapi.MaxListEditSize)] {
			edit.Add = append(edit.Add, accesslist.ListEntry{Value: buyer.ID})
		}
		if err := r.Admin.EditList(ctx, accesslist.NewInvitationList(r.saleID), edit); err != nil {
			return err
		}
	}
	if err := sleepContext(ctx, propagationDelay); err != nil {
		return err
	}
	// One request verifies that the edge serves the sale and accepts the tokens before the load starts.
	var body []byte
	load := loadgen.Load{Connections: 1, RequestTimeout: requestTimeout}
	load.OnResponse = func(_, _ int, responseBody []byte) { body = slices.Clone(responseBody) }
	run, err := r.Edge.Run(ctx, load, r.Edge.PrepareRequests(loadgen.NewPollCall(r.saleID), r.buyers[0].Buyer))
	if err == nil && run.CountStatus(http.StatusOK) == 0 {
		err = fmt.Errorf("%s: %s", run, loadgen.FindStringField(body, "detail"))
	}
	if err != nil {
		return fmt.Errorf("the edge does not serve the test sale: %w; check SECKILL_EDGE_URL and SECKILL_BUYER_SECRET", err)
	}
	return nil
}

func sleepContext(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r rehearsal) runAndAudit(ctx context.Context) (result *Result, err error) {
	result = &Result{
		Sale: r.saleID, Buyers: r.Buyers, Units: CountUnits(r.Original),
		BuyerOutcomes: map[string]int{}, Failures: []string{},
	}
	kinds := []string{"buy", "poll", "cancel", "pay"}
	if r.catalog.hasMultiUnitOrders() {
		kinds = append(kinds, "refund")
	}
	for _, kind := range kinds {
		r.counts[kind] = &RequestStats{Kind: kind, Outcomes: map[string]int{}}
		result.Requests = append(result.Requests, r.counts[kind])
	}
	startedAt := time.Now()
	r.admitBuyers(stageBuying)
	runCtx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	err = r.runScenario(runCtx)
	if err != nil && (ctx.Err() != nil || time.Since(startedAt) < r.Timeout) {
		return nil, err
	}
	result.Finished, result.Seconds = err == nil, time.Since(startedAt).Round(time.Millisecond).Seconds()
	for stage, buyers := range r.countByStage() {
		result.BuyerOutcomes[string(stage)] = buyers
	}
	r.ReportProgress("Auditing", 0, 1)
	result.Audit, err = r.Admin.AuditSale(ctx, r.saleID)
	if err != nil {
		return nil, err
	}
	result.Webhooks = adminapi.WebhookStatus{State: adminapi.WebhooksOff, Failures: []adminapi.WebhookFailure{}}
	for deadline := time.Now().Add(webhookDrainTimeout); r.SendWebhooks; {
		result.Webhooks, err = r.Admin.GetWebhookStatus(ctx)
		if err != nil {
			return nil, err
		}
		if w := result.Webhooks; w.State == adminapi.WebhooksOff || w.Backlog+w.Retrying == 0 || time.Now().After(deadline) {
			break
		}
		r.ReportProgress("Waiting for webhooks", 0, 1)
		_ = sleepContext(ctx, stepInterval) // If ctx is cancelled, the next GetWebhookStatus returns the error.
	}
	result.verifyInvariants(r.countPaidUnits())
	return result, nil
}

// CountUnits returns the total stock of the sale's quotas and items, including all waves.
func CountUnits(doc *sale.Document) (units int) {
	for _, quota := range (&sale.Sale{Document: doc}).NewInventory().Quotas {
		units += quota.CountTotalStock()
	}
	return units
}

// runScenario runs simulation steps until no buyer can progress. It triggers the next event when the sale is quiescent.
func (r rehearsal) runScenario(ctx context.Context) error {
	totalUnits, lastVersion, lastChangeTime := CountUnits(r.Original), int64(0), time.Now()
	for tick := time.Tick(stepInterval); ; {
		// The sale is read before the buyers' stages, so that a unit released in between is not missed.
		s, err := r.Admin.GetSale(ctx, r.saleID)
		if err != nil {
			return err
		}
		if s.Version != lastVersion {
			lastVersion, lastChangeTime = s.Version, time.Now()
		}
		r.releasedUnits = mapQuotas(&s, func(counts adminapi.Counts) int { return counts.Released })
		if !r.scenario.isInPresale {
			r.admitBuyers(stageNotOpen)
		}
		r.retryRejectedBuyers(&s)
		stageCounts := r.countByStage()
		if stageCounts[stageBuying] > len(r.buyers)/100 {
			r.ReportProgress("Buyers arriving", len(r.buyers)-stageCounts[stageBuying], len(r.buyers))
		} else {
			r.ReportProgress("Paying", stageCounts[stagePaid]+stageCounts[stagePartlyRefunded], min(len(r.buyers), totalUnits))
		}
		switch {
		case stageCounts[stageBuying]+stageCounts[stageQueued]+stageCounts[stagePaying]+stageCounts[stageCancelling]+
			stageCounts[stageRefunding] > 0:
		case s.Draw != nil && s.Draw.Stage == "listed" && s.DrawBeacon != "" && s.Draw.Value == "":
			_, err = r.Admin.ApplyControl(ctx, r.saleID, "draw", adminapi.DrawValue{Value: rand.Text()})
		case !r.scenario.isInPresale && !r.isQuiescent(&s, time.Since(lastChangeTime)):
		case r.scenario.triggerNextEvent(time.Now()):
			_, _, err = r.Admin.PutSale(ctx, r.saleID, &r.scenario.Document)
			if err == nil {
				err = sleepContext(ctx, propagationDelay)
			}
			lastChangeTime = time.Now()
		default:
			return nil
		}
		if err != nil {
			return err
		}
		if err := r.runStep(ctx); err != nil {
			return err
		}
		<-tick
	}
}

// isQuiescent reports whether only a scenario event can change the sale, and every waiting buyer has its current state.
func (r rehearsal) isQuiescent(s *adminapi.Sale, idleDuration time.Duration) bool {
	if s.Draw != nil && s.Draw.Stage != "dealt" {
		return s.DrawAt.Add(time.Second).Equal(s.ClosesAt) // The draw event has not been triggered.
	}
	units := s.SumUnits()
	if units.Held+units.Assured > 0 || units.Waiting != r.countWaitingUnits() {
		return false
	}
	if !slices.ContainsFunc(s.Items, func(item adminapi.Item) bool { return item.Waiting > 0 && item.Available > 0 }) {
		return true
	}
	// An order of several units or quotas can wait indefinitely although one of its items is available.
	return (r.catalog.hasMultiUnitOrders() || len(s.Quotas) > 0) && idleDuration >= minIdleDuration
}

func (r rehearsal) deleteTestSale(ctx context.Context) error {
	r.ReportProgress("Deleting the test sale", 0, 1)
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	deleteSale := func() (struct{}, error) { return struct{}{}, r.Admin.DeleteSale(ctx, r.saleID) }
	_, err := backoff.Retry(ctx, deleteSale, backoff.WithMaxTries(5))
	if err != nil {
		return fmt.Errorf("%w; run `seckill sale delete %s`: %w", ErrCleanupFailed, r.saleID, backoff.LastError(err))
	}
	return nil
}

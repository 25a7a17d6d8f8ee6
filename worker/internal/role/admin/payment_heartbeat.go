package admin

import (
	"context"
	"sync"
	"time"
)

const (
	paymentHeartbeatInterval = 250 * time.Millisecond
	paymentHeartbeatTimeout  = 2 * time.Second
	// A gap between heartbeats is an outage beyond maxHealthyGap, or beyond maxGapAfterFailure if this process has just
	// started or its last heartbeat failed.
	maxHealthyGap      = time.Second
	maxGapAfterFailure = paymentHeartbeatInterval + 100*time.Millisecond
)

// startPaymentHeartbeat periodically records in MySQL that the payment API is available, until ctx is cancelled or stop
// is called. Only time that these heartbeats cover counts towards the expiry of a hold.
func (a *api) startPaymentHeartbeat(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() {
		maxGap := maxGapAfterFailure
		for tick := time.Tick(paymentHeartbeatInterval); ctx.Err() == nil; {
			heartbeatCtx, cancelHeartbeat := context.WithTimeout(ctx, paymentHeartbeatTimeout)
			err := a.database.Orders.ConfirmPayments(heartbeatCtx, maxGap)
			cancelHeartbeat()
			maxGap = maxHealthyGap
			if err != nil { // /readyz and the failing requests report the cause
				maxGap = maxGapAfterFailure
			}
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		group.Wait()
	}
}

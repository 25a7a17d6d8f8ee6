package sale

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// expirySimulation runs the payment heartbeat and the expiry job against a memoryStore, in steps of one second.
type expirySimulation struct {
	*memoryStore
	confirmedUntil time.Time
	outages        []Outage
}

func newExpirySimulation(batchSize, holdSeconds int) *expirySimulation {
	store := newMemoryStore(batchSize, func(doc *Document) {
		doc.HoldSeconds, doc.Items = holdSeconds, []Item{{ID: "a", Stock: new(1000)}}
	})
	return &expirySimulation{memoryStore: store, confirmedUntil: store.now}
}

// advanceClock adds one second. If isAvailable is true it confirms payments, and reports whether that ends an outage.
func (s *expirySimulation) advanceClock(isAvailable bool) (isOutageEnd bool) {
	s.now = s.now.Add(time.Second)
	if !isAvailable {
		return false
	}
	isOutageEnd = s.now.Sub(s.confirmedUntil) > time.Second
	if isOutageEnd {
		s.outages = append(s.outages, Outage{Start: s.confirmedUntil, End: s.now})
	}
	s.confirmedUntil = s.now
	return isOutageEnd
}

// runExpiryJob calls ExpireHolds with the arguments that the MySQL store would pass, while DueAt is not in the future.
func (s *expirySimulation) runExpiryJob(t *testing.T) {
	t.Helper()
	for passCount := 0; !s.sale.DueAt.IsZero() && !s.sale.DueAt.After(s.now); passCount++ {
		if passCount > 2*len(s.orders) {
			t.Fatal("DueAt did not advance")
		}
		holds := slices.DeleteFunc(slices.Clone(s.orders), func(order Order) bool { return order.State != Held })
		slices.SortFunc(holds, func(a, b Order) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
		s.runTransaction(func(aggregate *Aggregate) {
			aggregate.ConfirmPayments(s.confirmedUntil)
			dueCount, cutoff := 0, aggregate.GetExpiryCutoff()
			for dueCount < min(len(holds), s.batchSize) && holds[dueCount].ExpiresAt.Before(cutoff) {
				dueCount++
			}
			var nextDeadline time.Time
			if dueCount < len(holds) {
				nextDeadline = holds[dueCount].ExpiresAt
			}
			aggregate.ExpireHolds(aggregate.LoadOrders(holds[:dueCount]), nextDeadline, s.outages)
		})
	}
}

// The model is one countdown per hold, which stops during an outage and is raised to the grace period after it.
func TestHoldExpiryMatchesCountdownThatStopsDuringOutages(t *testing.T) {
	const claimPhaseSeconds, outagePhaseSeconds = 60, 200
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		holdSeconds := 1 + random.IntN(90)
		graceSeconds := min(holdSeconds, int(maxOutageGracePeriod.Seconds()))
		simulation := newExpirySimulation(1+random.IntN(4), holdSeconds)
		var remainingSeconds []int
		isAvailable := true
		for second := range outagePhaseSeconds + holdSeconds + 1 {
			if random.IntN(20) == 0 {
				isAvailable = !isAvailable
			}
			isAvailable = isAvailable || second >= outagePhaseSeconds
			isOutageEnd := simulation.advanceClock(isAvailable)
			simulation.runExpiryJob(t)
			for i, order := range simulation.orders {
				if remainingSeconds[i] > 0 && isOutageEnd {
					remainingSeconds[i] = max(remainingSeconds[i], graceSeconds)
				} else if isAvailable {
					remainingSeconds[i]--
				}
				if (order.State == Expired) != (remainingSeconds[i] <= 0) {
					t.Fatalf("seed %d, second %d: order %d is %s, but the model has %d s remaining",
						seed, second, i, order.State, remainingSeconds[i])
				}
			}
			if second < claimPhaseSeconds && random.IntN(6) == 0 {
				simulation.commitClaim("a", 1)
				remainingSeconds = append(remainingSeconds, holdSeconds)
			}
		}
		if counts := simulation.sale.SumCounts(); counts != (UnitCounts{}) {
			t.Fatalf("seed %d: expected zero counts after the last deadline, got %+v", seed, counts)
		}
	}
}

func TestDelayedExpiryJobNeverShortensHoldOrExpiresItDuringOutage(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		simulation := newExpirySimulation(1+random.IntN(4), 1+random.IntN(60))
		isAvailable := true
		for second := range 250 {
			if random.IntN(15) == 0 {
				isAvailable = !isAvailable
			}
			simulation.advanceClock(isAvailable)
			if second < 60 && random.IntN(6) == 0 {
				simulation.commitClaim("a", 1)
			}
			if random.IntN(10) != 0 {
				continue
			}
			previousOrders := slices.Clone(simulation.orders)
			simulation.runExpiryJob(t)
			for i, order := range simulation.orders {
				isShortened := order.ExpiresAt.Before(previousOrders[i].ExpiresAt)
				isUnconfirmed := order.ExpiresAt.After(simulation.confirmedUntil)
				if isShortened || (order.State == Expired) == isUnconfirmed {
					t.Fatalf("seed %d, second %d: %+v became %+v, with payments confirmed until %v",
						seed, second, previousOrders[i], order, simulation.confirmedUntil)
				}
			}
		}
	}
}

func TestExpiryJobDuringSecondOutageCreditsBothOutagesInFull(t *testing.T) {
	simulation := newExpirySimulation(1, 600)
	simulation.commitClaim("a", 1)
	start := simulation.now
	for second := 1; second <= 1000; second++ {
		isInOutage := (second > 100 && second < 300) || (second > 610 && second < 900)
		simulation.advanceClock(!isInOutage)
		if second == 850 || second == 1000 {
			simulation.runExpiryJob(t)
		}
	}
	order, expected := simulation.orders[0], start.Add((600+200+290)*time.Second)
	if order.State != Held || !order.ExpiresAt.Equal(expected) {
		t.Errorf("the order is %s until %v, expected held until %v", order.State, order.ExpiresAt, expected)
	}
}

func TestHoldsUntilPostponesExpiry(t *testing.T) {
	simulation := newExpirySimulation(1, 10)
	simulation.commitClaim("a", 1)
	holdsUntil := simulation.now.Add(time.Minute)
	simulation.runTransaction(func(aggregate *Aggregate) {
		if err := aggregate.ExtendHolds(holdsUntil); err != nil {
			t.Fatal(err)
		}
	})
	for range 61 {
		simulation.advanceClock(true)
		simulation.runExpiryJob(t)
		if order := simulation.orders[0]; (order.State == Held) != simulation.now.Before(holdsUntil) {
			t.Fatalf("the order is %s at %v, with HoldsUntil = %v", order.State, simulation.now, holdsUntil)
		}
	}
}

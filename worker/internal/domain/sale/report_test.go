package sale

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func newTimestamp(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0).UTC() }

func buildReport(item Item, orders []Order) *ReportBuilder {
	doc := Document{OpensAt: newTimestamp(0), Currency: "EUR", Items: []Item{item}}
	builder := NewReportBuilder(&Sale{Document: &doc, Clock: newTimestamp(100)})
	for i := range orders {
		builder.AddOrder(&orders[i])
	}
	return builder
}

func TestReleaseIsExhaustedWhenDemandFirstReachesStock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		item := Item{ID: "a", Stock: new(random.IntN(5))}
		for range random.IntN(3) {
			item.Waves = append(item.Waves, Wave{newTimestamp(random.IntN(20)), 1 + random.IntN(3)})
		}
		orders := make([]Order, random.IntN(12))
		for i := range orders {
			createdSecond := random.IntN(20)
			orders[i] = Order{
				Item: "a", Quantity: 1 + random.IntN(2),
				State:     []State{Held, Paid, Waiting, Expired, Cancelled, Rejected}[random.IntN(6)],
				CreatedAt: newTimestamp(createdSecond), UpdatedAt: newTimestamp(createdSecond + random.IntN(8)),
			}
		}
		computeDemand := func(timestamp time.Time) (units int) {
			for _, order := range orders {
				isActive := order.State.IsOpen() || order.State == Paid || order.UpdatedAt.After(timestamp)
				if order.State != Rejected && !order.CreatedAt.After(timestamp) && isActive {
					units += order.Quantity
				}
			}
			return units
		}
		total, builder := 0, buildReport(item, orders)
		quota := builder.Inventory.FindQuota("a")
		for _, release := range builder.ListReleases(quota) {
			total += release.Units
			var expected time.Time
			end := newTimestamp(30)
			for timestamp := release.At; expected.IsZero() && quota.CountReleasedAt(timestamp) == total &&
				timestamp.Before(end); {
				if computeDemand(timestamp) >= total {
					expected = timestamp
				}
				timestamp = timestamp.Add(time.Second)
			}
			if !release.ExhaustedAt.Equal(expected) {
				t.Fatalf("%+v was exhausted at %v\nitem %+v\norders %+v", release, expected, item, orders)
			}
		}
		if total != quota.CountTotalStock() {
			t.Fatalf("the releases of %+v add up to %d", item, total)
		}
	}
}

func TestReportMeasuresLatencyFromHoldAndSumsRevenueWithoutOverflow(t *testing.T) {
	item := Item{ID: "a", Stock: new(100 * MaxLimitPerBuyer)}
	orders := slices.Repeat([]Order{{
		Item: "a", Quantity: MaxLimitPerBuyer, State: Paid, Total: MaxPrice * MaxLimitPerBuyer,
		CreatedAt: newTimestamp(2), HeldAt: newTimestamp(40), UpdatedAt: newTimestamp(47),
	}}, 100)
	builder := buildReport(item, orders)
	duration, isSoldOut := builder.GetTimeToSellOut()
	actual := fmt.Sprint(builder.FormatRevenue("a"), " ", builder.ListPaymentLatenciesMillis()[99], duration, isSoldOut,
		builder.GetFullyPaidTime(builder.Inventory.FindQuota("a")).Equal(newTimestamp(47)))
	if expected := "100000000000000000.00 7000 2s true true"; actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
	if builder.IsBalanced("a") {
		t.Error("IsBalanced is true although Sale.Counts is empty")
	}
}

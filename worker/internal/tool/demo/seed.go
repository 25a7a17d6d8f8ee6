package demo

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
)

const (
	saleID           = "demo"
	conventionSaleID = "demo-convention"
	presaleID        = "members"
	couponCode       = "LAUNCH10"

	openingDelay    = 20 * time.Second
	presaleDuration = 10 * time.Minute
	secondWaveDelay = 30 * time.Minute
	// saleDuration counts from the latest start, so that a demo that is restarted next month still sells.
	saleDuration = 7 * 24 * time.Hour
)

// SeedSales creates the demo's sales, and returns the URL of the sneaker sale's page.
func SeedSales(ctx context.Context, config Config) (pageURL string, err error) {
	now := time.Now().Truncate(time.Second)
	if err := config.seedSale(ctx, conventionSaleID, newConvention(now), ""); err != nil {
		return "", err
	}
	if err := config.seedSale(ctx, saleID, newSale(now.Add(openingDelay)), config.PublicURL+"/sneaker.svg"); err != nil {
		return "", err
	}
	return config.getSalePageURL(saleID), nil
}

// GetConventionPageURL returns the URL of the page of the demo's second sale.
func (c Config) GetConventionPageURL() string { return c.getSalePageURL(conventionSaleID) }

// seedSale creates a sale from doc. An existing sale keeps its opening time, stock and orders, and gets the shop's
// current URLs.
func (c Config) seedSale(ctx context.Context, id string, doc *sale.Document, imageURL string) error {
	adminClient := adminapi.New(c.AdminURL, c.AdminToken)
	existingSale, err := adminClient.GetSale(ctx, id)
	if err == nil {
		doc = existingSale.ToDocument()
	} else if !adminapi.HasStatus(err, http.StatusNotFound) {
		return fmt.Errorf("read the demo sale %q: %w", id, err)
	}
	doc.ImageURL, doc.LoginURL, doc.CheckoutURL = imageURL, c.PublicURL+"/login", c.PublicURL+"/checkout"
	doc.ClosesAt = time.Now().Add(saleDuration).Truncate(time.Hour)
	if _, _, err := adminClient.PutSale(ctx, id, doc); err != nil {
		return fmt.Errorf("write the demo sale %q: %w", id, err)
	}
	coupon := sale.CouponTerms{Code: couponCode, PercentOff: "10", Uses: 100}
	if _, err := adminClient.PutCoupon(ctx, id, coupon); err != nil {
		return fmt.Errorf("write the coupon of the demo sale %q: %w", id, err)
	}
	return nil
}

// newConvention returns the sale of docs/examples/convention.yaml, with little enough stock to sell out by hand.
func newConvention(presaleOpensAt time.Time) *sale.Document {
	doc := sale.NewDocument()
	doc.Title = "Harbour Comic Convention"
	doc.Description = "Two days of artists, panels and cosplay. A weekend pass takes a seat on each day, " +
		"and the T-shirt needs a weekend or VIP pass.\n\n" +
		"This is a demo: sign in as a member to buy in the presale. The code " + couponCode + " takes 10% off."
	doc.OpensAt, doc.Currency, doc.HoldSeconds = presaleOpensAt.Add(presaleDuration), "USD", 300
	doc.LimitPerBuyer, doc.MaxLineItems = 4, sale.MaxLineItems
	doc.WaitingList, doc.WaitingListAfterSellOut = true, true
	doc.Presales = []sale.Presale{{ID: presaleID, OpensAt: presaleOpensAt, MaxUnits: 12}}
	doc.Quotas = []sale.Quota{
		{ID: "sat", Name: "Saturday", Stock: 20, Waves: []sale.Wave{{At: doc.OpensAt.Add(secondWaveDelay), Stock: 5}}},
		{ID: "sun", Name: "Sunday", Stock: 25},
	}
	bothDays := []string{"sat", "sun"}
	doc.Items = []sale.Item{
		{ID: "sat-pass", Name: "Saturday pass", Price: "60.00", Quotas: []string{"sat"}},
		{ID: "sun-pass", Name: "Sunday pass", Price: "60.00", Quotas: []string{"sun"}},
		{ID: "weekend", Name: "Weekend pass", Price: "100.00", Quotas: bothDays},
		{ID: "vip", Name: "VIP weekend", Price: "250.00", Quotas: bothDays, Stock: new(4), LimitPerBuyer: 2},
		{ID: "shirt", Name: "T-shirt", Price: "20.00", Stock: new(6), Requires: []string{"weekend", "vip"}, LimitPerBuyer: 3},
	}
	return &doc
}

func newSale(opensAt time.Time) *sale.Document {
	doc := sale.NewDocument()
	doc.Title = "Trail Runner 2 “Ember”"
	doc.Description = "A light shoe for rough ground, with a ripstop upper and a 6 mm drop. " +
		"One hundred pairs, in two releases.\n\n" +
		"This is a demo: any phone number signs in, and no money moves. The code " + couponCode + " takes 10% off."
	doc.OpensAt, doc.Currency, doc.LimitPerBuyer, doc.HoldSeconds = opensAt, "EUR", 2, 300
	for size := 40; size <= 44; size++ {
		doc.Items = append(doc.Items, sale.Item{
			ID: fmt.Sprint("eu", size), Name: fmt.Sprint("EU ", size), Price: "129.00",
			Stock: new(16), Waves: []sale.Wave{{At: opensAt.Add(secondWaveDelay), Stock: 4}},
		})
	}
	return &doc
}

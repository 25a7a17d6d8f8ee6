package intake

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/batch"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/service/page"
)

// readTimeout limits a MySQL query for which an edge is waiting.
const readTimeout = 2 * time.Second

// staticFile is a page or an asset that edges serve from memory.
type staticFile struct {
	Path        string `json:"path"`
	ContentType string `json:"content_type"`
	ETag        string `json:"etag"`
	Body        []byte `json:"body"`
	Gzip        []byte `json:"gzip"`
}

func newStaticFile(file page.File) staticFile {
	return staticFile{
		Path:        file.Path,
		ContentType: file.ContentType,
		// The ETag is weak, because the plain and the gzip encoding share it.
		ETag: `W/"` + computeDigest(file.Body) + `"`,
		Body: file.Body,
		Gzip: fasthttp.AppendGzipBytesLevel(nil, file.Body, fasthttp.CompressBestCompression),
	}
}

func computeDigest(dataBytes []byte) string {
	digest := sha256.Sum256(dataBytes)
	return fmt.Sprintf("%x", digest[:8])
}

// catalog lists the sales. An edge fetches those whose revision it does not have.
type catalog struct {
	// Build is a digest of the assets and the page options. When it changes, an edge fetches every sale again.
	Build     string           `json:"build"`
	Revisions map[string]int64 `json:"revisions"`
}

type revisionList struct {
	revisions map[string]int64
	tag       string
	err       error
}

// catalogSale is the part of a sale that an edge caches, and can use without Redis.
type catalogSale struct {
	ID             string   `json:"id"`
	Revision       int64    `json:"revision"`
	Archived       bool     `json:"archived"`
	Items          []string `json:"items"`
	Currency       string   `json:"currency"`
	CheckoutPrefix string   `json:"checkout_before"`
	CheckoutSuffix string   `json:"checkout_after"`
	Captcha        bool     `json:"captcha"`
	InviteOnly     bool     `json:"invite_only"`
	OpensAtMillis  int64    `json:"opens_ms"`
	HasDraw        bool     `json:"has_draw"`
	LimitPerBuyer  int      `json:"limit_per_buyer"`
	MaxLineItems   int      `json:"max_line_items"`
	Presales       []string `json:"presales"`
	// ItemRules omits the items that have no rule of their own.
	ItemRules map[string]itemRules `json:"item_rules"`
	// RankedCount is the number of entries that the draw has ranked. A sequence number up to it is a rank.
	RankedCount int64      `json:"ranked"`
	Page        staticFile `json:"page"`
	Policy      string     `json:"policy"`
}

// itemRules is what an edge needs to validate a line item, and to explain its rejection.
type itemRules struct {
	MinQuantity int `json:"min_quantity"`
	// LimitPerBuyer is zero if only the sale's limit applies.
	LimitPerBuyer int      `json:"limit_per_buyer,omitempty"`
	Requires      []string `json:"requires,omitempty"`
}

func collectItemRules(currentSale *sale.Sale) map[string]itemRules {
	rulesByItem := map[string]itemRules{}
	for _, item := range currentSale.Items {
		rules := itemRules{MinQuantity: max(1, item.MinQuantity), Requires: item.Requires}
		if item.LimitPerBuyer > 0 || item.IsAddOn() {
			rules.LimitPerBuyer = currentSale.GetItemLimit(&item)
		}
		if rules.MinQuantity > 1 || rules.LimitPerBuyer > 0 {
			rulesByItem[item.ID] = rules
		}
	}
	return rulesByItem
}

func listPresaleIDs(currentSale *sale.Sale) []string {
	ids := make([]string, len(currentSale.Presales))
	for i, presale := range currentSale.Presales {
		ids[i] = presale.ID
	}
	return ids
}

func (in *intake) registerCatalogRoutes(routes *router.Router) {
	var assets []staticFile
	hashInput := page.BuildContentSecurityPolicy(in.Page) + in.Page.AssetBaseURL
	for _, asset := range page.ListAssets() {
		assets, hashInput = append(assets, newStaticFile(asset)), hashInput+asset.Path
	}
	build := computeDigest([]byte(hashInput))
	// Concurrent requests share one query, so at most one runs at a time.
	queryGroup := batch.NewGroup(1<<20, func(*revisionList) int { return 1 }, in.loadRevisions)

	routes.GET("/v1/catalog", httpserver.AdaptHandler(func(ctx context.Context, c *fasthttp.RequestCtx) error {
		result := &revisionList{}
		if err := queryGroup.SubmitJob(ctx, "", result); err != nil {
			return err
		}
		if result.err != nil {
			return result.err
		}
		if tag := build + result.tag; string(c.QueryArgs().Peek("unless")) == tag {
			c.SetStatusCode(fasthttp.StatusNoContent)
		} else {
			httpserver.WriteJSON(c, fasthttp.StatusOK, struct {
				catalog
				Tag string `json:"tag"`
			}{catalog{build, result.revisions}, tag})
		}
		return nil
	}))
	routes.GET("/v1/assets", func(c *fasthttp.RequestCtx) { httpserver.WriteJSON(c, fasthttp.StatusOK, assets) })
	routes.GET("/v1/sales/{sale}", httpserver.AdaptHandler(in.getCatalogSale))
}

func (in *intake) loadRevisions(_ string, waiters []*revisionList) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	sales, err := in.Database.Sales.ListSales(ctx)
	result := revisionList{revisions: make(map[string]int64, len(sales)), err: err}
	for _, summary := range sales {
		result.revisions[summary.ID] = summary.Revision
	}
	var hashInput []byte
	for _, id := range slices.Sorted(maps.Keys(result.revisions)) {
		hashInput = fmt.Appendln(hashInput, id, result.revisions[id])
	}
	result.tag = computeDigest(hashInput)
	for _, waiter := range waiters {
		*waiter = result
	}
}

func (in *intake) getCatalogSale(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	currentSale, err := in.Database.Sales.GetSale(ctx, getSaleID(httpCtx))
	if err != nil {
		return err
	}
	renderedPage, err := page.RenderPage(currentSale, in.Page)
	if err != nil {
		return err
	}
	checkoutPrefix, checkoutSuffix := currentSale.SplitCheckoutURL()
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, catalogSale{
		ID:             currentSale.ID,
		Revision:       currentSale.Revision,
		Archived:       currentSale.Archived,
		Items:          currentSale.ListItemIDs(),
		Currency:       string(currentSale.Currency),
		CheckoutPrefix: checkoutPrefix,
		CheckoutSuffix: checkoutSuffix,
		Captcha:        currentSale.Captcha,
		InviteOnly:     currentSale.InviteOnly,
		OpensAtMillis:  currentSale.OpensAt.UnixMilli(),
		HasDraw:        !currentSale.DrawAt.IsZero(),
		LimitPerBuyer:  currentSale.LimitPerBuyer,
		MaxLineItems:   currentSale.GetMaxLineItems(),
		Presales:       listPresaleIDs(currentSale),
		ItemRules:      collectItemRules(currentSale),
		RankedCount:    currentSale.CountRankedEntries(),
		Page:           newStaticFile(renderedPage),
		Policy:         page.BuildContentSecurityPolicy(in.Page),
	})
	return nil
}

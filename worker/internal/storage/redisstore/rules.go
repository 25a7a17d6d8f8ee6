package redisstore

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/wire"
)

// saleRules is one revision of a sale, as lua/redis/lib/sale.lua reads it.
type saleRules struct {
	Rules     map[string]any                       `json:"rules"`
	Public    wire.StaticStatus                    `json:"public"`
	ItemIDs   []string                             `json:"item_ids"`
	Items     map[string]itemRules                 `json:"items"`
	QuotaKeys []sale.QuotaKey                      `json:"quota_keys"`
	Quotas    map[sale.QuotaKey][]wire.ReleaseStep `json:"quotas"`
	// Digest is the hash of the other fields. A restored ledger reuses revisions, so equal revisions do not imply
	// equal rules.
	Digest string `json:"digest"`
}

// itemRules is the type Item of lua/redis/lib/inventory.lua.
type itemRules struct {
	ID string `json:"id"`
	// Price is a string, because cjson encodes numbers with only 14 digits.
	Price    string          `json:"price"`
	Quotas   []sale.QuotaKey `json:"quotas"`
	Limit    int             `json:"limit"`
	Requires []string        `json:"requires,omitempty"`
}

func buildRules(currentSale *sale.Sale) (*saleRules, error) {
	rules := &saleRules{
		Rules:   wire.NewPurchaseRules(currentSale),
		Public:  wire.NewStaticStatus(currentSale),
		ItemIDs: currentSale.ListItemIDs(),
		Items:   map[string]itemRules{},
		Quotas:  wire.GetQuotaSteps(currentSale),
	}
	rules.QuotaKeys = slices.Sorted(maps.Keys(rules.Quotas))
	for i := range currentSale.Items {
		item := &currentSale.Items[i]
		price, err := currentSale.Currency.ParseAmount(item.Price)
		if err != nil {
			return nil, err
		}
		rules.Items[item.ID] = itemRules{
			ID: item.ID, Price: strconv.FormatInt(price, 10), Quotas: item.ListQuotaKeys(),
			Limit: currentSale.GetItemLimit(item), Requires: item.Requires,
		}
	}
	encodedJSON, err := json.Marshal(rules)
	rules.Digest = fmt.Sprintf("%.8x", sha256.Sum256(encodedJSON))
	return rules, err
}

// MatchesRules reports whether the last projected rules equal those of currentSale.
func (counters *SaleCounters) MatchesRules(currentSale *sale.Sale) bool {
	rules, err := buildRules(currentSale)
	return err == nil && rules.Digest == counters.Digest
}

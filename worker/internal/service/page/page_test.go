package page

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"seckill/worker/internal/domain/sale"
)

func newTestSale() *sale.Sale {
	doc := sale.NewDocument()
	doc.Title, doc.Currency = "Trail Runner 2", "EUR"
	doc.Items = []sale.Item{{ID: "eu42", Name: "EU 42", Price: "129", Stock: new(987654)}}
	return &sale.Sale{ID: "drop", Revision: 1, Document: &doc}
}

func newTestCartSale() *sale.Sale {
	s := newTestSale()
	s.MaxLineItems = 10
	s.Quotas = []sale.Quota{{ID: "day", Stock: 987654}}
	s.Presales = []sale.Presale{{ID: "members", MaxUnits: 987654}}
	s.Items = append(s.Items, sale.Item{
		ID: "socks", Name: "Socks", Price: "9", Quotas: []string{"day"},
		LimitPerBuyer: 3, MinQuantity: 2, Requires: []string{"eu42"},
	})
	return s
}

func TestCompressedPageAndAssetsAreUnder30kB(t *testing.T) {
	checkCompressedSize(t, newTestSale(), 30_000)
}

func TestCompressedCartPageAndAssetsAreUnder34kB(t *testing.T) {
	checkCompressedSize(t, newTestCartSale(), 34_000)
}

// checkCompressedSize measures the page and the assets that it references.
func checkCompressedSize(t *testing.T, s *sale.Sale, maxBytes int) {
	t.Helper()
	index, err := RenderPage(s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	assets := slices.DeleteFunc(ListAssets(), func(asset File) bool {
		return !bytes.Contains(index.Body, []byte(asset.Path))
	})
	if len(assets) != 2 {
		t.Fatalf("the page references %d of the listed assets, expected a script and a style sheet", len(assets))
	}
	var compressed bytes.Buffer
	for _, file := range append(assets, index) {
		// BestSpeed is level 1, nginx's default gzip_comp_level.
		gzipWriter, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
		if _, err := gzipWriter.Write(file.Body); err != nil {
			t.Fatal(err)
		}
		gzipWriter.Close()
	}
	t.Logf("%d bytes", compressed.Len())
	if compressed.Len() >= maxBytes {
		t.Errorf("compressed size is %d bytes, expected less than %d", compressed.Len(), maxBytes)
	}
}

func TestPageOmitsStockQuantities(t *testing.T) {
	index, err := RenderPage(newTestSale(), Options{})
	if err != nil || bytes.Contains(index.Body, []byte("987654")) || !bytes.Contains(index.Body, []byte(`"129.00"`)) {
		t.Fatalf("expected price 129.00 and no stock quantity, got error %v and page:\n%s", err, index.Body)
	}
}

func TestCartPageHasItemRulesAndOmitsQuotaAndPresaleQuantities(t *testing.T) {
	index, err := RenderPage(newTestCartSale(), Options{})
	const expected = `"limit_per_buyer":3,"min_quantity":2,"requires":["eu42"]`
	if err != nil || bytes.Contains(index.Body, []byte("987654")) || !bytes.Contains(index.Body, []byte(expected)) {
		t.Fatalf("expected %s and no stock quantity, got error %v and page:\n%s", expected, err, index.Body)
	}
}

func TestWriteSiteWritesEveryReferencedAsset(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "directory")
	if _, err := WriteSite(dir, newTestSale(), Options{APIBaseURL: "https://edge.example/"}); err != nil {
		t.Fatal(err)
	}
	index, _ := os.ReadFile(filepath.Join(dir, "index.html"))
	links := regexp.MustCompile(`(?:src|href)="([^":]+)"`).FindAllSubmatch(index, -1)
	if len(links) != 2 || !bytes.Contains(index, []byte("connect-src https://edge.example;")) {
		t.Fatalf("expected one link per asset and a connect-src for APIBaseURL, got:\n%s", index)
	}
	for _, link := range links {
		if _, err := os.Stat(filepath.Join(dir, string(link[1]))); err != nil {
			t.Error(err)
		}
	}
}

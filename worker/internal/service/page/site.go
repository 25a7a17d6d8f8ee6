package page

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"seckill/worker/internal/domain/sale"
)

// WriteSite writes a sale's page to dir as index.html, and its assets to dir/assets, and returns the written
// paths. It does not delete older assets, because cached pages still reference them.
func WriteSite(dir string, currentSale *sale.Sale, options Options) ([]string, error) {
	// A relative URL lets dir be served under any path prefix.
	options.AssetBaseURL = cmp.Or(options.AssetBaseURL, strings.TrimPrefix(assetDirectory, "/"))
	index, err := RenderPage(currentSale, options)
	if err != nil {
		return nil, err
	}
	index.Path = "index.html"
	var writtenPaths []string
	// index.html is written last, so that it never references a missing asset.
	for _, file := range append(selectAssets(currentSale.Document).listFiles(), index) {
		path := filepath.Join(dir, filepath.FromSlash(file.Path))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, file.Body, 0o644); err != nil {
			return nil, err
		}
		writtenPaths = append(writtenPaths, path)
	}
	return writtenPaths, nil
}

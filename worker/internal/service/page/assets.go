package page

import (
	"crypto/sha256"
	"fmt"
	"path"
	"sync"

	"seckill/static"
	"seckill/worker/internal/domain/sale"
)

const assetDirectory = "/assets"

// pageAssets holds the files that one page references.
type pageAssets struct{ script, styleSheet File }

// ListAssets returns every script and style sheet that a sale page can reference. Their paths contain a content hash,
// so they can be cached indefinitely.
func ListAssets() []File { return append(getPlainAssets().listFiles(), getCartAssets().listFiles()...) }

var (
	getPlainAssets = sync.OnceValue(func() pageAssets { return mustBuildAssets("sale/main.js", "sale/sale.css") })
	getCartAssets  = sync.OnceValue(func() pageAssets { return mustBuildAssets("sale/cart-main.js", "sale/cart.css") })
)

// needsCartViews reports whether a buyer can select several items, as a cart or as a draw's ranked choices.
func needsCartViews(doc *sale.Document) bool {
	return doc.GetMaxLineItems() > 1 || !doc.DrawAt.IsZero() && len(doc.Items) > 1
}

func selectAssets(doc *sale.Document) pageAssets {
	if needsCartViews(doc) {
		return getCartAssets()
	}
	return getPlainAssets()
}

func (a pageAssets) listFiles() []File { return []File{a.script, a.styleSheet} }

func mustBuildAssets(scriptPath, styleSheetPath string) pageAssets {
	return pageAssets{
		script:     mustBuildAsset(scriptPath, "text/javascript; charset=utf-8"),
		styleSheet: mustBuildAsset(styleSheetPath, "text/css; charset=utf-8"),
	}
}

func mustBuildAsset(entryPath, contentType string) File {
	body, err := buildBundle(static.Sale, entryPath)
	if err != nil {
		panic(err) // The sources are embedded, so an error is a build defect.
	}
	contentHash := sha256.Sum256(body)
	return File{
		Path:        fmt.Sprintf("%s/sale.%x%s", assetDirectory, contentHash[:6], path.Ext(entryPath)),
		ContentType: contentType,
		Body:        body,
	}
}

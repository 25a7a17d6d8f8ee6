// Package page renders a sale's static HTML page, and bundles its script and style sheet.
package page

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"seckill/static"
	"seckill/worker/internal/domain/sale"
)

// File is a static file with its URL path.
type File struct {
	Path        string
	ContentType string
	Body        []byte
}

// Options holds the base URLs that a rendered page uses.
type Options struct {
	// AssetBaseURL is the URL prefix of the files from ListAssets. The default is "/assets".
	AssetBaseURL string
	// APIBaseURL is the edge's base URL. The default is the page's own origin.
	APIBaseURL string
}

var indentationPattern = regexp.MustCompile(`\n\s+`)

var getTemplate = sync.OnceValue(func() *template.Template {
	source, err := static.Sale.ReadFile("sale/page.html")
	if err != nil {
		panic(err) // The file is embedded, so an error is a build defect.
	}
	return template.Must(template.New("page").Parse(indentationPattern.ReplaceAllString(string(source), "\n")))
})

// RenderPage returns a sale's page, which depends only on its id, revision and document.
func RenderPage(currentSale *sale.Sale, options Options) (File, error) {
	pageData, err := newSaleData(currentSale)
	if err != nil {
		return File{}, fmt.Errorf("render page of sale %s: %w", currentSale.ID, err)
	}
	assets := selectAssets(currentSale.Document)
	var body bytes.Buffer
	err = getTemplate().Execute(&body, map[string]any{
		"Sale":   pageData,
		"API":    strings.TrimRight(options.APIBaseURL, "/"),
		"Script": options.buildAssetURL(assets.script),
		"Styles": options.buildAssetURL(assets.styleSheet),
		"Policy": buildDocumentPolicy(options),
	})
	if err != nil {
		return File{}, fmt.Errorf("render page of sale %s: %w", currentSale.ID, err)
	}
	return File{Path: "/s/" + currentSale.ID, ContentType: "text/html; charset=utf-8", Body: body.Bytes()}, nil
}

func (o Options) buildAssetURL(asset File) string {
	return strings.TrimRight(cmp.Or(o.AssetBaseURL, assetDirectory), "/") + "/" + path.Base(asset.Path)
}

// BuildContentSecurityPolicy returns the Content-Security-Policy header for pages rendered with these options.
func BuildContentSecurityPolicy(options Options) string {
	return buildDocumentPolicy(options) + "; frame-ancestors 'none'"
}

// buildDocumentPolicy returns the directives that are valid in a <meta> element, for hosts that set no CSP header.
func buildDocumentPolicy(options Options) string {
	return fmt.Sprintf("default-src 'none'; script-src %[1]s; style-src %[1]s; connect-src %[2]s; "+
		"img-src * data: blob:; media-src blob:; base-uri 'none'; form-action 'none'",
		getPolicySource(options.AssetBaseURL), getPolicySource(options.APIBaseURL))
}

func getPolicySource(baseURL string) string {
	parsedURL, err := url.Parse(baseURL)
	if err != nil || parsedURL.Host == "" {
		return "'self'"
	}
	return strings.TrimPrefix(parsedURL.Scheme+"://"+parsedURL.Host, "://")
}

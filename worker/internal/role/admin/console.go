package admin

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/valyala/fasthttp"

	"seckill/static"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/service/page"
)

const (
	consolePath = "/console/"
	// previewAssetsDirectory is the directory under consolePath that serves the sale page's assets.
	previewAssetsDirectory = "assets"

	consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; frame-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
	// The sandbox directive denies the previewed page access to the admin token. image_url may be on any host.
	previewPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src * data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'self'; sandbox allow-scripts"
)

var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// withConsole serves the console's files without authentication, since they contain no secrets. Other requests go
// to next.
func withConsole(nextHandler fasthttp.RequestHandler) fasthttp.RequestHandler {
	files := newConsoleHandlers()
	return func(httpCtx *fasthttp.RequestCtx) {
		requestPath := string(httpCtx.URI().PathOriginal())
		name, isConsolePath := strings.CutPrefix(requestPath, consolePath)
		switch {
		case !httpCtx.IsGet() && !httpCtx.IsHead():
			nextHandler(httpCtx)
		case requestPath == "/" || requestPath+"/" == consolePath:
			// A relative Location also works behind a proxy that adds a path prefix.
			httpCtx.Response.Header.Set("Location", consolePath[1:])
			httpCtx.SetStatusCode(fasthttp.StatusFound)
		case !isConsolePath:
			nextHandler(httpCtx)
		case files[name] == nil:
			httpserver.WriteProblem(httpCtx, "not_found", "the console has no such file")
		default:
			files[name](httpCtx)
		}
	}
}

func newConsoleHandlers() map[string]fasthttp.RequestHandler {
	files := map[string]fasthttp.RequestHandler{}
	err := fs.WalkDir(static.Console, "console", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		body, err := static.Console.ReadFile(name)
		files[strings.TrimPrefix(name, "console/")] = newFileHandler(name, body)
		return err
	})
	if err != nil {
		panic(err) // The files are embedded, so an error is a build defect.
	}
	for _, asset := range page.ListAssets() {
		files[previewAssetsDirectory+"/"+path.Base(asset.Path)] = newFileHandler(asset.Path, asset.Body)
	}
	files[""] = files["index.html"]
	return files
}

func newFileHandler(name string, body []byte) fasthttp.RequestHandler {
	etag, policy := fmt.Sprintf(`"%.8x"`, sha256.Sum256(body)), consolePolicy
	if path.Base(name) == "preview.html" {
		policy = previewPolicy
	}
	return func(httpCtx *fasthttp.RequestCtx) {
		httpCtx.SetContentType(contentTypes[path.Ext(name)])
		httpCtx.Response.Header.Set("Content-Security-Policy", policy)
		httpCtx.Response.Header.Set("X-Content-Type-Options", "nosniff")
		httpCtx.Response.Header.Set("Referrer-Policy", "no-referrer")
		httpCtx.Response.Header.Set("Cache-Control", "no-cache")
		httpCtx.Response.Header.Set("ETag", etag)
		if string(httpCtx.Request.Header.Peek("If-None-Match")) == etag {
			httpCtx.SetStatusCode(fasthttp.StatusNotModified)
		} else {
			httpCtx.SetBody(body)
		}
	}
}

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// disabledChromiumFeatures extends chromedp's default list. Without the additions, each tab starts extra renderer
// processes for the browser's own UI, which more than triples Chromium's CPU time.
const disabledChromiumFeatures = "Translate,BlinkGenPropertyTrees,SpareRendererForSitePerProcess," +
	"WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI"

// browser is one Chromium instance, which runs until the test ends.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	executablePath, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(executablePath), chromedp.DisableGPU, chromedp.WindowSize(1280, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("accept-lang", "en-US"),
		chromedp.Flag("disable-features", disabledChromiumFeatures),
		// Chromium cannot run its sandbox as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stopAllocator)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	must(t, chromedp.Do(ctx))
	return &browser{t, ctx}
}

// tab is a page in a separate browser context: it shares no cookies or storage with other tabs.
type tab struct {
	t   *testing.T
	ctx context.Context
	// firefox is nil in a Chromium tab, and ctx is nil in a Firefox tab.
	firefox *firefoxTab
}

// openTab loads pageURL in a new tab. scripts run in each document before the document's own scripts.
// An uncaught exception or a Content Security Policy violation fails the test.
func (b *browser) openTab(pageURL string, scripts ...string) *tab {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	messages, consoleDoneSignal := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(consoleDoneSignal)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || strings.Contains(message.Text, "Content Security Policy") {
				b.t.Errorf("browser console error: %s", message)
			}
		}
	}()
	b.t.Cleanup(func() {
		closeTab()
		<-consoleDoneSignal
	})
	for _, script := range scripts {
		parameters := page.AddScriptToEvaluateOnNewDocumentParams{Source: script}
		_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, parameters)
		must(b.t, err)
	}
	newTab := &tab{t: b.t, ctx: ctx}
	newTab.runActions(chromedp.Navigate(pageURL))
	return newTab
}

// getPageURL returns the URL of a sale's page with a token for buyer, as in the redirect from the shop's login.
func (c *client) getPageURL(saleID, buyer string) string {
	return c.url + "/s/" + saleID + "#token=" + c.signToken(buyer)
}

func (p *tab) runActions(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, waitTimeout)
	defer cancel()
	must(p.t, chromedp.Do(ctx, actions...))
}

func (p *tab) evaluateScript(expression string) (string, error) {
	if p.firefox != nil {
		return p.firefox.callMethod("evaluate", expression)
	}
	ctx, cancel := context.WithTimeout(p.ctx, waitTimeout)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// mustEvaluate returns the value of a JavaScript expression as a string.
func (p *tab) mustEvaluate(expression string) string {
	p.t.Helper()
	text, err := p.evaluateScript(expression)
	must(p.t, err)
	return text
}

// maxBrowserPollDelay limits the delay that waitForValue adds to pollInterval.
const maxBrowserPollDelay = 100 * time.Millisecond

// valueMismatchError reads the page's text only in Error, so that a failed poll costs one evaluation instead of two.
type valueMismatchError struct {
	tab                          *tab
	expression, expected, actual string
}

func (e valueMismatchError) Error() string {
	pageText, _ := e.tab.evaluateScript("document.body.innerText")
	return fmt.Sprintf("expected %q in %s, got %q; page text:\n%s", e.expected, e.expression, e.actual, pageText)
}

// waitForValue waits until the string value of a JavaScript expression contains expected.
// The poll rate decreases during the wait, because each poll costs CPU time in three processes.
func (p *tab) waitForValue(expression, expected string) {
	p.t.Helper()
	startedAt := time.Now()
	waitUntil(p.t, func() error {
		time.Sleep(min(time.Since(startedAt)/10, maxBrowserPollDelay))
		actual, err := p.evaluateScript(expression)
		if err == nil && !strings.Contains(actual, expected) {
			return valueMismatchError{p, expression, expected, actual}
		}
		return err
	})
}

// waitForText waits until the element is visible and contains expectedText. "shown: " matches any visible element,
// and "not shown" matches a hidden or missing one.
func (p *tab) waitForText(selector, expectedText string) {
	p.t.Helper()
	const readText = `(element => element?.checkVisibility() ? "shown: " + element.innerText : "not shown")`
	p.waitForValue(fmt.Sprintf("%s(document.querySelector(%q))", readText, selector), expectedText)
}

// clickElement waits until the element is visible and enabled, and clicks it with the mouse.
func (p *tab) clickElement(selector string) {
	p.t.Helper()
	p.waitForText(selector+":not(:disabled)", "shown: ")
	p.runInEitherBrowser(chromedp.Click(chromedp.CSS(selector)), "click", selector)
}

// saveScreenshot writes NAME.png to the directory in the environment variable SCREENSHOTS, if that is set.
func (p *tab) saveScreenshot(name string) {
	p.t.Helper()
	if directory := os.Getenv("SCREENSHOTS"); directory != "" {
		image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(directory, name+".png"), image, 0o644))
	}
}

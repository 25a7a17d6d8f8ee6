package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
)

// firefox is one Firefox process, driven by firefox/driver.mjs. It is not safe for concurrent use.
type firefox struct {
	requests  *json.Encoder
	responses *json.Decoder
	tabCount  int
}

func startFirefox(t *testing.T) *firefox {
	t.Helper()
	executablePath, err := exec.LookPath("firefox-esr")
	must(t, err)
	timeoutMillis := strconv.FormatInt(2*waitTimeout.Milliseconds(), 10)
	driver := exec.Command("node", "firefox/driver.mjs", executablePath, timeoutMillis)
	driver.Stderr = os.Stderr
	stdin, err := driver.StdinPipe()
	must(t, err)
	stdout, err := driver.StdoutPipe()
	must(t, err)
	must(t, driver.Start())
	t.Cleanup(func() { must(t, errors.Join(stdin.Close(), driver.Wait())) })
	return &firefox{requests: json.NewEncoder(stdin), responses: json.NewDecoder(stdout)}
}

// openTab is browser.openTab for Firefox. The tab supports every method except those that take chromedp actions.
func (f *firefox) openTab(t *testing.T, pageURL string, scripts ...string) *tab {
	t.Helper()
	f.tabCount++
	newTab := &tab{t: t, firefox: &firefoxTab{f, f.tabCount}}
	newTab.callFirefox("open", scripts)
	t.Cleanup(func() {
		if exceptions := newTab.callFirefox("close"); exceptions != "" {
			t.Errorf("uncaught exceptions in Firefox: %s", exceptions)
		}
	})
	newTab.navigateTo(pageURL)
	return newTab
}

type firefoxTab struct {
	browser *firefox
	id      int
}

func (f *firefoxTab) callMethod(method string, args ...any) (string, error) {
	if err := f.browser.requests.Encode(object{"tab": f.id, "method": method, "args": args}); err != nil {
		return "", fmt.Errorf("write to the Firefox driver: %w", err)
	}
	var response struct {
		Result string `json:"result"`
		Error  string `json:"error"`
	}
	if err := f.browser.responses.Decode(&response); err != nil {
		return "", fmt.Errorf("read from the Firefox driver: %w", err)
	}
	if response.Error != "" {
		return "", fmt.Errorf("%s in Firefox: %s", method, response.Error)
	}
	return response.Result, nil
}

func (p *tab) callFirefox(method string, args ...any) string {
	p.t.Helper()
	result, err := p.firefox.callMethod(method, args...)
	must(p.t, err)
	return result
}

// runInEitherBrowser runs a method of the Firefox driver in a Firefox tab, and the equivalent action in a Chromium tab.
func (p *tab) runInEitherBrowser(action chromedp.Action[chromedp.Void], method string, args ...any) {
	p.t.Helper()
	if p.firefox != nil {
		p.callFirefox(method, args...)
		return
	}
	p.runActions(action)
}

func (p *tab) navigateTo(pageURL string) {
	p.t.Helper()
	p.runInEitherBrowser(chromedp.Navigate(pageURL), "navigate", pageURL)
}

func (p *tab) reloadPage() {
	p.t.Helper()
	p.runInEitherBrowser(chromedp.Reload(), "reload")
}

func (p *tab) resizeViewport(width, height int64) {
	p.t.Helper()
	p.runInEitherBrowser(chromedp.EmulateViewport(width, height), "resize", width, height)
}

func (p *tab) clickAt(x, y float64) {
	p.t.Helper()
	p.runInEitherBrowser(chromedp.MouseClickXY(x, y), "clickAt", x, y)
}

func (p *tab) typeText(selector, text string) {
	p.t.Helper()
	p.runInEitherBrowser(chromedp.SendKeys(chromedp.CSS(selector), text), "typeText", selector, text)
}

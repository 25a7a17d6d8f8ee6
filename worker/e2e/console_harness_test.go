package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// loadAxe evaluates axe-core, which `make test` installs, unless the current document already has it.
func (p *tab) loadAxe() {
	p.t.Helper()
	if p.mustEvaluate("typeof axe") != "undefined" {
		return
	}
	source, err := os.ReadFile("../../.lint/node_modules/axe-core/axe.min.js")
	if err != nil {
		p.t.Fatalf("%v; run `npm ci` in .lint", err)
	}
	p.mustEvaluate("(() => {" + string(source) + "\n})()")
}

// runAxe fails the test if the current document violates one of axe-core's default accessibility rules.
func (p *tab) runAxe(name string) {
	p.t.Helper()
	p.saveScreenshot(name)
	p.loadAxe()
	p.mustEvaluate(`window.axeResult = "running",
		axe.run({iframes: false, preload: false, resultTypes: ["violations"]}).then(
			({violations}) => violations.map(({id, nodes: [node]}) => id + " in " + node.html + ": " + node.failureSummary),
			error => [error],
		).then(messages => window.axeResult = "done:" + messages.join("\n"))`)
	p.waitForValue("axeResult", "done:")
	if violations := strings.TrimPrefix(p.mustEvaluate("axeResult"), "done:"); violations != "" {
		p.t.Errorf("%s: expected no accessibility violations, got %s", name, violations)
	}
}

func (p *tab) setColorScheme(scheme string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	must(p.t, err)
}

func (p *tab) setTimeZone(zone string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone})
	must(p.t, err)
	p.runActions(chromedp.Reload())
}

// waitForFrameText waits until an element in a sandboxed iframe has exactly expectedText. The parent document cannot
// read the iframe and may replace it at any time, so each poll attaches to the current one.
func (p *tab) waitForFrameText(selector, expectedText string) {
	p.t.Helper()
	waitUntil(p.t, func() error {
		targets, err := chromedp.Targets(p.ctx)
		if err != nil {
			return err
		}
		frameIndex := slices.IndexFunc(targets, func(candidate *target.Info) bool { return candidate.Type == "iframe" })
		if frameIndex < 0 {
			return errors.New("expected an iframe, got none")
		}
		// ctx is cancelled with the tab. Cancelling it earlier would close the tab too.
		ctx, _ := chromedp.NewContext(p.ctx, chromedp.WithTargetID(targets[frameIndex].TargetID))
		expression := fmt.Sprintf("String(document.querySelector(%q)?.innerText)", selector)
		actual, err := chromedp.Run(ctx, chromedp.Evaluate[string](expression))
		if err == nil && actual != expectedText {
			err = fmt.Errorf("expected %q in %s of the iframe, got %q", expectedText, selector, actual)
		}
		return err
	})
}

// setFieldValue sets a field's value to text, and dispatches its input and change events.
func (p *tab) setFieldValue(selector, text string) {
	p.t.Helper()
	p.waitForText(selector, "shown: ")
	p.mustEvaluate(fmt.Sprintf(`(field => {
		field.value = %q;
		for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, {bubbles: true}));
	})(document.querySelector(%q))`, text, selector))
}

func selectByName(name string) string { return "[name='" + name + "']" }

// fillForm sets form fields. fields alternates between names and values.
func (p *tab) fillForm(fields ...string) {
	p.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		p.setFieldValue(selectByName(fields[i]), fields[i+1])
	}
}

// waitForFieldError waits until the validation error of the named field contains text.
func (p *tab) waitForFieldError(name, text string) {
	p.t.Helper()
	p.waitForText(selectByName(name)+"[aria-invalid] + .error", text)
}

const confirmButtonSelector = "dialog[open] .form-foot button:last-child"

// confirmDialog waits for the dialog that contains text, sets fields, submits it, and waits until it closes.
func (p *tab) confirmDialog(text string, fields ...string) {
	p.t.Helper()
	p.waitForText("dialog[open]", text)
	p.fillForm(fields...)
	p.clickElement(confirmButtonSelector)
	p.waitForValue(fmt.Sprintf(`document.querySelector("dialog")?.innerText.includes(%q) ?? false`, text), "false")
}

// followLink clicks the navigation link to route, and waits until its view is rendered.
func (p *tab) followLink(route string) {
	p.t.Helper()
	p.clickElement("nav a[href='" + route + "']")
	p.waitForText("main:not([aria-busy])", "shown: ")
	p.waitForText("nav a[aria-current][href='"+route+"']", "shown: ")
}

// openConsole returns a signed-in console at a route such as "#/system", in the zone Europe/Berlin.
func openConsole(t *testing.T, sys *system, route string) consoleSession {
	t.Helper()
	console := consoleSession{startBrowser(t).openTab(sys.admin.url + "/console/" + route), sys}
	console.setTimeZone("Europe/Berlin")
	console.fillForm("token", sys.settings["SECKILL_ADMIN_TOKEN"], "operator", "Kim")
	console.clickElement("form button")
	console.waitForText(".session", "Kim")
	return console
}

// openRoute navigates without a link, and waits for the route's view.
func (p *tab) openRoute(route string) {
	p.t.Helper()
	p.mustEvaluate(fmt.Sprintf(
		`document.querySelector("h1")?.setAttribute("data-previous", ""), location.hash = %q`, route))
	p.waitForText("main:not([aria-busy]) h1:not([data-previous])", "shown: ")
}

// waitForAbsence waits until no visible element matches selector.
func (p *tab) waitForAbsence(selector string) {
	p.t.Helper()
	p.waitForValue(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility())", selector), "false")
}

// setViewport sets the layout's size in CSS pixels.
func (p *tab) setViewport(width, height int64) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
		Width: width, Height: height, DeviceScaleFactor: 1,
	})
	must(p.t, err)
}

// checkPhoneLayout checks that neither the page nor a row's button exceeds a phone's width, and runs axe.
func (p *tab) checkPhoneLayout(name string) {
	p.t.Helper()
	p.setViewport(360, 740)
	p.waitForValue("innerWidth", "360")
	overflowingElements := p.mustEvaluate(`[document.documentElement.scrollWidth > innerWidth ? "the page" : [],
		[...document.querySelectorAll("td button")].filter(e => e.getBoundingClientRect().right > innerWidth)
			.map(e => e.innerText)].flat()`)
	if overflowingElements != "" {
		p.t.Errorf("%s: expected no horizontal overflow at 360 px, got %s", name, overflowingElements)
	}
	p.runAxe(name + "-phone")
	p.setViewport(1280, 900)
}

// checkPrintLayout checks that no table is clipped on A4 paper. With SCREENSHOTS set, it saves a PDF.
func (p *tab) checkPrintLayout(name string) {
	p.t.Helper()
	const printableWidth = 680
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	must(p.t, err)
	p.setViewport(printableWidth, 1000)
	p.waitForValue("innerWidth", fmt.Sprint(printableWidth))
	clippedElements := p.mustEvaluate(`[...document.querySelectorAll(".scroll")].filter(e => e.scrollWidth > e.clientWidth)
		.map(e => e.ariaLabel)`)
	if clippedElements != "" {
		p.t.Errorf("%s: expected no clipped table in print, got %s", name, clippedElements)
	}
	p.saveScreenshot(name + "-print")
	if directory := os.Getenv("SCREENSHOTS"); directory != "" {
		pdf, err := chromedp.Call(p.ctx, page.PrintToPDF, page.PrintToPDFParams{})
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(directory, name+".pdf"), pdf.Data, 0o644))
	}
	p.setColorScheme("light")
	p.setViewport(1280, 900)
}

// importFile uploads content as a list file, and stops at the import preview.
func (p *tab) importFile(content string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "list.csv")
	must(p.t, os.WriteFile(path, []byte(content), 0o600))
	p.clickElement("#import")
	p.runActions(chromedp.SetUploadFiles(chromedp.CSS(selectByName("file")), []string{path}))
	p.confirmDialog("Check the file")
}

// expectJSON compares the JSON encoding of value, whose pointers fmt would print as addresses.
func (p *tab) expectJSON(value any, expected string) {
	p.t.Helper()
	encoded, err := json.Marshal(value)
	must(p.t, err)
	expectFormatted(p.t, string(encoded), expected)
}

// pressEnter presses the Enter key in a field.
func (p *tab) pressEnter(name string) {
	p.t.Helper()
	p.runActions(chromedp.SendKeys(chromedp.CSS(selectByName(name)), "\r"))
}

// Drives Firefox over WebDriver BiDi for the Go tests. Each line on stdin is a JSON request
// {tab, method, args}, and produces one line {result, error} on stdout. EOF on stdin closes Firefox.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const puppeteer = createRequire(new URL("../../../.lint/", import.meta.url))("puppeteer-core");
const [executablePath, timeoutMs] = [process.argv[2], Number(process.argv[3])];
const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: timeoutMs });
const tabs = new Map();

const commandHandlers = {
  async open(tab, scripts) {
    const context = await browser.createBrowserContext();
    Object.assign(tab, { context, page: await context.newPage(), exceptions: [] });
    tab.page.setDefaultTimeout(timeoutMs);
    tab.page.on("pageerror", (error) => tab.exceptions.push(String(error)));
    for (const script of scripts ?? []) await tab.page.evaluateOnNewDocument(script);
  },
  // Returns the page's uncaught exceptions.
  async close({ context, exceptions }) {
    await context.close();
    return exceptions.join("\n");
  },
  evaluate: ({ page }, expression) => page.evaluate(`String(${expression})`),
  navigate: async ({ page }, url) => void (await page.goto(url)),
  reload: async ({ page }) => void (await page.reload()),
  resize: ({ page }, width, height) => page.setViewport({ width, height }),
  click: ({ page }, selector) => page.click(selector),
  clickAt: ({ page }, x, y) => page.mouse.click(x, y),
  typeText: ({ page }, selector, text) => page.type(selector, text),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { tab, method, args } = JSON.parse(line);
  const response = await commandHandlers[method](tabs.getOrInsert(tab, {}), ...(args ?? [])).then(
    (result) => ({ result }),
    (error) => ({ error: String(error) }),
  );
  console.log(JSON.stringify(response));
}
await browser.close();

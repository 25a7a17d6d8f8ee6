import { renderPageHeader } from "./components/elements.js";
import { watchDependencies } from "./components/polling.js";
import { confirmNavigation, setUnsavedChanges } from "./components/unsaved-changes.js";
import { abortReads, ApiError, clearRetryKeys, getErrorMessage } from "./lib/api.js";
import { capitalize } from "./lib/code-descriptions.js";
import { getElement, h, renderButton, renderNavLinks, updateChildren } from "./lib/dom.js";
import { localTimeZone } from "./lib/format.js";
import { getSession, signOut } from "./lib/session.js";
import { renderNewSaleView } from "./views/editor.js";
import { renderListsView } from "./views/lists.js";
import { renderSaleView } from "./views/sale.js";
import { renderSalesView } from "./views/sales.js";
import { renderSignInView } from "./views/sign-in.js";
import { renderSystemView } from "./views/system.js";

/** @typedef {(signal: AbortSignal, ...parts: string[]) => Promise<Node[]>} View */

/** @type {[pattern: RegExp, section: string, view: View][]} */
const ROUTES = [
  [/^#\/new$/, "#/", renderNewSaleView],
  [/^#\/sales\/(\w[\w.-]*)(?:\/(\w+)(?:\/(\w[\w.-]*))?)?$/, "#/", renderSaleView],
  [/^#\/lists(?:\/((?:block|allow)\/(?:buyer|ip)))?$/, "#/lists", renderListsView],
  [/^#\/system$/, "#/system", renderSystemView],
];

const RETRY_DELAY_MS = 2000;

const mainElement = getElement("main");
let viewController = new AbortController();
let sessionController = new AbortController();
let currentHash = location.hash;

/** @param {string} section */
function updateHeader(section) {
  const { token, operator } = getSession();
  updateChildren(
    getElement("header nav"),
    token &&
      renderNavLinks(
        [
          ["#/", "Sales"],
          ["#/lists", "Lists"],
          ["#/system", "System"],
        ],
        section,
      ),
  );
  const signOutButton = renderButton("Sign out", async () => (await confirmNavigation()) && signOut());
  updateChildren(
    getElement("header .session"),
    token && [h("span", {}, `Times in ${localTimeZone}`), operator && h("b", {}, operator), signOutButton],
  );
}

/** Renders the view for `location.hash`. After a network error or a 5xx status, it shows the error and retries. */
async function showCurrentRoute() {
  currentHash = location.hash;
  setUnsavedChanges(false);
  clearRetryKeys();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  mainElement.ariaBusy = "true";
  await loadView(false);
}

/** @param {boolean} isRetry */
async function loadView(isRetry) {
  viewController.abort();
  abortReads();
  viewController = new AbortController();
  const { signal } = viewController;
  const [routePattern, section, renderView] = ROUTES.find(([pattern]) => pattern.test(currentHash)) ?? [
    /^/,
    "#/",
    renderSalesView,
  ];
  updateHeader(section);
  let content;
  try {
    content = await (getSession().token
      ? renderView(signal, ...(routePattern.exec(currentHash)?.slice(1) ?? []))
      : renderSignInView());
  } catch (error) {
    if (signal.aborted) return;
    const isTransient = error instanceof ApiError && (error.status === 0 || error.status >= 500);
    if (isTransient) setTimeout(() => signal.aborted || loadView(true), RETRY_DELAY_MS);
    const cause = `${capitalize(getErrorMessage(error))}.${isTransient ? " Trying again." : ""}`;
    content = [renderPageHeader("This cannot be shown", cause, renderButton("Try again", showCurrentRoute))];
    if (isRetry) {
      updateChildren(mainElement, content);
      return;
    }
  }
  if (signal.aborted) return;
  mainElement.replaceChildren(...content);
  mainElement.ariaBusy = null;
  document.title = `${mainElement.querySelector("h1")?.textContent} · Seckill`;
  scrollTo(0, 0);
  /** @type {HTMLElement} */ (mainElement.querySelector("[autofocus]") ?? mainElement).focus({ preventScroll: true });
}

addEventListener("hashchange", async () => {
  if (await confirmNavigation()) void showCurrentRoute();
  else history.replaceState(null, "", currentHash);
});

function startSession() {
  sessionController.abort();
  sessionController = new AbortController();
  void showCurrentRoute();
  if (getSession().token) watchDependencies(sessionController.signal);
}

addEventListener("session", startSession);
startSession();

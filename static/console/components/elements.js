// Stateless presentational elements.
/** @import { Child } from "../lib/dom.js" */
/** @import { Sale } from "../lib/types.js" */
import { h } from "../lib/dom.js";
import { formatCount, formatLocalTime, formatUTCTime } from "../lib/format.js";
import { isInPresale } from "../lib/presales.js";

/** @typedef {"good" | "warn" | "bad" | "plain" | "info"} Variant */

/**
 * @param {string} title
 * @param {{toolbar?: Child | Child[], description?: string, id?: string}} options
 * @param {(Child | Child[])[]} content
 */
export function renderCard(title, { toolbar, description, id }, ...content) {
  const heading = h("div", {}, h("h2", {}, title), description && h("p", { class: "muted" }, description));
  return h(
    "section",
    { class: "card", id },
    h("div", { class: "card-head" }, heading, toolbar && h("div", { class: "tools" }, toolbar)),
    ...content,
  );
}

/**
 * @param {string} title
 * @param {string} description
 * @param {Child[]} toolbar
 */
export function renderPageHeader(title, description, ...toolbar) {
  return h(
    "div",
    { class: "page-head" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, description)),
    h("div", { class: "tools" }, toolbar),
  );
}

/**
 * @param {string} text
 * @param {Variant} variant
 */
export function renderBadge(text, variant) {
  return h("span", { class: `badge ${variant}` }, text);
}

/** @type {Record<string, Variant>} */
const STATE_VARIANTS = {
  open: "good",
  paid: "good",
  paused: "warn",
  held: "warn",
  full: "warn",
  scheduled: "info",
  waiting: "info",
  queued: "info",
  rejected: "bad",
};

/** @param {string} state The state of a sale, a presale or an order. */
export function renderStateBadge(state) {
  return renderBadge(state[0].toUpperCase() + state.slice(1), STATE_VARIANTS[state] ?? "plain");
}

/**
 * @param {Sale} sale
 * @param {number} nowMs
 */
export function renderSaleBadge(sale, nowMs) {
  return isInPresale(sale, nowMs) ? renderBadge("In presale", "good") : renderStateBadge(sale.state);
}

/**
 * @param {Variant} variant
 * @param {(Child | Child[])[]} content
 */
export function renderBanner(variant, ...content) {
  return h("div", { class: `banner ${variant}` }, ...content);
}

/** @param {string} text */
export function renderEmptyState(text) {
  return h("p", { class: "empty" }, text);
}

/**
 * Returns one metric for a <dl class="tiles">.
 * @param {string} label
 * @param {string} value
 * @param {string} caption
 * @param {Variant} [variant]
 */
export function renderMetricTile(label, value, caption, variant = "plain") {
  return h(
    "div",
    { class: `tile ${variant}` },
    h("dt", {}, label),
    h("dd", { class: "figure" }, value),
    h("dd", { class: "muted" }, caption),
  );
}

/**
 * @param {Child} text
 * @param {Child} caption
 */
export function renderCaptionedText(text, caption) {
  return h("span", { class: "two-lines" }, h("span", {}, text), h("small", {}, caption));
}

/** @param {string} timestamp */
export function renderTimestamp(timestamp) {
  return h("time", { datetime: timestamp }, renderCaptionedText(formatLocalTime(timestamp), formatUTCTime(timestamp)));
}

/**
 * Returns a table that scrolls horizontally on overflow. A heading that starts with "#" marks a numeric column.
 * On a narrow viewport, a table with an "Actions" column displays each row as a block instead.
 * @param {string} label
 * @param {string[]} headings
 * @param {(Child | Child[] | number)[][]} rows
 */
export function renderTable(label, headings, rows) {
  const columnClasses = headings.map((heading) => heading.startsWith("#") && "number");
  const headerRow = h(
    "tr",
    {},
    headings.map((heading, i) => h("th", { scope: "col", class: columnClasses[i] }, heading.replace(/^#/, ""))),
  );
  /** @type {(cell: Child | Child[] | number, i: number) => HTMLElement} */
  const renderCell = (cell, i) => {
    const attributes = { class: columnClasses[i], "data-label": headings[i].replace(/^#/, "") };
    return h("td", attributes, typeof cell === "number" ? formatCount(cell) : cell);
  };
  const bodyRows = rows.map((cells) => h("tr", {}, cells.map(renderCell)));
  const className = headings.includes("Actions") ? "scroll stacked" : "scroll";
  return h(
    "div",
    { class: className, role: "group", "aria-label": label, tabindex: 0 },
    h("table", {}, h("thead", {}, headerRow), h("tbody", {}, bodyRows)),
  );
}

/**
 * Returns a stacked bar. It duplicates adjacent numbers, so it is hidden from screen readers.
 * @param {[color: string, amount: number][]} values
 * @param {number} total
 */
export function renderStackedBar(values, total) {
  const segments = values
    .filter(([, amount]) => amount > 0)
    .map(([color, amount]) => {
      const segment = h("span", { "data-colour": color });
      segment.style.width = `${(100 * amount) / total}%`;
      return segment;
    });
  return h("span", { class: "bar", "aria-hidden": "true" }, segments);
}

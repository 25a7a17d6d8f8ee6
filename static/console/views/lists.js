// The block and allow lists, and the invitations of a sale and of its presales.
/** @import { ListEntry, ListWrite, SaleContext } from "../lib/types.js" */
import { KEEP_OPEN, showDialog } from "../components/dialog.js";
import {
  renderCard,
  renderEmptyState,
  renderPageHeader,
  renderTable,
  renderTimestamp,
} from "../components/elements.js";
import { renderField, renderForm } from "../components/form.js";
import { importFile } from "../components/list-import.js";
import { createPager, PAGE_SIZE } from "../components/pager.js";
import { ApiError, encodePath, getJSON, requestJSON, sendWrite } from "../lib/api.js";
import { h, renderButton, renderNavLinks } from "../lib/dom.js";
import { formatCount, formatLocalAndUTC } from "../lib/format.js";

/** @typedef {{title: string, description: string, valueLabel: string}} ListDefinition */

/** @type {Record<string, ListDefinition>} */
const LISTS = {
  "block/buyer": { title: "Blocked buyers", description: "They can order in no sale.", valueLabel: "Buyer" },
  "block/ip": {
    title: "Blocked addresses",
    description: "Nobody can order from these addresses or ranges.",
    valueLabel: "Address or range",
  },
  "allow/buyer": {
    title: "Allowed buyers",
    description: "They are exempt from rate limits and challenges.",
    valueLabel: "Buyer",
  },
  "allow/ip": {
    title: "Allowed addresses",
    description: "They are exempt from rate limits and challenges.",
    valueLabel: "Address or range",
  },
};

/** @param {string} salePath */
export async function hasInvitations(salePath) {
  // Without `after`, the API would count the whole list.
  const { entries } = await getJSON(`${salePath}/invitations?limit=1&after=%00`);
  return entries?.length > 0;
}

/**
 * Prompts if `value` is an address range with a prefix of at most 8 bits. Resolves to false if the operator cancels.
 * @param {string} path
 * @param {string} value
 */
async function confirmWideRange(path, value) {
  if (!path.endsWith("/ip") || !/\/[0-8]$|^(\d+\.)?\*/.test(value.trim())) return true;
  return showDialog({
    title: "Add a very wide range?",
    description: `${value} covers over 16 million addresses, and may include most of your buyers.`,
    confirmLabel: "Add the range",
    isDestructive: true,
  });
}

/**
 * Adds `entry`. It prompts first if that would shorten the expiry of a stored entry or replace its note.
 * @param {string} path
 * @param {Record<string, any>} entry Sent in the body, because the browser would normalize a path segment such as "..".
 */
async function addEntry(path, entry) {
  const body = { add: [entry] };
  /** @type {ListWrite} */
  const preview = await requestJSON("PATCH", `${path}?report=true&overwrite=none&dry_run=true`, { body }).catch(
    (error) => {
      if (error instanceof ApiError) {
        for (const fieldError of error.errors) fieldError.field = fieldError.field.replace("add[0].", "");
      }
      throw error;
    },
  );
  if (!(await confirmWideRange(path, entry.value))) return KEEP_OPEN;
  if (preview.kept === 0) return sendWrite("PATCH", `${path}?overwrite=none`, { body });
  const rows = preview.kept_entries.map(({ value, note, expires_at }) => {
    return [h("code", {}, value), note, expires_at ? formatLocalAndUTC(expires_at) : "No end"];
  });
  const isConfirmed = await showDialog({
    title: "Replace the stored entry?",
    description: "It is on the list already, with a later end or another note. Both become what you typed.",
    content: [renderTable("Stored entries", ["Value", "Note", "Until"], rows)],
    confirmLabel: "Replace",
    isDestructive: true,
  });
  return isConfirmed ? sendWrite("PATCH", `${path}?overwrite=all`, { body }) : KEEP_OPEN;
}

/**
 * @param {AbortSignal} signal
 * @param {string} path
 * @param {ListDefinition} list
 */
async function renderListCard(signal, path, { title, description, valueLabel }) {
  const isAddressList = path.endsWith("/ip");
  /** @type {{name: "prefix" | "covers", text: string}} */
  let filter = { name: "prefix", text: "" };
  const hint = isAddressList ? "Such as 203.0.113.7, 203.0.113.0/24, 203.0.113.* or FIRST-LAST." : undefined;

  const showAddDialog = () =>
    showDialog({
      title: `Add to ${title.toLowerCase()}`,
      description,
      content: [
        renderField("value", valueLabel, { required: true, hint }),
        renderField("note", "Note (optional)"),
        renderField("expires_at", "Until (optional)", { kind: "time" }),
      ],
      confirmLabel: "Add",
      onConfirm: (entry) => addEntry(path, entry).finally(pager.reload),
      successMessage: "It is on the list.",
    });

  /** @param {string} value */
  const removeEntry = (value) =>
    showDialog({
      title: `Remove from ${title.toLowerCase()}?`,
      description: value,
      confirmLabel: "Remove",
      isDestructive: true,
      onConfirm: () => sendWrite("PATCH", path, { body: { remove: [value] } }).finally(pager.reload),
      successMessage: "It is off the list.",
    });

  /** @param {ListEntry} entry */
  const renderEntryRow = ({ value, note, expires_at }) => [
    h("code", {}, value),
    note,
    expires_at ? renderTimestamp(expires_at) : "No end",
    renderButton("Remove", () => removeEntry(value), { class: "small risky", "aria-label": `Remove ${value}` }),
  ];

  const pager = createPager(signal, async (cursor) => {
    /** @type {{entries: ListEntry[] | null, total?: number}} */
    const page = await getJSON(
      path + encodePath`?${filter.name}=${filter.text}&after=${cursor}&limit=${PAGE_SIZE + 1}`,
    );
    const entries = page.entries ?? [];
    const rows = entries.slice(0, PAGE_SIZE).map(renderEntryRow);
    const noMatchText = `Nothing on the list ${filter.name === "covers" ? "covers" : "starts with"} ${filter.text}.`;
    return {
      keys: entries.map(({ value }) => value),
      content: [
        rows.length > 0
          ? renderTable(title, [valueLabel, "Note", "Until", "Actions"], rows)
          : renderEmptyState(filter.text ? noMatchText : "The list is empty."),
        page.total ? h("p", { class: "muted total" }, `${formatCount(page.total)} in all`) : null,
      ],
    };
  });

  /** @param {Record<string, any>} values */
  async function searchEntries({ prefix: text = "" }) {
    filter = { name: isAddressList && text ? "covers" : "prefix", text };
    try {
      await pager.loadFirstPage();
    } catch (error) {
      // The API rejects `covers` unless it is a complete address or range, so other text is retried as `prefix`.
      if (!(error instanceof ApiError && error.errors[0]?.field === "covers")) throw error;
      filter = { name: "prefix", text };
      await pager.loadFirstPage();
    }
  }

  await pager.loadFirstPage();
  const toolbar = [
    renderButton("Import a file", () => importFile(path, pager.reload), { id: "import" }),
    renderButton("Add", showAddDialog, { class: "primary", id: "add-entry" }),
  ];
  const searchLabel = isAddressList ? "Address, range or its start" : "Starts with";
  const searchForm = renderForm(
    searchEntries,
    [renderField("prefix", searchLabel, { kind: "search" })],
    [h("button", {}, "Search")],
  );
  return renderCard(
    title,
    { description, toolbar, id: "list" },
    h("div", { class: "finder" }, searchForm),
    pager.element,
  );
}

/**
 * @param {AbortSignal} signal
 * @param {string} name
 */
export async function renderListsView(signal, name = "block/buyer") {
  const tabs = renderNavLinks(
    Object.entries(LISTS).map(([listName, { title }]) => [`#/lists/${listName}`, title]),
    `#/lists/${name}`,
  );
  return [
    renderPageHeader("Lists", "They apply to every sale, and reach the edges within a second."),
    h("nav", { class: "tabs", "aria-label": "Lists" }, tabs),
    await renderListCard(signal, `/lists/${name}`, LISTS[name]),
  ];
}

/**
 * @param {SaleContext} context
 * @param {string} [presaleId] Selects a presale's list instead of the sale's.
 */
export async function renderInvitationsTab({ signal, path, live: { sale } }, presaleId) {
  const route = `#/sales/${sale.id}/invitations`;
  /** @type {[href: string, text: string][]} */
  const presaleLinks = (sale.presales ?? []).map(({ id }) => [`${route}/${id}`, `Presale ${id}`]);
  const links = renderNavLinks([[route, "The sale"], ...presaleLinks], presaleId ? `${route}/${presaleId}` : route);
  const listPath = `${path}${presaleId ? encodePath`/presales/${presaleId}` : ""}/invitations`;
  const list = {
    title: presaleId ? "Presale invitations" : "Invitations",
    description: presaleId
      ? `Who may order in presale ${presaleId}, besides the buyers whose token names it.`
      : "Who may order if the sale is by invitation only.",
    valueLabel: "Buyer",
  };
  const card = await renderListCard(signal, listPath, list);
  if (presaleLinks.length === 0) return [card];
  return [h("nav", { class: "tabs", "aria-label": "Invitation lists" }, links), card];
}

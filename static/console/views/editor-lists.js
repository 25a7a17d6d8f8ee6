// The editor's quotas, items and presales.
/** @import { Fields } from "../lib/merge.js" */
/** @import { FieldDefinition, ListName } from "../lib/sale-fields.js" */
/** @import { Sale } from "../lib/types.js" */
import { renderCard } from "../components/elements.js";
import { getControls, getControlValue, renderField } from "../components/form.js";
import { h, renderButton } from "../lib/dom.js";
import { DOCUMENT_LISTS } from "../lib/sale-fields.js";

/** @param {string} path A field path, such as "items[0].stock". */
function getLastPathSegment(path) {
  return path.slice(path.lastIndexOf(".") + 1);
}

/**
 * Returns the values of `row`, and prefixes its control names with `path` to match the API's field errors.
 * @param {Element} row
 * @param {string} path
 */
function readRow(row, path) {
  const entries = getControls(row).map((input) => {
    const key = getLastPathSegment(input.name);
    input.name = `${path}.${key}`;
    return [key, getControlValue(input)];
  });
  return Object.fromEntries(entries);
}

/**
 * @param {FieldDefinition[]} fields
 * @param {Fields} values
 */
function renderFields(fields, values) {
  return fields.map(([name, label, options]) => renderField(name, label, { ...options, value: values[name] }));
}

/**
 * @param {ListName} listName
 * @param {Fields[]} entries
 * @param {() => void} onChange Called when a row is added or removed.
 */
function createListEditor(listName, entries, onChange) {
  const { entryLabel, fields, optionalFields, hasWaves } = DOCUMENT_LISTS[listName];
  const element = h("div");

  /**
   * @param {Element} parent
   * @param {Element} row
   */
  function appendRow(parent, row) {
    parent.append(row);
    onChange();
    getControls(row)[0].focus();
  }

  /**
   * @param {string} label
   * @param {Element} row
   */
  function renderRemoveButton(label, row) {
    const removeRow = () => {
      row.remove();
      onChange();
    };
    return renderButton(label, removeRow, { class: "small risky" });
  }

  /** @param {{at?: string, stock?: number}} wave */
  function renderWaveRow({ at, stock }) {
    const row = h(
      "div",
      { class: "wave" },
      renderField("at", "Wave", { kind: "time", value: at }),
      renderField("stock", "Units", { kind: "whole", value: stock }),
    );
    row.append(renderRemoveButton("Remove wave", row));
    return row;
  }

  /**
   * Adds the optional fields to an entry. They are never hidden again, so that no value or error is out of sight.
   * @param {Element} group
   * @param {Fields} values
   * @returns {HTMLElement | undefined} The first added control, or undefined if the entry already has the fields.
   */
  function showOptionalFields(group, values) {
    const button = group.querySelector(".more-options");
    if (!button) return undefined;
    button.remove();
    const row = h("div", { class: "entry-fields optional" }, renderFields(optionalFields, values));
    group.children[0].append(row);
    return getControls(row)[0];
  }

  /** @param {Fields} entry */
  function renderEntry(entry) {
    const waveList = h("div", { class: "waves" }, entry.waves?.map(renderWaveRow));
    const fieldRows = h("div", { class: "stack" }, h("div", { class: "entry-fields" }, renderFields(fields, entry)));
    const group = h("div", { class: "entry", role: "group", "aria-label": entryLabel }, fieldRows, waveList);
    const addWave = () => appendRow(waveList, renderWaveRow({}));
    const expandEntry = () => {
      showOptionalFields(group, {})?.focus();
      readEntries();
    };
    const buttons = [
      hasWaves && renderButton("Add a wave", addWave, { class: "small add-wave" }),
      optionalFields.length > 0 && renderButton("More options", expandEntry, { class: "small more-options" }),
      renderRemoveButton(`Remove ${entryLabel.toLowerCase()}`, group),
    ];
    group.append(h("div", { class: "tools" }, buttons));
    if (optionalFields.some(([name]) => entry[name] !== undefined)) showOptionalFields(group, entry);
    return group;
  }

  /** @returns {Fields[]} */
  function readEntries() {
    return [...element.children].map(({ children: [fieldRows, waveList] }, i) => {
      const path = `${listName}[${i}]`;
      const waves = [...waveList.children].map((row, j) => readRow(row, `${path}.waves[${j}]`));
      return { ...readRow(fieldRows, path), ...(hasWaves && { waves }) };
    });
  }

  element.append(...entries.map(renderEntry));
  return {
    element,
    readEntries,
    /** @param {Fields} entry */
    addEntry: (entry) => appendRow(element, renderEntry(entry)),
    expandEntries() {
      for (const group of element.children) showOptionalFields(group, {});
    },
  };
}

/**
 * Returns the cards of the three lists. The card of an empty list is hidden, which keeps a plain sale's form short.
 * @param {Sale | undefined} sale
 * @param {() => void} onChange Called when a row is added or removed.
 */
export function createListEditors(sale, onChange) {
  const quotaEditor = createListEditor("quotas", sale?.quotas ?? [], handleChange);
  const itemEditor = createListEditor("items", sale?.items ?? [{}], handleChange);
  const presaleEditor = createListEditor("presales", sale?.presales ?? [], handleChange);

  function updateVisibility() {
    quotaCard.hidden = !quotaEditor.element.hasChildNodes();
    presaleCard.hidden = !presaleEditor.element.hasChildNodes();
    if (!quotaCard.hidden) itemEditor.expandEntries();
  }

  function handleChange() {
    updateVisibility();
    onChange();
  }

  const addItem = () => itemEditor.addEntry({ price: String(itemEditor.readEntries().at(-1)?.price ?? "") });
  const buttons = h(
    "div",
    { class: "tools" },
    renderButton("Add an item", addItem, { id: "add-item" }),
    renderButton("Add a shared quota", () => quotaEditor.addEntry({}), { id: "add-quota" }),
    renderButton("Add a presale", () => presaleEditor.addEntry({}), { id: "add-presale" }),
  );
  const quotaCard = renderCard(
    "Quotas",
    { id: "quotas", description: "Stock that items share. A unit of an item takes a unit of each of its quotas." },
    quotaEditor.element,
  );
  const itemCard = renderCard(
    "Items",
    { id: "items", description: "Sizes or ticket types. A wave adds units at a set time." },
    itemEditor.element,
    buttons,
  );
  const presaleCard = renderCard(
    "Presales",
    { id: "presales", description: "Members, by their token or under Invitations, may order before the sale opens." },
    presaleEditor.element,
  );
  updateVisibility();
  return {
    cards: [quotaCard, itemCard, presaleCard],
    readLists: () => ({
      quotas: quotaEditor.readEntries(),
      items: itemEditor.readEntries(),
      presales: presaleEditor.readEntries(),
    }),
  };
}

// Converts a sale to its editable document, and parses the paths of that document's fields.
/** @import { Fields } from "./merge.js" */
/** @import { FieldDefinition, ListName } from "./sale-fields.js" */
import { DOCUMENT_LISTS, FORM_SECTIONS, LIST_NAMES } from "./sale-fields.js";

const ENTRY_PATH = new RegExp(String.raw`^(${LIST_NAMES.join("|")})\[(.+?)\](.*)$`);

/**
 * @param {Fields} source
 * @param {FieldDefinition[]} fields
 */
function pickFields(source, fields) {
  return Object.fromEntries(fields.map(([name]) => [name, source[name]]));
}

/**
 * Returns the editable fields of `sale`, without its runtime state and counters. An absent list becomes empty.
 * @param {Fields} sale
 * @returns {Fields}
 */
export function toDocument(sale) {
  const lists = LIST_NAMES.map((listName) => {
    const { fields, optionalFields, hasWaves } = DOCUMENT_LISTS[listName];
    const entries = (sale[listName] ?? []).map((/** @type {Fields} */ entry) => ({
      ...pickFields(entry, [...fields, ...optionalFields]),
      ...(hasWaves && { waves: entry.waves }),
    }));
    return [listName, entries];
  });
  const saleFields = FORM_SECTIONS.flatMap(({ fields }) => fields);
  return { id: sale.id, ...pickFields(sale, saleFields), ...Object.fromEntries(lists) };
}

/**
 * Splits a path such as "items[eu42].stock" into "items", "eu42" and ".stock". The key is an id or an index.
 * @param {string} path
 * @returns {{listName: ListName, key: string, suffix: string} | null} Null unless `path` is within a list entry.
 */
export function parseEntryPath(path) {
  const [, listName, key, suffix] = ENTRY_PATH.exec(path) ?? [];
  return listName ? { listName: /** @type {ListName} */ (listName), key, suffix } : null;
}

/**
 * Converts the path of an error in `merged`, whose lists may have other indexes than `local`, to a path in `local`.
 * @param {string} path
 * @param {Fields} merged
 * @param {Fields} local
 * @returns {{path: string, isLocal: boolean}} If `local` lacks the entry, the path identifies it by id.
 */
export function toLocalPath(path, merged, local) {
  const entryPath = parseEntryPath(path);
  if (!entryPath) return { path, isLocal: true };
  const { listName, key, suffix } = entryPath;
  const { id } = merged[listName][key];
  const localIndex = local[listName].findIndex((/** @type {Fields} */ entry) => entry.id === id);
  return { path: `${listName}[${localIndex < 0 ? id : localIndex}]${suffix}`, isLocal: localIndex >= 0 };
}

/**
 * Parses ids that are separated by commas or white space.
 * @param {string} text
 * @returns {string[] | undefined} Undefined if `text` has no id.
 */
export function parseIdList(text) {
  return text.match(/[^\s,，、]+/g) ?? undefined;
}

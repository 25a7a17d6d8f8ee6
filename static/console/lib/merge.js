// Three-way merge of sale and coupon documents.
import { DOCUMENT_LISTS } from "./sale-fields.js";

/** @typedef {Record<string, any>} Fields */
/** @typedef {{path: string, local: unknown, remote: unknown}} Conflict A path is like "items[eu42].stock". */
/** @typedef {Conflict & {side: "local" | "remote"}} Resolution */

/**
 * Returns a canonical serialization: timestamps become epoch milliseconds, and empty values are omitted.
 * @param {string} name The field name. A field named "at" or "*_at" is a timestamp.
 * @param {unknown} fieldValue
 */
function serializeValue(name, fieldValue) {
  return JSON.stringify({ [name]: fieldValue }, (key, value) => {
    if (value === "" || value === false || value === null || value?.length === 0) return undefined;
    if (typeof value === "string" && /(^|_)at$/.test(key)) return Date.parse(value);
    const isObject = typeof value === "object" && !Array.isArray(value);
    return isObject
      ? Object.fromEntries(
          Object.keys(value)
            .sort()
            .map((propertyName) => [propertyName, value[propertyName]]),
        )
      : value;
  });
}

/**
 * @param {string} path
 * @param {unknown} first
 * @param {unknown} second
 */
function isEqual(path, first, second) {
  return serializeValue(path, first) === serializeValue(path, second);
}

/**
 * Applies the changes from base to local onto remote. The result is complete only if conflicts is empty.
 * @param {{base: Fields, local: Fields, remote: Fields}} versions
 * @param {Resolution[]} [resolutions] Each applies only if its `remote` equals the current remote value.
 * @returns {{merged: Fields, conflicts: Conflict[]}}
 */
export function mergeDocuments(versions, resolutions = []) {
  /** @type {Conflict[]} */
  const conflicts = [];

  /** @type {(path: string, base: any, local: any, remote: any) => any} */
  function mergeValue(path, base, local, remote) {
    if (isEqual(path, base, local) || isEqual(path, local, remote)) return remote;
    if (isEqual(path, base, remote)) return local;
    const resolution = resolutions.findLast(
      (candidate) => candidate.path === path && isEqual(path, candidate.remote, remote),
    );
    if (!resolution) conflicts.push({ path, local, remote });
    return resolution?.side === "local" ? local : remote;
  }

  /** @type {(prefix: string, base: Fields, local: Fields, remote: Fields) => Fields} */
  function mergeFields(prefix, base, local, remote) {
    const entries = Object.keys({ ...remote, ...local }).map((name) => {
      // Only the top level has lists of entries. An item's `quotas` is a list of ids, and is merged as one value.
      const mergeField = prefix === "" && Object.hasOwn(DOCUMENT_LISTS, name) ? mergeEntries : mergeValue;
      return [name, mergeField(prefix + name, base[name], local[name], remote[name])];
    });
    return Object.fromEntries(entries);
  }

  /** @type {(listName: string, ...lists: (Fields[] | undefined)[]) => Fields[]} */
  function mergeEntries(listName, ...lists) {
    const [base, local, remote] = lists.map((entries = []) => new Map(entries.map((entry) => [entry.id, entry])));
    const hasLocalOrder = !isEqual("ids", [...base.keys()], [...local.keys()]);
    const [first, second] = hasLocalOrder ? [local, remote] : [remote, local];
    return [...new Set([...first.keys(), ...second.keys()])].flatMap((id) => {
      const [baseEntry, localEntry, remoteEntry] = [base.get(id), local.get(id), remote.get(id)];
      const path = `${listName}[${id}]`;
      if (localEntry && remoteEntry) return mergeFields(`${path}.`, baseEntry ?? {}, localEntry, remoteEntry);
      return mergeValue(path, baseEntry, localEntry, remoteEntry) ?? [];
    });
  }

  return { merged: mergeFields("", versions.base, versions.local, versions.remote), conflicts };
}

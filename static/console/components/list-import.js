// The dialogs that import a file into a list. They show a dry run first, and allow selecting another column.
/** @import { ImportColumn, ListImport, UploadResult } from "../lib/types.js" */
import { ApiError, getErrorMessage } from "../lib/api.js";
import { capitalize } from "../lib/code-descriptions.js";
import { h, updateChildren } from "../lib/dom.js";
import { formatCount, formatCountOf, formatLocalAndUTC, localTimeZone } from "../lib/format.js";
import { humanizeMessage } from "../lib/labels.js";
import { describeImportResult, formatImportCounts, uploadFile } from "../lib/list-upload.js";
import { reportResult, showDialog } from "./dialog.js";
import { renderBanner, renderTable } from "./elements.js";
import { createFieldError, getControls, getFormValues, renderField } from "./form.js";

/**
 * @param {ImportColumn} column
 * @returns {[value: string, text: string]}
 */
function toColumnOption({ number, name, samples }) {
  return [String(number), `${number}. ${name || "No heading"} (${samples.join(", ").slice(0, 60)})`];
}

/**
 * @param {string} label
 * @param {number} count
 * @param {ListImport["refusals"]} lines
 */
function renderOmittedLines(label, count, lines) {
  if (count === 0) return [];
  const rows = (lines ?? []).map(({ line, text, reason }) => [line, text, humanizeMessage(reason)]);
  return [renderBanner("warn", `${label}: ${formatCount(count)}.`), renderTable(label, ["#Line", "Text", "Why"], rows)];
}

/** @param {ListImport} preview */
function renderPreview(preview) {
  if (preview.column_required) return [renderBanner("warn", capitalize(preview.column_reason ?? "choose a column"))];
  const rows = preview.samples.map(({ value, note, expires_at }) => {
    return [h("code", {}, value), note, expires_at ? formatLocalAndUTC(expires_at) : "No end"];
  });
  const notes = [
    `Read ${formatCountOf(preview.accepted, "value")}. Entries: ${formatImportCounts(preview)}.`,
    preview.header_line > 0 && `Line ${preview.header_line} has the headings.`,
    preview.expiry_column > 0 && `Times without an offset are read as ${localTimeZone} time.`,
    preview.kept > 0 && `Entries that keep their later end or their note: ${formatCount(preview.kept)}.`,
    preview.truncated_notes > 0 && `Notes that are shortened: ${formatCount(preview.truncated_notes)}.`,
  ];
  return [
    h("p", {}, notes.filter(Boolean).join(" ")),
    rows.length > 0 && renderTable("First values", ["Value", "Note", "Until"], rows),
    ...renderOmittedLines("Lines that cannot be read and are left out", preview.refused, preview.refusals),
    ...renderOmittedLines("Private ranges that are left out", preview.skipped, preview.skipped_ranges),
  ];
}

/**
 * @param {string} path
 * @param {{file: File, action: string, preview: ListImport}} upload
 * @returns {Promise<UploadResult | undefined>} Undefined if the operator cancels the dialog.
 */
async function confirmImport(path, { file, action, preview }) {
  /** @type {[string, string][]} */
  const placeholderOptions = preview.column_required ? [["", "Choose a column"]] : [];
  const columnSelector = h(
    "div",
    { class: "stack" },
    (preview.columns.length > 1 || preview.column_required) &&
      renderField("column", "Column with the values", {
        options: [...placeholderOptions, ...preview.columns.map(toColumnOption)],
        value: preview.column || "",
        required: true,
      }),
  );
  const details = h("div", { class: "stack", id: "import-preview", "aria-live": "polite" }, renderPreview(preview));
  let previewedColumn = getControls(columnSelector)[0]?.value;
  let latestRequestId = 0;
  columnSelector.addEventListener("change", async () => {
    const requestId = ++latestRequestId;
    const { column } = getFormValues(columnSelector);
    updateChildren(details, h("p", { class: "muted" }, "Reading the file…"));
    const content = await uploadFile(path, file, { action, column, dry_run: true }).then(renderPreview, (error) => {
      return renderBanner("bad", `${capitalize(humanizeMessage(getErrorMessage(error)))}.`);
    });
    if (requestId !== latestRequestId) return;
    previewedColumn = column;
    updateChildren(details, content);
  });
  /** @type {UploadResult | undefined} */
  let result;
  await showDialog({
    title: action === "add" ? "Add these values?" : "Remove these values?",
    description: file.name,
    content: [columnSelector, details],
    confirmLabel: action === "add" ? "Add" : "Remove",
    isDestructive: action !== "add",
    async onConfirm({ column }) {
      if (column !== previewedColumn) throw createFieldError("column", "wait for this column's preview");
      // An auto-detected column is not sent, because an explicit `column` can change header detection.
      result = await uploadFile(path, file, { action, column: latestRequestId > 0 && column });
    },
  });
  return result;
}

/**
 * @param {string} path The list's API path.
 * @param {() => Promise<void>} reload
 */
export async function importFile(path, reload) {
  /** @type {Parameters<typeof confirmImport>[1] | undefined} */
  let upload;
  await showDialog({
    title: "Import a file",
    description: "CSV, or one value on each line. Nothing changes until you have seen how it was read.",
    content: [
      renderField("file", "File", { kind: "file", required: true }),
      renderField("action", "Its values are to be", {
        options: [
          ["add", "added to the list"],
          ["remove", "removed from the list"],
        ],
      }),
    ],
    confirmLabel: "Check the file",
    async onConfirm({ file, action }) {
      const preview = await uploadFile(path, file, { action, dry_run: true }).catch((error) => {
        for (const fieldError of error instanceof ApiError ? error.errors : []) {
          if (fieldError.field === "body") fieldError.field = "file";
        }
        throw error;
      });
      const lineCount = preview.accepted + preview.refused + preview.skipped;
      if (lineCount === 0 && !preview.column_required) throw createFieldError("file", "has no values");
      upload = { file, action, preview };
    },
  });
  const result = upload && (await confirmImport(path, upload));
  if (!result) return;
  const { isChanged, message } = describeImportResult(result);
  reportResult(isChanged, message);
  await reload();
}

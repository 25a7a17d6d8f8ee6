// The dialogs that refund some units of a paid order.
/** @import { Order, Sale } from "../lib/types.js" */
import { ApiError, encodePath, sendWrite } from "../lib/api.js";
import { formatCount } from "../lib/format.js";
import { buildRefund, countRemainingUnits, describeLineItem, getItemName } from "../lib/orders.js";
import { KEEP_OPEN, showDialog } from "./dialog.js";
import { renderBanner } from "./elements.js";
import { createFieldError, renderField } from "./form.js";

/**
 * @param {Sale} sale
 * @param {string} reference
 * @param {ReturnType<typeof buildRefund>} refund
 */
function confirmRefund(sale, reference, { lineItems, isComplete }) {
  const unitsText = lineItems.map((lineItem) => describeLineItem(sale, lineItem)).join(", ");
  return showDialog({
    title: "Refund these units?",
    description: `Refund ${reference}: ${unitsText}. They go back on sale, and this cannot be undone.`,
    content: [isComplete && renderBanner("warn", "These are the order's last units, so the order is cancelled.")],
    confirmLabel: "Refund",
    isDestructive: true,
  });
}

/**
 * Moves an error that names an item to that item's field. It occurs if another refund has taken the units.
 * @param {unknown} error
 * @param {Order} order
 */
function toQuantityError(error, order) {
  if (!(error instanceof ApiError)) return error;
  const index = order.line_items.findIndex(({ item }) => item === error.item);
  return index < 0 ? error : createFieldError(`quantity-${index}`, error.message.replace(/^line_items\[\d+\]: /, ""));
}

/**
 * The API applies a reference once, so a retry with the same reference is safe even after a reload.
 * @param {Sale} sale
 * @param {Order} order
 * @param {() => Promise<void>} reload
 */
export function showRefundDialog(sale, order, reload) {
  const quantityFields = order.line_items.map((lineItem, index) => {
    const remainingUnits = countRemainingUnits(lineItem);
    const hint = `Up to ${formatCount(remainingUnits)}.`;
    const label = `Units of ${getItemName(sale, lineItem.item)}`;
    return remainingUnits > 0 && renderField(`quantity-${index}`, label, { kind: "whole", placeholder: "0", hint });
  });
  const referenceField = renderField("reference", "Refund reference", {
    required: true,
    hint: "Your shop's id for this refund. Repeating a reference has no second effect.",
  });
  return showDialog({
    title: "Refund part of this order",
    description: "Seckill moves no money: refund the payment in your shop.",
    content: [referenceField, ...quantityFields],
    confirmLabel: "Continue",
    async onConfirm(values) {
      const refund = buildRefund(order.line_items, values);
      if (refund.errors.length > 0) throw new ApiError(400, "", refund.errors);
      if (!(await confirmRefund(sale, values.reference, refund))) return KEEP_OPEN;
      const body = { reference: values.reference, line_items: refund.lineItems };
      return sendWrite("POST", encodePath`/orders/${order.id}/refunds`, { body })
        .catch((error) => Promise.reject(toQuantityError(error, order)))
        .finally(reload);
    },
    successMessage: "The units are refunded.",
  });
}

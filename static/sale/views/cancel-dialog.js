// The confirmation dialog for cancelling an order.
/** @import { Order } from "../lib/types.js" */
import { formatMessage } from "../i18n/language.js";
import { addClickListener, getElement, setText } from "../lib/dom.js";
import { isLastAttempt } from "../lib/order-rules.js";
import { getPhase } from "../model/selectors.js";
import { state } from "../model/state.js";

// The minimum vertical distance between the Cancel button and the button that confirms it.
const CONFIRM_GAP_PX = 16;

const cancelDialog = getElement("cancel-dialog", HTMLDialogElement);

/** @type {Order | null} */
let orderToCancel = null;

function openCancelDialog() {
  orderToCancel = state.order;
  renderCancelDialog();
  cancelDialog.style.translate = "";
  cancelDialog.showModal();
  // A repeated tap on Cancel must not hit the button that confirms it.
  const cancelRect = getElement("cancel", HTMLElement).getBoundingClientRect();
  const confirmRect = getElement("cancel-confirm", HTMLElement).getBoundingClientRect();
  const offsetPx = cancelRect.bottom + CONFIRM_GAP_PX - confirmRect.top;
  if (offsetPx > 0 && confirmRect.bottom + CONFIRM_GAP_PX > cancelRect.top) {
    cancelDialog.style.translate = `0 ${offsetPx}px`;
  }
}

/** @param {() => void} onConfirm */
export function initCancelDialog(onConfirm) {
  addClickListener("cancel", openCancelDialog);
  addClickListener("cancel-keep", () => cancelDialog.close());
  addClickListener("cancel-confirm", () => {
    cancelDialog.close();
    onConfirm();
  });
}

export function renderCancelDialog() {
  const { order, orders, sale } = state;
  // A dialog that was opened for a waiting order must not cancel that order after it becomes held.
  if (!order || order.id !== orderToCancel?.id || order.state !== orderToCancel.state) return cancelDialog.close();
  const isFinal = getPhase() === "closed" || isLastAttempt(order, orders, sale);
  setText("cancel-title", formatMessage("cancelTitle"));
  setText("cancel-effect", formatMessage(order.state === "held" ? "cancelHold" : "cancelPosition"));
  setText("cancel-warning", isFinal ? formatMessage("cancelFinal") : "");
  setText("cancel-confirm", formatMessage("cancelConfirm"));
  setText("cancel-keep", formatMessage("cancelKeep"));
}

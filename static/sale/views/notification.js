// Updates the document title and shows a desktop notification when a queued or waiting order becomes held.
import { formatMessage } from "../i18n/language.js";
import { setText } from "../lib/dom.js";
import { state, updateState } from "../model/state.js";

/** @type {string | undefined} */
let previousOrderState;

// The Notification API is available only on HTTPS and localhost.
const getNotificationPermission = () => ("Notification" in window ? Notification.permission : "denied");

export async function requestNotificationPermission() {
  await Notification.requestPermission();
  updateState({});
}

export function renderHoldNotification() {
  const { sale, order } = state;
  const isHeld = order?.state === "held";
  const title = isHeld
    ? `${formatMessage(document.hidden ? "holdNotification" : "title_held")} ${sale.title}`
    : sale.title;
  if (document.title !== title) document.title = title;
  setText(
    "notify",
    order?.state === "waiting" && getNotificationPermission() === "default" ? formatMessage("enableNotifications") : "",
  );
  const isNewHold = isHeld && (previousOrderState === "waiting" || previousOrderState === "queued");
  previousOrderState = order?.state;
  if (isNewHold && !document.hasFocus() && getNotificationPermission() === "granted") showNotification();
}

function showNotification() {
  try {
    const notification = new Notification(formatMessage("holdNotification"), {
      body: state.sale.title,
      tag: state.sale.id,
      requireInteraction: true,
    });
    notification.onclick = () => window.focus();
  } catch {
    // Chrome on Android grants the permission, but lets only service workers use it.
  }
}

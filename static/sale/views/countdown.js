import { formatTimestamp, getCountdownParts } from "../i18n/format.js";
import { formatMessage } from "../i18n/language.js";
import { getElement, setText, setVisible } from "../lib/dom.js";
import { getServerTime } from "../model/clock.js";
import {
  getBestStockState,
  getBuyerOpeningMs,
  getPhase,
  getPresale,
  getSchedule,
  isDrawPending,
  isEntryPeriod,
  isSoldOut,
} from "../model/selectors.js";
import { state } from "../model/state.js";

/**
 * Returns the status text, and the countdown's label and deadline if there is one.
 * @returns {{text: string, label?: string, deadlineMs?: number, isLive?: boolean}}
 */
function getCountdownState() {
  const phase = getPhase();
  const { opensAtMs, closesAtMs, nextWaveAtMs, drawAtMs } = getSchedule();
  if (phase === "scheduled") {
    const deadlineMs = getBuyerOpeningMs();
    const key = getPresale().kind ? "generalOpening" : phase;
    return {
      text: formatMessage(key, { time: formatTimestamp(opensAtMs) }),
      label: formatMessage(deadlineMs < opensAtMs ? "presaleIn" : "opensIn"),
      deadlineMs,
    };
  }
  if (phase === "loading") return { text: formatMessage("button_loading") };
  if (phase !== "open") return { text: formatMessage(phase) };
  const openText = formatMessage(getPresale().kind ? "generalOpening" : "open", { time: formatTimestamp(opensAtMs) });
  if (isEntryPeriod()) {
    return { text: openText, label: formatMessage("drawIn"), deadlineMs: drawAtMs, isLive: true };
  }
  if (isDrawPending()) return { text: formatMessage("drawInProgress") };
  const bestStockState = getBestStockState();
  if (bestStockState === "available") {
    return { text: openText, label: formatMessage("closesIn"), deadlineMs: closesAtMs, isLive: true };
  }
  if (bestStockState === "sold_out") return { text: formatMessage("soldOut") };
  if (state.sale.items.every(({ id }) => isSoldOut(id))) return { text: formatMessage("soldOutJoinable") };
  if (Number.isNaN(nextWaveAtMs)) return { text: formatMessage("allHeld") };
  return {
    text: formatMessage("unreleased"),
    label: formatMessage("waveIn"),
    deadlineMs: nextWaveAtMs < closesAtMs ? nextWaveAtMs : NaN,
  };
}

export function renderCountdown() {
  const { text, label = "", deadlineMs = NaN, isLive = false } = getCountdownState();
  getElement("stage", HTMLElement).classList.toggle("live", isLive);
  // Hidden during a hold, so that it is not mistaken for the payment countdown.
  setVisible("stage", state.order?.state !== "held");
  setText("phase", text);
  const { kind, opensAtMs } = getPresale();
  const presaleTime = Number.isFinite(opensAtMs) ? formatTimestamp(opensAtMs) : "";
  setText("presale", kind && formatMessage(`presale_${kind}`, { time: presaleTime }));
  const { nextWaveAtMs, closesAtMs } = getSchedule();
  const hasUpcomingWave = getPhase() !== "closed" && nextWaveAtMs > getServerTime() && nextWaveAtMs < closesAtMs;
  setText("wave", hasUpcomingWave ? formatMessage("nextWave", { time: formatTimestamp(nextWaveAtMs) }) : "");

  const remainingMs = deadlineMs - getServerTime();
  setVisible("countdown", !Number.isNaN(remainingMs));
  setText("countdown-label", label);
  const parts = getCountdownParts(remainingMs || 0);
  for (const unit of /** @type {const} */ (["days", "hours", "minutes", "seconds"])) {
    setText(unit, parts[unit]);
    setText(`${unit}-unit`, formatMessage(unit));
  }
  setVisible("days-part", parts.days !== "00");
}

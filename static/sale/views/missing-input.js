// Scrolls the input that the buyer must still complete out from behind the action bar.
import { refreshLines } from "../lib/cart-rules.js";
import { getElement } from "../lib/dom.js";
import { needsPass } from "../model/captcha.js";
import { findRequestError, getCart } from "../model/cart.js";
import { state } from "../model/state.js";
import { buyButton } from "./action-bar.js";

const content = getElement("content", HTMLElement);
const captchaForm = getElement("captcha", HTMLElement);
const captchaMessage = getElement("captcha-message", HTMLElement);

let hadChallenge = false;
let previousContentBottom = 0;

const hasSelection = () => refreshLines(getCart(), state.sale).length > 0;

function focusMissingInput() {
  const error = findRequestError(getCart());
  const isSelectionMissing = error || !hasSelection();
  if (!isSelectionMissing && !needsPass()) return;
  const container = isSelectionMissing ? getElement("choice", HTMLElement) : captchaForm;
  const input =
    document.getElementById(`quantity-${error?.item}`) ??
    [...container.querySelectorAll("input")].find((candidate) => candidate.offsetParent);
  container.scrollIntoView({ block: "nearest" });
  input?.focus();
}

/** Keeps a visible captcha message visible when the action bar grows. */
function handleContentResize() {
  const { bottom } = captchaMessage.getBoundingClientRect();
  if (bottom > 0 && bottom <= previousContentBottom) captchaMessage.scrollIntoView({ block: "nearest" });
  previousContentBottom = content.getBoundingClientRect().bottom;
}

export function initMissingInput() {
  // A disabled button dispatches no click, so it has `pointer-events: none` and its parent receives the tap.
  getElement("action", HTMLElement).addEventListener("click", ({ target, currentTarget }) => {
    if (target === currentTarget && buyButton.disabled && !buyButton.hidden) focusMissingInput();
  });
  new ResizeObserver(handleContentResize).observe(content);
}

/** Scrolls to the captcha when it first loads, unless that would hide a selection that is still to be made. */
export function revealFirstChallenge() {
  if (hadChallenge || !state.captcha.challenge || !state.status) return;
  hadChallenge = true;
  if (hasSelection() && !content.scrollTop) captchaForm.scrollIntoView({ block: "nearest" });
}

// The captcha form.
import { formatMessage } from "../i18n/language.js";
import { addClickListener, getElement, setText, setVisible } from "../lib/dom.js";
import { getReachedLimit, isOpen } from "../lib/order-rules.js";
import { fetchChallengeAudio, needsPass, renewChallenge, submitChallengeAnswer } from "../model/captcha.js";
import { isAccessDenied } from "../model/selectors.js";
import { state } from "../model/state.js";

const captchaForm = getElement("captcha", HTMLFormElement);
const captchaImage = getElement("captcha-image", HTMLImageElement);
const captchaAudio = getElement("captcha-sound", HTMLAudioElement);
const captchaInput = getElement("captcha-answer", HTMLInputElement);

let audioLanguage = "";

async function playAudio() {
  if (!state.captcha.audioURL || audioLanguage !== state.language) await fetchChallengeAudio();
  if (!state.captcha.audioURL) return;
  audioLanguage = state.language;
  captchaAudio.currentTime = 0;
  captchaInput.focus();
  // If the autoplay policy rejects play(), the audio controls are still visible.
  await captchaAudio.play().catch(() => {});
}

export function initCaptchaForm() {
  captchaForm.addEventListener("submit", async (event) => {
    event.preventDefault();
    await submitChallengeAnswer(captchaInput.value);
    // A correct answer hides the form, which would lose the focus.
    (needsPass() ? captchaInput : getElement("captcha-message", HTMLElement)).focus();
  });
  addClickListener("captcha-listen", () => void playAudio());
  addClickListener("captcha-new", () => void renewChallenge("captcha_renewed"));
}

export function renderCaptcha() {
  const { challenge, audioURL, message, isBusy } = state.captcha;
  const canOrder = !isOpen(state.order) && !isAccessDenied() && !getReachedLimit(state.orders, state.sale);
  setVisible("captcha", needsPass() && canOrder);
  captchaForm.ariaBusy = String(isBusy);
  setText("captcha-message", message && canOrder ? formatMessage(message) : "");
  setText("captcha-title", formatMessage("captchaTitle"));
  setText("captcha-about", formatMessage("captchaDescription"));
  setText("captcha-label", formatMessage("captchaLabel"));
  setText("captcha-listen", formatMessage("captchaListen"));
  setText("captcha-new", formatMessage("captchaNew"));
  setText("captcha-check", formatMessage("captchaCheck"));
  captchaImage.alt = formatMessage("captchaImage");
  captchaImage.hidden = !challenge;
  if (challenge && captchaImage.src !== challenge.image) {
    captchaImage.src = challenge.image;
    captchaInput.value = "";
    // Validate the digit count locally, so that a typing error does not consume an attempt.
    captchaInput.pattern = `\\s*([0-9０-９]\\s*){${challenge.digits}}`;
  }
  captchaInput.title = challenge ? formatMessage("captchaDigits", { digits: challenge.digits }) : "";
  captchaAudio.hidden = !audioURL;
  if (!audioURL) captchaAudio.pause();
  else if (captchaAudio.src !== audioURL) captchaAudio.src = audioURL;
  const messageElement = getElement("captcha-message", HTMLElement);
  if (message && messageElement.dataset.message !== message) messageElement.scrollIntoView({ block: "nearest" });
  messageElement.dataset.message = message;
}

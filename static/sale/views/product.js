// The page header, and the sale's image, title, description and rules.
import { formatCount, formatDuration, formatTimestamp } from "../i18n/format.js";
import { formatMessage } from "../i18n/language.js";
import { getElement, setLink, setText, setVisible } from "../lib/dom.js";
import { edgeURL, salePath } from "../model/api.js";
import { isCartSale } from "../model/cart.js";
import { getActiveSession, getSchedule } from "../model/selectors.js";
import { state } from "../model/state.js";

export function renderProduct() {
  const { sale } = state;
  const session = getActiveSession();
  document.documentElement.lang = state.language;
  setText("language", formatMessage("otherLanguage"));
  getElement("language", HTMLElement).lang = state.language === "en" ? "zh-Hans" : "en";
  setText("buyer", session ? formatMessage("signedInAs", { buyer: session.buyer }) : "");
  setText("sign-out", session ? formatMessage("signOut") : "");

  setText("kicker", formatMessage("tagline"));
  setText("title", sale.title);
  setText("description", sale.description);
  const image = getElement("image", HTMLImageElement);
  if (sale.image_url && image.getAttribute("src") !== sale.image_url) image.src = sale.image_url;
  setVisible("picture", Boolean(sale.image_url));
  renderRules();
}

function renderRules() {
  const { sale, status } = state;
  const waitlist = status?.line;
  setText("rules-title", formatMessage("rules"));
  // Only the status has `draw_at`, so the rule is hidden until it loads: a draw must not be shown as first-come.
  const allocationRule = waitlist?.draw_at
    ? formatMessage("ruleDraw", { time: formatTimestamp(getSchedule().drawAtMs) })
    : formatMessage("ruleFirstCome");
  setText("rule-order", status ? allocationRule : "");
  setText("rule-waiting-list", waitlist?.waiting_list ? formatMessage("ruleWaitingList") : "");
  setText("rule-refunds", sale.waiting_list_after_sell_out ? formatMessage("ruleRefunds") : "");
  setText("rule-cart", isCartSale() ? formatMessage("ruleCart", { lines: sale.max_line_items }) : "");
  setText("rule-paced", waitlist?.paced ? formatMessage("rulePaced") : "");
  const limitKey = sale.items.some(({ requires }) => requires) ? "ruleLimitAddOns" : "ruleLimit";
  setText("rule-limit", formatMessage(limitKey, { limit: formatCount(sale.limit_per_buyer) }));
  setText("rule-hold", formatMessage("ruleHold", { time: formatDuration(sale.hold_seconds, Math.floor) }));
  setText("rule-lapses", formatMessage("ruleLapses", { lapses: formatCount(sale.max_lapsed_holds) }));
  setVisible("proof", Boolean(waitlist?.commitment));
  setText("commitment-label", formatMessage("commitment"));
  setText("commitment", waitlist?.commitment ?? "");
  setLink("draw-file", formatMessage("drawFile"), waitlist?.drawn ? `${edgeURL}${salePath}/draw` : "");
}

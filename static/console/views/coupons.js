/** @import { Fields, Resolution } from "../lib/merge.js" */
/** @import { Coupon, SaleContext } from "../lib/types.js" */
import { createContentionError, MAX_SAVE_ATTEMPTS, mergeInteractively } from "../components/conflict-dialog.js";
import { KEEP_OPEN, showDialog } from "../components/dialog.js";
import { renderBadge, renderCard, renderEmptyState, renderStackedBar, renderTable } from "../components/elements.js";
import { createFieldError, renderField } from "../components/form.js";
import { createPager, PAGE_SIZE } from "../components/pager.js";
import { encodePath, getJSON, getVersioned, hasStatus, sendWrite } from "../lib/api.js";
import { h, renderButton } from "../lib/dom.js";
import { formatMoney } from "../lib/format.js";

/** @param {Fields} coupon */
function getTerms({ percent_off, amount_off, uses, active }) {
  return { percent_off, amount_off, uses, active };
}

/**
 * Applies the terms in which local differs from base to the coupon as it is stored now. It never creates one.
 * @param {string} path
 * @param {Fields} base
 * @param {Fields} local
 */
async function updateCoupon(path, base, local) {
  /** @type {Resolution[]} */
  const resolutions = [];
  for (let attempt = 0; attempt < MAX_SAVE_ATTEMPTS; attempt++) {
    try {
      const { value, etag } = await getVersioned(path);
      const versions = { base: getTerms(base), local: getTerms(local), remote: getTerms(value) };
      const body = await mergeInteractively(versions, resolutions);
      return body ? await sendWrite("PUT", path, { body, headers: { "If-Match": etag } }) : KEEP_OPEN;
    } catch (error) {
      if (hasStatus(error, 404)) throw new Error("this coupon has been deleted; nothing was saved", { cause: error });
      if (!hasStatus(error, 412)) throw error;
    }
  }
  throw createContentionError();
}

/**
 * @param {string} path
 * @param {Fields} body
 */
function createCoupon(path, body) {
  return sendWrite("PUT", path, { body, headers: { "If-None-Match": "*" } }).catch((error) => {
    throw hasStatus(error, 412) ? createFieldError("code", "this sale has that code already") : error;
  });
}

/** @param {SaleContext} context */
export async function renderCouponsTab(context) {
  const { currency } = context.live.sale;
  /** @param {string} code */
  const getCouponPath = (code) => context.path + encodePath`/coupons/${code}`;

  /** @param {Coupon} [coupon] */
  function editCoupon(coupon) {
    return showDialog({
      title: coupon ? `Edit ${coupon.code}` : "New coupon",
      description: "Give a percentage or an amount. It comes off an order's total once.",
      content: [
        !coupon &&
          renderField("code", "Code", {
            required: true,
            hint: "Letters, digits, - and _. Buyers may type it in any case.",
          }),
        renderField("percent_off", "Percent off", { value: coupon?.percent_off }),
        renderField("amount_off", `Amount off, in ${currency}`, { value: coupon?.amount_off }),
        renderField("uses", "Uses", {
          kind: "whole",
          required: true,
          value: coupon?.uses,
          hint: "An order that expires or is cancelled gives its use back.",
        }),
        renderField("active", "Active", {
          kind: "checkbox",
          value: coupon?.active ?? true,
          hint: "No new order can use a retired coupon.",
        }),
      ],
      confirmLabel: "Save",
      onConfirm(body) {
        const saveRequest = coupon
          ? updateCoupon(getCouponPath(coupon.code), coupon, body)
          : createCoupon(getCouponPath(body.code), body);
        return saveRequest.finally(pager.reload);
      },
      successMessage: "The coupon is saved.",
    });
  }

  /** @param {Coupon} coupon */
  function toggleActive(coupon) {
    const { code, active } = coupon;
    return showDialog({
      title: `${active ? "Retire" : "Reactivate"} ${code}?`,
      description: active
        ? "No new order can use it. Existing orders keep their discount."
        : "New orders can use it again.",
      confirmLabel: active ? "Retire" : "Reactivate",
      onConfirm: () => updateCoupon(getCouponPath(code), coupon, { ...coupon, active: !active }).finally(pager.reload),
      successMessage: active ? "The coupon is retired." : "The coupon is active.",
    });
  }

  /** @param {Coupon} coupon */
  function deleteCoupon({ code }) {
    return showDialog({
      title: `Delete ${code}?`,
      description: "Its code is unknown afterwards. To keep its figures, retire it instead.",
      confirmLabel: "Delete",
      isDestructive: true,
      onConfirm: () => sendWrite("DELETE", getCouponPath(code)).finally(pager.reload),
      successMessage: "The coupon is deleted.",
    });
  }

  /** @type {(coupon: Coupon, label: string, action: (coupon: Coupon) => unknown, style?: string) => HTMLElement} */
  const renderActionButton = (coupon, label, action, className = "") =>
    renderButton(label, () => action(coupon), {
      class: `small ${className}`,
      "aria-label": `${label} ${coupon.code}`,
      // `updateChildren` replaces a button, and the coupon captured by its listener, only if an attribute differs.
      "data-terms": JSON.stringify(getTerms(coupon)),
    });

  /** @param {Coupon} coupon */
  const renderCouponRow = (coupon) => [
    h("code", {}, coupon.code),
    coupon.active ? renderBadge("Active", "good") : renderBadge("Retired", "plain"),
    coupon.amount_off ? formatMoney(coupon.amount_off, currency) : `${coupon.percent_off}%`,
    renderStackedBar([["green", coupon.used]], coupon.uses),
    coupon.used,
    coupon.uses,
    h(
      "div",
      { class: "tools" },
      renderActionButton(coupon, "Edit", editCoupon),
      renderActionButton(coupon, coupon.active ? "Retire" : "Reactivate", toggleActive),
      renderActionButton(coupon, "Delete", deleteCoupon, "risky"),
    ),
  ];

  const headings = ["Code", "State", "Discount", "Use", "#Used", "#Uses", "Actions"];
  const pager = createPager(context.signal, async (cursor) => {
    /** @type {{coupons: Coupon[]}} */
    const { coupons } = await getJSON(context.path + encodePath`/coupons?after=${cursor}&limit=${PAGE_SIZE + 1}`);
    const rows = coupons.slice(0, PAGE_SIZE).map(renderCouponRow);
    return {
      keys: coupons.map(({ code }) => code),
      content: rows.length > 0 ? renderTable("Coupons", headings, rows) : renderEmptyState("There is no coupon here."),
    };
  });
  await pager.loadFirstPage();
  return [
    renderCard(
      "Coupons",
      { toolbar: renderButton("New coupon", () => editCoupon(), { class: "primary", id: "new-coupon" }) },
      pager.element,
    ),
  ];
}

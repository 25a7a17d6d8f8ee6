// The editor's form fields for a sale document.
/** @import { FieldOptions } from "./types.js" */

/** @typedef {[name: string, label: string, options?: FieldOptions]} FieldDefinition */

/** @type {{title: string, description?: string, fields: FieldDefinition[]}[]} */
export const FORM_SECTIONS = [
  {
    title: "The sale",
    fields: [
      ["title", "Title", { isWide: true }],
      ["description", "Description", { kind: "lines", isWide: true }],
      ["opens_at", "Opens", { kind: "time" }],
      ["closes_at", "Closes", { kind: "time" }],
      ["currency", "Currency", { hint: "An ISO 4217 code, such as EUR." }],
      ["image_url", "Picture's address", { placeholder: "https://" }],
      [
        "test",
        "A test sale",
        {
          kind: "checkbox",
          isWide: true,
          hint: "It sells nothing real, and its orders and webhooks say so. This cannot be changed later.",
        },
      ],
    ],
  },
  {
    title: "Your shop",
    fields: [
      ["login_url", "Login page", { placeholder: "https://", hint: "Where a signed-out buyer is sent." }],
      ["checkout_url", "Checkout page", { placeholder: "https://", hint: "Where a winner is sent to pay." }],
    ],
  },
  {
    title: "Rules",
    description: "An empty field takes the default that it shows.",
    fields: [
      ["limit_per_buyer", "Units per buyer", { kind: "whole", placeholder: "1", hint: "Over all items." }],
      [
        "max_line_items",
        "Different items per order",
        { kind: "whole", placeholder: "1", hint: "Up to 10. Above 1, your checkout must read the line items." },
      ],
      [
        "hold_seconds",
        "Seconds to pay",
        { kind: "whole", placeholder: "600", hint: "Then the units go back on sale." },
      ],
      [
        "max_lapsed_holds",
        "Lapsed holds per buyer",
        { kind: "whole", placeholder: "2", hint: "After so many, a buyer can order no more." },
      ],
      [
        "fallback_percent",
        "Fallback share, in percent",
        { kind: "whole", placeholder: "10", hint: "Of the stock, to be sold from MySQL while Redis is down." },
      ],
      ["captcha", "Ask for a challenge", { kind: "checkbox", hint: "Buyers solve it before they order." }],
      ["invite_only", "By invitation only", { kind: "checkbox", hint: "Only the buyers under Invitations may order." }],
    ],
  },
  {
    title: "The line",
    description: "Without any of these, the sale is first come, first served.",
    fields: [
      [
        "waiting_list",
        "Keep a waiting list",
        { kind: "checkbox", hint: "When all units are held, buyers may wait for one." },
      ],
      [
        "waiting_list_after_sell_out",
        "Keep it after selling out",
        { kind: "checkbox", hint: "Refunded units then go to those who wait." },
      ],
      [
        "max_waiting",
        "Longest waiting list",
        { kind: "whole", placeholder: "1000000", hint: "In units, for each item." },
      ],
      [
        "max_open_holds",
        "Holds open at once",
        { kind: "whole", placeholder: "No cap", hint: "Further winners wait for the checkout." },
      ],
      [
        "holds_per_second",
        "New holds per second",
        { kind: "whole", placeholder: "No limit", hint: "The pace at which winners reach the checkout." },
      ],
      ["draw_at", "Draw", { kind: "time", hint: "Requests until then are entries." }],
      [
        "draw_beacon",
        "The draw's public value",
        { hint: "Names a value that nobody knows before the draw. You supply it then." },
      ],
    ],
  },
];

/**
 * @typedef {object} ListDefinition
 * @property {string} entryLabel
 * @property {FieldDefinition[]} fields
 * @property {FieldDefinition[]} optionalFields Collapsed in the editor until they are used.
 * @property {boolean} hasWaves
 */

/** @typedef {"quotas" | "items" | "presales"} ListName */

/** @type {Record<ListName, ListDefinition>} The document's lists whose entries are identified by `id`. */
export const DOCUMENT_LISTS = {
  quotas: {
    entryLabel: "Quota",
    fields: [
      ["id", "Id"],
      ["name", "Name"],
      ["stock", "Opening stock", { kind: "whole" }],
    ],
    optionalFields: [],
    hasWaves: true,
  },
  items: {
    entryLabel: "Item",
    fields: [
      ["id", "Id"],
      ["name", "Name"],
      ["price", "Price"],
      ["stock", "Opening stock", { kind: "whole" }],
    ],
    optionalFields: [
      ["quotas", "Quotas", { kind: "ids", hint: "Ids, with commas. Opening stock is then optional." }],
      ["requires", "Required items", { kind: "ids", hint: "Ids, with commas. The buyer needs one of them." }],
      ["limit_per_buyer", "Units per buyer", { kind: "whole", placeholder: "The sale's" }],
      ["min_quantity", "Minimum per order", { kind: "whole", placeholder: "1" }],
    ],
    hasWaves: true,
  },
  presales: {
    entryLabel: "Presale",
    fields: [
      ["id", "Id"],
      ["opens_at", "Opens", { kind: "time" }],
      ["max_units", "Units at most", { kind: "whole", placeholder: "No cap" }],
    ],
    optionalFields: [],
    hasWaves: false,
  },
};

export const LIST_NAMES = /** @type {ListName[]} */ (Object.keys(DOCUMENT_LISTS));

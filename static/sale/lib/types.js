/**
 * The sale data embedded in the HTML page.
 * @typedef {object} Sale
 * @property {string} id
 * @property {number} revision
 * @property {string} title
 * @property {string} description
 * @property {string} image_url
 * @property {string} login_url
 * @property {number} opens_at_ms
 * @property {number} closes_at_ms
 * @property {string} currency
 * @property {number} decimals
 * @property {number} limit_per_buyer
 * @property {number} hold_seconds
 * @property {number} max_lapsed_holds
 * @property {number} max_unpaid_orders
 * @property {boolean} captcha
 * @property {boolean} invite_only
 * @property {number} max_line_items
 * @property {boolean} waiting_list_after_sell_out
 * @property {boolean} needs_cart_views
 * @property {Item[]} items
 */

/**
 * @typedef {object} Item
 * @property {string} id
 * @property {string} name
 * @property {string} price
 * @property {number} [limit_per_buyer]
 * @property {number} [min_quantity] Set only if it is greater than 1.
 * @property {string[]} [requires] Set only for an add-on.
 */

/**
 * @typedef {object} LineItem
 * @property {string} item
 * @property {number} quantity
 * @property {string} [unit_price]
 * @property {string} [total]
 * @property {number} [refunded_quantity]
 */

/** @typedef {"loading" | "scheduled" | "open" | "paused" | "closed"} Phase */
/** @typedef {"available" | "all_held" | "sold_out"} Availability */
/** @typedef {Availability | "joinable" | "unreleased"} StockState "unreleased" is all_held with an upcoming wave. */
/** @typedef {"limit_per_buyer" | "max_lapsed_holds" | "max_unpaid_orders" | "item_limits"} Limit */
/** @typedef {"unknown" | "granted" | "blocked" | "not_invited"} Access */
/** @typedef {"blocked" | "not_invited" | "limit" | "choose" | "invalid" | "captcha"} BuyerRestriction */
/** @typedef {Exclude<Phase, "open"> | StockState | BuyerRestriction | "draw"} ButtonLabel */
/** @typedef {"coupon_unknown" | "coupon_used_up"} CouponError */
/** @typedef {{valid: true, percent_off?: string, amount_off?: string}} ValidCoupon */
/** @typedef {ValidCoupon | {valid: false, coupon_error: CouponError}} CouponCheck */
/** @typedef {{token: string, buyer: string, expiresAtMs: number, logoutURL: string}} Session */
/** @typedef {LineItem & {name: string, price: string, currency: string}} CartLine With the item as it was selected. */
/** @typedef {CartLine[]} Cart */
/** @typedef {{code: string, item: string}} ItemError `item` is "" if no item caused the error. */
/** @typedef {{id: string, opens_at: string, state: "scheduled" | "open" | "full" | "ended"}} PresaleStatus */
/** @typedef {"" | "signIn" | "nonMember" | "full" | "scheduled" | "open"} PresaleKind "" if no presale applies. */
/** @typedef {{kind: PresaleKind, opensAtMs: number}} PresaleAccess */

/**
 * The buyer's latest purchase request.
 * @typedef {object} Purchase
 * @property {string} key Its Idempotency-Key.
 * @property {object} body
 * @property {Cart[]} alternatives The cart, followed by the further choices of a draw entry.
 * @property {string[]} priorOrderIDs The orders that existed before it.
 */

/**
 * @typedef {object} ButtonInput
 * @property {Phase} phase
 * @property {Access} access
 * @property {Limit | ""} reachedLimit
 * @property {StockState} stockState
 * @property {boolean} isLoading The buyer's orders or invitation are not known yet.
 * @property {boolean} hasSelection
 * @property {boolean} isInvalid The selection violates a limit, a minimum or a requirement.
 * @property {boolean} needsCaptcha
 * @property {boolean} isEntryPeriod
 * @property {boolean} isDrawPending
 */

/**
 * @typedef {object} Status
 * @property {number} revision
 * @property {Phase} state
 * @property {string} opens_at
 * @property {string} closes_at
 * @property {string | null} next_wave_at
 * @property {string} notice
 * @property {number} poll_after_ms
 * @property {{id: string, availability: Availability, joinable?: boolean}[]} items
 * @property {WaitlistStatus} [line]
 * @property {PresaleStatus[]} [presales]
 */

/**
 * @typedef {object} WaitlistStatus
 * @property {boolean} waiting_list
 * @property {boolean} paced
 * @property {string | null} draw_at
 * @property {boolean} drawn
 * @property {string | null} commitment
 */

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {LineItem[]} line_items
 * @property {"queued" | "waiting" | "held" | "paid" | "expired" | "cancelled" | "rejected"} state
 * @property {number} [version]
 * @property {string} [reason]
 * @property {string} [total]
 * @property {string} [refunded_total]
 * @property {string} [rejected_item]
 * @property {number} [choice]
 * @property {string} [expires_at]
 * @property {string} [checkout_url]
 * @property {number} [poll_after_ms]
 * @property {boolean} [assured]
 * @property {number} [position]
 * @property {number} [wait_seconds]
 * @property {number} [rank]
 * @property {string} [entry]
 * @property {boolean} [lapsed]
 * @property {CouponError} [coupon_error]
 */

/**
 * A response from the edge. `status` is 0 if no JSON response was received.
 * @template Body
 * @typedef {object} ApiResponse
 * @property {number} status
 * @property {Body} [body] Set only for a 2xx status.
 * @property {string} code The error code, or "".
 * @property {Limit} [limit] Only with the code limit_reached.
 * @property {string} [item] The item that caused the error.
 * @property {number} retryAfterMs
 */

/**
 * @typedef {object} Captcha
 * @property {string | null} pass Null until the captcha is solved, and "" if the buyer is exempt.
 * @property {{id: string, image: string, digits: number} | null} challenge
 * @property {string} audioURL The object URL of the challenge's audio, or "".
 * @property {boolean} isBusy
 * @property {"" | `captcha_${"passed" | "wrong" | "expired" | "renewed" | "limited" | "waiting" | "again"}`} message
 */

/**
 * The state from which the views render.
 * @typedef {object} State
 * @property {Sale} sale
 * @property {Status | null} status
 * @property {Map<string, Status["items"][number]>} statusItemsByID The status's items by id; there may be thousands.
 * @property {"" | "offline" | "deleted"} statusError The cause of repeated status poll failures.
 * @property {Session | null} session
 * @property {Access} access
 * @property {string[]} presaleIDs The presales of which the buyer is a member.
 * @property {Cart} cart
 * @property {CartLine[]} choices The further choices of a draw entry, best first.
 * @property {ItemError | null} stepError The limit that prevented the last step of a quantity stepper.
 * @property {string} coupon
 * @property {CouponCheck | "pending" | "failed"} couponCheck
 * @property {Purchase | null} purchase
 * @property {Order[]} orders Oldest first.
 * @property {boolean} hasLoadedOrders
 * @property {Order | null} order The open order in `orders`, else the newest.
 * @property {boolean} isOrderStale The last order poll failed.
 * @property {boolean} isBusy A purchase or cancellation request is in progress.
 * @property {string} errorCode The error code of the last request, or "".
 * @property {string} errorItem The item that caused `errorCode`, or "".
 * @property {number} errorAt The `performance.now()` value at the last rejection.
 * @property {number} retryAt The `performance.now()` value at which the next attempt is due.
 * @property {Captcha} captcha
 * @property {boolean} hasCartViews The script is the one built from cart-main.js.
 * @property {"en" | "zh-Hans"} language
 */

export {};

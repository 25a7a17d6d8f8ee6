// Shared types. API responses list only the fields that the console reads; docs/openapi.yaml has the full schemas.

/**
 * @typedef {object} FieldOptions
 * @property {"text" | "password" | "checkbox" | "file" | "search" | "whole" | "time" | "lines" | "ids"} [kind] Also
 *   the field's CSS class. "whole" is an integer input, "lines" is a textarea, and "ids" is a comma-separated list.
 * @property {unknown} [value]
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {boolean} [required]
 * @property {boolean} [isWide] The field spans all grid columns.
 * @property {[value: string, text: string][]} [options] If set, the control is a <select>.
 */

/**
 * @typedef {object} Quota
 * @property {string} id
 * @property {string} name May be empty for a shared quota.
 * @property {number} stock
 * @property {{at: string, stock: number}[]} [waves]
 * @property {number} released
 * @property {number} available
 * @property {number} held
 * @property {number} paid
 * @property {number} assured
 * @property {number} waiting
 */

/**
 * @typedef {object} ItemFields
 * @property {string} price
 * @property {number} [stock] The item's own stock.
 * @property {string[]} [quotas] The ids of its shared quotas.
 * @property {number} [own_released] The released part of `stock`, if the item also has `quotas`.
 */

/** @typedef {Omit<Quota, "stock"> & ItemFields} Item Its `released` and `available` are minimums over its quotas. */
/** @typedef {{id: string, opens_at: string, max_units?: number, units: number}} Presale */

/**
 * @typedef {object} Sale
 * @property {string} id
 * @property {number} revision
 * @property {number} version
 * @property {"scheduled" | "open" | "paused" | "closed"} state
 * @property {string} title
 * @property {string} opens_at
 * @property {string} closes_at
 * @property {string} currency
 * @property {boolean} invite_only
 * @property {boolean} [test]
 * @property {string} [notice]
 * @property {string} [holds_until]
 * @property {boolean} [archived]
 * @property {string} [draw_at]
 * @property {string} [draw_beacon]
 * @property {Draw} [draw]
 * @property {Quota[]} [quotas]
 * @property {Item[]} items
 * @property {Presale[]} [presales]
 */

/**
 * @typedef {object} Draw
 * @property {"open" | "listed" | "ranked" | "dealt"} stage
 * @property {string} commitment
 * @property {number} entries
 * @property {string} [value]
 */

/**
 * @typedef {object} RedisStatus
 * @property {boolean} ready
 * @property {number} behind
 * @property {number} backlog
 * @property {number} backlog_age_ms
 * @property {Record<string, number>} queued Units by quota key: an item's id, or "@" and a shared quota's id.
 */

/**
 * @typedef {object} LiveSale
 * @property {string} now
 * @property {Sale} sale
 * @property {RedisStatus | null} redis
 */

/**
 * The state shared by a sale's tabs.
 * @typedef {object} SaleContext
 * @property {string} path The sale's API path.
 * @property {LiveSale} live The latest response from /live.
 * @property {boolean} isStale True while polling `live` fails.
 * @property {Restore} [restore] The sale's open restore incident.
 * @property {AbortSignal} signal Aborts when the route changes.
 * @property {(listener: (live: LiveSale) => void) => void} subscribe Calls `listener` now and after each poll.
 * @property {() => Promise<void>} refresh
 */

/** @typedef {Record<string, Record<string, number>>} RequestCounts Counts by request type, then by outcome. */

/**
 * @typedef {object} Traffic
 * @property {number} now
 * @property {number} step
 * @property {RequestCounts} totals
 * @property {number} peak_per_second
 * @property {{at: number, requests: RequestCounts, tier: string, backlog: number}[]} points
 */

/**
 * @typedef {object} Process
 * @property {string} role
 * @property {string} host
 * @property {string} version
 * @property {string} started_at
 * @property {number} clock_offset_ms
 * @property {string} trouble
 * @property {EdgeStatus} [edge]
 */

/**
 * @typedef {object} EdgeStatus
 * @property {number} workers
 * @property {number} capacity
 * @property {number} load
 * @property {string} tier
 * @property {boolean} warming_up
 * @property {string[] | null} open_breakers
 */

/** @typedef {{item: string, quantity: number, refunded_quantity: number, total?: string}} LineItem */

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {string} sale
 * @property {LineItem[]} line_items
 * @property {string} buyer
 * @property {string} state
 * @property {string} [reason]
 * @property {boolean} [assured]
 * @property {string} [rejected_item]
 * @property {number} [rank]
 * @property {number} [choice]
 * @property {string} [presale]
 * @property {number} version
 * @property {string} [coupon]
 * @property {string} [coupon_error]
 * @property {string} [total]
 * @property {string} [refunded_total]
 * @property {string} [currency]
 * @property {string} [expires_at]
 * @property {string} [reference]
 * @property {string} created_at
 * @property {string} updated_at
 */

/**
 * @typedef {object} Coupon
 * @property {string} code
 * @property {string} [amount_off]
 * @property {string} [percent_off]
 * @property {number} uses
 * @property {number} used
 * @property {boolean} active
 */

/** @typedef {{value: string, expires_at?: string, note?: string}} ListEntry */
/** @typedef {Record<"added" | "updated" | "unchanged" | "removed" | "kept", number>} ListCounts */
/** @typedef {ListCounts & {kept_entries: ListEntry[]}} ListWrite */
/** @typedef {{number: number, name: string, samples: string[]}} ImportColumn */
/** @typedef {{line: number, text: string, reason: string}[] | null} OmittedLines */

/**
 * @typedef {object} ImportDetails
 * @property {number} accepted
 * @property {number} header_line
 * @property {number} refused
 * @property {OmittedLines} refusals
 * @property {number} skipped
 * @property {OmittedLines} skipped_ranges
 * @property {number} column
 * @property {boolean} column_required
 * @property {string} [column_reason]
 * @property {ImportColumn[]} columns
 * @property {number} expiry_column
 * @property {number} truncated_notes
 * @property {ListEntry[]} samples
 */

/**
 * @typedef {object} Audit
 * @property {"ok" | "differs" | "unknown"} status
 * @property {string} [unknown]
 * @property {boolean} [restored]
 * @property {number} orders
 * @property {string[]} differences
 */

/**
 * @typedef {object} Restore
 * @property {string} sale
 * @property {boolean} open
 * @property {boolean} sale_missing
 * @property {string} detected_at
 * @property {number} lost_orders
 * @property {Record<string, number>} unrecorded_paid_units
 */

/** @typedef {Pick<Order, "id" | "buyer" | "line_items" | "state"> & {ledger_state?: string}} LostOrder */
/** @typedef {ListWrite & ImportDetails} ListImport */
/** @typedef {ListImport & {isRetry: boolean}} UploadResult */
/** @typedef {{page: string, status: object, now_ms: number}} Preview */
/** @typedef {{field: string, message: string}} FieldError */

/** @typedef {Record<"mysql" | "redis", {available: boolean, error?: string}>} Dependencies */

/**
 * @typedef {object} BuyerRecord
 * @property {string} buyer
 * @property {Order[]} orders
 * @property {boolean} blocked
 * @property {boolean} allowed
 * @property {boolean} invited
 * @property {string[]} spellings The ids to block or unblock together.
 * @property {string[]} [presales] The ids of the presales whose invitation list has the buyer.
 */

/** @typedef {{buyers: BuyerRecord[], queued_unknown: boolean}} BuyerSearch */
/** @typedef {Record<"paid" | "held" | "assured" | "available", number>} StockUnits */

/**
 * @typedef {object} History
 * @property {{at: number, units: StockUnits | null, backlog: {claims: number, age_ms: number} | null}[]} points
 */

/**
 * @typedef {object} Plan
 * @property {boolean} created
 * @property {string} [etag]
 * @property {{field: string, from?: unknown, to?: unknown}[]} changes
 * @property {{code: string, message: string}[]} effects
 */

/**
 * @typedef {object} Webhooks
 * @property {"off" | "ok" | "failing"} state
 * @property {number} backlog
 * @property {number} retrying
 * @property {string} [failing_since]
 * @property {boolean} [disabled]
 * @property {string} [paused_until]
 * @property {{sale: string, order: string, attempts: number, error: string, next_attempt_at: string}[]} failures
 */

/**
 * @typedef {object} ReportQuota
 * @property {string} id
 * @property {string} name
 * @property {number} stock
 * @property {number} unreleased
 * @property {number} available
 * @property {number} assured
 * @property {number} held
 * @property {number} paid
 * @property {boolean} balanced
 * @property {{at: string, units: number, taken_at?: string}[]} releases
 * @property {string} [paid_out_at]
 */

/** @typedef {ReportQuota & {revenue: string, refunds: string, refunded: number, quotas?: string[]}} ReportItem */

/**
 * @typedef {object} PaymentTimes
 * @property {number} median_ms
 * @property {number} p90_ms
 * @property {number} p99_ms
 * @property {number} longest_ms
 * @property {{under_ms: number, orders: number}[]} bands
 */

/**
 * @typedef {object} Report
 * @property {string} at
 * @property {string} state
 * @property {string} currency
 * @property {string} revenue
 * @property {string} refunds
 * @property {{page_views: number, buy_requests: number, orders: number, holds: number, paid: number}} funnel
 * @property {{by: "edge" | "ledger", reason: string, count: number}[]} refusals
 * @property {{state: string, reason?: string, orders: number}[]} outcomes
 * @property {string} [first_order_at]
 * @property {number | null} time_to_sell_out_ms
 * @property {PaymentTimes | null} time_to_pay
 * @property {boolean} balanced
 * @property {ReportQuota[]} [quotas]
 * @property {ReportItem[]} items
 * @property {{at: string, operator: string, address: string, action: string, detail: string}[]} actions
 */

export {};

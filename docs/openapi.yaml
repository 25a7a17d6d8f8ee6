openapi: 3.0.3
info:
  title: Seckill
  version: "1"
  license: {name: MIT}
  description: |
    The buyer API is served by the edge, and the admin API on a separate port.
    Every error is an RFC 9457 problem with a stable `code`. A 503 means that the outcome is unknown.
    Later versions may add fields to any response.

    On the admin API, an unknown parameter or field gets 400, and a write that changed nothing has the header
    `Seckill-Changed: false`. Every admin POST takes an `Idempotency-Key`: a repeat within 24 hours has no second effect
    and returns the current state, and the same key with another request gets 409.
servers:
  - &edge {url: "http://127.0.0.1:8080", description: The edge}
  - &admin {url: "http://127.0.0.1:8081", description: The admin API}
tags:
  - {name: buyer, description: On the edge}
  - {name: sales, description: On the admin port}
  - {name: orders, description: On the admin port}
  - {name: coupons, description: On the admin port}
  - {name: lists, description: On the admin port. A change reaches every edge within a second}
  - {name: operation, description: Health and delivery}
security: [{adminToken: []}]

paths:
  /s/{sale}:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getPage
      summary: The sale's page
      tags: [buyer]
      servers: [*edge]
      security: []
      responses:
        "200": {description: The page., content: {text/html: {}}}
        "304": {description: The ETag is current.}
        default:
          description: A problem, or a short page that explains it if `Accept` has `text/html`.
          content:
            application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}
            text/html: {}

  /assets/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getAsset
      summary: A file of the page, named by its content hash
      tags: [buyer]
      servers: [*edge]
      security: []
      responses:
        "200": {description: The file. It never changes., content: {"*/*": {}}}
        "304": {description: The ETag is current.}
        default: &problem {$ref: "#/components/responses/Problem"}

  /v1/time:
    get:
      operationId: getTime
      summary: The server time that sales are scheduled by
      tags: [buyer]
      servers: [*edge]
      security: []
      responses:
        "200":
          description: Milliseconds since 1970. Never cached.
          content:
            application/json:
              schema: {type: object, required: [now_ms], properties: {now_ms: {type: integer, format: int64}}}
        default: *problem

  /v1/sales:
    get:
      operationId: listSales
      summary: Every sale, newest first
      tags: [sales]
      servers: [*admin]
      responses:
        "200":
          description: The sales.
          content:
            application/json:
              schema:
                type: object
                required: [sales]
                properties: {sales: {type: array, items: {$ref: "#/components/schemas/Sale"}}}
        default: *problem

  /v1/sales/{sale}:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getSale
      summary: The public status on the edge; the whole sale on the admin port
      tags: [buyer, sales]
      security: [{}, {adminToken: []}]
      responses:
        "200":
          description: A Status, which needs no token and may be cached for a second, or a Sale.
          headers: &etag {ETag: {description: "On the admin port. For If-Match.", schema: {type: string}}}
          content:
            application/json:
              schema: {oneOf: [$ref: "#/components/schemas/Status", $ref: "#/components/schemas/Sale"]}
        default: *problem
    put:
      operationId: putSale
      summary: Create a sale, or replace its document
      description: |
        Idempotent, also in mid-sale. It never undoes a pause or a close. Read-only fields are ignored, so the
        response to a GET can be sent back. 409 if an item, a quota or a presale's `max_units` would be oversold, an item
        with open or paid orders would change its quotas, a buyer would be over a limit,
        waiting orders would lose their item, or the currency changes under orders or amount coupons. Without
        `If-Match`, also 409 if it would remove units that were added through `/stock`.
      tags: [sales]
      servers: [*admin]
      parameters: &documentParameters
        - &ifMatch {name: If-Match, in: header, description: 412 unless this is the current ETag., schema: {type: string}}
        - &ifNoneMatch {name: If-None-Match, in: header, description: "With `*`, 412 if it exists.", schema: {type: string}}
        - {name: keep_added_stock, in: query, description: Reject the removal of added units even with If-Match., schema: {type: boolean}}
      requestBody: &document
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Sale"}}
          application/yaml: {schema: {$ref: "#/components/schemas/Sale"}}
      responses:
        "200": &sale {$ref: "#/components/responses/Sale"}
        "201": *sale
        default: *problem
    delete:
      operationId: deleteTestSale
      summary: Delete a sale that has no orders, or a test sale with all its orders
      description: 409 for any other sale. It can be repeated. If the sale had orders, its id is reserved for 11 minutes.
      tags: [sales]
      servers: [*admin]
      responses: {"204": {description: The sale is deleted.}, default: *problem}

  /v1/sales/{sale}/plan:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: planSale
      summary: Show what a PUT of this document would change, without storing it
      description: It gets the 400 or 409 that a PUT with the returned `etag` in If-Match would get.
      tags: [sales]
      servers: [*admin]
      parameters: *documentParameters
      requestBody: *document
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema:
                type: object
                required: [created, etag, changes, effects]
                properties:
                  created: {type: boolean}
                  etag: {type: string, description: Of the current document. Empty for a new sale.}
                  changes:
                    type: array
                    items:
                      type: object
                      required: [field]
                      properties:
                        field: {type: string, example: "items[eu42].stock"}
                        from: {description: Absent for an added field.}
                        to: {description: Absent for a removed field.}
                  effects:
                    type: array
                    description: Consequences that an operator should confirm.
                    items:
                      type: object
                      required: [code, message]
                      properties:
                        code: {type: string, enum: [closes_sale, runs_draw, reopens_sale, replaces_closed_sale, removes_added_stock, rejects_waiting_orders]}
                        message: {type: string}
        default: *problem

  /v1/sales/{sale}/coupons/check:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: checkCoupon
      summary: Check whether a new order could use a code now, also before the opening
      description: A buyer has ten checks, and then one every 30 seconds.
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [coupon], properties: {coupon: {type: string, maxLength: 64}}}}}
      responses:
        "200":
          description: The result. It reserves nothing.
          content:
            application/json:
              schema:
                type: object
                required: [valid]
                properties:
                  valid: {type: boolean}
                  code: {type: string}
                  amount_off: {$ref: "#/components/schemas/Amount"}
                  percent_off: {type: string}
                  coupon_error: &couponError {type: string, enum: [coupon_unknown, coupon_used_up]}
        default: *problem

  /v1/sales/{sale}/orders:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: buy
      summary: Reserve units
      description: |
        Repeat it with the same Idempotency-Key. After a 202, poll the result until the order is no longer `queued`.
        The order gets all of its line items or none. A problem that one item caused names it in `item`.
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      parameters:
        - &idempotencyKey
          name: Idempotency-Key
          in: header
          description: A repeat has no second effect. The same key with another request gets 409.
          schema: {type: string, pattern: "^[!-~]{1,255}$"}
        - {name: Seckill-Pass, in: header, description: "In a sale with `captcha`, the buyer's pass.", schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: It has exactly one of `item`, `line_items` and `choices`.
              oneOf: [required: [item], required: [line_items], required: [choices]]
              properties:
                item: {$ref: "#/components/schemas/ID"}
                quantity: &itemQuantity {type: integer, minimum: 1, maximum: 1000, description: Only with `item`. 1 by default.}
                line_items: {$ref: "#/components/schemas/ItemQuantities"}
                choices:
                  type: array
                  description: The alternatives of a draw entry, best first. It gets the first that fits, or else waits for its first.
                  minItems: 1
                  maxItems: 5
                  items:
                    type: object
                    oneOf: [required: [item], required: [line_items]]
                    properties:
                      item: {$ref: "#/components/schemas/ID"}
                      quantity: *itemQuantity
                      line_items: {$ref: "#/components/schemas/ItemQuantities"}
                coupon: {type: string, maxLength: 64, description: In any letter case.}
                coupon_optional: {type: boolean, default: false, description: Keep the order at full price if the coupon cannot be used.}
      responses:
        "202":
          description: The new order. It is not a win yet.
          content: &order {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "200": {description: "The order that this Idempotency-Key created, or else the buyer's open order.", content: *order}
        "201": {description: "The new order, held immediately because Redis is unavailable.", content: *order}
        default: *problem
    get:
      operationId: listOrders
      summary: The buyer's own orders on the edge; the feed of changes on the admin port
      description: |
        The edge takes no parameters, and lists all of the buyer's orders, oldest first. The feed lists
        orders by `version`. A changed order moves to the end, so a reader that keeps `next` misses no order's
        latest state. At the end the list is empty and `next` is unchanged. Queued orders are not listed.
      tags: [buyer, orders]
      security: [{buyerToken: []}, {adminToken: []}]
      parameters:
        - {name: after, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}}
        - $ref: "#/components/parameters/limit"
        - {name: buyer, in: query, description: Only this buyer's orders. Write a plus as %2B., schema: {type: string}}
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
                  next: {type: integer, format: int64, description: Always in the feed.}
                  presales: {type: array, items: {type: string}, description: Always on the edge. The presales of which the buyer is a member.}
        default: *problem

  /v1/sales/{sale}/result:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getResult
      summary: The buyer's open order, else the newest paid one, else the newest
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      parameters:
        - {name: order, in: query, description: Return this order of the buyer., schema: {$ref: "#/components/schemas/OrderID"}}
      responses:
        "200":
          description: The order, or the state `none`.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Order"
                  - {type: object, required: [state], properties: {state: {type: string, enum: [none]}}}
        default: *problem

  /v1/sales/{sale}/orders/{id}/cancel:
    parameters: [$ref: "#/components/parameters/sale", $ref: "#/components/parameters/order"]
    post:
      operationId: withdraw
      summary: Cancel one of the buyer's unpaid orders
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      responses:
        "200": {description: The order. One that had ended is unchanged., content: *order}
        default: *problem

  /v1/sales/{sale}/captcha:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: newChallenge
      summary: Create a challenge, replacing the buyer's previous one
      description: It lasts ten minutes. 429 after ten new ones in ten minutes. A request with a valid `Seckill-Pass` needs none.
      parameters:
        - name: reuse
          in: query
          description: Return the buyer's unanswered challenge, if it has at least a minute left.
          schema: {type: boolean, default: false}
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      responses:
        "200":
          description: The challenge, unless this buyer needs no pass.
          content: {application/json: {schema: {$ref: "#/components/schemas/Challenge"}}}
        default: *problem

  /v1/sales/{sale}/captcha/{id}/audio:
    parameters:
      - $ref: "#/components/parameters/sale"
      - &challenge {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: hearChallenge
      summary: The same digits, spoken
      description: Four times for each challenge; after that, 404.
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      parameters: [{name: lang, in: query, schema: {type: string, enum: [en, zh], default: en}}]
      responses:
        "200": {description: The recording., content: {audio/wav: {}}}
        default: *problem

  /v1/sales/{sale}/captcha/{id}/answer:
    parameters: [$ref: "#/components/parameters/sale", *challenge]
    post:
      operationId: answerChallenge
      summary: Exchange the digits for a pass
      description: One attempt. 403 `captcha_required` if they are wrong; 404 if the challenge is unknown, used up or expired.
      tags: [buyer]
      servers: [*edge]
      security: [{buyerToken: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [answer], properties: {answer: {type: string, minLength: 1}}}}}
      responses:
        "200":
          description: The value for the Seckill-Pass header, valid for this buyer in this sale.
          content: {application/json: {schema: {type: object, required: [pass], properties: {pass: {type: string}}}}}
        default: *problem

  /v1/sales/{sale}/pause:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: pauseSale
      summary: Stop new orders until resume
      tags: [sales]
      servers: [*admin]
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/resume:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: resumeSale
      summary: Undo a pause
      description: 409 for a closed sale, as for pause.
      tags: [sales]
      servers: [*admin]
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/close:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: closeSale
      summary: Stop new orders permanently; holds can still be paid
      tags: [sales]
      servers: [*admin]
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/notice:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: postNotice
      summary: Show a text on open pages; the empty text removes it
      tags: [sales]
      servers: [*admin]
      requestBody:
        content: {application/json: {schema: {type: object, properties: {text: {type: string, maxLength: 500}}}}}
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/draw:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getDraw
      summary: The published draw
      description: 404 until the list of entries is frozen. `value`, `secret` and `ranking_sha256` are empty until it is ranked.
      tags: [buyer]
      servers: [*edge]
      security: []
      responses:
        "200":
          description: What `seckill draw verify` reads.
          content:
            application/json:
              schema:
                type: object
                required: [method, sale, commitment, beacon, entries_sha256, value, secret, ranking_sha256, entries]
                properties:
                  method: {type: string, enum: [seckill-draw-1]}
                  sale: {type: string}
                  commitment: {type: string}
                  beacon: {type: string}
                  entries_sha256: {type: string}
                  value: {type: string}
                  secret: {type: string}
                  ranking_sha256: {type: string}
                  entries: {type: array, items: {$ref: "#/components/schemas/OrderID"}}
        default: *problem
    post:
      operationId: supplyDrawValue
      summary: Give the draw the public random value that its `draw_beacon` names
      description: 409 before the list of entries is frozen, and for a second, different value.
      tags: [sales]
      servers: [*admin]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [value], properties: {value: {type: string, maxLength: 1000}}}}}
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/extend:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: extendHolds
      summary: Keep every hold, present and new, until at least this time
      description: A time before `holds_until` applies to new holds only. 409 for a closed sale with no open order.
      tags: [sales]
      servers: [*admin]
      requestBody: {$ref: "#/components/requestBodies/Extension"}
      responses: {"200": *sale, default: *problem}
    delete:
      operationId: clearExtension
      summary: Give new holds `hold_seconds` again; existing holds keep their deadlines
      tags: [sales]
      servers: [*admin]
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/items/{item}/stock:
    parameters:
      - $ref: "#/components/parameters/sale"
      - {name: item, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    post:
      operationId: addStock
      summary: Add to an item's `stock`, released at once
      description: Each call without an Idempotency-Key adds again. 409 for an item without its own `stock`.
      parameters: [*idempotencyKey]
      tags: [sales]
      servers: [*admin]
      requestBody: &restock
        required: true
        content: {application/json: {schema: {type: object, required: [add], properties: {add: {type: integer, minimum: 1}}}}}
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/quotas/{quota}/stock:
    parameters:
      - $ref: "#/components/parameters/sale"
      - {name: quota, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    post:
      operationId: addQuotaStock
      summary: Add to a quota's `stock`, released at once
      description: Each call without an Idempotency-Key adds again.
      parameters: [*idempotencyKey]
      tags: [sales]
      servers: [*admin]
      requestBody: *restock
      responses: {"200": *sale, default: *problem}

  /v1/sales/{sale}/audit:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: auditSale
      summary: Recount the ledger's orders and compare Redis with them
      tags: [sales]
      servers: [*admin]
      responses:
        "200": &audit
          description: The audit result, with any differences.
          content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}
        default: *problem

  /v1/sales/{sale}/repair:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: repairSale
      summary: Rebuild Redis from the ledger, then audit
      description: Purchases receive 503 while it runs.
      tags: [sales]
      servers: [*admin]
      responses: {"200": *audit, default: *problem}

  /v1/restores:
    get:
      operationId: listRestores
      summary: List the sales whose ledger was found to be older than Redis, newest first
      tags: [sales]
      servers: [*admin]
      responses:
        "200":
          description: The incidents, open or not.
          content:
            application/json:
              schema:
                type: object
                required: [restores]
                properties: {restores: {type: array, items: {$ref: "#/components/schemas/Restore"}}}
        default: *problem

  /v1/restores/{sale}:
    parameters: [$ref: "#/components/parameters/sale"]
    delete:
      operationId: discardRestore
      summary: Discard the incident, the lost orders and the Redis data of a sale that the ledger lacks
      description: A sale that exists gets 409. Resume it instead.
      tags: [sales]
      servers: [*admin]
      responses: {"204": {description: Discarded.}, default: *problem}

  /v1/restores/{sale}/orders:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: listLostOrders
      summary: List the orders that exist in Redis but are missing or older in the restored ledger, by id
      tags: [sales]
      servers: [*admin]
      parameters:
        - {name: after, in: query, description: The previous page's `next`., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
      responses:
        "200":
          description: A page. The last has no `next`.
          content:
            application/json:
              schema:
                type: object
                required: [orders]
                properties:
                  orders: {type: array, items: {$ref: "#/components/schemas/LostOrder"}}
                  next: {type: string}
        default: *problem

  /v1/sales/{sale}/live:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getLive
      summary: The sale and its backlog, from counters alone
      tags: [sales]
      servers: [*admin]
      responses:
        "200": {description: The current counts., content: {application/json: {schema: {$ref: "#/components/schemas/Live"}}}}
        default: *problem

  /v1/sales/{sale}/history:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getHistory
      summary: Stock and backlog over the last hour
      description: Each admin process keeps its own samples in memory. reference/console.md lists which sales are sampled.
      tags: [sales]
      servers: [*admin]
      parameters:
        - {name: from, in: query, description: Seconds since 1970., schema: {type: integer, format: int64, minimum: 0}}
        - {name: step, in: query, description: Seconds., schema: {type: integer, minimum: 1, maximum: 3600, default: 1}}
        - {name: item, in: query, description: Count only this item's units., schema: {type: string}}
        - {name: quota, in: query, description: Count only this quota's units. Not with `item`., schema: {type: string}}
      responses:
        "200": {description: The history., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: *problem

  /v1/sales/{sale}/buyers:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: searchBuyers
      summary: Look up a buyer by typed or pasted text, with queued orders
      tags: [orders]
      servers: [*admin]
      parameters:
        - {name: text, in: query, required: true, description: "An id, e-mail address or phone number.", schema: {type: string}}
      responses:
        "200": {description: The matches., content: {application/json: {schema: {$ref: "#/components/schemas/BuyerSearch"}}}}
        default: *problem

  /v1/dependencies:
    get:
      operationId: checkDependencies
      summary: Ping MySQL and Redis from this admin process
      tags: [operation]
      servers: [*admin]
      responses:
        "200":
          description: The results, also in an outage. A ping times out after two seconds.
          content:
            application/json:
              schema:
                type: object
                required: [mysql, redis]
                properties:
                  mysql: {$ref: "#/components/schemas/DependencyStatus"}
                  redis: {$ref: "#/components/schemas/DependencyStatus"}
        default: *problem

  /v1/sales/{sale}/report:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getReport
      summary: The sale's report
      description: It reads every order, so do not poll it. reference/console.md defines the figures.
      tags: [sales]
      servers: [*admin]
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        default: *problem

  /v1/sales/{sale}/preview:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: previewSale
      summary: Check a document and render its page, without saving it
      tags: [sales]
      servers: [*admin]
      parameters: [{name: state, in: query, schema: {type: string, enum: [scheduled, open], default: open}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}}
      responses:
        "200":
          description: The page, and the status that an edge would return ten minutes before the opening, or at the opening.
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        default: *problem

  /v1/sales/{sale}/erase:
    parameters: [$ref: "#/components/parameters/sale"]
    post:
      operationId: eraseSaleBuyers
      summary: Erase the buyer ids of a finished sale
      description: |
        It archives the sale, and runs for a few seconds. Repeat it until `remaining` is 0.
        409 unless the sale is closed and has no open order.
      tags: [sales]
      servers: [*admin]
      responses:
        "200":
          description: Counts of orders, invitations and captchas.
          content:
            application/json:
              schema:
                type: object
                required: [erased, remaining]
                properties: {erased: {type: integer, description: By this call.}, remaining: {type: integer}}
        default: *problem

  /v1/buyers/erase:
    post:
      operationId: eraseBuyer
      summary: Erase one buyer's id from every sale and list
      description: It is complete when `kept` is empty. It can be repeated.
      tags: [orders]
      servers: [*admin]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [buyer]
              properties:
                buyer: {type: string}
                force:
                  type: boolean
                  default: false
                  description: Also from the block list, and from sales that are not closed, where the buyer's limit is reset.
      responses:
        "200":
          description: What was erased, and where the id is kept.
          content:
            application/json:
              schema:
                type: object
                required: [orders, list_entries, kept]
                properties:
                  orders: {type: integer}
                  list_entries: {type: integer}
                  kept:
                    type: array
                    items:
                      type: object
                      required: [reason]
                      properties:
                        sale: {type: string, description: Absent for the block list.}
                        reason: {type: string, enum: [open_order, sale_running, blocked]}
        default: *problem

  /v1/sales/{sale}/export:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: exportOrders
      summary: Every order once, oldest first, streamed
      description: |
        CSV has one row for each line item, whose `quantity`, `total`, `refunded_quantity` and `refunded_total` are that
        line item's. On a failure in mid-stream the connection closes without the final chunk.
      tags: [orders]
      servers: [*admin]
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [csv, ndjson], default: csv}}
      responses:
        "200": {description: "CSV for spreadsheets, or one Order on each line.", content: {text/csv: {}, application/x-ndjson: {}}}
        default: *problem

  /v1/sales/{sale}/coupons:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: listCoupons
      summary: The sale's coupons, by code
      tags: [coupons]
      servers: [*admin]
      parameters:
        - {name: after, in: query, description: The `next` of the previous page., schema: {type: string}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page, which is empty at the end.
          content:
            application/json:
              schema:
                type: object
                required: [coupons, next]
                properties:
                  coupons: {type: array, items: {$ref: "#/components/schemas/Coupon"}}
                  next: {type: string}
        default: *problem

  /v1/sales/{sale}/coupons/{code}:
    parameters:
      - $ref: "#/components/parameters/sale"
      - {name: code, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9_-]{1,64}$"}}
    get:
      operationId: getCoupon
      summary: A coupon, and how often it is in use
      tags: [coupons]
      servers: [*admin]
      responses:
        "200":
          description: The coupon.
          headers: *etag
          content: &coupon {application/json: {schema: {$ref: "#/components/schemas/Coupon"}}}
        default: *problem
    put:
      operationId: putCoupon
      summary: Create a coupon, or replace its terms
      description: 409 if `uses` is lowered below the open and paid orders that have the code. Existing orders keep their totals.
      parameters: [*ifMatch, *ifNoneMatch]
      tags: [coupons]
      servers: [*admin]
      requestBody: {required: true, content: *coupon}
      responses:
        "200": {description: Replaced., content: *coupon}
        "201": {description: Created., content: *coupon}
        default: *problem
    delete:
      operationId: deleteCoupon
      summary: Delete a coupon
      description: 409 while an open or paid order has it.
      tags: [coupons]
      servers: [*admin]
      responses:
        "204": {description: The coupon is deleted or did not exist.}
        default: *problem

  /v1/lists/{list}/{kind}:
    parameters:
      - &list {name: list, in: path, required: true, schema: {type: string, enum: [block, allow]}}
      - &kind {name: kind, in: path, required: true, schema: {type: string, enum: [buyer, ip]}}
    get:
      operationId: listEntries
      summary: The unexpired entries, by value
      tags: [lists]
      servers: [*admin]
      parameters: &entryQuery
        - {name: prefix, in: query, description: Only values with this prefix. Write a plus as %2B., schema: {type: string}}
        - {name: covers, in: query, description: Only the ranges that cover this address. Not with `prefix`., schema: {type: string}}
        - {name: after, in: query, description: The `next` of the previous page., schema: {type: string}}
        - $ref: "#/components/parameters/limit"
      responses: &entryPage
        "200":
          description: A page, which is empty at the end.
          content: {application/json: {schema: {$ref: "#/components/schemas/ListPage"}}}
        default: *problem
    post:
      operationId: importEntries
      summary: Import a text, CSV or JSON Lines file
      description: |
        Invalid lines do not stop the others. Repeating it is safe. 503 while another import runs.
        If the column is ambiguous: 400 for the field `column`, or in a dry run 200 with `column_required`.
      tags: [lists]
      servers: [*admin]
      parameters: &importQuery
        - {name: action, in: query, description: "`check` is `add` with `dry_run`.", schema: {type: string, enum: [add, remove, check], default: add}}
        - {name: column, in: query, description: "The column with the values, by name or by number from 1.", schema: {type: string}}
        - {name: header, in: query, description: Whether the file has a header. Detected by default., schema: {type: boolean}}
        - {name: time_zone, in: query, description: The IANA zone of expiries without an offset., schema: {type: string, default: UTC}}
        - {name: include_private, in: query, description: Also block private and loopback ranges., schema: {type: boolean, default: false}}
        - name: overwrite
          in: query
          description: &overwriteText |
            Which fields of an existing entry may be overwritten. `none`: its expiry only gets later, and only an empty note is filled in.
            `note`: a note that is sent also replaces the stored one, unless the stored expiry is kept. `all`: both are stored as sent.
          schema: {type: string, enum: [none, note, all], default: none}
        - &listDryRun {name: dry_run, in: query, description: Report the changes and store nothing., schema: {type: boolean, default: false}}
      requestBody: &listFile
        required: true
        description: The unmodified file, up to 128 MB and five million entries.
        content: {text/csv: {schema: {type: string, format: binary}}, text/plain: {schema: {type: string, format: binary}}}
      responses: &importReport
        "200":
          description: How the file was read.
          content: {application/json: {schema: {$ref: "#/components/schemas/ListImport"}}}
        default: *problem
    patch:
      operationId: editEntries
      summary: Remove and add up to 10,000 values
      description: If one is invalid, nothing changes. Repeating it is safe.
      tags: [lists]
      servers: [*admin]
      parameters: &listEditQuery
        - {name: overwrite, in: query, description: *overwriteText, schema: {type: string, enum: [none, note, all], default: note}}
        - {name: exact, in: query, description: "Take buyer ids byte for byte, without their other spellings.", schema: {type: boolean, default: false}}
        - {name: report, in: query, description: "Always respond with 200. `counts` omits `results`.", schema: {type: string, enum: ["false", "true", counts], default: "false"}}
        - *listDryRun
      requestBody: &listEdit
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                remove: {type: array, items: {type: string}}
                add: {type: array, items: {$ref: "#/components/schemas/ListEntry"}}
      responses: &stored
        "204": {description: The changes are stored.}
        "200":
          description: An entry kept its later expiry or its note, or `report` or `dry_run` was set.
          content: {application/json: {schema: {$ref: "#/components/schemas/ListEditReport"}}}
        default: *problem

  /v1/lists/{list}/{kind}/{value}:
    parameters:
      - *list
      - *kind
      - {name: value, in: path, required: true, description: "A buyer id, an address, a CIDR range, `203.0.113.*` or `FIRST-LAST`.", schema: {type: string}}
    get:
      operationId: getEntry
      summary: The entry for this value, or else for its normalised or canonical spelling
      tags: [lists]
      servers: [*admin]
      responses: &entry
        "200":
          description: The entry.
          content: {application/json: {schema: {$ref: "#/components/schemas/ListEntry"}}}
        default: *problem
    put:
      operationId: putEntry
      summary: Add a value, or update its expiry and note
      parameters: *listEditQuery
      tags: [lists]
      servers: [*admin]
      requestBody: &entryTerms
        content:
          application/json:
            schema:
              type: object
              properties:
                expires_at: &entryExpiry {type: string, format: date-time, description: Rounded up to a second. Never by default.}
                note: &entryNote {type: string, maxLength: 255}
      responses: *stored
    delete:
      operationId: deleteEntry
      summary: Remove a value if it exists
      parameters: *listEditQuery
      tags: [lists]
      servers: [*admin]
      responses: *stored

  /v1/sales/{sale}/invitations:
    description: The list of buyers who may take part if the sale is `invite_only`. It works like the other lists.
    parameters: [$ref: "#/components/parameters/sale"]
    get: {operationId: listInvitations, summary: The invited buyers, tags: [lists], servers: [*admin], parameters: *entryQuery, responses: *entryPage}
    post: {operationId: importInvitations, summary: Import a text or CSV file, tags: [lists], servers: [*admin], parameters: *importQuery, requestBody: *listFile, responses: *importReport}
    patch: {operationId: editInvitations, summary: Remove and add many buyers, tags: [lists], servers: [*admin], parameters: *listEditQuery, requestBody: *listEdit, responses: *stored}

  /v1/sales/{sale}/invitations/{buyer}:
    parameters:
      - $ref: "#/components/parameters/sale"
      - {name: buyer, in: path, required: true, schema: {type: string}}
    get: {operationId: getInvitation, summary: A buyer's invitation, tags: [lists], servers: [*admin], responses: *entry}
    put: {operationId: putInvitation, summary: Invite a buyer, tags: [lists], servers: [*admin], parameters: *listEditQuery, requestBody: *entryTerms, responses: *stored}
    delete: {operationId: deleteInvitation, summary: Withdraw an invitation, tags: [lists], servers: [*admin], parameters: *listEditQuery, responses: *stored}

  /v1/sales/{sale}/presales/{presale}/invitations:
    description: The members of a presale, beside those whose token names it. It works like the other lists.
    parameters:
      - $ref: "#/components/parameters/sale"
      - &presale {name: presale, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    get: {operationId: listPresaleInvitations, summary: The invited buyers, tags: [lists], servers: [*admin], parameters: *entryQuery, responses: *entryPage}
    post: {operationId: importPresaleInvitations, summary: Import a text or CSV file, tags: [lists], servers: [*admin], parameters: *importQuery, requestBody: *listFile, responses: *importReport}
    patch: {operationId: editPresaleInvitations, summary: Remove and add many buyers, tags: [lists], servers: [*admin], parameters: *listEditQuery, requestBody: *listEdit, responses: *stored}

  /v1/sales/{sale}/presales/{presale}/invitations/{buyer}:
    parameters:
      - $ref: "#/components/parameters/sale"
      - *presale
      - {name: buyer, in: path, required: true, schema: {type: string}}
    get: {operationId: getPresaleInvitation, summary: A buyer's invitation, tags: [lists], servers: [*admin], responses: *entry}
    put: {operationId: putPresaleInvitation, summary: Invite a buyer, tags: [lists], servers: [*admin], parameters: *listEditQuery, requestBody: *entryTerms, responses: *stored}
    delete: {operationId: deletePresaleInvitation, summary: Withdraw an invitation, tags: [lists], servers: [*admin], parameters: *listEditQuery, responses: *stored}

  /v1/orders/{id}:
    parameters: [$ref: "#/components/parameters/order"]
    get:
      operationId: getOrder
      summary: An order, also one that is still queued
      tags: [orders]
      servers: [*admin]
      responses:
        "200": {description: The order., content: *order}
        default: *problem

  /v1/orders/{id}/pay:
    parameters: [$ref: "#/components/parameters/order"]
    post:
      operationId: payOrder
      summary: Report a payment
      description: |
        200 means capture it, and 409 means void or refund it. The outcome for a reference never changes, so
        repeat the call after a 503 or a timeout. An expired hold is accepted if stock, limit and coupon allow.
      tags: [orders]
      servers: [*admin]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [reference], properties: {reference: {type: string, minLength: 1, maxLength: 255}}}
      responses:
        "200": {description: "The order: paid, or cancelled if it has been refunded since.", content: *order}
        default: *problem

  /v1/orders/{id}/cancel:
    parameters: [$ref: "#/components/parameters/order"]
    post:
      operationId: cancelOrder
      summary: Cancel an order, and put its units back on sale
      description: An expired order becomes cancelled too, so that it can no longer be paid.
      tags: [orders]
      servers: [*admin]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {refund: {type: boolean, default: false, description: Needed for a paid order.}}}
      responses:
        "200": {description: The order. One that had ended is unchanged., content: *order}
        default: *problem

  /v1/orders/{id}/refunds:
    parameters: [$ref: "#/components/parameters/order"]
    post:
      operationId: refundOrder
      summary: Refund some units of a paid order, and put them back on sale
      description: |
        Idempotent by `reference`, so repeat the call after a 503 or a timeout. The amount to return to the buyer is the
        increase in `refunded_total`, which equals `total` once every unit is refunded. 400 for an item that the order
        lacks. 409 if the order is not paid, fewer units remain, the reference was used with other line items, or the
        order has 200 refunds.
      tags: [orders]
      servers: [*admin]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reference, line_items]
              properties:
                reference: {type: string, minLength: 1, maxLength: 255, description: The refund's id at the shop or its provider.}
                line_items: {$ref: "#/components/schemas/ItemQuantities"}
      responses:
        "200": {description: "The order: paid, or cancelled as `refunded` if no unit remains.", content: *order}
        default: *problem

  /v1/orders/{id}/extend:
    parameters: [$ref: "#/components/parameters/order"]
    post:
      operationId: extendOrder
      summary: Move a hold's deadline; it is never shortened
      tags: [orders]
      servers: [*admin]
      requestBody: {$ref: "#/components/requestBodies/Extension"}
      responses:
        "200": {description: The order., content: *order}
        default: *problem

  /v1/sales/{sale}/traffic:
    parameters: [$ref: "#/components/parameters/sale"]
    get:
      operationId: getTraffic
      summary: The edges' response counts per second
      description: The last two seconds may still grow.
      tags: [operation]
      servers: [*admin]
      parameters:
        - {name: from, in: query, description: "The inclusive start, in seconds since 1970.", schema: {type: integer, minimum: 0}}
        - {name: to, in: query, description: The exclusive end., schema: {type: integer, minimum: 0}}
        - {name: step, in: query, description: "Seconds in a point. It is raised to keep within 3,600 points.", schema: {type: integer, minimum: 1, default: 1}}
      responses:
        "200": {description: The counts., content: {application/json: {schema: {$ref: "#/components/schemas/Traffic"}}}}
        default: *problem

  /v1/processes:
    get:
      operationId: listProcesses
      summary: The roles that have reported in the last 10 seconds
      tags: [operation]
      servers: [*admin]
      responses:
        "200": {description: The processes., content: {application/json: {schema: {$ref: "#/components/schemas/Processes"}}}}
        default: *problem

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      tags: [operation]
      servers: [*admin]
      responses: {"200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}, default: *problem}

  /v1/webhooks:
    get:
      operationId: getWebhooks
      summary: The status of webhook delivery
      tags: [operation]
      servers: [*admin]
      responses:
        "200": {description: The state., content: {application/json: {schema: {$ref: "#/components/schemas/Webhooks"}}}}
        default: *problem

  /v1/webhooks/resume:
    post:
      operationId: resumeWebhooks
      summary: Resume delivery after the shop's endpoint has returned 410 or Retry-After
      tags: [operation]
      servers: [*admin]
      responses:
        "200": {description: The state., content: {application/json: {schema: {$ref: "#/components/schemas/Webhooks"}}}}
        default: *problem

  /v1/sales/{sale}/webhooks:
    delete:
      operationId: disableSaleWebhooks
      summary: Stop the webhooks of a test sale permanently
      description: Any other sale gets 409.
      tags: [operation]
      servers: [*admin]
      parameters: [{name: sale, in: path, required: true, schema: {type: string}}]
      responses: {"204": {description: The sale's webhooks are disabled.}, default: *problem}

  /healthz:
    get:
      operationId: getHealth
      summary: Liveness check
      tags: [operation]
      security: []
      responses: {"200": {description: The process is running.}, default: *problem}

  /readyz:
    get:
      operationId: getReadiness
      summary: Readiness check
      tags: [operation]
      security: []
      responses: {"200": {description: The process is ready.}, default: *problem}

components:
  securitySchemes:
    buyerToken:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: Signed by the shop with HS256. Claims are `sub`, `aud` ("seckill") and `exp` (seconds since 1970; a time in milliseconds is rejected); `skip_captcha` (true) waives the captcha, and `presales` (an array of ids) makes the buyer a member of those presales.
    adminToken: {type: http, scheme: bearer, description: The value of SECKILL_ADMIN_TOKEN.}

  parameters:
    sale: {name: sale, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    order: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/OrderID"}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}

  requestBodies:
    Extension:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [expires_at]
            properties: {expires_at: {type: string, format: date-time, description: "In the future, and at most 30 days ahead."}}

  responses:
    Sale:
      description: The sale's current state.
      content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
    Problem:
      description: |
        | status | codes |
        |---|---|
        | 400 | `invalid_request` |
        | 401 | `unauthenticated` |
        | 403 | `blocked`, `not_invited`, `captcha_required` |
        | 404 | `not_found` |
        | 405 | `method_not_allowed` |
        | 409 | `not_open`, `paused`, `closed`, `all_held` (unpaid units or a wave may still come), `sold_out` (none will), `insufficient_stock` (fewer are left than requested), `limit_reached`, `requirement_not_met` (an add-on without an item that it requires), `conflict` |
        | 412 | `precondition_failed` |
        | 413 | `too_large` |
        | 429 | `rate_limited` |
        | 503 | `overloaded`, `unavailable` |
      headers:
        Retry-After: {description: Seconds to wait. On every 429 and 503., schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Challenge:
      type: object
      required: [required]
      properties:
        required: {type: boolean, description: "If false, there are no other fields."}
        id: {type: string}
        digits: {type: integer, description: The number of digits.}
        image: {type: string, description: "A data URL of a PNG, 240 by 80, dark on transparent."}

    ListEntry:
      type: object
      required: [value]
      properties: {value: {type: string}, expires_at: *entryExpiry, note: *entryNote}

    ListPage:
      type: object
      required: [entries, next]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/ListEntry"}}
        next: {type: string}
        total: {type: integer, description: "Of the whole list. Only without `after`, `prefix` and `covers`."}

    ListEditReport:
      type: object
      required: [added, updated, unchanged, removed, kept, kept_entries]
      properties:
        added: &listCount {type: integer, description: Each distinct value counts under one outcome. Removing an absent value is `unchanged`.}
        updated: *listCount
        unchanged: *listCount
        removed: *listCount
        kept: &listKept {type: integer, description: Entries that kept their later expiry or their note against the request.}
        kept_entries: &listKeptEntries {type: array, description: The first 100 of them., items: {$ref: "#/components/schemas/ListEntry"}}
        results:
          type: array
          items:
            type: object
            required: [value, outcome]
            properties:
              value: {type: string}
              expires_at: *entryExpiry
              note: *entryNote
              outcome: {type: string, enum: [added, updated, unchanged, removed]}
              previous_note: {type: string, description: The note that was replaced.}

    ListImport:
      type: object
      required: [accepted, header_line, column, columns, column_required, samples, refused, refusals, skipped, skipped_ranges,
        added, updated, unchanged, removed, kept, kept_entries]
      properties:
        accepted: {type: integer, description: "Entries read, including duplicates and additional spellings."}
        header_line: {type: integer, description: "Where the column names were found, or 0. No line up to it is an entry."}
        column: {type: integer, description: "The column that was read, from 1. It is 0 for a plain list, and with `column_required`."}
        expiry_column: {type: integer, description: 0 if there is none.}
        note_column: {type: integer, description: 0 if there is none.}
        column_required: {type: boolean, description: Nothing was read. Choose one of `columns`.}
        column_reason: {type: string}
        columns:
          type: array
          items:
            type: object
            required: [number, name, samples]
            properties: {number: {type: integer}, name: {type: string}, samples: {type: array, items: {type: string}}}
        samples: {type: array, description: The first five entries., items: {$ref: "#/components/schemas/ListEntry"}}
        truncated_notes: {type: integer, description: Notes that were truncated to 255 bytes.}
        refused: {type: integer}
        refusals: &listLines
          type: array
          description: The first 1,000 such lines.
          items:
            type: object
            required: [line, text, reason]
            properties: {line: {type: integer}, text: {type: string}, reason: {type: string}}
        skipped: {type: integer, description: Lines whose private or loopback ranges were omitted.}
        skipped_ranges: *listLines
        added: *listCount
        updated: *listCount
        unchanged: *listCount
        removed: *listCount
        kept: *listKept
        kept_entries: *listKeptEntries

    ID: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"}
    OrderID: {type: string, pattern: "^[0-9a-f]{32}$"}
    Time: {type: string, format: date-time}
    Amount: {type: string, pattern: '^[0-9]+(\.[0-9]+)?$', example: "129.00"}
    Currency: {type: string, pattern: "^[A-Z]{3}$", description: An ISO 4217 code.}

    Sale:
      type: object
      required: [id, revision, version, state, title, opens_at, closes_at, currency, items]
      properties:
        id: {type: string, readOnly: true, description: "If it is sent, it must be the one in the path."}
        revision: {type: integer, format: int64, readOnly: true, description: Increases with every edit and control.}
        version: {type: integer, format: int64, readOnly: true, description: The version of the latest order change.}
        state: {type: string, enum: &phases [scheduled, open, paused, closed], readOnly: true}
        notice: {type: string, readOnly: true}
        holds_until: {type: string, format: date-time, readOnly: true, description: No hold expires before this.}
        archived: {type: boolean, readOnly: true, description: The sale has ended and its Redis keys are deleted.}
        title: {type: string, maxLength: 200}
        description: {type: string, maxLength: 5000}
        image_url: {type: string}
        login_url: {type: string}
        checkout_url: {type: string}
        opens_at: &time {$ref: "#/components/schemas/Time"}
        closes_at: *time
        currency: {$ref: "#/components/schemas/Currency"}
        limit_per_buyer: {type: integer, minimum: 1, maximum: 1000, default: 1, description: Add-ons do not count toward it.}
        max_line_items: {type: integer, minimum: 0, maximum: 10, description: The number of different items in one order. 1 if 0 or omitted.}
        hold_seconds: {type: integer, minimum: 1, maximum: 2592000, default: 600}
        max_lapsed_holds: {type: integer, minimum: 1, maximum: 20, default: 2}
        fallback_percent: {type: integer, minimum: 0, maximum: 100, default: 10}
        captcha: {type: boolean, default: false}
        invite_only: {type: boolean, default: false}
        test: {type: boolean, default: false, description: Marks a test sale that can be deleted with its orders. Immutable.}
        waiting_list: {type: boolean, default: false}
        waiting_list_after_sell_out: {type: boolean, default: false, description: "The waitlist stays open after every unit is paid, and gets the refunded units."}
        max_waiting: {type: integer, minimum: 1, maximum: 5000000, default: 1000000}
        max_open_holds: {type: integer, minimum: 0, description: Unlimited if 0 or omitted.}
        holds_per_second: {type: integer, minimum: 0, maximum: 1000000, description: Unlimited if 0 or omitted.}
        draw_at: *time
        draw_beacon: {type: string, maxLength: 500, description: Names the public random value that the draw waits for.}
        draw:
          type: object
          readOnly: true
          required: [stage, commitment, entries]
          properties:
            stage: {type: string, enum: [open, listed, ranked, dealt]}
            commitment: {type: string, pattern: "^[0-9a-f]{64}$"}
            entries: {type: integer, description: "The number of entries, once the list is frozen."}
            value: {type: string}
        quotas: {type: array, maxItems: 2000, items: {$ref: "#/components/schemas/Quota"}}
        items: {type: array, minItems: 1, maxItems: 2000, items: {$ref: "#/components/schemas/Item"}}
        presales: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/Presale"}}

    Item:
      type: object
      description: |
        One unit takes one unit of each of its `quotas`, and of its own `stock` if it has one. `released` and
        `available` are the minimum over those, so they must not be summed over items that share a quota.
      required: [id, name, price, released, available, held, paid]
      properties:
        id: &id {$ref: "#/components/schemas/ID"}
        name: {type: string, maxLength: 200}
        price: {$ref: "#/components/schemas/Amount"}
        stock: {type: integer, minimum: 0, description: Released at the opening. Required without `quotas`.}
        quotas: {type: array, maxItems: 32, uniqueItems: true, items: *id}
        limit_per_buyer: {type: integer, minimum: 0, maximum: 1000, description: The sale's number if 0 or omitted.}
        min_quantity: {type: integer, minimum: 0, maximum: 1000, description: In one order. 1 if 0 or omitted.}
        requires:
          type: array
          description: Makes it an add-on. The same order, or a paid order of the buyer, must have one of these items.
          maxItems: 200
          uniqueItems: true
          items: *id
        waves: &waves
          type: array
          maxItems: 100
          items: {type: object, required: [at, stock], properties: {at: *time, stock: {type: integer, minimum: 1}}}
        released: &units {type: integer, minimum: 0, readOnly: true}
        available: *units
        held: *units
        paid: *units
        assured: *units
        waiting: *units
        own_released: {type: integer, readOnly: true, description: The released part of its own stock. Only with both `stock` and `quotas`.}

    Quota:
      type: object
      description: Stock that items share. Its counts are the sum of its items'.
      required: [id, stock, released, available, held, paid]
      properties:
        id: *id
        name: {type: string, maxLength: 200}
        stock: {type: integer, minimum: 0, description: Released at the opening.}
        waves: *waves
        released: *units
        available: *units
        held: *units
        paid: *units
        assured: *units
        waiting: *units

    Presale:
      type: object
      description: Its members may order from its `opens_at` until the sale's. Others, and members once it is full, get `not_open`.
      required: [id, opens_at, units]
      properties:
        id: *id
        opens_at: *time
        max_units: {type: integer, minimum: 0, description: The cap on `units` until the sale's opening. Unlimited if 0 or omitted.}
        units: {type: integer, readOnly: true, description: "The units in its open and paid orders, without add-ons."}

    ItemQuantities:
      type: array
      description: Each item at most once. An order request may have up to the sale's `max_line_items`.
      minItems: 1
      maxItems: 10
      items:
        type: object
        required: [item]
        properties: {item: *id, quantity: {type: integer, minimum: 1, maximum: 1000, default: 1}}

    LineItem:
      type: object
      description: It has the amounts if its order has a `total`.
      required: [item, quantity, refunded_quantity]
      properties:
        item: *id
        quantity: {type: integer, minimum: 1, description: Including the refunded units.}
        unit_price: {allOf: [$ref: "#/components/schemas/Amount"], description: Before the coupon.}
        total: {allOf: [$ref: "#/components/schemas/Amount"], description: After the coupon. These sum to the order's `total`.}
        refunded_quantity: {type: integer, minimum: 0}

    Status:
      type: object
      required: [id, revision, state, opens_at, closes_at, next_wave_at, poll_after_ms, items]
      properties:
        id: *id
        revision: {type: integer, format: int64}
        state: {type: string, enum: *phases}
        opens_at: *time
        closes_at: *time
        next_wave_at: {type: string, format: date-time, nullable: true}
        notice: {type: string}
        poll_after_ms: {type: integer, minimum: 1}
        presales:
          type: array
          description: Absent if the sale has none. The sale's `state` stays `scheduled` during a presale.
          items:
            type: object
            required: [id, opens_at, state]
            properties: {id: *id, opens_at: *time, state: {type: string, enum: [scheduled, open, full, ended]}}
        line:
          type: object
          description: The waitlist and draw settings. Absent for a plain first-come sale.
          required: [waiting_list, paced, draw_at, drawn, commitment]
          properties:
            waiting_list: {type: boolean}
            paced: {type: boolean}
            draw_at: {type: string, format: date-time, nullable: true}
            drawn: {type: boolean}
            commitment: {type: string, nullable: true}
            beacon: {type: string}
        items:
          type: array
          items:
            type: object
            required: [id, availability]
            properties:
              id: *id
              availability: {type: string, enum: [available, all_held, sold_out], description: The worst over the item's quotas.}
              joinable: {type: boolean, description: "A request would join the waitlist. With `waiting_list_after_sell_out`, also when `sold_out`."}

    Order:
      type: object
      required: [id, sale, line_items, buyer, state]
      properties:
        id: {$ref: "#/components/schemas/OrderID"}
        sale: *id
        item: {allOf: [*id], description: Only in an order of one line item.}
        quantity: {type: integer, minimum: 1, description: Only in an order of one line item. It includes the refunded units.}
        line_items:
          type: array
          description: For a draw entry with choices, its first choice until one is granted.
          minItems: 1
          maxItems: 10
          items: {$ref: "#/components/schemas/LineItem"}
        buyer: {type: string, description: "The token's `sub`, or once that is erased a replacement id that starts with `erased:`."}
        state: {type: string, enum: [queued, waiting, held, paid, expired, cancelled, rejected]}
        version: {type: integer, format: int64, minimum: 1, description: Increases with every change. Keep the snapshot with the highest.}
        reason:
          type: string
          description: Why it was rejected or cancelled.
          enum: [not_found, not_open, closed, all_held, sold_out, insufficient_stock, limit_reached, conflict,
                 too_late, coupon_unknown, coupon_used_up, by_buyer, by_shop, refunded, line_full, blocked, paused,
                 requirement_not_met]
        rejected_item: {allOf: [*id], description: The first item that caused the rejection of an order of several.}
        choice: {type: integer, minimum: 0, description: "The index of the granted entry of `choices`, from 0."}
        presale: {allOf: [*id], description: The presale in which the order was made.}
        refunded_total: {allOf: [$ref: "#/components/schemas/Amount"], description: The sum of all refunds. Absent without one. `total` does not change.}
        assured: {type: boolean, description: Its units are kept while it waits for the checkout.}
        rank: {type: integer, minimum: 1, description: Its rank in the draw.}
        entry: {type: string, description: For buyers only. Its id in the published draw.}
        position: {type: integer, minimum: 1, description: For buyers only. 1 is the front of the waitlist.}
        wait_seconds: {type: integer, minimum: 0, description: For buyers only. An estimate from the waitlist's recent promotion rate.}
        total: {$ref: "#/components/schemas/Amount"}
        currency: {$ref: "#/components/schemas/Currency"}
        expires_at: *time
        checkout_url: {type: string, description: Where to pay for a hold.}
        poll_after_ms: {type: integer, minimum: 1, description: For buyers only.}
        coupon: {type: string, description: For the shop only. Absent with `coupon_error`.}
        coupon_error: *couponError
        lapsed: {type: boolean, description: For buyers only. The order counts toward `max_lapsed_holds`.}
        reference: {type: string, description: For the shop only. The accepted payment's reference.}
        created_at: {type: string, format: date-time, description: For the shop only.}
        updated_at: {type: string, format: date-time, description: For the shop only.}
        test: {type: boolean, description: For the shop only. Present and true in a test sale; charge and ship nothing.}

    Coupon:
      type: object
      description: It has either `amount_off` or `percent_off`.
      required: [code, uses, used]
      properties:
        code: {type: string, readOnly: true, description: In upper case.}
        amount_off: {$ref: "#/components/schemas/Amount"}
        percent_off: {type: string, example: "12.5"}
        uses: {type: integer, minimum: 1}
        active: {type: boolean, description: "If false, only existing orders can use it. A PUT without it keeps the stored value; true for a new coupon."}
        used: {type: integer, minimum: 0, readOnly: true, description: Held and paid orders that have the code.}

    Audit:
      type: object
      required: [ok, sale, version, orders, items, differences]
      properties:
        ok: {type: boolean, description: True only if `status` is `ok`.}
        status: {type: string, enum: [ok, differs, unknown]}
        unknown: {type: string, description: Why Redis could not be compared. That is not a difference.}
        restored: {type: boolean, description: "A restore incident is open. A repair does not end it; a resume does."}
        sale: *id
        version: {type: integer, format: int64}
        orders: {type: integer}
        differences: {type: array, items: {type: string}}
        compared: {type: integer, description: "Orders whose records in Redis were compared. That stops at the first difference, or after 10 s."}
        items: &auditCounts
          type: array
          items:
            type: object
            required: [id, released, held, paid]
            properties:
              id: *id
              released: {type: integer}
              held: {type: integer}
              paid: {type: integer}
              assured: {type: integer}
              waiting: {type: integer}
              redis:
                type: object
                description: As of the same `version`. Absent if Redis could not be read at it, the sale is archived, or the item has no stock of its own.
                properties:
                  taken: {type: integer}
                  paid: {type: integer}
                  waiting: {type: integer}
                  queued: {type: integer}
                  spare: {type: integer, description: Free units that no waiting order reserves. Absent if 0.}
        quotas: *auditCounts

    Restore:
      type: object
      required: [sale, open, sale_missing, detected_at, lost_orders, unrecorded_paid_units]
      properties:
        sale: *id
        open: {type: boolean, description: True until the sale is resumed.}
        sale_missing: {type: boolean, description: The ledger lacks the sale.}
        detected_at: {type: string, format: date-time}
        ledger_version: {type: integer, format: int64}
        redis_version: {type: integer, format: int64}
        ledger_revision: {type: integer, format: int64}
        redis_revision: {type: integer, format: int64}
        lost_orders: {type: integer}
        unrecorded_paid_units:
          type: object
          description: By item, the units that are paid in Redis and for which the ledger has no payment now.
          additionalProperties: {type: integer}

    LostOrder:
      type: object
      description: An order as recorded in Redis.
      required: [id, buyer, line_items, state, version]
      properties:
        id: {type: string}
        buyer: {type: string}
        item: {allOf: [*id], description: Only in an order of one line item.}
        quantity: {type: integer, description: Only in an order of one line item.}
        line_items: {type: array, items: {$ref: "#/components/schemas/LineItem"}}
        refunded_total: {type: string, description: "An order that is also paid in the ledger is listed because a partial refund was lost."}
        state: {type: string}
        version: {type: integer, format: int64}
        total: {type: string}
        reason: {type: string}
        ledger_state: {type: string, description: The order's state in the ledger now. Absent if the ledger lacks it.}

    Live:
      type: object
      required: [now, sale, redis]
      properties:
        now: *time
        sale: {$ref: "#/components/schemas/Sale"}
        redis:
          type: object
          nullable: true
          description: Null if Redis did not respond within half a second, or the sale is archived.
          required: [ready, behind, backlog, backlog_age_ms, queued]
          properties:
            ready: {type: boolean, description: False while it is being rebuilt.}
            behind: {type: integer, format: int64, description: Order changes that are not yet projected into Redis.}
            backlog: {type: integer, description: Claims that are not yet committed to MySQL.}
            backlog_age_ms: {type: integer, format: int64}
            queued: {type: object, additionalProperties: {type: integer}, description: "The backlog's units, by item id for an item's own stock and by `@ID` for a quota."}

    History:
      type: object
      required: [step, points]
      properties:
        step: {type: integer}
        points:
          type: array
          description: Oldest first. A step without a sample is omitted.
          items:
            type: object
            required: [at, units, backlog]
            properties:
              at: {type: integer, format: int64}
              units:
                type: object
                nullable: true
                description: The step's last figures, or null if the item's or quota's are not known. The sale's `available` is summed over the quotas and the items' own stock, and its other figures over the items.
                properties: {paid: {type: integer}, held: {type: integer}, assured: {type: integer}, available: {type: integer}}
              backlog:
                type: object
                nullable: true
                description: The step's highest figures, or null if Redis did not respond.
                properties: {claims: {type: integer}, age_ms: {type: integer, format: int64}}

    BuyerSearch:
      type: object
      required: [buyers, queued_unknown]
      properties:
        queued_unknown: {type: boolean, description: "Redis did not respond, so queued orders may be missing."}
        buyers:
          type: array
          description: Each spelling with an order or a list entry. If none has an order, also the normalised text.
          items:
            type: object
            required: [buyer, orders, blocked, allowed, invited, presales, spellings]
            properties:
              buyer: {type: string}
              orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
              blocked: {type: boolean}
              allowed: {type: boolean}
              invited: {type: boolean}
              presales: {type: array, items: *id, description: The presales whose invitation lists have the buyer.}
              spellings: {type: array, items: {type: string}, description: The ids to block or unblock together.}

    DependencyStatus:
      type: object
      required: [available]
      properties: {available: {type: boolean}, error: {type: string}}

    Preview:
      type: object
      required: [page, status, now_ms]
      properties:
        page: {type: string, description: HTML. Its script and style sheet are relative to /console/.}
        status: {type: object, description: The public status. A draw's commitment in it is a sample.}
        now_ms: {type: integer, format: int64}

    Report:
      type: object
      required: [sale, title, state, at, currency, revenue, refunds, funnel, refusals, outcomes, time_to_sell_out_ms, time_to_pay, balanced, quotas, items, actions]
      properties:
        sale: *id
        title: {type: string}
        state: {type: string, enum: *phases}
        at: *time
        currency: {$ref: "#/components/schemas/Currency"}
        revenue: &revenue {allOf: [$ref: "#/components/schemas/Amount"], description: What was paid and not refunded.}
        refunds: &refunds {allOf: [$ref: "#/components/schemas/Amount"], description: The sum of partial and full refunds.}
        funnel:
          type: object
          required: [page_views, buy_requests, orders, holds, paid]
          properties: {page_views: &count {type: integer, format: int64}, buy_requests: *count, orders: *count, holds: *count, paid: *count}
        refusals:
          type: array
          description: Purchase requests rejected by an edge and orders rejected by the ledger. The most frequent come first.
          items:
            type: object
            required: [by, reason, count]
            properties: {by: {type: string, enum: [edge, ledger]}, reason: {type: string}, count: *count}
        outcomes:
          type: array
          items: {type: object, required: [state, orders], properties: {state: {type: string}, reason: {type: string}, orders: *count}}
        first_order_at: *time
        time_to_sell_out_ms: {type: integer, format: int64, nullable: true, description: Null if some item or quota never ran out.}
        time_to_pay:
          type: object
          nullable: true
          required: [median_ms, p90_ms, p99_ms, longest_ms, bands]
          properties:
            median_ms: *count
            p90_ms: *count
            p99_ms: *count
            longest_ms: *count
            bands:
              type: array
              description: Each starts where the one before it ends.
              items: {type: object, required: [under_ms, orders], properties: {under_ms: *count, orders: *count}}
        balanced: {type: boolean}
        items:
          type: array
          items:
            type: object
            description: |
              stock = paid + held + assured + available + unreleased, for the item's own stock. If it has none, `stock`,
              `available` and `unreleased` are 0, and `releases` is empty.
            required: [id, name, stock, paid, held, assured, available, unreleased, balanced, revenue, refunds, refunded, releases]
            properties:
              id: *id
              name: {type: string}
              stock: *count
              paid: *count
              held: *count
              assured: *count
              available: *count
              unreleased: *count
              balanced: {type: boolean}
              quotas: {type: array, items: *id}
              revenue: *revenue
              refunds: *refunds
              refunded: {type: integer, description: Refunded units. They are not in `paid`.}
              releases: &releases
                type: array
                description: The opening stock, the waves so far, and added stock. taken_at is absent for one that did not run out before the next.
                items: {type: object, required: [at, units], properties: {at: *time, units: *count, taken_at: *time}}
              paid_out_at: *time
        quotas:
          type: array
          items:
            type: object
            description: stock = paid + held + assured + available + unreleased
            required: [id, name, stock, paid, held, assured, available, unreleased, balanced, releases]
            properties:
              id: *id
              name: {type: string}
              stock: *count
              paid: *count
              held: *count
              assured: *count
              available: *count
              unreleased: *count
              balanced: {type: boolean}
              releases: *releases
              paid_out_at: *time
        actions:
          type: array
          description: The latest 1,000, oldest first.
          items:
            type: object
            required: [at, operator, address, action, detail]
            properties:
              at: *time
              operator: {type: string, description: "The call's Seckill-Operator header, percent-decoded."}
              address: {type: string}
              action: {type: string, example: add_stock}
              detail: {type: string}

    WebhookEvent:
      type: object
      description: What SECKILL_WEBHOOK_URL receives, signed as Standard Webhooks specifies.
      required: [type, timestamp, data]
      properties:
        type: {type: string, pattern: '^order\.[a-z]+$', description: '"order." and the order''s state. A partial refund is another `order.paid`, with a higher `version`.'}
        timestamp: *time
        data: {$ref: "#/components/schemas/Order"}
        test: {type: boolean, description: Present and true for a test sale or a check by `seckill doctor`. Respond with 2xx and ignore it.}

    Requests:
      description: Counts by request, such as `buy`, and by outcome, which is a problem's code, `queued` (202), `held` (201) or `ok`.
      type: object
      additionalProperties: {type: object, additionalProperties: {type: integer, format: int64}}
      example: {buy: {queued: 100, all_held: 99900}}

    Traffic:
      type: object
      required: [sale, now, step, totals, points, backlog]
      properties:
        sale: {type: string}
        now: {type: integer, format: int64}
        step: {type: integer, format: int64}
        totals: {$ref: "#/components/schemas/Requests"}
        peak_per_second: {type: integer, format: int64, description: "The maximum requests in one second, regardless of step."}
        points:
          description: Oldest first. Steps without a request are omitted.
          type: array
          items:
            type: object
            required: [at, requests, tier, backlog]
            properties:
              at: {type: integer, format: int64}
              requests: {$ref: "#/components/schemas/Requests"}
              tier: {type: string, enum: &tiers [normal, slowed, essential, overloaded], description: The highest in the step.}
              backlog: {type: integer, description: The maximum backlog in the step.}
        backlog:
          description: The uncommitted claims and the age of the oldest. Null while Redis is unavailable.
          type: object
          nullable: true
          properties: {claims: {type: integer}, age_ms: {type: integer, format: int64}}

    Processes:
      type: object
      required: [processes]
      properties:
        processes:
          type: array
          items:
            type: object
            required: [id, role, host, version, started_at, seen_at, clock_offset_ms, open_files, trouble]
            properties:
              id: {type: string}
              role: {type: string, enum: [edge, intake, consumer, admin]}
              host: {type: string}
              version: {type: string}
              started_at: *time
              seen_at: *time
              clock_offset_ms: {type: integer, format: int64, description: "A lower bound on its clock's offset from MySQL's. Positive means ahead."}
              open_files: {type: integer, format: int64, description: The open-file limit.}
              trouble: {type: string, description: "Why it is not ready, or empty."}
              edge:
                type: object
                properties:
                  workers: {type: integer}
                  capacity: {type: integer, description: Requests a second; lower during a warm-up.}
                  load: {type: integer, description: Uncached requests in the last second.}
                  tier: {type: string, enum: *tiers}
                  warming_up: {type: boolean}
                  open_breakers: {type: array, items: {type: string}}
                  redis_clock_offset_ms: {type: integer, format: int64}
                  untrusted_proxy: {type: string, description: "A peer that has sent X-Forwarded-For in the last 5 minutes and is not trusted, or empty."}

    Webhooks:
      type: object
      required: [state, backlog, retrying, failures]
      properties:
        state: {type: string, enum: ["off", ok, failing], description: '"off" while no consumer with a webhook address runs.'}
        backlog: {type: integer, format: int64, description: Changes that have not been tried yet.}
        retrying: {type: integer, format: int64, description: Messages that failed and will be retried.}
        failing_since: *time
        last_error: {type: string}
        disabled: {type: boolean, description: Present and true after a 410. Nothing is sent until a resume or a change of URL.}
        paused_until: {type: string, format: date-time, description: "The end of the endpoint's Retry-After, while it lasts."}
        failures:
          type: array
          description: The 20 messages that failed last.
          items:
            type: object
            required: [sale, order, version, attempts, error, next_attempt_at]
            properties:
              sale: *id
              order: {$ref: "#/components/schemas/OrderID"}
              version: {type: integer, format: int64}
              attempts: {type: integer}
              error: {type: string}
              next_attempt_at: *time

    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [invalid_request, unauthenticated, blocked, not_invited, captcha_required, not_found, method_not_allowed,
                 not_open, paused, closed, all_held, sold_out, insufficient_stock, limit_reached, conflict, precondition_failed, too_large,
                 rate_limited, overloaded, unavailable, requirement_not_met]
        item: {type: string, description: The first item that caused the problem.}
        limit: {type: string, enum: [limit_per_buyer, max_lapsed_holds, max_unpaid_orders], description: With `limit_reached` from the edge.}
        dependency: {type: string, enum: [mysql, redis], description: The server that caused the admin API's 503.}
        detail: {type: string, description: "A human-readable cause. Its wording may change."}
        errors:
          type: array
          description: Each invalid field, in the admin API's 400.
          items:
            type: object
            required: [field, message]
            properties: {field: {type: string, example: "items[0].price"}, message: {type: string}}

-- This worker's cache of the sales and their pages. It is initialized from the shared snapshot, and keeps its
-- contents while no intake is available.
local catalog_snapshot = require("edge.cache.catalog_snapshot")
local intake = require("edge.clients.intake")
local Batcher = require("edge.lib.batcher")
local json = require("edge.lib.json")

local catalog = {}

local REFRESH_INTERVAL_SECONDS, LOG_INTERVAL_SECONDS = 0.25, 60

--- A sale keeps the same table until it is deleted. Other modules store their per-sale state in that table.
---@type table<string, table>
local sales = {}
local assets, catalog_tag, build_id = {}, "", nil
local is_loaded, next_log_time = false, 0

local function prepare_file(file, cache_control, ...)
    return {
        body = ngx.decode_base64(file.body), gzip = ngx.decode_base64(file.gzip), etag = file.etag,
        headers = {
            "Content-Type", file.content_type, "ETag", file.etag, "Cache-Control", cache_control,
            "Vary", "Accept-Encoding", "X-Content-Type-Options", "nosniff", ...
        },
    }
end

local DEFAULT_ITEM_RULES = { min_quantity = 1 }

--- Returns the rules of each item, by id.
local function index_items(document)
    local items, item_rules = {}, document.item_rules or {}
    for _, id in ipairs(document.items) do
        items[id] = item_rules[id] or DEFAULT_ITEM_RULES
    end
    return items
end

---@param id string
---@param document table the intake's response to GET /v1/sales/{sale}
local function install_sale(id, document)
    local sale = sales[id] or {}
    for name, value in pairs(document) do
        sale[name] = value
    end
    sale.items = index_items(document)
    -- During a rolling upgrade, an intake of the previous release omits these fields.
    sale.max_line_items, sale.presales = document.max_line_items or 1, {}
    for i, presale_id in ipairs(document.presales or {}) do
        sale.presales[i] = { id = presale_id }
    end
    sale.page = prepare_file(document.page, "public, max-age=1", "Content-Security-Policy", document.policy)
    -- JSON-escaped, without the enclosing quotes.
    sale.checkout_before = json.encode(document.checkout_before):sub(2, -2)
    sale.checkout_after = json.encode(document.checkout_after):sub(2, -2)
    sales[id] = sale
end

---@param file table
local function install_asset(file)
    assets[file.path] = prepare_file(file, "public, max-age=31536000, immutable")
end

local function load_sale(id)
    local document = intake.send_request("GET", "/v1/sales/" .. id)
    if not document then
        return false
    end
    install_sale(id, document)
    catalog_snapshot.store_document("sale", id, document)
    return true
end

-- The assets of earlier builds are kept, because cached pages still link to them.
local function load_assets()
    local files = intake.send_request("GET", "/v1/assets")
    for _, file in ipairs(files or {}) do
        install_asset(file)
        catalog_snapshot.store_document("asset", file.path, file)
    end
    return files ~= nil
end

--- Returns the intake's listing, intake.NO_CONTENT if catalog_tag is current, or nil.
---@return table|nil
local function fetch_listing()
    local listing, code = intake.send_request("GET", "/v1/catalog?unless=" .. catalog_tag)
    if listing and (listing.revisions or listing == intake.NO_CONTENT and catalog_tag ~= "") then
        return listing
    elseif code ~= "unavailable" and ngx.now() >= next_log_time then
        next_log_time = ngx.now() + LOG_INTERVAL_SECONDS
        ngx.log(ngx.WARN, "the response to GET /v1/catalog is not a catalog; SECKILL_INTAKE_URL must be an intake's")
    end
end

local function refresh_catalog()
    local listing = fetch_listing()
    if not listing or listing == intake.NO_CONTENT then
        return listing
    end
    if listing.build ~= build_id and not load_assets() then
        return nil
    end
    for id, revision in pairs(listing.revisions) do
        if (listing.build ~= build_id or not sales[id] or sales[id].revision ~= revision) and not load_sale(id) then
            return nil
        end
    end
    for id, sale in pairs(sales) do
        if not listing.revisions[id] then
            sales[id], sale.is_deleted = nil, true
            catalog_snapshot.store_document("sale", id, nil)
        end
    end
    catalog_tag, build_id, is_loaded = listing.tag, listing.build, true
    catalog_snapshot.store_document("state", "complete", {})
    return listing
end

-- delay_seconds limits the rate of the refreshes that requests for unknown sales and items cause.
local refresher = Batcher.new({ run_batch = refresh_catalog, max_jobs = 10000, max_batches = 1, delay_seconds = 0.05 })

--- Waits for a refresh that starts after this call.
---@return string|nil error_code
function catalog.wait_for_refresh()
    local _, code = refresher:submit_job(true)
    return code
end

-- catalog_tag and build_id stay unset, so the first refresh replaces every restored document.
local function restore_snapshot()
    is_loaded = catalog_snapshot.load_documents("state").complete ~= nil
    for id, document in pairs(catalog_snapshot.load_documents("sale")) do
        install_sale(id, document)
    end
    for _, file in pairs(catalog_snapshot.load_documents("asset")) do
        install_asset(file)
    end
end

function catalog.start_polling()
    restore_snapshot()
    refresher:trigger_batch()
    assert(ngx.timer.every(REFRESH_INTERVAL_SECONDS, function(is_exiting)
        if not is_exiting then
            refresher:trigger_batch()
        end
    end))
end

---@return boolean
function catalog.is_loaded()
    return is_loaded
end

--- Returns the sales by id, which the caller must not modify, and a tag that changes when they change.
---@return table<string, table>, string
function catalog.get_sales()
    return sales, catalog_tag
end

--- Returns a sale without refreshing the cache.
---@param id string|false
---@return table|nil
function catalog.get_cached_sale(id)
    return sales[id]
end

local function get_or_refresh(cache, key)
    local code = not cache[key] and catalog.wait_for_refresh()
    return cache[key], code or "not_found"
end

--- Refreshes on a cache miss, so a sale that was created before this call is always found.
---@param id string
---@return table|nil sale, string error_code if sale is nil
function catalog.get_sale(id)
    return get_or_refresh(sales, id)
end

---@param path string
---@return table|nil file, string error_code if file is nil
function catalog.get_asset(path)
    return get_or_refresh(assets, path)
end

return catalog

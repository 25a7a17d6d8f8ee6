-- Builders of test data. They require a started fake_nginx worker.
local cjson = require("cjson")
local native = require("test.support.native")

local fixtures = {}

--- Returns an order id with the given timestamp, whose key tag and request tag repeat one hexadecimal digit each.
function fixtures.build_order_id(time_ms, key_digit, request_digit)
    return ("%012x"):format(time_ms) .. (key_digit or "a"):rep(12) .. (request_digit or "b"):rep(8)
end

--- Returns a record entry for one unit of the item eu42, with the given fields.
function fixtures.build_entry(fields)
    local defaults, values = { id = fixtures.build_order_id(1), item = "eu42", quantity = 1 }, {}
    for i, name in ipairs(require("contract.wire").entry) do
        values[i] = fields[name] or defaults[name] or ""
    end
    return table.concat(values, ",")
end

--- Returns a sale as edge.cache.catalog stores it.
function fixtures.build_sale()
    return {
        id = "drop", revision = 1, currency = "EUR", ranked = 0, limit_per_buyer = 4, max_line_items = 3,
        presales = {},
        items = {
            eu42 = { min_quantity = 1 }, eu43 = { min_quantity = 1, limit_per_buyer = 2 }, pair = { min_quantity = 2 },
            socks = { min_quantity = 1, limit_per_buyer = 3, requires = { "eu42", "eu43" } },
        },
        checkout_before = "https://shop.example/pay?order=", checkout_after = "&lang=en",
    }
end

--- Returns an Authorization header for the buyer ann. A claim that is false in claim_overrides is omitted.
function fixtures.build_authorization(claim_overrides, secret, header)
    local crypto = require("edge.lib.crypto")
    local claims = { sub = "ann", aud = "seckill", exp = ngx.time() + 3600 }
    for name, value in pairs(claim_overrides or {}) do
        claims[name] = value or nil
    end
    local message = native.encode_base64url(header or '{"alg":"HS256"}') .. "."
        .. native.encode_base64url(cjson.encode(claims))
    local signature = crypto.sign_message(crypto.create_key(secret or "current secret"), message)
    return "Bearer " .. message .. "." .. native.encode_base64url(signature)
end

--- Returns the part of a buyer log that the status script returns for cursor.
function fixtures.build_log_segment(epoch, buyers, cursor)
    local hashes = native.ffi.new("uint32_t[?]", #buyers)
    for i, buyer in ipairs(buyers) do
        hashes[i - 1] = native.compute_crc32(buyer)
    end
    local bytes = native.ffi.string(hashes, 4 * #buyers)
    local offset = cursor.epoch == epoch and cursor.offset or 0
    return { epoch = epoch, length = #bytes, offset = offset, bytes = bytes:sub(offset + 1) }
end

return fixtures

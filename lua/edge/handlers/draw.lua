-- GET /v1/sales/{sale}/draw: the published draw, streamed from an intake in parts.
local intake = require("edge.clients.intake")
local response = require("edge.lib.response")
local Throttle = require("edge.limits.throttle")

local draw = {}

local download_throttle = Throttle.new(8, 50)

--- Returns true on success, false if a later part fails, or nil, an error code and a detail if the first part fails.
local function stream_parts(sale)
    local path = "/v1/sales/" .. sale.id .. "/draw?part="
    -- The file is immutable once ranked. ranked is read first, because it can change during the download.
    local cache_control = sale.ranked > 0 and "public, max-age=3600" or "public, max-age=1"
    local part, code, detail = intake.send_request("GET", path .. 0)
    if not part then
        return nil, code, detail
    end
    response.start_json_stream(cache_control)
    local part_index = 0
    while response.send_chunk(part.text) and part.more do
        part_index = part_index + 1
        part = intake.send_request("GET", path .. part_index)
        if not part then
            return false
        end
    end
    return true
end

---@param sale table
function draw.get_draw(sale)
    local is_complete, code, detail = download_throttle:run_call(stream_parts, sale)
    if is_complete == false then
        return response.abort_stream()
    elseif not is_complete then
        return response.send_problem(code, detail)
    end
end

return draw

-- Writes the order ids of new claims to the edge's log, up to MAX_IDS_PER_LINE in one line.
local supervisor = require("edge.clients.supervisor")

local order_log = {}

local MAX_IDS_PER_LINE = 1000

local ids_by_sale = {}

local function write_line(sale_id)
    supervisor.send_message({ claimed = { sale = sale_id, orders = table.concat(ids_by_sale[sale_id], " ") } })
    ids_by_sale[sale_id] = nil
end

---@param sale table
---@param order_id string
function order_log.record_claim(sale, order_id)
    local ids = ids_by_sale[sale.id] or {}
    ids_by_sale[sale.id], ids[#ids + 1] = ids, order_id
    if #ids == MAX_IDS_PER_LINE then
        write_line(sale.id)
    end
end

function order_log.flush_lines()
    for sale_id in pairs(ids_by_sale) do
        write_line(sale_id)
    end
end

return order_log

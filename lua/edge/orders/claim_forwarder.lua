-- Sends claims to an intake in the background. A claim that is dropped here is recovered from Redis by the sweeper.
local intake = require("edge.clients.intake")
local Batcher = require("edge.lib.batcher")

local claim_forwarder = {}

local TARGET_BODY_BYTES = 262144
-- Each request costs the broker one disk write, so under load the next batch is delayed to grow larger.
-- There is no delay after a batch of one message.
local BATCH_DELAY_SECONDS = 0.015

local function post_messages(messages)
    local first_index, body_bytes = 1, 0
    for index, message in ipairs(messages) do
        body_bytes = body_bytes + #message
        if body_bytes >= TARGET_BODY_BYTES or index == #messages then
            intake.send_request("POST", "/v1/claims", table.concat(messages, "\n", first_index, index))
            first_index, body_bytes = index + 1, 0
        end
    end
    if #messages > 1 then
        ngx.sleep(BATCH_DELAY_SECONDS)
    end
end

local batcher = Batcher.new({ run_batch = post_messages, max_jobs = 1000, max_batches = 2 })

---@param message string the field claims of the reserve script's reply
function claim_forwarder.enqueue_message(message)
    batcher:enqueue_job(message)
end

return claim_forwarder

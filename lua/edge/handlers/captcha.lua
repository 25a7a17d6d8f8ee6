-- POST /v1/sales/{sale}/captcha, and a challenge's /audio and /answer. An intake generates and verifies challenges.
local access_lists = require("edge.auth.access_lists")
local captcha_pass = require("edge.auth.captcha_pass")
local intake = require("edge.clients.intake")
local json = require("edge.lib.json")
local response = require("edge.lib.response")
local text = require("edge.lib.text")
local Throttle = require("edge.limits.throttle")
local TokenBuckets = require("edge.limits.token_buckets")

local captcha = {}

-- One throttle per intake endpoint, so that a burst of new challenges does not cause answers to be rejected.
local THROTTLES = { picture = Throttle.new(16, 200), sound = Throttle.new(4, 50), answer = Throttle.new(16, 400) }
-- A per-buyer limit, so that a few buyers cannot exhaust the throttles.
local BUYER_POLICY, buyer_buckets = { per_second = 1, burst_seconds = 30 }, TokenBuckets.new(2 ^ 14)
local LANGUAGES = { en = true, zh = true }
local MAX_ID_BYTES, MAX_ANSWER_BYTES = 32, 64

local function call_intake(endpoint, sale, claims, request)
    if request.id and not (sale.captcha and text.is_valid(request.id, MAX_ID_BYTES)) then
        return nil, "not_found", "there is no such challenge"
    end
    local wait_seconds = buyer_buckets:take_token(claims.sub, BUYER_POLICY)
    if wait_seconds then
        return nil, "rate_limited", "too many captcha requests from this buyer"
    end
    request.sale, request.buyer = sale.id, claims.sub
    return THROTTLES[endpoint]:run_call(intake.send_request, "POST", "/v1/captcha/" .. endpoint, json.encode(request))
end

---@param sale table
---@param claims table of the buyer token
function captcha.create_challenge(sale, claims)
    local access_error = access_lists.check_access(sale, claims.sub)
    if access_error then
        return response.send_problem(access_error)
    elseif not captcha_pass.check_pass(sale, claims) then
        return response.send_json(ngx.HTTP_OK, '{"required":false}')
    end
    local reuse = ngx.var.arg_reuse or "false"
    if reuse ~= "true" and reuse ~= "false" then
        return response.send_problem("invalid_request", "reuse must be true or false")
    end
    local challenge, code, detail = call_intake("picture", sale, claims, { reuse = reuse == "true" or nil })
    if not challenge then
        return response.send_problem(code, detail)
    elseif challenge.wait_seconds then
        return response.send_problem("rate_limited", "too many challenges for this buyer", challenge.wait_seconds)
    end
    return response.send_json(ngx.HTTP_OK, json.encode({
        required = true, id = challenge.id, digits = challenge.digits,
        image = "data:image/png;base64," .. challenge.png,
    }))
end

---@param sale table
---@param claims table of the buyer token
---@param challenge_id string
function captcha.get_audio(sale, claims, challenge_id)
    local language = ngx.var.arg_lang or "en"
    if not LANGUAGES[language] then
        return response.send_problem("invalid_request", "lang must be en or zh")
    end
    local audio, code, detail = call_intake("sound", sale, claims, { id = challenge_id, language = language })
    if not audio then
        return response.send_problem(code, detail)
    end
    return response.send_uncacheable("audio/wav", ngx.decode_base64(audio.wav))
end

---@param sale table
---@param claims table of the buyer token
---@param challenge_id string
function captcha.verify_answer(sale, claims, challenge_id)
    ngx.req.read_body()
    local body = json.decode(ngx.req.get_body_data() or "")
    local answer = type(body) == "table" and body.answer
    if answer == "" or not text.is_valid(answer, MAX_ANSWER_BYTES) then
        return response.send_problem("invalid_request", 'answer must be a string, as in {"answer": "012345"}')
    end
    local result, code, detail = call_intake("answer", sale, claims, { id = challenge_id, answer = answer })
    if not result then
        return response.send_problem(code, detail)
    elseif result.solved ~= true then
        return response.send_problem("captcha_required", "the answer is incorrect; request a new challenge")
    end
    return response.send_json(ngx.HTTP_OK, json.encode({ pass = captcha_pass.issue_pass(sale, claims.sub) }))
end

return captcha

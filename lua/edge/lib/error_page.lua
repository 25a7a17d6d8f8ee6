-- The HTML that a browser receives instead of a JSON problem when it navigates to a sale's page.
-- The pages are constant: nothing from the request is written into them.
local var = ngx.var

local error_page = {}

error_page.HEADERS = {
    ["Content-Type"] = "text/html; charset=utf-8",
    ["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'",
    ["X-Content-Type-Options"] = "nosniff",
}

local TEMPLATE = [[
<!doctype html>
<html lang="%s">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>%s</title>
<style>main { max-width: 32rem; margin: 15vh auto; padding: 1rem; font: 1.1rem/1.5 system-ui, sans-serif }</style>
<main><h1>%s</h1><p>%s</p></main>
</html>
]]

-- The Chinese text is model-translated.
local MESSAGES = {
    en = {
        not_found = { "Sale not found", "There is no sale at this address. Check the link that the shop gave you." },
        retry = { "This page cannot be loaded right now", 'Wait a few seconds, then <a href="">try again</a>.' },
        invalid = { "This page cannot be opened", "Check the address. If it is right, clear this site’s cookies." },
    },
    ["zh-Hans"] = {
        not_found = { "找不到该活动", "此地址没有对应的活动。请检查商家提供的链接。" },
        retry = { "页面暂时无法加载", '请稍等几秒后<a href="">重试</a>。' },
        invalid = { "无法打开此页面", "请检查网址。如果网址正确，请清除本网站的 Cookie。" },
    },
}

--- Returns true if the request is for a page URL and accepts HTML.
---@return boolean
function error_page.is_expected()
    return string.sub(var.request_uri or "", 1, 3) == "/s/"
        and string.find(var.http_accept or "", "text/html", 1, true) ~= nil
end

--- Returns the page in the first supported language of ?lang= and Accept-Language.
---@param problem { status: integer, retry: boolean|nil } an entry of contract.problems
---@return string
function error_page.render_html(problem)
    local preferences = (var.arg_lang or "") .. "," .. (var.http_accept_language or "")
    local match = ngx.re.match(preferences, [[(?:^|,) *(?:en|(zh))\b]], "ijo")
    local language = match and match[1] and "zh-Hans" or "en"
    local message_key = problem.retry and "retry" or problem.status == ngx.HTTP_NOT_FOUND and "not_found" or "invalid"
    local title, text = unpack(MESSAGES[language][message_key])
    return TEMPLATE:format(language, title, title, text)
end

return error_page

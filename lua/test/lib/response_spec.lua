local cjson = require("cjson")
local fake_nginx = require("test.support.fake_nginx")

describe("response", function()
    local worker, response

    before_each(function()
        worker = fake_nginx.start_worker()
        response = require("edge.lib.response")
    end)

    it("sends an uncacheable problem whose extensions cannot replace a standard field", function()
        assert.equal("limit_reached", response.send_problem("limit_reached", "text", nil, { limit = "x", code = "y" }))
        assert.same({
            type = "urn:seckill:limit_reached", title = "The limit for one buyer is reached", status = 409,
            code = "limit_reached", detail = "text", limit = "x",
        }, cjson.decode(worker.response_body))
        assert.same({ ["Cache-Control"] = "private, no-store", ["Content-Length"] = #worker.response_body }, ngx.header)
    end)

    it("sets Retry-After on a retryable problem", function()
        response.send_problem("overloaded")
        assert.near(2, ngx.header["Retry-After"], 1)
        response.send_problem("blocked", nil, 30)
        assert.equal(30, ngx.header["Retry-After"])
    end)

    it("sends HTML in the preferred language to a browser on a page URL only", function()
        ngx.var.http_accept, ngx.var.http_accept_language = "text/html", "fr, zh-CN;q=0.9, en;q=0.8"
        ngx.var.request_uri = "/s/drop"
        response.send_problem("not_found")
        assert.matches('<html lang="zh-Hans">', worker.response_body, 1, true)
        ngx.var.arg_lang = "en"
        response.send_problem("not_found")
        assert.matches("<h1>Sale not found</h1>", worker.response_body, 1, true)
        ngx.var.request_uri = "/v1/sales/drop"
        response.send_problem("not_found")
        assert.equal("not_found", cjson.decode(worker.response_body).code)
    end)

    local file = { body = "identity", gzip = "gzip", etag = '"v1"', headers = { "ETag", '"v1"' } }

    it("sends gzip unless its quality value is 0", function()
        for accept_encoding, expected_body in pairs({
            [""] = "identity", ["br, gzip"] = "gzip", ["gzip;q=0.001"] = "gzip", ["gzip; q=0.0"] = "identity",
        }) do
            ngx.var.http_accept_encoding = accept_encoding
            response.send_file(file)
            assert.equal(expected_body, worker.response_body, accept_encoding)
        end
    end)

    it("sends 304 without a body for a matching ETag", function()
        ngx.var.http_if_none_match = 'W/"v0", W/"v1"'
        response.send_file(file)
        assert.equal(304, ngx.status)
        assert.is_nil(worker.response_body)
    end)
end)

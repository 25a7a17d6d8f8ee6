local fake_nginx = require("test.support.fake_nginx")

describe("captcha_pass", function()
    local worker, captcha_pass
    local sale = { id = "drop", captcha = true }

    before_each(function()
        worker = fake_nginx.start_worker()
        captcha_pass = require("edge.auth.captcha_pass")
    end)

    it("is valid only for its sale and buyer", function()
        ngx.var.http_seckill_pass = captcha_pass.issue_pass(sale, "ann")
        assert.is_nil(captcha_pass.check_pass(sale, { sub = "ann" }))
        assert.equal("captcha_required", captcha_pass.check_pass(sale, { sub = "bob" }))
        assert.equal("captcha_required", captcha_pass.check_pass({ id = "other", captcha = true }, { sub = "ann" }))
    end)

    it("is required unless the sale, the token or the allow list exempts the buyer", function()
        assert.equal("captcha_required", captcha_pass.check_pass(sale, { sub = "ann", skip_captcha = "true" }))
        assert.is_nil(captcha_pass.check_pass({ id = "drop" }, { sub = "ann" }))
        assert.is_nil(captcha_pass.check_pass(sale, { sub = "ann", skip_captcha = true }))
        worker.allowed_buyers.ann = true
        assert.is_nil(captcha_pass.check_pass(sale, { sub = "ann" }))
    end)
end)

local fake_nginx = require("test.support.fake_nginx")
local fixtures = require("test.support.fixtures")

local build_authorization = fixtures.build_authorization
local NOW = fake_nginx.START_TIME

describe("buyer_token", function()
    local function authenticate_header(authorization)
        ngx.var.http_authorization = authorization
        return require("edge.auth.buyer_token").authenticate_request()
    end

    local function assert_rejected(expected_message, authorization)
        local claims, err = authenticate_header(authorization)
        assert.is_nil(claims)
        assert.matches(expected_message, err, 1, true)
    end

    -- A valid token comes first, so that every test also covers the cached prefix.
    before_each(function()
        fake_nginx.start_worker()
        assert.equal("ann", authenticate_header(build_authorization()).sub)
    end)

    it("is signed with HMAC-SHA256, as in test case 2 of RFC 4231", function()
        local crypto = require("edge.lib.crypto")
        local mac = crypto.sign_message(crypto.create_key("Jefe"), "what do ya want for nothing?")
        assert.equal("\x5b\xdc\xc1\x46\xbf\x60\x75\x4e", mac:sub(1, 8))
    end)

    it("accepts the previous secret, a lowercase scheme, an audience array and 60 s of clock skew", function()
        assert.is_table(authenticate_header(build_authorization({}, "previous secret")))
        assert.is_table(authenticate_header((build_authorization():gsub("^Bearer", "bearer"))))
        assert.is_table(authenticate_header(build_authorization({ aud = { "shop", "seckill" } })))
        assert.is_table(authenticate_header(build_authorization({ nbf = NOW + 60 })))
    end)

    it("rejects a missing or malformed header", function()
        assert_rejected("Authorization: Bearer", nil)
        assert_rejected("Authorization: Bearer", "Basic YTpi")
        assert_rejected("three parts", "Bearer opaque")
        assert_rejected("three parts", (build_authorization():gsub("%.[^.]*$", "")))
        assert_rejected("not base64url-encoded JSON", "Bearer !.e30.e30")
        assert_rejected("exceeds 16384 bytes", build_authorization({ padding = ("x"):rep(16384) }))
    end)

    it("rejects another algorithm and a critical extension", function()
        assert_rejected("alg must be HS256", build_authorization({}, nil, '{"alg":"none"}'))
        assert_rejected("crit", build_authorization({}, nil, '{"alg":"HS256","crit":["x"]}'))
    end)

    it("rejects a signature that is incorrect or not in its canonical encoding", function()
        local authorization = build_authorization()
        local signature = authorization:match("[^.]*$")
        assert_rejected("signature", build_authorization({}, "another secret"))
        assert_rejected("signature", build_authorization({ sub = "bob" }):match("^.*%.") .. signature)
        assert_rejected("signature", authorization:sub(1, -2))
        assert_rejected("signature", authorization .. "=")
        assert_rejected("signature", authorization:sub(1, -2) .. string.char(authorization:byte(-1) + 1))
    end)

    it("names the invalid claim", function()
        assert_rejected("has expired", build_authorization({ exp = NOW }))
        assert_rejected("exp must be a number", build_authorization({ exp = false }))
        assert_rejected("exp must be in seconds", build_authorization({ exp = NOW * 1000 }))
        assert_rejected("iat must be in seconds", build_authorization({ iat = NOW * 1000 }))
        assert_rejected("nbf must be", build_authorization({ nbf = NOW + 61 }))
        assert_rejected("aud must be", build_authorization({ aud = { "shop" } }))
        assert_rejected("must not start with erased:", build_authorization({ sub = "erased:1" }))
        for _, buyer in ipairs({ "", 1001, "\xff", ("a"):rep(129) }) do
            assert_rejected("sub must be a string of 1 to 128 bytes", build_authorization({ sub = buyer }))
        end
    end)
end)

-- A strict JSON codec whose decode returns nil and an error message instead of throwing.
local json = require("cjson.safe").new()

json.decode_invalid_numbers(false)
json.decode_max_depth(32)

return json

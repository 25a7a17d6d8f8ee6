-- The hooks that nginx.conf calls. Loading this module loads all others in the master process,
-- because workers may run as a user who cannot read the files.
--
-- A directory may require itself and those to its right (lua/test/layers_spec.lua):
-- handlers > orders > telemetry > cache > clients > limits > auth > lib
local catalog = require("edge.cache.catalog")
local projection_lag = require("edge.cache.projection_lag")
local worker_process = require("edge.lib.worker_process")
local load_shedding = require("edge.limits.load_shedding")
local router = require("edge.router")
local traffic = require("edge.telemetry.traffic")

local edge = { handle_request = router.handle_request, handle_nginx_error = router.handle_nginx_error }

function edge.start_worker()
    worker_process.configure_process()
    catalog.start_polling()
    load_shedding.start_sampling()
    projection_lag.start_sampling()
    traffic.start_reporting()
end

return edge

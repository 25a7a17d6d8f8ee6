-- Process-level settings of an nginx worker.
local ffi = require("ffi")

ffi.cdef("int prctl(int option, unsigned long arg2, unsigned long arg3, unsigned long arg4, unsigned long arg5);")

local PR_SET_PDEATHSIG, SIGTERM = 1, 15

local worker_process = {}

function worker_process.configure_process()
    -- A worker that outlived a killed master would keep the port bound, and the next edge could not use it.
    ffi.C.prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0)
    -- Most objects are short-lived, and garbage is cheapest to free while it is still in the CPU cache.
    collectgarbage("setpause", 130)
    math.randomseed(ngx.now() * 1000 + ngx.worker.pid())
end

return worker_process

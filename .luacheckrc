std = "lua51"
max_line_length = 120
codes = true
quiet = 1
exclude_files = { ".lint", ".seckill", ".tools", "dist" }

stds.redis = {
  read_globals = { "KEYS", "ARGV", "redis", "bit", "cjson", "cmsgpack", "struct" },
}

files["lua/edge"] = { std = "ngx_lua" }
files["lua/redis"] = { std = "lua51+redis" }
files["lua/test"] = { std = "ngx_lua+busted" }

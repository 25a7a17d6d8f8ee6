package cli

import (
	"fmt"

	"github.com/alecthomas/kong"
)

// longFlagHelp holds the help texts that do not fit on the line of their struct tag.
var longFlagHelp = kong.Vars{
	"erase_force_help": "Also erase from the block list, and from sales that are not closed, which resets the " +
		"buyer's purchase limit.",
	"export_format_help":   "Default: ndjson if --output ends in .ndjson or .jsonl, otherwise csv.",
	"rehearse_buyers_help": "Number of simulated buyers. Default: twice the stock, within 5,000 to 100,000.",
	"rehearse_hold_help":   "Hold duration in the copy. Default: 1s for every 2,000 buyers, and at least 5s.",
	"up_port_help":         "Port of the edge. The admin API and the demo shop use the next two. 0 selects free ports.",
}

// settingHelp is the help text of each setting, by environment variable. Every command that reads a setting shows this
// text, and docs/reference/settings.md is generated from it.
var settingHelp = map[string]string{
	// Servers.
	"SECKILL_MYSQL_DSN": "MySQL connection: USER:PASSWORD@tcp(HOST:3306)/DATABASE.",
	"SECKILL_REDIS_URL": "Redis connection: redis://:PASSWORD@HOST:6379/0. Append ?addr=HOST:PORT for further " +
		"nodes, and &master_set=NAME if they are sentinels. The edge supports only plain TCP.",
	"SECKILL_AMQP_URL": "RabbitMQ connection: amqp://USER:PASSWORD@HOST:5672/. Separate a cluster's URLs with commas.",
	"SECKILL_QUEUE":    "Name of the RabbitMQ exchange and queue.",

	// Addresses.
	"SECKILL_EDGE_LISTEN":         "Listen address for buyers, with plain HTTP/1.1: HOST:PORT or :PORT.",
	"SECKILL_EDGE_METRICS_LISTEN": "Private listen address for the edge's metrics. Disabled by default.",
	"SECKILL_INTAKE_LISTEN":       "Listen address for requests from the edges.",
	"SECKILL_CONSUMER_LISTEN":     "Listen address for the consumer's health checks and metrics. Disabled by default.",
	"SECKILL_ADMIN_LISTEN":        "Listen address of the admin API. Do not expose it to the internet.",
	"SECKILL_INTAKE_URL":          "Comma-separated intake URLs, such as http://10.0.0.5:8082.",
	"SECKILL_EDGE_URL":            "Base URL of the edge as buyers reach it, through any proxy.",
	"SECKILL_ADMIN_URL":           "Base URL of the admin API.",
	"SECKILL_ASSET_BASE_URL": "Base URL of the sale page's script and styles, such as a CDN in front of the edge's " +
		"/assets. The edge serves them by default.",

	// Secrets.
	"SECKILL_BUYER_SECRET":          "Key with which the shop signs buyer tokens; at least 32 bytes.",
	"SECKILL_BUYER_SECRET_PREVIOUS": "Second accepted key for buyer tokens, during key rotation.",
	"SECKILL_INTAKE_SECRET":         "Bearer token with which edges call intakes; at least 32 bytes.",
	"SECKILL_ADMIN_TOKEN": "Bearer token of the admin API; at least 32 bytes, and required by the admin role. " +
		"Prefer the variable: flags are visible in the process list.",

	// Webhooks.
	"SECKILL_WEBHOOK_URL": "Endpoint that receives every order change. Webhooks are disabled by default.",
	"SECKILL_WEBHOOK_SECRET": "Webhook signing key, required with SECKILL_WEBHOOK_URL: whsec_ followed by the " +
		"output of 'openssl rand -base64 32'.",
	"SECKILL_WEBHOOK_SECRET_PREVIOUS": "Second webhook signing key, during key rotation.",

	// nginx.
	"SECKILL_NGINX":        "Executable of OpenResty, or of nginx with the Lua module. Default: openresty, then nginx.",
	"SECKILL_EDGE_WORKERS": "Number of nginx worker processes. One per core by default.",
	"SECKILL_EDGE_DIR":     "Directory for nginx's configuration and temporary files. A temporary one by default.",
	"SECKILL_TRUSTED_PROXIES": "Comma-separated addresses or CIDR ranges whose X-Forwarded-For header is trusted. " +
		"Behind an unlisted proxy, all buyers share one address and its rate limit.",
	"SECKILL_CORS_ORIGINS": "Comma-separated origins that may call the buyer API, such as https://shop.example.",
	"SECKILL_CLIENT_TIMEOUT": "Timeout for a client's headers, and between two reads or writes; 1ms to 10m. " +
		"On timeout the connection is closed without a response.",
	"SECKILL_TLS_CERTIFICATE": "PEM certificate with its chain. Enables TLS 1.2 and 1.3, with HTTP/1.1 and HTTP/2. " +
		"A renewed file is loaded within seconds, without a restart.",
	"SECKILL_TLS_KEY":    "PEM private key, required with SECKILL_TLS_CERTIFICATE.",
	"SECKILL_TLS_LISTEN": "Listen address for buyers over TLS, if SECKILL_TLS_CERTIFICATE is set.",

	// Protection limits.
	"SECKILL_EDGE_CAPACITY": "Maximum requests per second from this edge to Redis and the intakes. The default, " +
		"200000 per worker, exceeds a worker's throughput, so only queueing delay and backlog shed load.",
	"SECKILL_WARM_UP": "Time over which capacity rises from a third to full after Redis or an intake recovers; " +
		"at most 10m. 0s disables the warm-up.",
	"SECKILL_MAX_BACKLOG": "Maximum number of one sale's claims that wait for MySQL; further purchases get 503. " +
		"Set it to the number that MySQL commits in the longest acceptable wait.",
	"SECKILL_BUYER_RATE": "Purchase requests per second for each buyer, with a burst of 2 seconds. Polls and " +
		"cancellations have twice the rate. 0 disables both limits.",
	"SECKILL_BUYER_BLOCK": "How long a buyer cannot purchase after 10 times SECKILL_BUYER_RATE rate-limited " +
		"requests; at most 12h. 0s disables the block.",
	"SECKILL_ADDRESS_RATE": "Requests per second from each client address (IPv6: each /64) that need Redis or an " +
		"intake, with a burst of 10 seconds. 127.0.0.1 and ::1 are exempt. 0 disables the limit.",

	// Logs.
	"SECKILL_LOG_LEVEL": "debug, info, warn or error. Order IDs of successful claims are logged at info.",
	"SECKILL_OPERATOR":  "Operator name that is recorded in the action log. USER applies if it is unset.",
}

// applySettingHelp sets the help text of every flag that is a setting. It fails if settingHelp lacks an entry.
func applySettingHelp(parser *kong.Kong) error {
	for _, flag := range listSettingFlags(parser.Model) {
		flag.Help = settingHelp[flag.Envs[0]]
		if flag.Help == "" {
			return fmt.Errorf("settingHelp has no entry for %s", flag.Envs[0])
		}
	}
	return nil
}

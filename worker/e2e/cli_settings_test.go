package e2e

import (
	"testing"

	"seckill/worker/internal/tool/localstack"
)

func TestMisspeltSettingIsRejectedWithSuggestion(t *testing.T) {
	t.Parallel()
	misspellings := map[string]string{
		"SECKILL_WEBHOK_URL":          "SECKILL_WEBHOOK_URL",
		"SECKILL_QUEEU":               "SECKILL_QUEUE",
		"SECKILL_TRUSTED_PROXY":       "SECKILL_TRUSTED_PROXIES",
		"SECKILL_TLS_CERT":            "SECKILL_TLS_CERTIFICATE",
		"SECKILL_MYSQL_URL":           "SECKILL_MYSQL_DSN",
		"SECKILL_WORKERS_EDGE":        "SECKILL_EDGE_WORKERS",
		"SECKILL_BUYER_BLOCK_SECONDS": "SECKILL_BUYER_BLOCK",
		"SEKILL_REDIS_URL":            "SECKILL_REDIS_URL",
		"seckill_log_level":           "SECKILL_LOG_LEVEL",
	}
	settings := localstack.Settings{}
	for name := range misspellings {
		settings[name] = "1"
	}
	run := runCLI(t, t.TempDir(), settings, "consumer")
	for name, expected := range misspellings {
		run.expectExit(2, name+" is not a setting; did you mean "+expected+"?")
	}
	runCLI(t, t.TempDir(), settings, "consumer", "--help").expectExit(0, "Usage")

	unrelatedSettings := localstack.NewSecrets()
	for _, name := range []string{
		"PORT", "PORT_8080_TCP_ADDR", "ADMIN_PORT", "ADMIN_SERVICE_HOST", "EDGE_SERVICE_PORT_HTTP", "REDIS_PORT",
		"DIR", "URL", "TOKEN", "VERSION", "EDGE_PID", "ADMIN_USER", "REDIS_HOST", "FUZZ_ROUNDS", "EDGE",
	} {
		unrelatedSettings["SECKILL_"+name] = "1"
	}
	runCLI(t, t.TempDir(), unrelatedSettings, "token", "alice").expectExit(0, "eyJ")
}

func TestDurationInWrongUnitIsRejected(t *testing.T) {
	t.Parallel()
	for _, testCase := range []struct{ name, value, expected string }{
		{"SECKILL_CLIENT_TIMEOUT", "10000", "missing unit"},
		{"SECKILL_CLIENT_TIMEOUT", "500m", "SECKILL_CLIENT_TIMEOUT (--client-timeout) must be at most 10m0s"},
		{"SECKILL_WARM_UP", "10000s", "SECKILL_WARM_UP (--warm-up) must be at most"},
		{"SECKILL_BUYER_BLOCK", "60000s", "SECKILL_BUYER_BLOCK (--buyer-block) must be at most"},
	} {
		// The other values are invalid too, so that the edge cannot start.
		settings := localstack.NewSecrets()
		settings["SECKILL_REDIS_URL"], settings["SECKILL_INTAKE_URL"] = "-", "-"
		settings[testCase.name] = testCase.value
		runCLI(t, t.TempDir(), settings, "edge").expectExit(1, testCase.expected)
	}
	runCLI(t, t.TempDir(), nil, "sale", "extend", "drop", "1803924000000").expectExit(80, "is not a time")
}

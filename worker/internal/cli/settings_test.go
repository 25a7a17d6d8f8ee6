package cli

import (
	"strings"
	"testing"
)

func TestCheckSettingNamesSuggestsOnlyForLikelyTypos(t *testing.T) {
	names := listSettingNames(newParser(t.Context(), &commonFlags{}).Model)
	for variable, expectedSuggestion := range map[string]string{
		"SECKILL_WEBHOK_URL=x":          "SECKILL_WEBHOOK_URL",
		"SECKILL_TLS_CERT=x":            "SECKILL_TLS_CERTIFICATE",
		"SECKILL_WORKERS_EDGE=2":        "SECKILL_EDGE_WORKERS",
		"SECKILL_MYSQL_URL=x":           "SECKILL_MYSQL_DSN",
		"SECKILL_BUYER_BLOCK_SECONDS=5": "SECKILL_BUYER_BLOCK",
		"seckill_queue=x":               "SECKILL_QUEUE",
		"SECKILL_CAPACITY=5":            "SECKILL_EDGE_CAPACITY",
		"SECKILL_WEBHOOK=x":             "SECKILL_WEBHOOK_SECRET or SECKILL_WEBHOOK_SECRET_PREVIOUS or SECKILL_WEBHOOK_URL",
		"SECKILL_PORT=x":                "",
		"CAPACITY=5":                    "",
		"SECKILL_WEBHOK_URL=":           "",
		"SECKILL_QUEUE=x":               "",
		"SECKILL_EDGE_PORT=x":           "",
		"SECKILL_BACKUP_BUCKET=x":       "",
	} {
		err := checkSettingNames([]string{variable}, names)
		if (err == nil) != (expectedSuggestion == "") ||
			(err != nil && !strings.HasSuffix(err.Error(), "did you mean "+expectedSuggestion+"?")) {
			t.Errorf("%s: got %v, expected the suggestion %q", variable, err, expectedSuggestion)
		}
	}
}

func TestCheckSecretRequiresMinimumLengthAndSingleLine(t *testing.T) {
	validSecret := strings.Repeat("x", minSecretBytes)
	for secret, isValid := range map[string]bool{
		validSecret: true, validSecret[1:]: false, validSecret + "\n": false, validSecret + "\xff": false,
	} {
		err := checkSecret("SECKILL_ADMIN_TOKEN", secret)
		if (err == nil) != isValid {
			t.Errorf("checkSecret(%q) = %v, expected valid = %v", secret, err, isValid)
		}
		if err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("the error %q contains the secret", err)
		}
	}
}

func TestParseOriginNormalizesToOriginHeader(t *testing.T) {
	for text, expected := range map[string]string{
		"https://Shop.Example/":     "https://shop.example",
		"https://shop.example:443":  "https://shop.example",
		"http://shop.example:80":    "http://shop.example",
		"http://shop.example:443":   "http://shop.example:443",
		"http://[2001:db8::1]:8080": "http://[2001:db8::1]:8080",
		"https://shop.example/cart": "",
		"shop.example":              "",
		"*":                         "",
	} {
		actual, err := parseOrigin(text)
		if actual != expected || (err != nil) != (expected == "") {
			t.Errorf("parseOrigin(%q) = %q, %v; expected %q", text, actual, err, expected)
		}
	}
}

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/protocol/buyertoken"
)

// TestManualRecipes passes these to the edge as SECKILL_BUYER_SECRET_PREVIOUS and in SECKILL_CORS_ORIGINS.
const (
	previousBuyerSecret = "the previous buyer secret, 0123456789"
	allowedOrigin       = "https://shop.example"
)

// readSnippet returns the first code block of page in language.
func readSnippet(t *testing.T, page, language string) string {
	t.Helper()
	for _, block := range readCodeBlocks(t, page) {
		if block.language == language {
			return block.text
		}
	}
	t.Fatalf("%s has no %s block", page, language)
	return ""
}

func buyWithToken(api *client, saleID, token string, headers ...string) *apiResponse {
	api.t.Helper()
	return sendHTTP(api.t, http.MethodPost, api.url+"/v1/sales/"+saleID+"/orders", object{"item": defaultItemID},
		append(headers, "Authorization", "Bearer "+token)...)
}

func testTokenSnippets(t *testing.T, sys *system) {
	api := &client{t: t, url: sys.url, settings: sys.settings}
	api.putSale("tokens", newOpenSale(5))
	for _, snippet := range []struct {
		language, fileName string
		command            []string
	}{
		{"go", "token.go", []string{"go", "run"}},
		{"js", "token.mjs", []string{"node"}},
		{"python", "buyer_token.py", []string{"python3"}},
		{"php", "token.php", []string{"php"}},
	} {
		buyer, path := `张伟/"👟"+`+snippet.language, filepath.Join(t.TempDir(), snippet.fileName)
		must(t, os.WriteFile(path, []byte(readSnippet(t, "how-to/login.md", snippet.language)), 0o600))
		command := exec.CommandContext(t.Context(), snippet.command[0], append(snippet.command[1:], path, buyer)...)
		command.Env = append(os.Environ(), "SECKILL_BUYER_SECRET="+sys.settings["SECKILL_BUYER_SECRET"])
		command.Stderr = t.Output()
		token, err := command.Output()
		must(t, err)
		order := buyWithToken(api, "tokens", strings.TrimSpace(string(token))).expectStatus(http.StatusAccepted)
		assertEqual(t, "buyer", order.Buyer, buyer)
	}

	for secret, expectedStatus := range map[string]int{
		previousBuyerSecret:       http.StatusAccepted,
		previousBuyerSecret + "x": http.StatusUnauthorized,
	} {
		token, err := buyertoken.SignToken(secret, "alice", time.Now().Add(time.Hour), nil)
		must(t, err)
		buyWithToken(api, "tokens", token).expectStatus(expectedStatus)
	}
	audit := api.waitForAudit("tokens")
	assertEqual(t, "orders", audit.Orders, 5)
	assertEqual(t, "held units", audit.Items[0].Held, 5)
}

func testCORSOrigins(t *testing.T, sys *system) {
	api := &client{t: t, url: sys.url, settings: sys.settings}
	api.putSale("cors", newOpenSale(1))
	for origin, expectedOrigin := range map[string]string{
		allowedOrigin: allowedOrigin, allowedOrigin + ".test": "", "http://shop.example": "", "null": "",
	} {
		preflight := sendHTTP(t, http.MethodOptions, api.url+"/v1/sales/cors/orders", nil, "Origin", origin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
		preflight.expectStatus(http.StatusNoContent)
		status := api.getPath("/v1/sales/cors", "Origin", origin)
		for _, r := range []*apiResponse{
			preflight, status, api.getPath("/v1/time", "Origin", origin),
			buyWithToken(api, "cors", "invalid-token", "Origin", origin), api.buyItem("cors", "bob", "Origin", origin),
		} {
			assertEqual(t, "allowed origin of "+r.String(), r.header.Get("Access-Control-Allow-Origin"), expectedOrigin)
		}
		if expectedOrigin != "" {
			assertSubstring(t, strings.ToLower(preflight.header.Get("Access-Control-Allow-Headers")), "authorization")
		}
		// Without Vary, a shared cache could serve one origin's response to another.
		assertSubstring(t, strings.Join(status.header.Values("Vary"), ","), "Origin")
	}
}

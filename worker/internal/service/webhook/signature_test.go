package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRequestIsSignedWithCurrentAndPreviousSecret(t *testing.T) {
	var secrets, expectedSignatures []string
	for _, key := range []string{strings.Repeat("c", minKeyBytes), strings.Repeat("p", minKeyBytes)} {
		secrets = append(secrets, "whsec_"+base64.StdEncoding.EncodeToString([]byte(key)))
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte("msg_1.1800000000.{}"))
		expectedSignatures = append(expectedSignatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	endpoint, err := NewEndpoint("https://shop.example/webhooks", secrets[0], secrets[1])
	if err != nil {
		t.Fatal(err)
	}
	header := http.Header{}
	if err := endpoint.signRequest(header, "msg_1", time.Unix(1_800_000_000, 0), []byte("{}")); err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{
		"webhook-id":        "msg_1",
		"webhook-timestamp": "1800000000",
		"webhook-signature": strings.Join(expectedSignatures, " "),
	} {
		if actual := header.Get(name); actual != expected {
			t.Errorf("%s: expected %q, got %q", name, expected, actual)
		}
	}
}

package webhook

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const minKeyBytes = 24

// newSigners returns the signer for secret and, during a key rotation, the signer for a non-empty previousSecret.
func newSigners(secret, previousSecret string) ([]*standardwebhooks.Webhook, error) {
	signer, err := newSigner("SECKILL_WEBHOOK_SECRET", secret)
	if err != nil {
		return nil, err
	}
	if previousSecret == "" {
		return []*standardwebhooks.Webhook{signer}, nil
	}
	previousSigner, err := newSigner("SECKILL_WEBHOOK_SECRET_PREVIOUS", previousSecret)
	if err != nil {
		return nil, err
	}
	return []*standardwebhooks.Webhook{signer, previousSigner}, nil
}

func newSigner(settingName, secret string) (*standardwebhooks.Webhook, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < minKeyBytes {
		return nil, fmt.Errorf("%s must be whsec_ and at least %d bytes in base64;"+
			" generate one with `echo whsec_$(openssl rand -base64 32)`", settingName, minKeyBytes)
	}
	return standardwebhooks.NewWebhookRaw(key)
}

// signRequest sets the webhook-id, webhook-timestamp and webhook-signature headers, with one signature per signer.
func (e *Endpoint) signRequest(header http.Header, messageID string, timestamp time.Time, body []byte) error {
	signatures := make([]string, len(e.signers))
	for i, signer := range e.signers {
		signature, err := signer.Sign(messageID, timestamp, body)
		if err != nil {
			return err
		}
		signatures[i] = signature
	}
	header.Set(standardwebhooks.HeaderWebhookID, messageID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(timestamp.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

// Package buyertoken signs buyer tokens as a shop does. The edge verifies them, in Lua.
package buyertoken

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"seckill/worker/internal/domain/sale"
)

// audience is the `aud` claim that the edge requires.
const audience = "seckill"

// SignToken returns an HS256 token for buyer. The key is the bytes of secret, without decoding. extraClaims are added,
// but cannot replace `sub`, `aud` or `exp`.
func SignToken(secret, buyer string, expiresAt time.Time, extraClaims map[string]any) (string, error) {
	if secret == "" {
		return "", errors.New("the buyer secret is empty")
	}
	// JSON encoding replaces invalid UTF-8, so two different buyer ids could produce the same subject.
	if !sale.IsValidBuyer(buyer) {
		return "", fmt.Errorf("the buyer id must be 1 to %d bytes of UTF-8, got %d bytes: %.40q",
			sale.MaxBuyerBytes, len(buyer), buyer)
	}
	claims := make(jwt.MapClaims, len(extraClaims)+3)
	maps.Copy(claims, extraClaims)
	claims["sub"], claims["aud"], claims["exp"] = buyer, audience, expiresAt.Unix()
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

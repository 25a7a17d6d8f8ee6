package buyertoken_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"seckill/worker/internal/protocol/buyertoken"
)

const secret = "0123456789abcdef0123456789abcdef"

func TestExtraClaimsCannotOverrideSubject(t *testing.T) {
	expiresAt := time.Now().Add(time.Hour)
	token, err := buyertoken.SignToken(secret, "+86 买家", expiresAt, map[string]any{"sub": "other", "tier": "gold"})
	if err != nil {
		t.Fatal(err)
	}
	claims := jwt.MapClaims{}
	_, err = jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return []byte(secret), nil },
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithAudience("seckill"), jwt.WithSubject("+86 买家"))
	if err != nil {
		t.Fatal(err)
	}
	if claims["exp"] != float64(expiresAt.Unix()) || claims["tier"] != "gold" {
		t.Errorf("claims = %v", claims)
	}
}

func TestSignTokenRejectsInvalidBuyerID(t *testing.T) {
	for _, buyer := range []string{"", strings.Repeat("x", 129), "\xff"} {
		if _, err := buyertoken.SignToken(secret, buyer, time.Now(), nil); err == nil {
			t.Errorf("signed a token for %q", buyer)
		}
	}
}

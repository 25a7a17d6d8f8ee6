package httpserver

import (
	"context"
	"fmt"
	"testing"
)

func TestUnresponsiveServerDoesNotFailTheOtherCheck(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	pingMySQL := func(ctx context.Context) error {
		<-ctx.Done()
		return fmt.Errorf("MySQL: %w", ctx.Err())
	}
	pingRedis := func(ctx context.Context) error {
		defer cancel()
		return ctx.Err()
	}
	if err := CombineChecks(pingMySQL, pingRedis)(ctx); err == nil || err.Error() != "MySQL: context canceled" {
		t.Errorf("expected only the error of MySQL, got %v", err)
	}
}

package mysqlstore

import (
	"strings"
	"testing"
)

func TestOpenRejectsMalformedDSNWithoutLeakingPassword(t *testing.T) {
	malformedDSNs := []string{"app:hunter2/x@tcp(db:3306)", "app:hunter2/seckill", "app:x/hunter2%zz@tcp(db:3306)"}
	for _, dsn := range malformedDSNs {
		_, err := Open(dsn)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "/DATABASE") {
			t.Errorf("%s: expected an error with the DSN format and no password, got %v", dsn, err)
		}
	}
}

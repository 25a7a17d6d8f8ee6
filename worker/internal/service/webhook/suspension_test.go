package webhook

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfterIsParsedAndCapped(t *testing.T) {
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, testCase := range []struct {
		retryAfter, date string
		expected         time.Duration
	}{
		{"120", "", 2 * time.Minute},
		{"", "", 0},
		{"-5", "", 0},
		{"soon", "", 0},
		{"30000", "", time.Hour},
		{"1803902400000", "", time.Hour},
		{"Mon, 01 Mar 2027 12:00:30 GMT", "", 30 * time.Second},
		{"Mon, 01 Mar 2027 11:00:30 GMT", "", 0},
		{"Mon, 01 Mar 2027 11:00:30 GMT", "Mon, 01 Mar 2027 11:00:00 GMT", 30 * time.Second},
	} {
		header := http.Header{"Retry-After": {testCase.retryAfter}, "Date": {testCase.date}}
		if delay := parseRetryAfter(header, now); delay != testCase.expected {
			t.Errorf("%v: expected %s, got %s", header, testCase.expected, delay)
		}
	}
}

package webhook

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"seckill/worker/internal/storage/mysqlstore"
)

// maxRetryAfter caps Retry-After, so that a value in the wrong unit cannot stop delivery for days.
const maxRetryAfter = time.Hour

// parseRetryAfter returns the Retry-After delay, clamped to [0, maxRetryAfter]. An HTTP date is relative to the Date
// header if present, which cancels out clock skew.
func parseRetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(value, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	retryTime, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if responseTime, err := http.ParseTime(header.Get("Date")); err == nil {
		now = responseTime
	}
	return min(max(retryTime.Sub(now), 0), maxRetryAfter)
}

// getSuspension returns the endpoint-wide suspension for a response, or the zero value. The Retry-After of a response
// that rejects one message applies to that message only.
func (s statusError) getSuspension() mysqlstore.WebhookSuspension {
	if isMessageRejection(s) {
		return mysqlstore.WebhookSuspension{}
	}
	return mysqlstore.WebhookSuspension{Gone: s.code == http.StatusGone, Delay: s.retryAfter}
}

package consumer

import (
	"context"
	"errors"
	"testing"
)

func TestHandleMessageRejectsUndecodableBody(t *testing.T) {
	for _, body := range []string{"", "not JSON", `{"v":999}`} {
		if err := new(consumer).handleMessage(t.Context(), []byte(body)); err == nil {
			t.Errorf("handleMessage(%q) returned nil, so the message would be acknowledged", body)
		}
	}
}

func TestUnreadyProcessDoesNotAcquireLease(t *testing.T) {
	errUnavailable := errors.New("unavailable")
	group := leasedJobGroup{name: "projection", checkReady: func(context.Context) error { return errUnavailable }}
	isHeld, err := group.acquireLease(t.Context(), nil, "holder")
	if isHeld || !errors.Is(err, errUnavailable) {
		t.Errorf("acquireLease returned %v, %v; expected false and the error of checkReady", isHeld, err)
	}
}

func TestConsumerWithoutEndpointHasNoWebhookJobs(t *testing.T) {
	if groups := new(consumer).newWebhookJobGroups(); len(groups) != 0 {
		t.Errorf("got %d job groups, expected none", len(groups))
	}
}

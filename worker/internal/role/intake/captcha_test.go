package intake

import (
	"bytes"
	"context"
	"image/png"
	"testing"
	"testing/synctest"
	"time"

	"github.com/valyala/fasthttp"
)

func sendRequest(handler fasthttp.RequestHandler, body string) *fasthttp.Response {
	var request fasthttp.Request
	request.SetBodyString(body)
	var requestCtx fasthttp.RequestCtx
	requestCtx.Init(&request, nil, nil)
	handler(&requestCtx)
	return &requestCtx.Response
}

func TestCaptchaRequestTimesOutInQueueWithoutUsingAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		semaphore, callCount := make(chan struct{}, 1), 0
		handler := newCaptchaHandler(semaphore, func(context.Context, captchaRequest) (map[string]any, error) {
			callCount++
			return map[string]any{}, nil
		})
		semaphore <- struct{}{}
		startTime := time.Now()
		response := sendRequest(handler, "{}")
		if !bytes.Contains(response.Body(), []byte(`"overloaded"`)) || callCount != 0 {
			t.Errorf("with a full semaphore: body %s after %d calls, expected overloaded", response.Body(), callCount)
		}
		if elapsed := time.Since(startTime); elapsed != captchaQueueTimeout {
			t.Errorf("the request was queued for %s, expected %s", elapsed, captchaQueueTimeout)
		}
		<-semaphore
		status := sendRequest(handler, "{}").StatusCode()
		if status != fasthttp.StatusOK || callCount != 1 || len(semaphore) != 0 {
			t.Errorf("with a free semaphore: status %d, %d calls, %d slots in use", status, callCount, len(semaphore))
		}
	})
}

func TestShiftDigitsConvertsBetweenValuesAndASCII(t *testing.T) {
	values := []byte{0, 4, 9}
	text := shiftDigits(values, '0')
	if roundTrip := shiftDigits(text, -'0'); string(text) != "049" || !bytes.Equal(roundTrip, values) {
		t.Errorf("%v converts to %q, and back to %v", values, text, roundTrip)
	}
}

func TestRenderImageIsDeterministicForChallengeID(t *testing.T) {
	service := captchaService{renderSemaphore: make(chan struct{}, 1)}
	renderPNG := func(id string) []byte {
		response, err := service.renderImage(id, []byte{1, 2, 3, 4, 5, 6})
		if err != nil {
			t.Fatal(err)
		}
		return response["png"].([]byte)
	}
	image := renderPNG("a")
	if _, err := png.Decode(bytes.NewReader(image)); err != nil {
		t.Errorf("the image is not a PNG: %v", err)
	}
	if !bytes.Equal(image, renderPNG("a")) || bytes.Equal(image, renderPNG("b")) {
		t.Error("expected equal images for the same ID, and different images for different IDs")
	}
}

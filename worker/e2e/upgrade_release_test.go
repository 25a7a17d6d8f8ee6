package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/redis/rueidis"
)

// releasedCommit is the release whose stored state the current build must open. This file depends only on that
// release's interfaces, so it does not change when the current build does.
const releasedCommit = "a14aa724031fbf4112813298fcd30ef080df98f1"

// buildRelease builds releasedCommit from the repository's history, and returns the program's path. CGO_ENABLED=0 and
// -trimpath match `make build` and make the cache keys independent of directory, so both share the build cache.
func buildRelease(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	for _, arguments := range [][]string{
		{"git", "-C", "../..", "archive", "--output", filepath.Join(directory, "source.tar"), releasedCommit},
		{"tar", "-C", directory, "-xf", filepath.Join(directory, "source.tar")},
		{"go", "build", "-C", directory, "-trimpath", "-buildvcs=false", "-ldflags=-s", "./worker/cmd/seckill"},
	} {
		command := exec.CommandContext(t.Context(), arguments[0], arguments[1:]...)
		command.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v (a shallow clone needs `git fetch --unshallow`)\n%s", arguments, err, output)
		}
	}
	return filepath.Join(directory, "seckill")
}

// releasedStack is a `seckill up` of releasedCommit. Its responses are not checked against the current OpenAPI file.
type releasedStack struct{ *upStack }

// sendRequest returns the decoded body of a 2xx response.
func (r releasedStack) sendRequest(method, url, token string, body any) (responseBody object, err error) {
	payload, err := encodeBody(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, url, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %d %s", method, url, response.StatusCode, content)
	}
	if err == nil && len(content) > 0 {
		err = json.Unmarshal(content, &responseBody)
	}
	return responseBody, err
}

func (r releasedStack) callAdmin(method, path string, body any) object {
	r.t.Helper()
	responseBody, err := r.sendRequest(method, r.settings["SECKILL_ADMIN_URL"]+path, r.settings["SECKILL_ADMIN_TOKEN"],
		body)
	must(r.t, err)
	return responseBody
}

// callEdge repeats a buyer's request until it succeeds with one of states, or with any body if none is given.
func (r releasedStack) callEdge(buyer, method, path string, body any, states ...string) (responseBody object) {
	r.t.Helper()
	waitUntil(r.t, func() (err error) {
		responseBody, err = r.sendRequest(method, r.url+path, r.signToken(buyer), body)
		if err == nil && len(states) > 0 && !slices.Contains(states, fmt.Sprint(responseBody["state"])) {
			return fmt.Errorf("expected %s to be %v, got %v", buyer, states, responseBody)
		}
		return err
	})
	return responseBody
}

// placeOrder returns the id of a new order once it is in expectedState.
func (r releasedStack) placeOrder(saleID, buyer, coupon, expectedState string) string {
	r.t.Helper()
	body := object{"item": defaultItemID}
	if coupon != "" {
		body["coupon"] = coupon
	}
	return r.submitOrder(saleID, buyer, body, expectedState)
}

// submitOrder is placeOrder for any request body.
func (r releasedStack) submitOrder(saleID, buyer string, body object, expectedState string) string {
	r.t.Helper()
	r.callEdge(buyer, http.MethodPost, "/v1/sales/"+saleID+"/orders", body)
	return r.callEdge(buyer, http.MethodGet, "/v1/sales/"+saleID+"/result", nil, expectedState)["id"].(string)
}

func (r releasedStack) freezeChild(name string) {
	r.t.Helper()
	pid, err := r.getChildPID(name)
	must(r.t, err)
	must(r.t, syscall.Kill(pid, syscall.SIGSTOP))
}

// waitForPublication waits until RabbitMQ has confirmed an order's claim.
func (r releasedStack) waitForPublication(orderID string) {
	r.t.Helper()
	pattern := regexp.MustCompile(`"claims published".*` + orderID)
	waitUntil(r.t, func() error {
		log, err := os.ReadFile(filepath.Join(r.dir, "log", "intake.log"))
		if err == nil && !pattern.Match(log) {
			return fmt.Errorf("expected order %s in the intake's publication log", orderID)
		}
		return err
	})
}

// deleteRedisKeys deletes all Redis keys of a sale.
func (r releasedStack) deleteRedisKeys(saleID string) {
	r.t.Helper()
	options, err := rueidis.ParseURL(r.settings["SECKILL_REDIS_URL"])
	must(r.t, err)
	options.ForceSingleClient, options.DisableCache = true, true
	connection, err := rueidis.NewClient(options)
	must(r.t, err)
	defer connection.Close()
	keys, err := connection.Do(r.t.Context(), connection.B().Keys().Pattern("*{"+saleID+"}*").Build()).AsStrSlice()
	must(r.t, err)
	must(r.t, connection.Do(r.t.Context(), connection.B().Arbitrary("DEL").Args(keys...).Build()).Error())
}

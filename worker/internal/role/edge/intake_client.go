package edge

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"
)

// After intakeTimeout the client fails over to the next intake. It exceeds the intake's own MySQL timeouts.
const intakeTimeout = 3 * time.Second

// intakeHTTPClient ignores the proxy environment variables, as nginx does.
var intakeHTTPClient = &http.Client{Timeout: intakeTimeout, Transport: &http.Transport{}}

// intakeClient sends requests to one intake, and to the next after a failure. It is not safe for concurrent use.
type intakeClient struct {
	servers     []Server
	secret      string
	serverIndex int
}

func newIntakeClient(config Config) *intakeClient {
	return &intakeClient{config.Intakes, config.IntakeSecret, rand.N(len(config.Intakes))}
}

// sendRequest passes the body of a 200 response to readBody. Any other status is an error.
func (client *intakeClient) sendRequest(
	ctx context.Context, method, path string, body []byte, readBody func(io.Reader) error,
) (err error) {
	defer func() {
		if err != nil {
			client.serverIndex = (client.serverIndex + 1) % len(client.servers)
		}
	}()
	// An IPv6 Host already includes its brackets.
	address := fmt.Sprint(client.servers[client.serverIndex].Host, ":", client.servers[client.serverIndex].Port)
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+client.secret)
	response, err := intakeHTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("intake %s returned %s", address, response.Status)
	}
	return readBody(response.Body)
}

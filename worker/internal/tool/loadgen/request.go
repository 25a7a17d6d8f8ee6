package loadgen

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/valyala/fasthttp"
)

// Request is one serialized HTTP/1.1 request, prepared before the timed run.
type Request []byte

// Call describes a request without the buyer's headers.
type Call struct {
	Method string
	// Path is already escaped, and may have a query.
	Path    string
	Headers map[string]string
	// JSON is the body, if there is one.
	JSON []byte
}

// NewPurchaseCall returns a purchase of one unit of item.
func NewPurchaseCall(sale, item string) Call {
	body, _ := json.Marshal(map[string]any{"item": item, "quantity": 1}) // Strings and numbers always encode.
	return Call{Method: http.MethodPost, Path: "/v1/sales/" + url.PathEscape(sale) + "/orders", JSON: body}
}

// NewPollCall returns a request for the buyer's result.
func NewPollCall(sale string) Call {
	return Call{Method: http.MethodGet, Path: "/v1/sales/" + url.PathEscape(sale) + "/result"}
}

// Target is the server under load.
type Target struct {
	host    string
	address string
	usesTLS bool
}

// ParseTarget reads a server's address, such as http://127.0.0.1:8080.
func ParseTarget(text string) (Target, error) {
	parsedURL, err := url.Parse(text)
	if err != nil || (parsedURL.Scheme != "http" && parsedURL.Scheme != "https") || parsedURL.Hostname() == "" ||
		parsedURL.User != nil || parsedURL.RawQuery != "" || (parsedURL.Path != "" && parsedURL.Path != "/") {
		return Target{}, fmt.Errorf("%.200q is not of the form http://host:port or https://host:port", text)
	}
	usesTLS := parsedURL.Scheme == "https"
	return Target{parsedURL.Host, fasthttp.AddMissingPort(parsedURL.Host, usesTLS), usesTLS}, nil
}

// PrepareRequests serializes call once for each buyer.
func (t Target) PrepareRequests(call Call, buyers ...Buyer) []Request {
	var header fasthttp.RequestHeader
	header.SetMethod(call.Method)
	header.SetRequestURI(call.Path)
	header.SetHost(t.host)
	header.SetNoDefaultContentType(true)
	if call.Method != http.MethodGet {
		header.SetContentLength(len(call.JSON))
	}
	if call.JSON != nil {
		header.SetContentType("application/json")
	}
	for name, value := range call.Headers {
		header.Set(name, value)
	}
	setOrDelete := func(name, prefix, value string) {
		if value == "" {
			header.Del(name)
		} else {
			header.Set(name, prefix+value)
		}
	}
	requests := make([]Request, len(buyers))
	for i, buyer := range buyers {
		setOrDelete("Authorization", "Bearer ", buyer.Token)
		setOrDelete("X-Forwarded-For", "", buyer.Address)
		head := header.Header()
		requests[i] = append(append(make(Request, 0, len(head)+len(call.JSON)), head...), call.JSON...)
	}
	return requests
}

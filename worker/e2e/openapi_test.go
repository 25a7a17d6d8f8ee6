package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
)

func init() {
	responseChecks = append(responseChecks, func(t *testing.T, request *http.Request, _ []byte, r *apiResponse) {
		t.Helper()
		if err := checkAgainstSpec(request, r); err != nil {
			t.Errorf("expected a response that conforms to docs/openapi.yaml, got %s\n%.500s", r, err)
		}
	})
}

type specification struct {
	*openapi3.T
	router routers.Router
}

var loadSpec = sync.OnceValue(func() specification {
	doc, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	if err == nil {
		err = doc.Validate(context.Background())
	}
	if err != nil {
		panic(fmt.Errorf("docs/openapi.yaml: %w", err))
	}
	for _, schema := range doc.Components.Schemas {
		forbidUnlistedFields(schema)
	}
	doc.Servers = nil // tests listen on any port
	router, err := gorillamux.NewRouter(doc)
	if err != nil {
		panic(err)
	}
	return specification{doc, router}
})

// forbidUnlistedFields makes validation fail on an undocumented field. The published schemas allow additional
// properties, so that generated clients accept new fields.
func forbidUnlistedFields(schemaRef *openapi3.SchemaRef) {
	if schemaRef == nil {
		return
	}
	if len(schemaRef.Value.Properties) > 0 {
		schemaRef.Value.AdditionalProperties.Has = new(false)
	}
	for _, property := range schemaRef.Value.Properties {
		forbidUnlistedFields(property)
	}
	forbidUnlistedFields(schemaRef.Value.Items)
}

func validateSchema(name string, body []byte) error {
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return loadSpec().Components.Schemas[name].Value.VisitJSON(value, openapi3.VisitAsResponse())
}

func checkAgainstSpec(request *http.Request, r *apiResponse) error {
	if request.Method == http.MethodHead || request.Method == http.MethodOptions {
		return nil
	}
	isProblem := strings.HasPrefix(r.header.Get("Content-Type"), "application/problem+json")
	if isProblem {
		if err := checkProblem(r); err != nil {
			return err
		}
	}
	role, _ := roleNamesByURL.Load("http://" + request.URL.Host)
	isAPIPath := strings.HasPrefix(request.URL.Path, "/v1/") || strings.HasPrefix(request.URL.Path, "/s/")
	if role == "intake" || !isAPIPath {
		return nil // the intake, the demo shop and static files are not part of the API
	}
	route, params, err := loadSpec().router.FindRoute(request)
	if err != nil {
		if isProblem || strings.HasPrefix(request.URL.Path, "/s/") {
			return nil
		}
		return fmt.Errorf("the path is not documented: %w", err)
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: request, PathParams: params, Route: route,
		},
		Status: r.status, Header: r.header, Body: io.NopCloser(bytes.NewReader(r.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// checkProblem validates a problem body, and two rules that a schema cannot express: the table of codes lists the code
// under the status, and a 429 or 503 has Retry-After.
func checkProblem(response *apiResponse) error {
	if err := validateSchema("Problem", response.body); err != nil {
		return err
	}
	codeTable := *loadSpec().Components.Responses["Problem"].Value.Description
	_, row, _ := strings.Cut(codeTable, fmt.Sprintf("| %d |", response.status))
	row, _, _ = strings.Cut(row, "\n")
	if !strings.Contains(row, "`"+response.Code+"`") {
		return fmt.Errorf("expected a documented code for status %d, got %s", response.status, response.Code)
	}
	isRetryable := response.status == http.StatusTooManyRequests || response.status == http.StatusServiceUnavailable
	if isRetryable && response.header.Get("Retry-After") == "" {
		return errors.New("expected a Retry-After header, got none")
	}
	return nil
}

func TestOpenAPICheckRejectsInvalidResponses(t *testing.T) {
	t.Parallel()
	const ordersPath = "/v1/sales/s/orders"
	const orderJSON = `{"id":"0123456789abcdef0123456789abcdef",` +
		`"sale":"s","item":"i","quantity":1,"buyer":"b","state":"queued",` +
		`"line_items":[{"item":"i","quantity":1,"refunded_quantity":0}]}`
	checkResponse := func(path string, status int, body string) error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:1"+path, http.NoBody)
		must(t, err)
		header := http.Header{"Content-Type": {"application/json"}}
		return checkAgainstSpec(request, &apiResponse{status: status, header: header, body: []byte(body)})
	}
	must(t, checkResponse(ordersPath, http.StatusAccepted, orderJSON))
	checkEditedOrder := func(oldText, newText string) error {
		return checkResponse(ordersPath, http.StatusAccepted, strings.Replace(orderJSON, oldText, newText, 1))
	}
	for caseName, err := range map[string]error{
		"unknown path":                 checkResponse("/v1/other", http.StatusOK, orderJSON),
		"error without a problem body": checkResponse(ordersPath, http.StatusConflict, orderJSON),
		"unknown state":                checkEditedOrder("queued", "won"),
		"undocumented field":           checkEditedOrder("{", `{"x":1,`),
		"number as a string":           checkEditedOrder(":1,", `:"1",`),
	} {
		if err == nil {
			t.Errorf("%s: expected a validation error, got nil", caseName)
		}
	}
}

package httpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
)

func newRequestContext(method, path string) *fasthttp.RequestCtx {
	httpCtx := &fasthttp.RequestCtx{}
	httpCtx.Request.Header.SetMethod(method)
	httpCtx.Request.SetRequestURI(path)
	return httpCtx
}

type redisError struct{ error }

func (redisError) Dependency() string { return "Redis" }

func TestWriteErrorMapsErrorToProblem(t *testing.T) {
	internalErr := errors.New("internal detail")
	for _, testCase := range []struct {
		err              error
		status           int
		code, dependency string
	}{
		{sale.ValidationError{{Field: "title", Message: "is required"}}, http.StatusBadRequest, "invalid_request", ""},
		{fmt.Errorf("wrapped: %w", sale.NewError(sale.Conflict, "detail")), http.StatusConflict, "conflict", ""},
		{internalErr, http.StatusServiceUnavailable, "unavailable", "mysql"},
		{redisError{internalErr}, http.StatusServiceUnavailable, "unavailable", "redis"},
	} {
		httpCtx := newRequestContext(http.MethodPost, "/")
		httpCtx.SetBodyString("partial output")
		WriteError(httpCtx, testCase.err)

		var problem Problem
		if err := json.Unmarshal(httpCtx.Response.Body(), &problem); err != nil {
			t.Fatal(err)
		}
		if httpCtx.Response.StatusCode() != testCase.status || problem.Status != testCase.status ||
			problem.Code != testCase.code || problem.Dependency != testCase.dependency ||
			string(httpCtx.Response.Header.ContentType()) != "application/problem+json" {
			t.Errorf("%+v: got %s", testCase, &httpCtx.Response)
		}
		isRetryable := len(httpCtx.Response.Header.Peek("Retry-After")) > 0
		if isRetryable == IsDomainError(testCase.err) || strings.Contains(problem.Detail, internalErr.Error()) {
			t.Errorf("%v: wrong Retry-After, or an internal error in the detail: %s", testCase.err, &httpCtx.Response)
		}
	}
}

func TestDecodeBodyNamesInvalidField(t *testing.T) {
	for body, expectedField := range map[string]string{
		" \n":                  "",
		`{"add": 1}`:           "",
		`{"add": "1"}`:         "add",
		`{"ad": 1}`:            "ad",
		`{"add": 1, "add": 2}`: "body",
		`{"add": 1} {}`:        "body",
		`[]`:                   "body",
	} {
		httpCtx := newRequestContext(http.MethodPost, "/")
		httpCtx.Request.SetBodyString(body)
		var target struct {
			UnitCount int `json:"add"`
		}
		err := DecodeBody(httpCtx, &target)
		actualField := ""
		if fieldErrors, ok := errors.AsType[sale.ValidationError](err); ok {
			actualField = fieldErrors[0].Field
		}
		if actualField != expectedField || (err == nil) != (expectedField == "") {
			t.Errorf("%q: expected an error for the field %q, got %v", body, expectedField, err)
		}
	}
}

func TestRequireBearerTokenProtectsAllButPublicPaths(t *testing.T) {
	handler := RequireBearerToken("secret", func(c *fasthttp.RequestCtx) { c.SetBodyString("content") }, "/public")
	for _, testCase := range []struct {
		path, authorization string
		isAllowed           bool
	}{
		{"/v1/sales", "Bearer secret", true},
		{"/v1/sales", "bearer  secret", true},
		{"/v1/sales", "", false},
		{"/v1/sales", "secret", false},
		{"/v1/sales", "Basic secret", false},
		{"/v1/sales", "Bearer secre", false},
		{"/metrics", "", false},
		{"/public/child", "", false},
		{"/public", "", true},
		{"/healthz", "", true},
		{"/readyz", "", true},
	} {
		c := newRequestContext(http.MethodGet, testCase.path)
		c.Request.Header.Set("Authorization", testCase.authorization)
		handler(c)
		isServed := string(c.Response.Body()) == "content"
		isChallenged := c.Response.StatusCode() == http.StatusUnauthorized &&
			string(c.Response.Header.Peek("WWW-Authenticate")) == "Bearer"
		if isServed != testCase.isAllowed || isChallenged == testCase.isAllowed {
			t.Errorf("%+v: got %s", testCase, &c.Response)
		}
	}
}

func TestRouterServesProbesAndErrorResponses(t *testing.T) {
	readinessErr := errors.New("not ready")
	mux := NewRouter(func(context.Context) error { return readinessErr })
	assertStatus := func(method, path string, expected int) {
		t.Helper()
		httpCtx := newRequestContext(method, path)
		markPrivate(mux.Handler)(httpCtx)
		cacheControl := string(httpCtx.Response.Header.Peek("Cache-Control"))
		if httpCtx.Response.StatusCode() != expected || cacheControl != "private, no-store" {
			t.Errorf("%s %s: expected an uncacheable %d, got %s", method, path, expected, &httpCtx.Response)
		}
	}
	mux.GET("/panic", func(*fasthttp.RequestCtx) { panic("test panic") })

	assertStatus(http.MethodHead, "/healthz", http.StatusOK)
	assertStatus(http.MethodGet, "/healthz/", http.StatusNotFound)
	assertStatus(http.MethodPost, "/healthz", http.StatusMethodNotAllowed)
	assertStatus(http.MethodGet, "/panic", http.StatusServiceUnavailable)
	assertStatus(http.MethodGet, "/readyz", http.StatusServiceUnavailable)
	readinessErr = nil
	assertStatus(http.MethodGet, "/readyz", http.StatusOK)
}

package httpserver

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"seckill/lua"
	"seckill/worker/internal/domain/sale"
)

// Problem is the body of an error response, as defined by RFC 9457.
type Problem struct {
	Type   string               `json:"type"`
	Title  string               `json:"title"`
	Status int                  `json:"status"`
	Code   string               `json:"code"`
	Detail string               `json:"detail"`
	Errors sale.ValidationError `json:"errors,omitempty"`
	// Item is the first item that caused the error.
	Item string `json:"item,omitempty"`
	// Dependency names the server that caused a 503.
	Dependency string `json:"dependency,omitempty"`
}

// WriteJSON writes a response with value as its JSON body.
func WriteJSON(httpCtx *fasthttp.RequestCtx, status int, value any) {
	writeBody(httpCtx, status, "application/json", value)
}

func writeBody(httpCtx *fasthttp.RequestCtx, status int, contentType string, value any) {
	httpCtx.ResetBody()
	httpCtx.SetStatusCode(status)
	httpCtx.SetContentType(contentType)
	if err := jsonv1.NewEncoder(httpCtx).Encode(value); err != nil {
		panic(err) // only a type that JSON cannot encode causes this
	}
}

// WriteProblem writes an error response with the status and title that lua.Problems defines for code.
func WriteProblem(httpCtx *fasthttp.RequestCtx, code, detail string, fields ...sale.FieldError) {
	completeAndWriteProblem(httpCtx, Problem{Code: code, Detail: detail, Errors: fields})
}

func completeAndWriteProblem(httpCtx *fasthttp.RequestCtx, problem Problem) {
	definition := lua.Problems[problem.Code]
	problem.Type, problem.Title, problem.Status = "urn:seckill:"+problem.Code, definition.Title, definition.Status
	writeBody(httpCtx, definition.Status, "application/problem+json", problem)
	if definition.Retry {
		httpCtx.Response.Header.Set("Retry-After", "1")
	}
}

// failureLogLimiter limits logging to one line per second, because an outage fails every request.
var failureLogLimiter = rate.Sometimes{Interval: time.Second}

// dependencyError is an error from a server other than MySQL, which every handler depends on.
type dependencyError interface {
	error
	Dependency() string
}

// IsDomainError reports whether err is a definite rejection, as opposed to a failure with an unknown outcome.
func IsDomainError(err error) bool {
	_, isValidationError := errors.AsType[sale.ValidationError](err)
	_, isRuleError := errors.AsType[*sale.Error](err)
	return isValidationError || isRuleError
}

// WriteError writes the error response for err. Any error other than a domain error results in 503.
func WriteError(c *fasthttp.RequestCtx, err error) {
	if validationErr, ok := errors.AsType[sale.ValidationError](err); ok {
		WriteProblem(c, "invalid_request", validationErr.Error(), validationErr...)
		return
	}
	if domainErr, ok := errors.AsType[*sale.Error](err); ok {
		completeAndWriteProblem(c, Problem{Code: string(domainErr.Code), Detail: domainErr.Detail, Item: domainErr.Item})
		return
	}
	failureLogLimiter.Do(func() { slog.Error("request failed", "method", string(c.Method()), "error", err) })
	dependency := "MySQL"
	if cause, ok := errors.AsType[dependencyError](err); ok {
		dependency = cause.Dependency()
	}
	completeAndWriteProblem(c, Problem{
		Code: "unavailable", Dependency: strings.ToLower(dependency),
		Detail: dependency + " is unavailable, so the outcome is unknown; repeat the request with the same Idempotency-Key",
	})
}

// DecodeBody reads a JSON body. Unknown or duplicate fields and invalid UTF-8 are errors. An empty body counts as {}.
func DecodeBody(httpCtx *fasthttp.RequestCtx, target any) error {
	body := bytes.TrimSpace(httpCtx.PostBody())
	if len(body) == 0 {
		return nil
	}
	err := json.Unmarshal(body, target, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semanticErr.JSONPointer == "" {
		return sale.ValidationError{{Field: "body", Message: "must be one JSON object: " + err.Error()}}
	}
	field := formatFieldPath(semanticErr.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return sale.ValidationError{{Field: field, Message: "is an unknown field"}}
	case semanticErr.Err != nil:
		return sale.ValidationError{{Field: field, Message: semanticErr.Err.Error()}}
	}
	return sale.ValidationError{{Field: field, Message: "must be of type " + semanticErr.GoType.Kind().String()}}
}

// formatFieldPath converts "/line_items/0/item" to "line_items[0].item", the form of every sale.FieldError.
func formatFieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil && path.Len() > 0 {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

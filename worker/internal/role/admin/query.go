package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
)

const defaultPageSize = 100

// routesWithQuery lists the routes whose handlers call readQuery. Every other route takes no parameters.
var routesWithQuery = []string{
	"PUT /v1/sales/{sale}", "POST " + planRoute, "POST " + previewRoute,
	"GET /v1/sales/{sale}/orders", "GET /v1/sales/{sale}/export", "GET /v1/sales/{sale}/coupons",
	"GET /v1/sales/{sale}/traffic", "GET /v1/sales/{sale}/history", "GET /v1/sales/{sale}/buyers",
	"GET /v1/restores/{sale}/orders",
	"GET /v1/lists/{list}/{kind}", "POST /v1/lists/{list}/{kind}", "PATCH /v1/lists/{list}/{kind}",
	"PUT /v1/lists/{list}/{kind}/{value:*}", "DELETE /v1/lists/{list}/{kind}/{value:*}",
	"GET /v1/sales/{sale}/invitations", "POST /v1/sales/{sale}/invitations", "PATCH /v1/sales/{sale}/invitations",
	"PUT /v1/sales/{sale}/invitations/{value:*}", "DELETE /v1/sales/{sale}/invitations/{value:*}",
}

// postsWithoutBody lists the POST routes that take no fields.
var postsWithoutBody = []string{
	"POST /v1/sales/{sale}/pause", "POST /v1/sales/{sale}/resume", "POST /v1/sales/{sale}/close",
	"POST /v1/sales/{sale}/repair", "POST /v1/webhooks/resume",
}

// rejectUnusedInput rejects a query or a body that the route's handler would ignore.
func rejectUnusedInput(route string, nextHandler fasthttp.RequestHandler) fasthttp.RequestHandler {
	readsQuery := slices.Contains(routesWithQuery, route)
	ignoresBody := slices.Contains(postsWithoutBody, route) || strings.HasPrefix(route, fasthttp.MethodDelete)
	return func(httpCtx *fasthttp.RequestCtx) {
		var err error
		if !readsQuery {
			err = readQuery(httpCtx).getError()
		}
		if err == nil && ignoresBody {
			err = httpserver.DecodeBody(httpCtx, &struct{}{})
		}
		if err != nil {
			httpserver.WriteError(httpCtx, err)
			return
		}
		nextHandler(httpCtx)
	}
}

// query reads a request's query parameters, and collects their validation errors.
type query struct {
	args        *fasthttp.Args
	fieldErrors sale.ValidationError
}

// readQuery rejects parameters that are not in allowedNames: a misspelt buyer filter would otherwise return all orders.
func readQuery(httpCtx *fasthttp.RequestCtx, allowedNames ...string) *query {
	params := &query{args: httpCtx.QueryArgs()}
	for name := range params.args.All() {
		if !slices.Contains(allowedNames, string(name)) {
			allowedList := cmp.Or(strings.Join(allowedNames, ", "), "none")
			params.addError(string(name), "is not a known parameter; this route takes %s", allowedList)
			break
		}
		if len(params.args.PeekMultiBytes(name)) > 1 {
			params.addError(string(name), "is given more than once")
			break
		}
	}
	return params
}

func (q *query) addError(name, format string, args ...any) {
	q.fieldErrors = append(q.fieldErrors, sale.FieldError{Field: name, Message: fmt.Sprintf(format, args...)})
}

func (q *query) getText(name string) string { return string(q.args.Peek(name)) }

func (q *query) getInteger(name string, defaultValue, minValue, maxValue int64) int64 {
	if !q.args.Has(name) {
		return defaultValue
	}
	value, err := strconv.ParseInt(q.getText(name), 10, 64)
	if err != nil || value < minValue || value > maxValue {
		q.addError(name, "must be a whole number from %d to %d, not %.40q", minValue, maxValue, q.getText(name))
	}
	return value
}

func (q *query) getFlag(name string) bool {
	if q.args.Has(name) && q.getText(name) != "true" && q.getText(name) != "false" {
		q.addError(name, "must be true or false, got %.40q", q.getText(name))
	}
	return q.getText(name) == "true"
}

func (q *query) getLimit() int {
	return int(q.getInteger("limit", defaultPageSize, 1, adminapi.MaxPageSize))
}

func (q *query) getError() error {
	if len(q.fieldErrors) == 0 {
		return nil
	}
	return q.fieldErrors
}

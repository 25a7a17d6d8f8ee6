package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/mysqlstore"
)

const (
	// An action that is not stored within actionLogTimeout is written to the process log instead.
	actionLogTimeout = 2 * time.Second
	// Longer values are truncated to these numbers of characters.
	maxOperatorLength, maxDetailLength = 64, 600
)

// actionKind defines how a route's requests are logged. Details contain no buyer ID, so erasure can skip the log.
type actionKind struct {
	name string
	// requiresOperator is set for routes that shops call routinely. Their requests are logged only with an operator name.
	requiresOperator bool
	// pathParams and bodyFields name the request values that form the detail.
	pathParams, bodyFields []string
}

// actionKinds is keyed by route. An unlisted route that changes data is logged under its method and path.
var actionKinds = map[string]actionKind{
	"PUT /v1/sales/{sale}":                          {name: "edit"},
	"POST /v1/sales/{sale}/pause":                   {name: "pause"},
	"POST /v1/sales/{sale}/resume":                  {name: "resume"},
	"POST /v1/sales/{sale}/close":                   {name: "close"},
	"POST /v1/sales/{sale}/repair":                  {name: "repair"},
	"POST /v1/sales/{sale}/erase":                   {name: "erase_buyers"},
	"POST /v1/buyers/erase":                         {name: "erase_buyer", bodyFields: []string{"force"}},
	"POST /v1/sales/{sale}/notice":                  {name: "notice", bodyFields: []string{"text"}},
	"POST /v1/sales/{sale}/extend":                  {name: "extend_holds", bodyFields: []string{"expires_at"}},
	"DELETE /v1/sales/{sale}/extend":                {name: "clear_extension"},
	"DELETE /v1/restores/{sale}":                    {name: "discard_restore"},
	"POST /v1/webhooks/resume":                      {name: "resume_webhooks"},
	"DELETE /v1/sales/{sale}/webhooks":              {name: "disable_webhooks", requiresOperator: true},
	"POST /v1/sales/{sale}/draw":                    {name: "supply_draw_value", bodyFields: []string{"value"}},
	"DELETE /v1/sales/{sale}/coupons/{code}":        {"delete_coupon", true, []string{"code"}, nil},
	"POST /v1/orders/{id}/pay":                      {"pay_order", true, []string{"id"}, nil},
	"POST /v1/orders/{id}/cancel":                   {"cancel_order", true, []string{"id"}, []string{"refund"}},
	"POST /v1/orders/{id}/refunds":                  {"refund_order", true, []string{"id"}, nil},
	"POST /v1/orders/{id}/extend":                   {"extend_order", true, []string{"id"}, []string{"expires_at"}},
	"POST /v1/lists/{list}/{kind}":                  {"import_list", false, []string{"list", "kind"}, nil},
	"PATCH /v1/lists/{list}/{kind}":                 {"edit_list", true, []string{"list", "kind"}, nil},
	"PUT /v1/lists/{list}/{kind}/{value:*}":         {"add_to_list", true, []string{"list", "kind"}, nil},
	"DELETE /v1/lists/{list}/{kind}/{value:*}":      {"remove_from_list", true, []string{"list", "kind"}, nil},
	"POST /v1/sales/{sale}/invitations":             {name: "import_invitations"},
	"PATCH /v1/sales/{sale}/invitations":            {name: "edit_invitations", requiresOperator: true},
	"PUT /v1/sales/{sale}/invitations/{value:*}":    {name: "invite", requiresOperator: true},
	"DELETE /v1/sales/{sale}/invitations/{value:*}": {name: "withdraw_invitation", requiresOperator: true},
	"POST /v1/sales/{sale}/items/{item}/stock": {
		name: "add_stock", pathParams: []string{"item"}, bodyFields: []string{"add"},
	},
	"POST /v1/sales/{sale}/quotas/{quota}/stock": {
		name: "add_quota_stock", pathParams: []string{"quota"}, bodyFields: []string{"add"},
	},
	"PUT /v1/sales/{sale}/coupons/{code}": {
		"put_coupon", true, []string{"code"}, []string{"amount_off", "percent_off", "uses", "active"},
	},
}

// User value keys under which a handler stores an additional detail string and a mysqlstore.Restock.
type (
	actionDetailKey  struct{}
	actionRestockKey struct{}
)

// logActions wraps r, which must save the matched route, and logs each request that changed data.
func (a *api) logActions(r *router.Router) fasthttp.RequestHandler {
	return func(httpCtx *fasthttp.RequestCtx) {
		r.Handler(httpCtx)
		route, _ := httpCtx.UserValue(router.MatchedRoutePathParam).(string)
		isImport := httpCtx.IsPost() && importPathPattern.Match(httpCtx.RequestURI())
		isFileCheck := isImport && string(httpCtx.QueryArgs().Peek("action")) == "check"
		isReadOnly := httpCtx.IsGet() || httpCtx.IsHead() || route == previewRoute || route == planRoute || isFileCheck
		isUnchanged := string(httpCtx.Response.Header.Peek(adminapi.ChangedHeader)) == "false"
		if isReadOnly || isUnchanged || httpCtx.Response.StatusCode() >= fasthttp.StatusMultipleChoices {
			return
		}
		route = formatRoute(string(httpCtx.Method()), route)
		kind, operator := actionKinds[route], string(httpCtx.Request.Header.Peek(adminapi.OperatorHeader))
		if kind.requiresOperator && operator == "" {
			return
		}
		if decodedText, err := url.PathUnescape(operator); err == nil {
			operator = decodedText
		}
		action := mysqlstore.Action{
			Operator: truncateText(operator, maxOperatorLength), Address: httpCtx.RemoteIP().String(),
			Action: cmp.Or(kind.name, route), Detail: truncateText(kind.formatDetail(httpCtx), maxDetailLength),
		}
		if action.Action == "edit" && httpCtx.Response.StatusCode() == fasthttp.StatusCreated {
			action.Action = "create"
		}
		ctx, cancel := context.WithTimeout(context.Background(), actionLogTimeout)
		defer cancel()
		restock, _ := httpCtx.UserValue(actionRestockKey{}).(mysqlstore.Restock)
		saleID := getActionSaleID(httpCtx)
		if err := a.database.Monitoring.LogAction(ctx, saleID, action, restock); err != nil {
			slog.Error("an action was applied but not stored in the action log",
				"sale", saleID, "action", action.Action, "error", err)
		}
	}
}

func truncateText(text string, maxLength int) string {
	return fmt.Sprintf("%.*s", maxLength, strings.ToValidUTF8(text, "\ufffd"))
}

func getActionSaleID(httpCtx *fasthttp.RequestCtx) string {
	if httpCtx.UserValue("sale") != nil {
		return getPathParam(httpCtx, "sale")
	}
	var order struct{ Sale string }
	_ = json.Unmarshal(httpCtx.Response.Body(), &order) // any other response leaves the ID empty, which means all sales
	return order.Sale
}

func (k actionKind) formatDetail(httpCtx *fasthttp.RequestCtx) string {
	var segments []string
	if httpCtx.UserValue("presale") != nil {
		segments = append(segments, "presale: "+getPathParam(httpCtx, "presale"))
	}
	for _, name := range k.pathParams {
		segments = append(segments, getPathParam(httpCtx, name))
	}
	if len(k.bodyFields) > 0 {
		var body map[string]json.RawMessage
		_ = json.Unmarshal(httpCtx.PostBody(), &body) // the fields of a YAML body are omitted
		for _, name := range k.bodyFields {
			if value, isPresent := body[name]; isPresent {
				var text string
				if json.Unmarshal(value, &text) != nil {
					text = string(value)
				}
				segments = append(segments, name+": "+text)
			}
		}
	}
	if action := httpCtx.QueryArgs().Peek("action"); len(action) > 0 {
		segments = append(segments, string(action))
	}
	if handlerDetail, ok := httpCtx.UserValue(actionDetailKey{}).(string); ok {
		segments = append(segments, handlerDetail)
	}
	return strings.Join(segments, ", ")
}

package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/salefile"
	"seckill/worker/internal/storage/mysqlstore"
)

// readChoice returns a parameter that is one of choices. The first choice is the default.
func readChoice[Choice ~string](params *query, name string, choices ...Choice) Choice {
	choice := Choice(params.getText(name))
	if choice == "" {
		return choices[0]
	}
	if !slices.Contains(choices, choice) {
		params.addError(name, "must be one of %q, got %.40q", choices, choice)
	}
	return choice
}

func (a *api) putEntry(ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List) error {
	var terms adminapi.ListTerms
	if len(httpCtx.PostBody()) > 0 {
		if err := salefile.DecodeStruct(httpCtx.PostBody(), &terms); err != nil {
			return err
		}
	}
	entry := accesslist.ListEntry{Value: getPathParam(httpCtx, "value"), ExpiresAt: terms.ExpiresAt, Note: terms.Note}
	return a.applyListEdit(ctx, httpCtx, list, adminapi.ListEdit{Add: []accesslist.ListEntry{entry}})
}

func (a *api) deleteEntry(ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List) error {
	return a.applyListEdit(ctx, httpCtx, list, adminapi.ListEdit{Remove: []string{getPathParam(httpCtx, "value")}})
}

func (a *api) editEntries(ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List) error {
	var edit adminapi.ListEdit
	if err := httpserver.DecodeBody(httpCtx, &edit); err != nil {
		return err
	}
	if len(edit.Add)+len(edit.Remove) > adminapi.MaxListEditSize {
		message := fmt.Sprintf("has more than %d values; send several requests", adminapi.MaxListEditSize)
		return newValidationError("body", message)
	}
	return a.applyListEdit(ctx, httpCtx, list, edit)
}

func (a *api) applyListEdit(
	ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List, edit adminapi.ListEdit,
) error {
	q := readQuery(httpCtx, "report", "overwrite", "exact", "dry_run")
	reportMode := readChoice(q, "report", "false", "true", "counts")
	report := adminapi.ListEditReport{ListCounts: accesslist.NewListCounts()}
	listWrite := mysqlstore.ListWrite{
		List:      list,
		Overwrite: readChoice(q, "overwrite", accesslist.OverwriteNote, accesslist.OverwriteNone, accesslist.OverwriteAll),
		DryRun:    q.getFlag("dry_run"),
		OnResult: func(result accesslist.ListResult) {
			report.AddResult(result)
			if reportMode != "counts" {
				report.Results = append(report.Results, result)
			}
		},
	}
	addMode, removeMode := accesslist.AddSpellings, accesslist.MatchSpellings
	if q.getFlag("exact") {
		addMode, removeMode = accesslist.ExactValue, accesslist.ExactValue
	}
	if err := q.getError(); err != nil {
		return err
	}
	removals := make([]accesslist.ListEntry, len(edit.Remove))
	for i, value := range edit.Remove {
		removals[i].Value = value
	}
	additions, addErrors := expandEntries(httpCtx, list, "add", edit.Add, addMode)
	removals, removeErrors := expandEntries(httpCtx, list, "remove", removals, removeMode)
	if fieldErrors := slices.Concat(addErrors, removeErrors); len(fieldErrors) > 0 {
		return fieldErrors[:min(len(fieldErrors), defaultPageSize)]
	}
	removalWrite := listWrite
	removalWrite.Remove = true
	if err := a.database.Lists.WriteEntries(ctx, removalWrite, removals); err != nil {
		return err
	}
	if err := a.database.Lists.WriteEntries(ctx, listWrite, additions); err != nil {
		return err
	}
	setChangedHeader(httpCtx, report.HasChanges() && !listWrite.DryRun)
	// 204 means that the list is as requested, so a kept expiry or note is always reported.
	if reportMode == "false" && report.Kept == 0 && !listWrite.DryRun {
		httpCtx.SetStatusCode(fasthttp.StatusNoContent)
		return nil
	}
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, report)
	return nil
}

// expandEntries applies accesslist.List.ExpandEntry to each entry. The errors of a PATCH name the element of arrayName.
func expandEntries(
	httpCtx *fasthttp.RequestCtx, list accesslist.List, arrayName string,
	entries []accesslist.ListEntry, mode accesslist.ValueMode,
) (expandedEntries []accesslist.ListEntry, fieldErrors sale.ValidationError) {
	now := time.Now()
	for i, entry := range entries {
		var fieldError *sale.FieldError
		expandedEntries, fieldError = list.ExpandEntry(expandedEntries, entry, mode, now)
		if fieldError == nil {
			continue
		}
		if httpCtx.IsPatch() {
			fieldError.Field = fmt.Sprintf("%s[%d].%s", arrayName, i, fieldError.Field)
		}
		fieldErrors = append(fieldErrors, *fieldError)
	}
	return expandedEntries, fieldErrors
}

package admin

import (
	"context"
	"regexp"
	"time"
	_ "time/tzdata" // for time_zone on hosts without a zone database

	"github.com/valyala/fasthttp"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/listfile"
	"seckill/worker/internal/storage/mysqlstore"
)

// An import that exceeds importTimeout fails with the code "unknown", and is safe to retry.
const importTimeout = 5 * time.Minute

var importPathPattern = regexp.MustCompile(`^/v1/(lists/\w+/\w+|sales/[^/]+(/presales/[^/]+)?/invitations)(\?|$)`)

// allowImports raises the request body limit for list imports. The body is read before the handler checks the bearer
// token, so the token is checked here too.
func allowImports(token string) func(*fasthttp.Server) {
	return func(server *fasthttp.Server) {
		server.HeaderReceived = func(header *fasthttp.RequestHeader) (config fasthttp.RequestConfig) {
			// Always set, because a keep-alive connection would otherwise retain the raised limit.
			config.MaxRequestBodySize = httpserver.MaxBodyBytes
			isImport := header.IsPost() && importPathPattern.Match(header.RequestURI())
			if isImport && httpserver.HasBearerToken(header.Peek("Authorization"), token) {
				config.MaxRequestBodySize = listfile.MaxBytes
			}
			return config
		}
	}
}

func readImportQuery(c *fasthttp.RequestCtx, list accesslist.List) (listfile.Options, mysqlstore.ListWrite, error) {
	q := readQuery(c, "action", "dry_run", "column", "header", "time_zone", "overwrite", "include_private")
	action := readChoice(q, "action", "add", "remove", "check")
	listWrite := mysqlstore.ListWrite{
		List:      list,
		Remove:    action == "remove",
		Overwrite: readChoice(q, "overwrite", accesslist.OverwriteNone, accesslist.OverwriteNote, accesslist.OverwriteAll),
		DryRun:    q.getFlag("dry_run") || action == "check",
	}
	location, err := time.LoadLocation(q.getText("time_zone"))
	if err != nil || location == time.Local { //nolint:gosmopolitan // the server's zone is not the caller's
		q.addError("time_zone", "must be an IANA time zone such as Europe/Berlin, got %.40q", q.getText("time_zone"))
	}
	options := listfile.Options{
		Column:         q.getText("column"),
		Remove:         listWrite.Remove,
		IncludePrivate: q.getFlag("include_private"),
		Location:       location,
		Now:            time.Now(),
	}
	if q.args.Has("header") {
		options.HasHeader = new(q.getFlag("header"))
	}
	if len(c.Request.Header.MultipartFormBoundary()) > 0 {
		q.addError("body", "must be the file itself, not a form; with curl, use --data-binary @FILE")
	}
	return options, listWrite, q.getError()
}

func (a *api) importEntries(ctx context.Context, httpCtx *fasthttp.RequestCtx, list accesslist.List) error {
	options, listWrite, err := readImportQuery(httpCtx, list)
	if err != nil {
		return err
	}
	if !a.importMutex.TryLock() {
		httpserver.WriteProblem(httpCtx, "overloaded", "another import is running")
		return nil
	}
	defer a.importMutex.Unlock()
	entries, fileReport, err := listfile.ReadEntries(httpCtx.PostBody(), list, options)
	if err != nil && (!listWrite.DryRun || !fileReport.ColumnRequired) {
		return err
	}
	report := adminapi.ListImport{ListFileReport: fileReport, ListCounts: accesslist.NewListCounts()}
	listWrite.OnResult = report.AddResult
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), importTimeout)
	defer cancel()
	if err := a.database.Lists.WriteEntries(ctx, listWrite, entries); err != nil {
		return err
	}
	setChangedHeader(httpCtx, report.HasChanges() && !listWrite.DryRun)
	httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, report)
	return nil
}

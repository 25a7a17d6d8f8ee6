package edge

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"golang.org/x/time/rate"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/protocol/intakeapi"
	"seckill/worker/internal/protocol/listmap"
)

const (
	listPollInterval = 300 * time.Millisecond
	listChangesPerGC = 20_000
)

// listReplicator copies the access lists into the shared memory that nginx reads. It runs outside nginx, so that the
// copy survives a reload and loading blocks no worker.
type listReplicator struct {
	lists          *listmap.Map
	client         *intakeClient
	version        int64
	changesSinceGC int
	// syncedAt is when the copy was last up to date or, before that, when replication started.
	syncedAt time.Time
}

func replicateLists(ctx context.Context, config Config, lists *listmap.Map) {
	replicator := listReplicator{lists: lists, client: newIntakeClient(config), syncedAt: time.Now()}
	failureLog := rate.Sometimes{Interval: time.Minute}
	for tick := time.Tick(listPollInterval); ; {
		if err := replicator.syncLists(ctx); err != nil && ctx.Err() == nil {
			failureLog.Do(func() { slog.Warn("the lists could not be refreshed", "error", err) })
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (r *listReplicator) syncLists(ctx context.Context) error {
	for {
		page, err := r.fetchChanges(ctx)
		if err != nil {
			return err
		}
		// Resynchronize if MySQL was restored from a backup, or may have pruned removals that the copy lacks.
		if page.Head < r.version || time.Since(r.syncedAt.Round(0)) > accesslist.RemovalRetention/2 {
			if err := r.lists.ResetTable(); err != nil {
				return err
			}
			r.version, r.syncedAt = 0, time.Now()
			continue
		}
		if err := r.lists.ApplyChanges(page, time.Now()); err != nil {
			return err
		}
		// The Go runtime would retain the garbage of a large import for minutes.
		r.changesSinceGC += len(page.Changes)
		if r.changesSinceGC >= listChangesPerGC {
			debug.FreeOSMemory()
			r.changesSinceGC = 0
		}
		r.version = page.Next
		if r.version == page.Head {
			r.syncedAt = time.Now()
			return r.lists.PublishTable()
		}
	}
}

func (r *listReplicator) fetchChanges(ctx context.Context) (page accesslist.ListChanges, err error) {
	err = r.client.sendRequest(ctx, http.MethodGet, fmt.Sprint(intakeapi.ListChangesPath, "?after=", r.version), nil,
		func(body io.Reader) error { return gob.NewDecoder(body).Decode(&page) })
	return page, err
}

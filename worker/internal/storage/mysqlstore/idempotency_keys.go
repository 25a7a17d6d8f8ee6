package mysqlstore

import (
	"context"
	"time"

	"github.com/jmoiron/sqlx"

	"seckill/worker/internal/domain/sale"
)

// idempotencyKeyTTL is the minimum retention of a key.
const idempotencyKeyTTL = 24 * time.Hour

var idempotencyKeysTable = newTable("idempotency_keys", "key_hash request_hash created_ms")

// keySet holds the idempotency keys that a transaction has loaded, and those that it adds.
// Its methods ignore a nil key.
type keySet struct {
	requestHashes map[[16]byte][16]byte
	newValues     []any
}

func loadKeys(ctx context.Context, db sqlx.QueryerContext, keys ...*sale.IdempotencyKey) (*keySet, error) {
	var hashes []any
	for _, key := range keys {
		if key != nil {
			hashes = append(hashes, key.KeyHash[:])
		}
	}
	storedKeys := &keySet{requestHashes: map[[16]byte][16]byte{}}
	if len(hashes) == 0 {
		return storedKeys, nil
	}
	var rows []struct {
		Key     []byte `db:"key_hash"`
		Request []byte `db:"request_hash"`
	}
	err := sqlx.SelectContext(ctx, db, &rows, "SELECT key_hash, request_hash FROM idempotency_keys"+
		" WHERE key_hash IN ("+formatPlaceholders(len(hashes))+")", hashes...)
	for _, row := range rows {
		storedKeys.requestHashes[[16]byte(row.Key)] = [16]byte(row.Request)
	}
	return storedKeys, err
}

// checkReplay reports whether key is stored. It returns a conflict if the stored RequestHash differs.
func (s *keySet) checkReplay(key *sale.IdempotencyKey) (isReplay bool, err error) {
	if key == nil {
		return false, nil
	}
	requestHash, isReplay := s.requestHashes[key.KeyHash]
	if isReplay && requestHash != key.RequestHash {
		return false, sale.NewError(sale.Conflict,
			"the Idempotency-Key was used for a different request; send a new key")
	}
	return isReplay, nil
}

func (s *keySet) addKey(key *sale.IdempotencyKey, now time.Time) {
	if key != nil {
		s.requestHashes[key.KeyHash] = key.RequestHash
		s.newValues = append(s.newValues, key.KeyHash[:], key.RequestHash[:], toMillis(now))
	}
}

func (s *keySet) storeKeys(ctx context.Context, db sqlx.ExecerContext) error {
	return idempotencyKeysTable.insertRows(ctx, db, s.newValues)
}

// runOnce runs callback and stores key in the same transaction, unless key is already stored.
func (t *transaction) runOnce(ctx context.Context, key *sale.IdempotencyKey, callback func() error) error {
	keys, err := loadKeys(ctx, t.tx, key)
	if err != nil {
		return err
	}
	isReplay, err := keys.checkReplay(key)
	if isReplay || err != nil {
		return err
	}
	err = callback()
	if err != nil {
		return err
	}
	keys.addKey(key, t.Now)
	return keys.storeKeys(ctx, t.tx)
}

// executeCommands runs each command whose key is not stored yet, and stores the keys of those that succeed.
func (t *transaction) executeCommands(ctx context.Context, commands []sale.Command) ([]sale.CommandResult, error) {
	requestedKeys := make([]*sale.IdempotencyKey, len(commands))
	for i := range commands {
		requestedKeys[i] = commands[i].Key
	}
	keys, err := loadKeys(ctx, t.tx, requestedKeys...)
	if err != nil {
		return nil, err
	}
	outcomes := make([]sale.CommandResult, len(commands))
	for i, key := range requestedKeys {
		isReplay, err := keys.checkReplay(key)
		if err != nil {
			outcomes[i].Err = err
			continue
		}
		outcomes[i] = t.ExecuteCommand(&commands[i], isReplay)
		if !isReplay && outcomes[i].Err == nil {
			keys.addKey(key, t.Now)
		}
	}
	return outcomes, keys.storeKeys(ctx, t.tx)
}

// CheckIdempotencyKey is for a request that spans several transactions. It reports whether the request has succeeded
// before. Call StoreIdempotencyKey after the last transaction.
func (store IdempotencyKeyStore) CheckIdempotencyKey(
	ctx context.Context, key *sale.IdempotencyKey,
) (isReplay bool, err error) {
	keys, err := loadKeys(ctx, store.db, key)
	if err != nil {
		return false, err
	}
	return keys.checkReplay(key)
}

// StoreIdempotencyKey records that the key's request has succeeded.
func (store IdempotencyKeyStore) StoreIdempotencyKey(ctx context.Context, key *sale.IdempotencyKey) error {
	values := []any{key.KeyHash[:], key.RequestHash[:], toMillis(time.Now())}
	return idempotencyKeysTable.insertRows(ctx, store.db, values, "created_ms")
}

// PruneIdempotencyKeys deletes the keys that are older than idempotencyKeyTTL.
func (store IdempotencyKeyStore) PruneIdempotencyKeys(ctx context.Context) (prunedCount int, err error) {
	for {
		rowCount, err := countAffectedRows(store.db.ExecContext(ctx,
			"DELETE FROM idempotency_keys WHERE created_ms < "+nowMillisSQL+" - ? LIMIT ?",
			idempotencyKeyTTL.Milliseconds(), purgeBatchSize))
		prunedCount += rowCount
		if rowCount < purgeBatchSize {
			return prunedCount, err
		}
	}
}

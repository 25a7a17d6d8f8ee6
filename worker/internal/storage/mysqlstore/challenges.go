package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"seckill/worker/internal/domain/sale"
)

const (
	// maxChallengesPerPeriod limits a buyer's challenges, and therefore attempts, per challengePeriod.
	// challengePeriod is also the lifetime of a challenge.
	maxChallengesPerPeriod = 10
	challengePeriod        = 10 * time.Minute
	// Audio costs far more to generate than an image. This limit covers both languages and a lost response.
	maxAudioRequestsPerChallenge = 4
	// minReuseLifetime is the minimum remaining lifetime of a challenge that FindOpenChallenge returns.
	minReuseLifetime        = time.Minute
	challengePruneBatchSize = 5000

	activeChallengeCondition = " WHERE sale = ? AND buyer = ? AND id = ? AND expires_ms > " + nowMillisSQL
)

// Challenge identifies one buyer's captcha.
type Challenge struct {
	Sale  string `json:"sale"`
	Buyer string `json:"buyer"`
	ID    string `json:"id"`
}

// PutChallenge replaces the buyer's challenge. If the buyer has reached maxChallengesPerPeriod, it keeps the previous
// challenge and returns the remainder of the period as retryAfter.
func (store ChallengeStore) PutChallenge(
	ctx context.Context, challenge Challenge, digits string,
) (retryAfter time.Duration, err error) {
	const periodEndSQL = nowMillisSQL + " + ?"
	// MySQL evaluates the assignments in order, so later ones read the updated value of asked.
	_, err = store.db.ExecContext(ctx,
		"INSERT INTO challenges VALUES (?, ?, ?, ?, "+periodEndSQL+", 0, 1, "+periodEndSQL+") ON DUPLICATE KEY UPDATE"+
			" asked = IF(period_ms <= "+nowMillisSQL+", 1, LEAST(asked, ?) + 1),"+
			" period_ms = IF(asked = 1, VALUES(period_ms), period_ms),"+
			" id = IF(asked > ?, id, VALUES(id)), digits = IF(id = VALUES(id), VALUES(digits), digits),"+
			" expires_ms = IF(id = VALUES(id), VALUES(expires_ms), expires_ms),"+
			" soundings = IF(id = VALUES(id), 0, soundings)",
		challenge.Sale, challenge.Buyer, challenge.ID, digits,
		challengePeriod.Milliseconds(), challengePeriod.Milliseconds(), maxChallengesPerPeriod, maxChallengesPerPeriod)
	if err != nil {
		return 0, err
	}
	var retryAfterMillis int64
	err = store.db.GetContext(ctx, &retryAfterMillis,
		"SELECT IF(asked > ? AND id <> ?, GREATEST(period_ms - "+nowMillisSQL+", 1), 0)"+
			" FROM challenges WHERE sale = ? AND buyer = ?",
		maxChallengesPerPeriod, challenge.ID, challenge.Sale, challenge.Buyer)
	return time.Duration(retryAfterMillis) * time.Millisecond, err
}

// FindOpenChallenge returns the buyer's unused challenge, or an empty id if none has minReuseLifetime left.
func (store ChallengeStore) FindOpenChallenge(
	ctx context.Context, saleID, buyer string,
) (id, digits string, err error) {
	const query = "SELECT id, digits FROM challenges WHERE sale = ? AND buyer = ? AND expires_ms > " +
		nowMillisSQL + " + ?"
	err = store.db.QueryRowContext(ctx, query, saleID, buyer, minReuseLifetime.Milliseconds()).Scan(&id, &digits)
	if errors.Is(err, sql.ErrNoRows) {
		return "", "", nil
	}
	return id, digits, err
}

// ConsumeChallenge invalidates challenge and returns its digits. Only one of several concurrent callers succeeds.
func (store ChallengeStore) ConsumeChallenge(ctx context.Context, challenge Challenge) (digits string, err error) {
	return store.updateChallenge(ctx, challenge, "expires_ms = 0", "")
}

// GetAudioDigits returns the digits for an audio challenge, at most maxAudioRequestsPerChallenge times.
func (store ChallengeStore) GetAudioDigits(ctx context.Context, challenge Challenge) (digits string, err error) {
	return store.updateChallenge(ctx, challenge,
		"soundings = soundings + 1", " AND soundings < ?", maxAudioRequestsPerChallenge)
}

// updateChallenge applies assignment to an active challenge that matches condition, and returns its digits.
func (store ChallengeStore) updateChallenge(
	ctx context.Context, challenge Challenge, assignment, condition string, args ...any,
) (string, error) {
	keyArgs := []any{challenge.Sale, challenge.Buyer, challenge.ID}
	var digits []string
	err := store.db.SelectContext(ctx, &digits, "SELECT digits FROM challenges"+activeChallengeCondition, keyArgs...)
	if err != nil {
		return "", err
	}
	if len(digits) > 0 {
		rowCount, err := countAffectedRows(store.db.ExecContext(ctx,
			"UPDATE challenges SET "+assignment+activeChallengeCondition+condition, append(keyArgs, args...)...))
		if err != nil {
			return "", err
		}
		if rowCount > 0 {
			return digits[0], nil
		}
	}
	return "", sale.NewError(sale.NotFound, "the challenge is unknown, already used or expired; request a new one")
}

// PruneChallenges deletes the rows whose challenge and rate-limit period have both expired.
func (store ChallengeStore) PruneChallenges(ctx context.Context) (prunedCount int, err error) {
	for {
		rowCount, err := countAffectedRows(store.db.ExecContext(ctx,
			"DELETE FROM challenges WHERE GREATEST(expires_ms, period_ms) < "+nowMillisSQL+" LIMIT ?",
			challengePruneBatchSize))
		prunedCount += rowCount
		if rowCount < challengePruneBatchSize {
			return prunedCount, err
		}
	}
}

package mysqlstore

// Database groups one store per concern. The stores share its connection pool.
type Database struct {
	*pool
	Sales           SaleStore
	Orders          OrderStore
	Draws           DrawStore
	Coupons         CouponStore
	Lists           ListStore
	Challenges      ChallengeStore
	Webhooks        WebhookStore
	Monitoring      MonitoringStore
	Restores        RestoreStore
	Erasures        ErasureStore
	Leases          LeaseStore
	IdempotencyKeys IdempotencyKeyStore
}

// The stores differ only in their methods, so one converts to another.
type (
	// SaleStore handles sales, their documents and their deletion.
	SaleStore struct{ *pool }
	// OrderStore handles orders, and the transactions that change them.
	OrderStore struct{ *pool }
	// DrawStore handles draws' entry lists and rankings.
	DrawStore struct{ *pool }
	// CouponStore handles coupons.
	CouponStore struct{ *pool }
	// ListStore handles block, allow and invitation lists.
	ListStore struct{ *pool }
	// ChallengeStore handles captcha challenges.
	ChallengeStore struct{ *pool }
	// WebhookStore handles webhook cursors, retries and suspensions.
	WebhookStore struct{ *pool }
	// MonitoringStore handles process reports, traffic counts and the action log.
	MonitoringStore struct{ *pool }
	// RestoreStore handles restore incidents and their lost orders.
	RestoreStore struct{ *pool }
	// ErasureStore handles the erasure of buyer ids.
	ErasureStore struct{ *pool }
	// LeaseStore handles the leases of background jobs.
	LeaseStore struct{ *pool }
	// IdempotencyKeyStore handles idempotency keys of multi-transaction requests.
	IdempotencyKeyStore struct{ *pool }
)

func newDatabase(connectionPool *pool) *Database {
	return &Database{
		pool:            connectionPool,
		Sales:           SaleStore{connectionPool},
		Orders:          OrderStore{connectionPool},
		Draws:           DrawStore{connectionPool},
		Coupons:         CouponStore{connectionPool},
		Lists:           ListStore{connectionPool},
		Challenges:      ChallengeStore{connectionPool},
		Webhooks:        WebhookStore{connectionPool},
		Monitoring:      MonitoringStore{connectionPool},
		Restores:        RestoreStore{connectionPool},
		Erasures:        ErasureStore{connectionPool},
		Leases:          LeaseStore{connectionPool},
		IdempotencyKeys: IdempotencyKeyStore{connectionPool},
	}
}

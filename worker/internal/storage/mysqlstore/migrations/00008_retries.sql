-- MySQL has no ADD COLUMN IF NOT EXISTS, so each ALTER is made repeatable by a check of information_schema.

-- +goose Up
-- '' for a required coupon, 'optional', or the reason why an optional coupon was not applied.
SET @ddl = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'orders' AND column_name = 'coupon_status'),
  'DO 0', 'ALTER TABLE orders ADD coupon_status VARBINARY(16) NOT NULL DEFAULT ''''');
PREPARE ddl FROM @ddl;
EXECUTE ddl;

SET @ddl = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'coupons' AND column_name = 'active'),
  'DO 0', 'ALTER TABLE coupons ADD active BOOLEAN NOT NULL DEFAULT TRUE');
PREPARE ddl FROM @ddl;
EXECUTE ddl;

-- The id of a sale that had no orders is free again once is_purged. The new sale's revisions continue from revision,
-- which is 0 if the sale had orders.
SET @ddl = IF(EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'deletions' AND column_name = 'revision'),
  'DO 0', 'ALTER TABLE deletions ADD revision BIGINT NOT NULL DEFAULT 0, ADD is_purged BOOLEAN NOT NULL DEFAULT FALSE');
PREPARE ddl FROM @ddl;
EXECUTE ddl;

CREATE TABLE IF NOT EXISTS idempotency_keys (
  key_hash     BINARY(16) NOT NULL PRIMARY KEY,
  request_hash BINARY(16) NOT NULL,
  created_ms   BIGINT     NOT NULL,
  KEY by_age (created_ms)
) ENGINE = InnoDB;

-- Units that add-stock has added to an item since a document last stated them.
CREATE TABLE IF NOT EXISTS added_stock (
  sale  INT UNSIGNED  NOT NULL,
  item  VARBINARY(64) NOT NULL,
  units BIGINT        NOT NULL,
  PRIMARY KEY (sale, item)
) ENGINE = InnoDB;

INSERT IGNORE INTO added_stock
  SELECT sale, item, SUM(units) FROM actions added WHERE units > 0 AND NOT EXISTS (
    SELECT 1 FROM actions edit WHERE edit.sale = added.sale AND edit.number > added.number AND edit.action = 'edit')
  GROUP BY sale, item;

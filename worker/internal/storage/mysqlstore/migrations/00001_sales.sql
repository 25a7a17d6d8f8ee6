-- Times are milliseconds since 1970, and 0 for none. Ids are VARBINARY so that
-- they compare byte by byte, as they do in Redis. Every statement can be
-- repeated, because MySQL does not roll back a half-applied migration.

-- +goose Up
CREATE TABLE IF NOT EXISTS sales (
  number         INT UNSIGNED  NOT NULL AUTO_INCREMENT PRIMARY KEY,
  id             VARBINARY(64) NOT NULL UNIQUE,
  document       MEDIUMBLOB    NOT NULL,
  revision       BIGINT        NOT NULL DEFAULT 0,
  version        BIGINT        NOT NULL DEFAULT 0,
  paused         BOOLEAN       NOT NULL DEFAULT FALSE,
  closed         BOOLEAN       NOT NULL DEFAULT FALSE,
  archived       BOOLEAN       NOT NULL DEFAULT FALSE,
  notice         VARBINARY(2000) NOT NULL DEFAULT '',
  holds_until_ms BIGINT        NOT NULL DEFAULT 0,
  clock_ms       BIGINT        NOT NULL DEFAULT 0,
  due_ms         BIGINT        NOT NULL DEFAULT 0,
  fallback_units BIGINT        NOT NULL DEFAULT 0,
  line           VARBINARY(8000) NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS stock (
  sale    INT UNSIGNED  NOT NULL,
  item    VARBINARY(64) NOT NULL,
  held    BIGINT        NOT NULL,
  paid    BIGINT        NOT NULL,
  assured BIGINT        NOT NULL,
  waiting BIGINT        NOT NULL,
  holds   BIGINT        NOT NULL,
  PRIMARY KEY (sale, item)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS orders (
  id         BINARY(16)     NOT NULL PRIMARY KEY,
  sale       INT UNSIGNED   NOT NULL,
  version    BIGINT         NOT NULL,
  buyer      VARBINARY(128) NOT NULL,
  item       VARBINARY(64)  NOT NULL,
  quantity   SMALLINT       NOT NULL,
  state      VARBINARY(16)  NOT NULL,
  reason     VARBINARY(32)  NOT NULL,
  coupon     VARBINARY(64)  NOT NULL,
  total      BIGINT         NOT NULL,
  reference  VARBINARY(255) NOT NULL,
  expires_ms BIGINT         NOT NULL,
  held_ms    BIGINT         NOT NULL DEFAULT 0,
  created_ms BIGINT         NOT NULL,
  updated_ms BIGINT         NOT NULL,
  place      BIGINT         NOT NULL,
  -- What the order waits for, and its turn there: a hold's deadline, or a place in the line.
  lane       VARBINARY(65)  NOT NULL,
  turn       BIGINT         NOT NULL,
  -- One more than that of the buyer's last ended order, so by_buyer cannot hold two
  -- open ones. NULL for an order that was rejected because another was open.
  attempt    INT            NULL,
  UNIQUE KEY by_buyer (sale, buyer, attempt),
  KEY by_version (sale, version),
  KEY by_lane (sale, lane, turn)
) ENGINE = InnoDB;

-- A draw's list and its ranking, as order ids end to end.
CREATE TABLE IF NOT EXISTS draw_chunks (
  sale  INT UNSIGNED NOT NULL,
  kind  VARBINARY(8) NOT NULL,
  chunk INT          NOT NULL,
  ids   BLOB         NOT NULL,
  PRIMARY KEY (sale, kind, chunk)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS coupons (
  sale             INT UNSIGNED  NOT NULL,
  code             VARBINARY(64) NOT NULL,
  amount_off       BIGINT        NOT NULL,
  basis_points_off SMALLINT      NOT NULL,
  uses             INT           NOT NULL,
  used             INT           NOT NULL,
  PRIMARY KEY (sale, code)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS refused_payments (
  order_id  BINARY(16)     NOT NULL,
  reference VARBINARY(255) NOT NULL,
  PRIMARY KEY (order_id, reference)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS leases (
  job      VARBINARY(64) NOT NULL PRIMARY KEY,
  holder   VARBINARY(64) NOT NULL,
  until_ms BIGINT        NOT NULL
) ENGINE = InnoDB;

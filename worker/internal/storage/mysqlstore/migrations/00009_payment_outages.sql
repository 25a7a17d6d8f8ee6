-- +goose Up
-- One row: the latest time at which an admin process could commit a payment.
CREATE TABLE IF NOT EXISTS payment_heartbeat (
  singleton    BOOLEAN NOT NULL PRIMARY KEY,
  confirmed_ms BIGINT  NOT NULL
) ENGINE = InnoDB;

-- The downtime of the upgrade is the first outage.
INSERT IGNORE INTO payment_heartbeat SELECT TRUE, seen_ms FROM processes WHERE id LIKE 'admin-%'
  ORDER BY seen_ms DESC LIMIT 1;

-- The gaps in that heartbeat. They do not count against holds.
CREATE TABLE IF NOT EXISTS payment_outages (
  end_ms   BIGINT NOT NULL PRIMARY KEY,
  start_ms BIGINT NOT NULL
) ENGINE = InnoDB;

-- +goose Up
-- first_version is the version at which an updated row was inserted, and 0 for a row that was never updated.
-- It identifies the entry in the feed, so that a tombstone need not contain the removed value.
-- MySQL has no ADD COLUMN IF NOT EXISTS.
SET @add_first_version = IF(
  EXISTS (SELECT 1 FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = 'list_entries' AND column_name = 'first_version'),
  'DO 0',
  'ALTER TABLE list_entries ADD COLUMN first_version BIGINT NOT NULL DEFAULT 0');
PREPARE add_first_version FROM @add_first_version;
EXECUTE add_first_version;
DEALLOCATE PREPARE add_first_version;

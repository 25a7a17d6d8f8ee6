-- +goose Up
-- The name of a presale's invitation list is invite/SALE/PRESALE, and each id has up to 64 bytes.
ALTER TABLE list_entries MODIFY list VARBINARY(144) NOT NULL;

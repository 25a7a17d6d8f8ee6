package mysqlstore

import (
	"context"
	"database/sql"
	"strings"

	"github.com/jmoiron/sqlx"
)

// formatPlaceholders returns count comma-separated placeholders.
func formatPlaceholders(count int) string { return strings.Repeat(",?", count)[1:] }

// countAffectedRows returns the number of rows that a statement changed.
func countAffectedRows(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	rowCount, err := result.RowsAffected()
	return int(rowCount), err
}

// table builds multi-row INSERT statements.
type table struct {
	name    string
	columns []string
}

func newTable(name, columns string) table { return table{name, strings.Fields(columns)} }

// insertRows inserts values, which holds len(t.columns) consecutive values per row.
// On a duplicate key it overwrites updateColumns, or fails if there are none.
func (t table) insertRows(ctx context.Context, db sqlx.ExecerContext, values []any, updateColumns ...string) error {
	if len(values) == 0 {
		return nil
	}
	_, err := db.ExecContext(ctx, t.formatInsert(len(values)/len(t.columns), updateColumns), values...)
	return err
}

func (t table) formatInsert(rowCount int, updateColumns []string) string {
	query := "INSERT INTO " + t.name + " (" + strings.Join(t.columns, ",") + ") VALUES " +
		strings.Repeat(",("+formatPlaceholders(len(t.columns))+")", rowCount)[1:]
	separator := " ON DUPLICATE KEY UPDATE "
	for _, column := range updateColumns {
		query += separator + column + " = VALUES(" + column + ")"
		separator = ", "
	}
	return query
}

// stringSet collects the distinct, non-empty arguments of an IN list.
type stringSet map[string]struct{}

func (set stringSet) addValue(value string) {
	if value != "" {
		set[value] = struct{}{}
	}
}

// toArgs returns firstArg followed by the set's values.
func (set stringSet) toArgs(firstArg any) []any {
	args := append(make([]any, 0, len(set)+1), firstArg)
	for value := range set {
		args = append(args, value)
	}
	return args
}

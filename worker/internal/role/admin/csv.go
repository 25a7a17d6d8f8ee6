package admin

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"seckill/worker/internal/domain/sale"
)

// csvHeader starts with a byte order mark; without it, Excel decodes the file with the system code page.
const csvHeader = "\ufeffid,sale,item,quantity,buyer,state,version,reason,coupon,total,currency,reference," +
	"created_at,updated_at,expires_at,line_item,unit_price,refunded_quantity,refunded_total,presale\n"

// newCSVWriter writes one row for each line item. The quantities and amounts in a row are that line item's, so that the
// sum of a column counts nothing twice.
func newCSVWriter(buffer *bytes.Buffer, s *sale.Sale) orderWriter {
	writer, newView, formatAmount := csv.NewWriter(buffer), s.NewOrderViewMapper(), s.Currency.NewFormatter()
	saleCell, zeroAmount := formatTextCell(s.ID), formatAmount(0)
	// The few item ids repeat in every row, and formatTextCell runs a regular expression on short text.
	itemCells := map[string]string{}
	return func(order *sale.Order) error {
		defer writer.Flush()
		o := newView(order)
		for i, lineItem := range o.LineItems {
			if itemCells[lineItem.Item] == "" {
				itemCells[lineItem.Item] = formatTextCell(lineItem.Item)
			}
			refundedTotal := ""
			if lineItem.RefundedQuantity > 0 {
				refundedTotal = formatAmount(s.ComputeAmounts(order)[i].RefundedTotal)
			} else if lineItem.Total != "" {
				refundedTotal = zeroAmount
			}
			err := writer.Write([]string{
				formatTextCell(o.ID.String()), saleCell, itemCells[lineItem.Item], strconv.Itoa(lineItem.Quantity),
				formatTextCell(o.Buyer), string(o.State), strconv.FormatInt(o.Version, 10), string(o.Reason),
				formatTextCell(o.Coupon), lineItem.Total, string(o.Currency), formatTextCell(o.Reference),
				formatTimeCell(o.CreatedAt), formatTimeCell(o.UpdatedAt), formatTimeCell(o.ExpiresAt),
				strconv.Itoa(i + 1), lineItem.UnitPrice, strconv.Itoa(lineItem.RefundedQuantity), refundedTotal,
				formatTextCell(o.Presale),
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func formatTimeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// innerFormulaPattern matches a formula after a separator. In locales whose list separator is not the comma, a
// spreadsheet ignores the quotes and starts a new cell there.
var innerFormulaPattern = regexp.MustCompile(`([;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

// formatTextCell prefixes an apostrophe to text that a spreadsheet would evaluate, round or convert to a date.
func formatTextCell(text string) string {
	if text == "" {
		return ""
	}
	if strings.ContainsAny(text, ";\t\r\n") {
		text = innerFormulaPattern.ReplaceAllString(text, "$1'$2")
	}
	firstRune, _ := utf8.DecodeRuneInString(text)
	hasUnsafePrefix := strings.ContainsRune("=+-@＝＋－＠'", firstRune) ||
		unicode.IsSpace(firstRune) || unicode.IsControl(firstRune)
	if hasUnsafePrefix || isSpreadsheetLiteral(text) {
		return "'" + text
	}
	return text
}

const (
	// Excel displays and saves a number with more than maxExactDigits digits in exponent notation.
	maxExactDigits = 11
	// maxLiteralLength is the length of the longest date, time or boolean that literalPattern has to match.
	maxLiteralLength = len("30 september 2027")
)

var literalPattern = regexp.MustCompile(`^(?i:true|false|\d[\d:]* ?[ap]m|` +
	`[\d ./-]*(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|` +
	`sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)[\d ,./-]*)$`)

func isSpreadsheetLiteral(text string) bool {
	switch {
	case strings.TrimLeft(text, "0123456789") == "":
		return len(text) > maxExactDigits || text[0] == '0'
	case strings.TrimLeft(text, "0123456789eE+-.,/:%() $€£¥") == "":
		return text[0] != 'e' && text[0] != 'E' && strings.Count(text, "e") < 2
	}
	return len(text) <= maxLiteralLength && literalPattern.MatchString(text)
}

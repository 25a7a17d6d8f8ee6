package listfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/domain/sale"
)

var reformattedNumberPattern = regexp.MustCompile(`^(\d([.,]\d+)?[eE]\+\d+|\d{5,}[.,]0+|\d{1,3}(,\d{3}){2,})$`)

// formulaErrorPattern matches what Excel, LibreOffice and Google Sheets save for a formula that failed.
var formulaErrorPattern = regexp.MustCompile(`^(#N/A|#NV|#DIV/0!|#\p{Lu}{3,9}[!?]|Err:\d{3})$`)

// unescapeCell removes the two spreadsheet escapes for literal text: a leading apostrophe, which the order export uses,
// and ="text".
func unescapeCell(cell string) string {
	if innerText, hasApostrophe := strings.CutPrefix(cell, "'"); hasApostrophe {
		if strings.HasPrefix(innerText, "'") {
			return innerText
		}
		return strings.TrimSuffix(innerText, "'") // a quoted SQL string
	}
	if innerText, isFormula := strings.CutPrefix(cell, `="`); isFormula {
		return strings.TrimSuffix(innerText, `"`)
	}
	return cell
}

var errEncoding = errors.New("is not UTF-8; save the file as CSV UTF-8")

// checkValue rejects a value that was corrupted by an encoding, by quoting or by a spreadsheet.
func checkValue(value string, list accesslist.List) error {
	switch {
	case value == "":
		return errors.New("has no value")
	case strings.ContainsRune(value, unicode.ReplacementChar):
		return errEncoding
	case strings.ContainsFunc(value, unicode.IsControl):
		return errors.New("has a line break or a control character in its value")
	case list.IsAddressList():
		return nil
	case strings.Count(value, `"`)%2 == 1:
		return errQuote
	case strings.ContainsAny(value, ".,eE") && value[0] <= '9' && reformattedNumberPattern.MatchString(value):
		return errors.New("is a number that a spreadsheet has rewritten; format the column as text and fill it again")
	case formulaErrorPattern.MatchString(value):
		return errors.New("is a spreadsheet's formula error; correct the formula and save the file again")
	case hasTextAroundEmail(value):
		return errors.New("has other text beside an e-mail address; put one address in each value")
	}
	return nil
}

func hasTextAroundEmail(value string) bool {
	const delimiters = " ,;"
	if !strings.Contains(value, "@") || !strings.ContainsAny(value, delimiters) || classifyCell(value) == emailCell {
		return false
	}
	words := strings.FieldsFunc(value, func(char rune) bool { return strings.ContainsRune(delimiters+"<>()", char) })
	return slices.ContainsFunc(words, sale.IsEmailAddress)
}

// splitMailboxes returns the addresses of a line such as `Ann <a@example.org>; "Li, Bo" <b@example.org>`,
// or nil if the line has anything else.
func splitMailboxes(line string) (addresses []string) {
	if !strings.Contains(line, "<") {
		return nil
	}
	for mailbox := range strings.SplitAfterSeq(line, ">") {
		mailbox = strings.Trim(mailbox, ",; \t\n")
		address := sale.ExtractEmailAddress(mailbox)
		if sale.IsEmailAddress(address) {
			addresses = append(addresses, address)
		} else if mailbox != "" {
			return nil
		}
	}
	return addresses
}

const addressDelimiters = "\t;,|# "

// cutAddress splits a line of a plain list into its address or range and the trailing comment.
func cutAddress(line string) (address, comment string) {
	address, comment = cutWord(line)
	afterHyphen, hasHyphen := strings.CutPrefix(accesslist.NormalizeAddressText(line[len(address):]), "-")
	if hasHyphen || strings.HasSuffix(address, "-") {
		lastAddress, lastComment := cutWord(strings.TrimSpace(afterHyphen))
		if classifyCell(lastAddress) == addressCell {
			return strings.TrimSuffix(address, "-") + "-" + lastAddress, lastComment
		}
	}
	return address, comment
}

func cutWord(text string) (word, remainder string) {
	isDelimiter := func(char rune) bool { return strings.ContainsRune(addressDelimiters, char) || unicode.IsSpace(char) }
	end := strings.IndexFunc(text, isDelimiter)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimLeftFunc(text[end:], isDelimiter)
}

// checkComment rejects a comment that is more likely a second value or an expiry than a note.
func checkComment(comment string) error {
	if comment == "" {
		return nil
	}
	word, _ := cutWord(comment)
	if classifyCell(word) == addressCell || strings.HasPrefix(word, "/") && !strings.HasPrefix(word, "//") {
		return errors.New("has several addresses; put one on each line, and write a range as FIRST-LAST or with /BITS")
	}
	if expiry, _ := ParseExpiry(word, time.UTC); !expiry.IsZero() {
		return errors.New("has a date but the file has no header; add one such as ip,expires_at,note")
	}
	return nil
}

// cellKind is the detected type of a cell's content.
type cellKind int

const (
	textCell cellKind = iota
	numberCell
	emailCell
	phoneCell
	addressCell
)

func classifyCell(cell string) cellKind {
	cell = sale.NormalizeText(unescapeCell(cell))
	if _, err := accesslist.ParseRanges(cell); err == nil {
		return addressCell
	}
	if _, isPhone := sale.ParsePhoneNumber(cell); isPhone {
		return phoneCell
	}
	switch {
	case sale.IsEmailAddress(sale.ExtractEmailAddress(cell)):
		return emailCell
	case cell != "" && strings.Trim(cell, "0123456789") == "":
		return numberCell
	}
	return textCell
}

// isIdentifier reports whether a cell is an e-mail address, a phone number or an IP range, and therefore not a heading.
func isIdentifier(cell string) bool {
	kind := classifyCell(cell)
	return kind != textCell && kind != numberCell
}

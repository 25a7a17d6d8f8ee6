package listfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"seckill/worker/internal/domain/sale"
)

// The patterns match names after normalizeName.
var (
	buyerNamePattern   = regexp.MustCompile(`^(buyers?(ids?)?|sub|买家)$`)
	accountNamePattern = regexp.MustCompile(
		`^((user|account|customer|member)s?(ids?|number)|(user|account)names?|uids?|用户(id|名)?|账号)$`)
	contactNamePattern = regexp.MustCompile(`^((phone|mobile)s?(numbers?)?|emails?(address(es)?)?|手机号?码?|邮箱)$`)
	// genericNamePattern also matches the headings of row numbers, personal names and amounts.
	genericNamePattern  = regexp.MustCompile(`^((user|account|customer|member)s?(name)?|ids?|values?)$`)
	emailKeywordPattern = regexp.MustCompile(`mail|邮箱`)
	phoneKeywordPattern = regexp.MustCompile(`phone|mobile|手机|电话`)

	ipNamePattern       = regexp.MustCompile(`^((client|source)?ips?(address(es)?|ranges?)?|cidrs?|ip地址)$`)
	rangeNamePattern    = regexp.MustCompile(`^(values?|address(es)?|ranges?|networks?|subnets?|prefix|地址|网段)$`)
	rangeKeywordPattern = regexp.MustCompile(`ip|addr|^(end|last|to)`)
	maskNamePattern     = regexp.MustCompile(`mask|prefix|cidr|^bits$`)

	expiryNamePattern = regexp.MustCompile(
		`^(expires?(at|on)?|expir(y|ation)(date|time)?|(valid|blocked)?until|valid(to|thru|through)|end(s|sat|date)|` +
			`到期(时间)?|过期时间)$`)
	noteNamePattern = regexp.MustCompile(`^(notes?|comments?|reason|remarks?|description|备注|原因)$`)

	personNamePattern = regexp.MustCompile(`^\pL[\pL.,'’-]*( [\pL.,'’-]+)+$`)
)

// normalizeName keeps only the letters and digits of a column name, in lower case.
func normalizeName(name string) string {
	return strings.Map(func(char rune) rune {
		if unicode.IsLetter(char) || unicode.IsDigit(char) {
			return unicode.ToLower(char)
		}
		return -1
	}, sale.NormalizeText(name))
}

// column has a heading, its normalised name, and the non-empty cells of the sampled rows.
type column struct {
	heading, name string
	samples       []string
}

func collectColumns(header []string, rows []row) []column {
	columns := make([]column, len(header))
	for i, heading := range header {
		columns[i] = column{heading: heading, name: normalizeName(heading)}
	}
	for _, currentRow := range rows {
		if slices.Equal(currentRow.cells, header) {
			continue
		}
		for i, cell := range currentRow.cells {
			if header == nil && i == len(columns) {
				columns = append(columns, column{})
			}
			if cell != "" && i < len(columns) {
				columns[i].samples = append(columns[i].samples, cell)
			}
		}
	}
	return columns
}

func findColumns(columns []column, isMatch func(column) bool) (indexes []int) {
	for i, candidate := range columns {
		if isMatch(candidate) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (c column) hasKind(kinds ...cellKind) bool {
	return slices.ContainsFunc(c.samples, func(cell string) bool { return slices.Contains(kinds, classifyCell(cell)) })
}

// isUniform reports whether at least 90% of the samples have one of kinds.
func (c column) isUniform(kinds ...cellKind) bool {
	count := 0
	for _, cell := range c.samples {
		if slices.Contains(kinds, classifyCell(cell)) {
			count++
		}
	}
	return count > 0 && 10*count >= 9*len(c.samples)
}

func (c column) isExpiry() bool { return expiryNamePattern.MatchString(c.name) }

func (c column) isNote() bool { return noteNamePattern.MatchString(c.name) }

func (c column) hasPersonNames() bool {
	return slices.ContainsFunc(c.samples, personNamePattern.MatchString)
}

// hasContacts reports whether both the name and the samples indicate e-mail addresses or phone numbers.
func (c column) hasContacts() bool {
	return emailKeywordPattern.MatchString(c.name) && c.hasKind(emailCell) ||
		phoneKeywordPattern.MatchString(c.name) && c.hasKind(phoneCell)
}

// hasValueName reports whether the column's name is a known name for a column of list values.
func (c column) hasValueName(isAddressList bool) bool {
	if isAddressList {
		return ipNamePattern.MatchString(c.name) || rangeNamePattern.MatchString(c.name)
	}
	return buyerNamePattern.MatchString(c.name) || accountNamePattern.MatchString(c.name) ||
		contactNamePattern.MatchString(c.name) ||
		genericNamePattern.MatchString(c.name) || c.hasContacts()
}

// isBuyerCandidate is hasValueName for a column whose samples do not contradict its name.
func (c column) isBuyerCandidate() bool {
	switch {
	case genericNamePattern.MatchString(c.name):
		return !c.hasPersonNames()
	case contactNamePattern.MatchString(c.name) && len(c.samples) > 0:
		requiredCharacters := "0123456789"
		if emailKeywordPattern.MatchString(c.name) {
			requiredCharacters = "@"
		}
		return strings.ContainsAny(sale.NormalizeText(strings.Join(c.samples, "")), requiredCharacters)
	}
	return c.hasValueName(false)
}

var (
	errAmbiguousColumn = errors.New("several columns could hold the values")
	errNoColumn        = errors.New("no column is certain to hold the values")
)

// chooseBuyerColumn returns the index of the only column that can hold the buyer ids.
func chooseBuyerColumn(columns []column) (int, error) {
	namedIndexes := findColumns(columns, func(c column) bool {
		return buyerNamePattern.MatchString(c.name) && !c.hasPersonNames()
	})
	if len(namedIndexes) == 1 {
		return namedIndexes[0], nil
	}
	candidates := findColumns(columns, column.isBuyerCandidate)
	dataIndexes := findColumns(columns, func(c column) bool { return len(c.samples) > 0 && !c.isExpiry() && !c.isNote() })
	switch {
	case len(candidates) > 1:
		return noColumn, errAmbiguousColumn
	case len(candidates) == 0, genericNamePattern.MatchString(columns[candidates[0]].name) && len(dataIndexes) > 1:
		return noColumn, errNoColumn
	}
	return candidates[0], nil
}

// chooseAddressColumn returns the index of the only column that can hold the addresses.
func chooseAddressColumn(columns []column) (int, error) {
	// A separate column with a mask or a range's last address would be ignored, so it counts as a second candidate.
	candidates := findColumns(columns, func(c column) bool {
		return ipNamePattern.MatchString(c.name) ||
			(rangeKeywordPattern.MatchString(c.name) || rangeNamePattern.MatchString(c.name)) &&
				!c.isNote() && c.hasKind(addressCell) ||
			maskNamePattern.MatchString(c.name) && c.hasKind(addressCell, numberCell)
	})
	if len(candidates) == 0 {
		candidates = findColumns(columns, func(c column) bool { return !c.isNote() && c.hasKind(addressCell) })
	}
	if len(candidates) == 0 {
		candidates = findColumns(columns, func(c column) bool { return c.hasValueName(true) })
	}
	switch {
	case len(candidates) > 1:
		return noColumn, errAmbiguousColumn
	case len(candidates) == 0:
		return noColumn, errNoColumn
	}
	return candidates[0], nil
}

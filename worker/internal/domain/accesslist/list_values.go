package accesslist

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"go4.org/netipx"

	"seckill/worker/internal/domain/sale"
)

// addressPunctuation maps the substitutes for "." and "-" that input methods and word processors produce, and that NFKC
// does not normalise.
var addressPunctuation = strings.NewReplacer("。", ".", "\u2010", "-", "\u2013", "-", "\u2014", "-", "\u2212", "-")

// NormalizeAddressText is NormalizeText for text that contains IP addresses.
func NormalizeAddressText(text string) string {
	if sale.IsASCIIWord(text) {
		return text
	}
	return addressPunctuation.Replace(sale.NormalizeText(text))
}

// ParseRanges returns the CIDR ranges that make up an address, a CIDR range, 203.0.113.* or FIRST-LAST.
func ParseRanges(text string) ([]netip.Prefix, error) {
	text = NormalizeAddressText(text)
	wildcardCount := strings.Count(text, ".*")
	if wildcardCount > 0 && strings.HasSuffix(text, strings.Repeat(".*", wildcardCount)) {
		text = fmt.Sprintf("%s/%d", strings.ReplaceAll(text, ".*", ".0"), 32-8*wildcardCount)
	}
	if firstText, lastText, hasHyphen := strings.Cut(text, "-"); hasHyphen {
		firstAddress, firstErr := netip.ParseAddr(strings.TrimSpace(firstText))
		lastAddress, lastErr := netip.ParseAddr(strings.TrimSpace(lastText))
		if firstErr == nil && lastErr == nil && firstAddress.Zone()+lastAddress.Zone() == "" {
			addresses := netipx.IPRangeFrom(firstAddress.Unmap(), lastAddress.Unmap())
			if !addresses.IsValid() {
				return nil, errors.New("must be a range from a lower address to a higher one of the same family")
			}
			return addresses.Prefixes(), nil
		}
	}
	prefix, err := ParseRange(text)
	if err != nil {
		return nil, err
	}
	return []netip.Prefix{prefix}, nil
}

// ListCoveringRanges returns the stored form of every range that contains prefix, including prefix itself.
func ListCoveringRanges(prefix netip.Prefix) []string {
	values := make([]string, prefix.Bits()+1)
	for prefixBits := range values {
		values[prefixBits] = FormatRange(netip.PrefixFrom(prefix.Addr(), prefixBits).Masked())
	}
	return values
}

// ValueMode selects the stored values that a buyer id expands to.
type ValueMode int

const (
	// AddSpellings expands to BuyerSpellings, without the display name of a mailbox.
	AddSpellings ValueMode = iota
	// MatchSpellings expands to all BuyerSpellings, to find or remove entries.
	MatchSpellings
	// ExactValue uses the id without normalisation.
	ExactValue
)

// ExpandEntry validates an entry with a typed or pasted value, and appends to entries what is stored for it:
// one entry for each CIDR range or buyer spelling.
func (l List) ExpandEntry(
	entries []ListEntry, entry ListEntry, mode ValueMode, now time.Time,
) ([]ListEntry, *sale.FieldError) {
	values, err := l.expandValue(entry.Value, mode)
	if err != nil {
		return entries, &sale.FieldError{Field: "value", Message: err.Error()}
	}
	entry, fieldError := entry.validateTerms(now)
	if fieldError != nil {
		return entries, fieldError
	}
	for _, value := range values {
		entry.Value = value
		entries = append(entries, entry)
	}
	return entries, nil
}

func (l List) expandValue(text string, mode ValueMode) (values []string, err error) {
	switch {
	case l.IsAddressList():
		prefixes, err := ParseRanges(text)
		for _, prefix := range prefixes {
			values = append(values, FormatRange(prefix))
		}
		return values, err
	case mode == AddSpellings:
		values = sale.ListBuyerSpellings(sale.ExtractEmailAddress(text))
	case mode == MatchSpellings:
		values = sale.ListBuyerSpellings(text)
	case sale.IsValidBuyer(text):
		values = []string{text}
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("must be a buyer id of 1 to %d bytes of UTF-8", sale.MaxBuyerBytes)
	}
	return values, nil
}

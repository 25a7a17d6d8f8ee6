// Package accesslist defines the entries of block, allow and invitation lists.
package accesslist

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode/utf8"

	"seckill/worker/internal/domain/sale"
)

// MaxNoteBytes is the maximum length of ListEntry.Note.
const MaxNoteBytes = 255

// List identifies a list of buyer ids or of IP addresses.
type List string

// The lists that apply to every sale.
const (
	BlockedBuyers    List = "block/buyer"
	BlockedAddresses List = "block/ip"
	AllowedBuyers    List = "allow/buyer"
	AllowedAddresses List = "allow/ip"
)

const invitationsPrefix = "invite/"

// NewInvitationList returns the list of the buyers who are eligible for an invite_only sale.
func NewInvitationList(saleID string) List { return List(invitationsPrefix + saleID) }

// NewPresaleList returns the invitation list of a presale. An id cannot contain a slash, so the name is unambiguous.
func NewPresaleList(saleID, presaleID string) List {
	return NewInvitationList(saleID + "/" + presaleID)
}

// ParseInvitationList returns the ids in an invitation list's name. presaleID is empty for the sale's own list, and ok
// is false for a list that applies to every sale.
func (l List) ParseInvitationList() (saleID, presaleID string, ok bool) {
	ids, ok := strings.CutPrefix(string(l), invitationsPrefix)
	saleID, presaleID, _ = strings.Cut(ids, "/")
	return saleID, presaleID, ok
}

// IsAddressList reports whether the list contains IP addresses and ranges rather than buyer ids.
func (l List) IsAddressList() bool { return l == BlockedAddresses || l == AllowedAddresses }

// ListEntry is a buyer, an address or a range on a list.
type ListEntry struct {
	Value     string    `json:"value"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Note      string    `json:"note,omitempty"`
}

// validateTerms checks the note and the expiry, and returns the entry with its expiry rounded up to a second.
func (e ListEntry) validateTerms(now time.Time) (ListEntry, *sale.FieldError) {
	switch {
	case len(e.Note) > MaxNoteBytes || !utf8.ValidString(e.Note):
		return e, &sale.FieldError{Field: "note", Message: fmt.Sprintf("must be at most %d bytes of UTF-8", MaxNoteBytes)}
	case e.ExpiresAt.IsZero():
		return e, nil
	case !e.ExpiresAt.After(now):
		return e, &sale.FieldError{Field: "expires_at", Message: "has passed"}
	case e.ExpiresAt.After(sale.MaxTime):
		e.ExpiresAt = sale.MaxTime
	}
	e.ExpiresAt = e.ExpiresAt.Add(time.Second - 1).Truncate(time.Second).UTC()
	return e, nil
}

const ipv4MappedPrefixBits = 96

// ParseRange parses an IP address or a CIDR range. It converts an IPv4-mapped IPv6 address to IPv4, as the edge does.
func ParseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil && address.Zone() == "" {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	if err != nil {
		return prefix, errors.New("must be an address or a range such as 203.0.113.7, 203.0.113.0/24 or 2001:db8::/32, " +
			"without a port or leading zeros")
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= ipv4MappedPrefixBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-ipv4MappedPrefixBits)
	}
	return prefix.Masked(), nil
}

// FormatRange formats prefix in CIDR notation, or without the prefix length if it is a single address.
func FormatRange(prefix netip.Prefix) string {
	if prefix.IsSingleIP() {
		return prefix.Addr().String()
	}
	return prefix.String()
}

// ListChange is an entry's latest state. It is encoded with gob, so its field names are part of the wire format.
type ListChange struct {
	// ID is unique across all lists, and constant until the entry is removed.
	ID    int64
	List  List
	Value string
	// Expires is a Unix time in seconds, or 0 if the entry never expires.
	Expires int64
}

// ListChanges is a page of the feed from which edges replicate the lists. It is encoded with gob, like ListChange.
type ListChanges struct {
	Changes []ListChange
	// RemovedIDs has the ListChange.ID of each removed entry. Apply it after Changes.
	RemovedIDs []int64
	// Next is the version cursor for the next page, and Head is the latest version.
	Next, Head int64
}

// RemovalRetention is how long the feed includes the id of a removed entry.
const RemovalRetention = 24 * time.Hour

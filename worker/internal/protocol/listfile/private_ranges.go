package listfile

import (
	"net/netip"
	"slices"

	"go4.org/netipx"
)

// privateRanges are the unspecified, private, shared, loopback and link-local ranges. Published block lists include
// them for border routers; on an edge they match the shop's own proxies and health checks.
var privateRanges = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("10.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("172.16.0.0/12"),
	netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("::/127"),
	netip.MustParsePrefix("fc00::/7"),
	netip.MustParsePrefix("fe80::/10"),
}

func overlapsPrivateRange(prefix netip.Prefix) bool {
	return slices.ContainsFunc(privateRanges, prefix.Overlaps)
}

// subtractPrivateRanges returns the parts of prefixes that are outside privateRanges.
func subtractPrivateRanges(prefixes []netip.Prefix) ([]netip.Prefix, error) {
	var builder netipx.IPSetBuilder
	for _, prefix := range prefixes {
		builder.AddPrefix(prefix)
	}
	for _, prefix := range privateRanges {
		builder.RemovePrefix(prefix)
	}
	publicRanges, err := builder.IPSet()
	return publicRanges.Prefixes(), err
}

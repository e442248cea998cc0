package outbound

import (
	"net/netip"
	"slices"
)

// globalUnicast6 is the only part of IPv6 that IANA gives out.
var globalUnicast6 = netip.MustParsePrefix("2000::/3")

// notPublic has the ranges in IANA's special-purpose registries that are not globally reachable,
// and that netip has no test for. Those that tunnel to an IPv4 address are among them.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("192.88.99.0/24"), netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("2001::/23"), netip.MustParsePrefix("2001:db8::/32"), netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("3fff::/20"),
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's platform services, inside each virtual machine.
}

// nat64 is the prefix under which an IPv6-only network reaches IPv4 addresses.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// IsPublic reports whether an address is on the public internet.
func IsPublic(ip netip.Addr) bool {
	ip = ip.Unmap()
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || globalUnicast6.Contains(ip)) &&
		!slices.ContainsFunc(notPublic, func(prefix netip.Prefix) bool { return prefix.Contains(ip) })
}

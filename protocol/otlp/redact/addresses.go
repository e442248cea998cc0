package redact

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

// inAddress reports whether a character may be part of a domain name. It leaves out the
// scripts that put no space between an address and the next word.
func inAddress(r rune) bool {
	if r < utf8.RuneSelf {
		return word[r] || r == '.' || r == '-'
	}
	return unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

// inMailbox reports whether a character may come before the @ of an email address.
func inMailbox(r rune) bool { return inAddress(r) || r == '+' || r == '%' || r == '\'' }

// fileTypes are file extensions, which tell a name such as logo@2x.png from an email
// address.
var fileTypes = map[string]bool{"png": true, "jpg": true, "jpeg": true, "gif": true, "svg": true, "webp": true, "js": true, "css": true}

// emails finds email addresses.
func (s *scanner) emails() {
	s.eachOccurrence("@", func(at int) int {
		mailbox := strings.TrimLeft(s.text[len(strings.TrimRightFunc(s.text[:at], inMailbox)):at], ".'-")
		rest := s.text[at+1:]
		domain := rest[:len(rest)-len(strings.TrimLeftFunc(rest, inAddress))]
		// A domain ends with its last label that starts with two letters, which a version has not.
		for dot := strings.LastIndexByte(domain, '.'); dot > 0 && mailbox != ""; dot = strings.LastIndexByte(domain[:dot], '.') {
			end := len(domain) - len(strings.TrimLeftFunc(domain[dot+1:], unicode.IsLetter))
			if top := domain[dot+1 : end]; len(top) >= 2 {
				if !fileTypes[top] {
					s.report(Email, at-len(mailbox), at+1+end)
				}
				break
			}
		}
		return at + 1
	})
}

func endsURL(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' ' || strings.ContainsRune("\"'<>\\`|", r)
	}
	return !inAddress(r)
}

// url reports the URL that begins at start and whose host begins at host, and any
// password in it. It returns the end of what it has read.
func (s *scanner) url(start, host int) (end int) {
	rest := s.text[host:]
	if stop := strings.IndexFunc(rest, endsURL); stop >= 0 {
		rest = rest[:stop]
	}
	if kept := strings.TrimRight(rest, ".,;:!?)]}*"); kept != "" {
		s.report(URL, start, host+len(kept))
	}
	authority, _, _ := strings.Cut(rest, "/")
	if colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@'); colon >= 0 && colon+1 < at {
		s.report(Secret, host+colon+1, host+at)
	}
	return host + len(rest)
}

var scheme = newByteSet(letters + digits + "+")

// urls finds URLs that start with a scheme or with "www.".
func (s *scanner) urls() {
	s.eachOccurrence("://", func(at int) int {
		if start := s.runStart(scheme, at); start < at {
			return s.url(start, at+len("://"))
		}
		return at + 1
	})
	s.eachOccurrence("www.", func(at int) int {
		if s.is(word, at-1) || !s.is(word, at+len("www.")) {
			return at + 1
		}
		return s.url(at, at)
	})
}

var (
	hexDigit = newByteSet(digits + "abcdefABCDEF")
	inIPv6   = newByteSet(digits + "abcdefABCDEF:.")
)

// ipv6 finds IPv6 addresses. It requires a first group of four digits, which every
// routable address has and a slice such as [1::2] has not.
func (s *scanner) ipv6() {
	const longest = 45
	s.eachOccurrence(":", func(at int) int {
		start := s.runStart(hexDigit, at)
		if at-start != 4 || s.is(word, start-1) {
			return at + 1
		}
		end := s.runEnd(inIPv6, at)
		if address := strings.TrimRight(s.text[start:end], ".:"); len(address) <= longest && !s.is(word, end) && strings.ContainsAny(address, digits) {
			if _, err := netip.ParseAddr(address); err == nil {
				s.report(IP, start, start+len(address))
			}
		}
		return end
	})
}

package convert

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// The lengths of ids, in hex digits.
const (
	traceDigits = 32
	spanDigits  = 16
)

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

// hexID reads a hex id that may have a 0x prefix or lack its leading zeros.
// It returns "" for an id that is missing or zero.
func hexID(text string, digits int) (string, error) {
	id := strings.TrimLeft(strings.TrimPrefix(strings.ToLower(text), "0x"), "0")
	if len(id) > digits || !isHex(id) {
		return "", fmt.Errorf("the id %.50q is not up to %d hex digits", text, digits)
	}
	if id == "" {
		return "", nil
	}
	return strings.Repeat("0", digits-len(id)) + id, nil
}

// stableID maps any id to an OTLP id. Hex of the right length is kept, and so is a UUID
// as a trace id. Other text becomes the start of its SHA-256 hash. It returns "" for "".
func stableID(text string, digits int) string {
	text = strings.TrimSpace(text)
	id := strings.ToLower(text)
	if len(id) == len("00000000-0000-0000-0000-000000000000") {
		id = strings.ReplaceAll(id, "-", "")
	}
	if id == "" || len(id) == digits && isHex(id) && strings.Trim(id, "0") != "" {
		return id
	}
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:digits/2])
}

package filters

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func macFilters() table {
	return table{
		"hwaddr":  strict("?query ?alias", macAddress),
		"macaddr": strict("?query", macAddress),
	}
}

// matchesHex is matchesWhole for a pattern in which H stands for a hex digit.
func matchesHex(pattern, text string) bool {
	return matchesWhole(strings.ReplaceAll(pattern, "H", `[0-9a-fA-F]`), text)
}

// parseMAC reads a 48-bit address in two, three or six groups, as bare hex digits, or as a decimal number.
func parseMAC(v any) (mac [6]byte, ok bool) {
	const groups = `H{1,2}(?::H{1,2}){5}|H{1,2}(?:-H{1,2}){5}|H{1,4}([:.-])H{1,4}\1H{1,4}|H{5,6}[:-]H{5,6}|H{11,12}`
	text := value.Str(v)
	var digits string
	if matchesHex(groups, text) {
		parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(":.-", r) })
		for _, part := range parts {
			digits += fmt.Sprintf("%0*s", 2*len(mac)/len(parts), part)
		}
	} else if number, err := strconv.ParseUint(text, 10, 48); err == nil {
		digits = fmt.Sprintf("%012x", number)
	}
	size, _ := hex.Decode(mac[:], []byte(digits))
	return mac, size == len(mac)
}

func macAddress(c *jinja.Call, in any) (any, error) {
	const longForms = `H{1,2}(?:[:-]H{1,2}){7}|H{1,4}(?:[:.-]H{1,4}){3}|H{16}`
	mac, ok := parseMAC(in)
	switch query := queryArg(c); {
	case !ok && matchesHex(longForms, value.Str(in)):
		return nil, errors.New("hardware addresses of 64 bits are not supported")
	case query == "":
		return onlyIf(ok, value.Str(in)), nil
	case query == "bool":
		return onlyIf(ok, true), nil
	case !ok:
		return nil, errors.New("want a hardware address of 48 bits")
	default:
		return formatMAC(mac, query)
	}
}

func formatMAC(mac [6]byte, style string) (any, error) {
	switch style {
	case "bare":
		return fmt.Sprintf("%X", mac), nil
	case "int":
		return int(binary.BigEndian.Uint64(append([]byte{0, 0}, mac[:]...))), nil
	case "cisco":
		return fmt.Sprintf("%x.%x.%x", mac[:2], mac[2:4], mac[4:]), nil
	case "eui48", "win":
		return strings.ReplaceAll(fmt.Sprintf("% X", mac), " ", "-"), nil
	case "linux":
		return strings.ReplaceAll(fmt.Sprintf("% x", mac), " ", ":"), nil
	case "pgsql", "postgresql", "psql":
		return fmt.Sprintf("%x:%x", mac[:3], mac[3:]), nil
	case "unix":
		return fmt.Sprintf("%x:%x:%x:%x:%x:%x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5]), nil
	}
	return nil, fmt.Errorf("there is no query %q", style)
}

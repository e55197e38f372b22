package filters

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func urlFilters() table {
	return table{
		"urlencode": strict("", urlEncode),
		"urldecode": strict("", onText(urlDecode)),
		"urlsplit":  strict("?query ?alias", onText(urlSplit)),
	}
}

func urlTests() table {
	return table{
		"uri": strict("?schemes", urlTest(func(urlParts) bool { return true })),
		"url": strict("?schemes", urlTest(func(u urlParts) bool { return u.netloc != "" || u.scheme == "file" })),
		"urn": strict("", urlTest(func(u urlParts) bool { return u.scheme == "urn" })),
	}
}

func urlEncode(c *jinja.Call, in any) (any, error) {
	var pairs []any
	switch in := in.(type) {
	case *value.Dict:
		pairs = pairsOf(in)
	case value.Bytes:
		return nil, wrongType("text, a dict or pairs", in)
	case *value.List, value.Tuple:
		pairs, _ = value.Items(in)
	default:
		return strings.ReplaceAll(strings.ReplaceAll(url.QueryEscape(rawText(in)), "+", "%20"), "%2F", "/"), nil
	}
	fields, err := each.Try(pairs, func(item any) (string, error) {
		name, v, err := unpackPair(c, item)
		return url.QueryEscape(rawText(name)) + "=" + url.QueryEscape(rawText(v)), err
	})
	return strings.Join(fields, "&"), err
}

func unpackPair(c *jinja.Call, item any) (first, second any, err error) {
	pair, err := c.Items(item)
	if err != nil || len(pair) != 2 {
		return nil, nil, cmp.Or(err, errors.New("each item must be a pair"))
	}
	return pair[0], pair[1], nil
}

var urlEscape = once.Regexp(`\+|%[[:xdigit:]]{2}`)

// urlDecode leaves a malformed escape as it is, and replaces bytes that are not UTF-8.
func urlDecode(_ *jinja.Call, text string) (string, error) {
	decoded := urlEscape().ReplaceAllStringFunc(text, func(escape string) string {
		char, _ := url.QueryUnescape(escape)
		return char
	})
	return pytext.Decode(decoded, "utf-8", pytext.Replace)
}

type urlParts struct{ scheme, netloc, path, query, fragment string }

// parseURL cuts text as Python's urlsplit does, which decodes nothing and refuses almost nothing.
func parseURL(text string) (u urlParts, err error) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r <= ' ' })
	text = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(text)
	scheme, rest, found := strings.Cut(text, ":")
	if found && scheme != "" && scheme[0] >= 'A' && strings.Trim(scheme, alphanumerics+"+-.") == "" {
		u.scheme, text = strings.ToLower(scheme), rest
	}
	text, u.fragment, _ = strings.Cut(text, "#")
	u.path, u.query, _ = strings.Cut(text, "?")
	if rest, ok := strings.CutPrefix(u.path, "//"); ok {
		u.netloc, _, _ = strings.Cut(rest, "/")
		u.path = rest[len(u.netloc):]
	}
	if strings.ContainsAny(u.netloc, "[]") {
		_, host, _ := u.authority()
		address, err := netip.ParseAddr(host)
		if !strings.Contains(u.netloc, "["+host+"]") || (err != nil || !address.Is6()) && !matchesWhole(`v[\da-fA-F]+\..+`, host) {
			return u, errors.New("brackets in a URL must enclose an IPv6 address")
		}
	}
	return u, nil
}

// authority splits the netloc. The login keeps its final @.
func (u urlParts) authority() (login, host, port string) {
	login = u.netloc[:strings.LastIndexByte(u.netloc, '@')+1]
	rest := u.netloc[len(login):]
	if inside, ok := strings.CutPrefix(rest, "["); ok {
		host, rest, _ = strings.Cut(inside, "]")
		_, port, _ = strings.Cut(rest, ":")
	} else {
		host, port, _ = strings.Cut(rest, ":")
	}
	return login, host, port
}

func urlSplit(c *jinja.Call, text string) (any, error) {
	u, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	parts := value.DictOf("fragment", u.fragment, "hostname", nil, "netloc", u.netloc, "password", nil,
		"path", u.path, "port", nil, "query", u.query, "scheme", u.scheme, "username", nil)
	login, host, port := u.authority()
	if name, _, _ := strings.Cut(host, "%"); host != "" {
		parts.Set("hostname", jinja.Lower(name)+host[len(name):])
	}
	if login != "" {
		user, password, found := strings.Cut(strings.TrimSuffix(login, "@"), ":")
		parts.Set("username", user)
		parts.Set("password", onlyIf(found, password))
	}
	if port != "" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return nil, errors.New("the port must be a number from 0 to 65535")
		}
		parts.Set("port", int(number))
	}
	if !c.Bool(0, false) {
		return parts, nil
	}
	part, ok := parts.Lookup(c.Arg(0, nil))
	if !ok {
		return nil, phrase.Errorf(phrase.BadURLPart+"; use one of %s", strings.Join(parts.Names(), ", "))
	}
	return part, nil
}

func urlTest(holds func(urlParts) bool) runner {
	return func(c *jinja.Call, in any) (any, error) {
		text, isText := in.(string)
		u, err := parseURL(text)
		switch {
		case !isText || err != nil || !holds(u):
			return false, nil //nolint:nilerr // what does not parse is no URL
		case c.Bool(0, false):
			return c.Contains(c.Arg(0, nil), u.scheme)
		}
		return true, nil
	}
}

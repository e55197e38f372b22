package filters

import (
	"cmp"
	"errors"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const (
	announcedHost = `(?:https?://|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})`
	familiarHost  = `(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)`
	numericHost   = `https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[(?:[\da-f]{0,4}:){2}(?:[\da-f]{0,4}:?){1,6}\])`
	webAddress    = `(?i)(?:` + announcedHost + `|` + familiarHost + `|` + numericHost + `)(?::\d{1,5})?(?:[/?#]\S*)?`
	mailAddress   = `\S+@\w[\w.-]*\.\w+`
	schemePrefix  = `[\w.+-]{2,}:/{0,2}`
)

type linker struct {
	labelLimit int // below 0 for none
	attributes string
	schemes    []string
}

func urlize(c *jinja.Call, text string) (string, error) {
	l, err := newLinker(c)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for text = c.Escape(text); text != ""; {
		word := strings.TrimLeftFunc(text, pytext.IsSpace)
		out.WriteString(text[:len(text)-len(word)])
		text = strings.TrimLeftFunc(word, func(r rune) bool { return !pytext.IsSpace(r) })
		before, address, after := splitPunctuation(word[:len(word)-len(text)])
		out.WriteString(before + l.link(address) + after)
		if err := jinja.CheckText(out.Len()); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

func newLinker(c *jinja.Call) (l linker, err error) {
	rel, err1 := optionalText(c, 3, "")
	l.labelLimit, err = optionalInt(c, 0, -1)
	relations := append(strings.Fields(rel), "noopener")
	if c.Bool(1, false) {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	l.attributes = ` rel="` + html.EscapeString(strings.Join(slices.Compact(relations), " ")) + `"`
	if c.Bool(2, false) {
		l.attributes += ` target="` + html.EscapeString(value.Str(c.Arg(2, nil))) + `"`
	}
	schemes, _ := value.Items(c.Arg(4, nil))
	l.schemes = each.Map(schemes, value.Str)
	if slices.ContainsFunc(l.schemes, func(scheme string) bool { return !matchesWhole(schemePrefix, scheme) }) {
		return l, errors.New("an extra scheme must look like 'tel:' or 'ftp://'")
	}
	return l, cmp.Or(err, err1)
}

var punctuated = once.Regexp(`^((?:\(|&lt;)*)(.*?)(?:[).,]|&gt;)*$`)

// splitPunctuation takes brackets and stops off a word, but leaves it the brackets that it opened.
func splitPunctuation(word string) (before, address, after string) {
	parts := punctuated().FindStringSubmatch(word)
	before, address = parts[1], parts[2]
	word = word[len(before):]
	for _, pair := range [][2]string{{"(", ")"}, {"&lt;", "&gt;"}} {
		opened := strings.Count(address, pair[0])
		if opened <= strings.Count(address, pair[1]) {
			continue
		}
		for range min(opened, strings.Count(word[len(address):], pair[1])) {
			address = word[:len(address)+strings.Index(word[len(address):], pair[1])+len(pair[1])]
		}
	}
	return before, address, word[len(address):]
}

func (l linker) link(word string) string {
	anchor := func(target, attributes, label string) string {
		return `<a href="` + target + `"` + attributes + ">" + label + "</a>"
	}
	mailbox, announced := strings.CutPrefix(word, "mailto:")
	unannounced := !strings.Contains(word, ":") && !strings.HasPrefix(word, "www.") && !strings.HasPrefix(word, "@")
	switch {
	case matchesWhole(webAddress, word):
		label := word
		if l.labelLimit >= 0 && utf8.RuneCountInString(word) > l.labelLimit {
			label = string([]rune(word)[:l.labelLimit]) + "..."
		}
		if !strings.HasPrefix(word, "http://") && !strings.HasPrefix(word, "https://") {
			word = "https://" + word
		}
		return anchor(word, l.attributes, label)
	case (announced || unannounced) && matchesWhole(mailAddress, mailbox):
		return anchor("mailto:"+mailbox, "", mailbox)
	case slices.ContainsFunc(l.schemes, func(s string) bool { return word != s && strings.HasPrefix(word, s) }):
		return anchor(word, l.attributes, word)
	}
	return word
}

package filters_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// sealedEvaluator has the variable secret, an inline vault value if sealed is set and else its text.
func sealedEvaluator(sealed bool) evaluator {
	vars := value.DictOf("secret", "s3cret", "d", value.DictOf("a", &value.Template{Source: "{{ secret }}"}))
	if sealed {
		vars.Set("secret", value.Sealed("envelope"))
	}
	for name, source := range map[string]string{
		"alias":    "{{ secret }}",
		"looped":   "{% for k, v in d.items() %}{% set w = v %}{{ w }}{% endfor %}",
		"macroed":  "{% macro m(x) %}{{ x }}{% endmacro %}{{ m(secret) }}",
		"appended": "{% set l = [] %}{{ l.append(secret) }}{{ l }}",
		"two":      "{{ secret }}{{ '' }}",
	} {
		vars.Set(name, &value.Template{Source: source})
	}
	decrypt := func(value.Sealed) (string, error) { return "s3cret", nil }
	return evaluator{jinja.NewEngine(jinja.Options{Library: filters.Library(), Decrypt: decrypt}), vars}
}

// The answers are ansible-core 2.20.3's.
func TestWhatLeavesAVaultValueSealed(t *testing.T) {
	e := sealedEvaluator(true)
	for want, expressions := range map[bool][]string{
		true: {
			`secret`,
			`secret | string`,
			`secret | default('x')`,
			`nope | default(secret)`,
			`true | ternary(secret, 1)`,
			`secret | mandatory`,
			`secret if true else 1`,
			`secret or 1`,
			`[secret] | first`,
			`[secret] | list | last`,
			`[secret] | sort | first`,
			`[secret] | unique | first`,
			`[secret] | map('string') | first`,
			`[secret] | map('default', 1) | first`,
			`[d] | map(attribute='a') | first`,
			`[secret] | select | first`,
			`[[secret]] | flatten | first`,
			`(d | combine({'b': 1})).a`,
			`(d | dict2items)[0].value`,
			`(d | dict2items | items2dict).a`,
			`d.get('a')`,
			`d['a']`,
			`d.values() | list | first`,
			`dict(a=secret).a`,
			`namespace(a=secret).a`,
			`'a' | extract(d)`,
			`([secret] + [1])[0]`,
			`[secret] | max`,
			`([secret] | zip([1]))[0][0]`,
			`([secret] | union([1])) | select('string') | first`,
			`alias`,
			`looped`,
			`macroed`,
			`appended[0]`,
			`d | json_query('a')`,
			`secret | int(secret)`,
			`secret | truncate(50)`,
		},
		false: {
			`(secret | trim) if true else secret`,
			`secret and 's3cret'`,
			`[secret] | join`,
			`[secret] | map('trim') | first`,
			`secret ~ ''`,
			`secret[:]`,
			`secret * 1`,
			`'%s' % secret`,
			`secret | regex_replace('x', 'y')`,
			`secret | from_yaml`,
			`secret | reverse | reverse`,
			`'s3cret'`,
			`two`,
			`secret | lower`,
			`secret | indent`,
			`secret | basename`,
			`secret | trim`, `secret + ''`, `secret.strip()`, `({'a': secret | trim, 'b': secret} | combine(d2 | default({}))).a`,
		},
	} {
		for _, expression := range expressions {
			result, err := e.eval("{'p': " + expression + "} | to_yaml")
			if err != nil || strings.Contains(value.Str(result.Value), "!vault") != want {
				t.Errorf("%s gives %q (%v), want sealed: %t", expression, result.Value, err, want)
			}
		}
	}
}

// The answers are ansible-core 2.21.0's.
func TestVaultBehavior(t *testing.T) {
	e := sealedEvaluator(true)
	e.check(t, map[string]string{
		`{'a': [secret]} | to_yaml(vault_behavior='decrypt')`:             `"a: [s3cret]\n"`,
		`[secret, 'b'] | to_nice_yaml(vault_behavior='redact')`:           `"- <redacted>\n- b\n"`,
		`'!vault' in [secret] | to_yaml(vault_behavior='keep_encrypted')`: `true`,
		`[1] | to_yaml(vault_behavior='fail')`:                            `"[1]\n"`,
	})
	for _, expression := range []string{`{'a': [secret]} | to_yaml(vault_behavior='fail')`, `1 | to_yaml(vault_behavior='hide')`} {
		if result, err := e.eval(expression); err == nil {
			t.Errorf("%s gives %q", expression, result.Value)
		}
	}
}

func TestAVaultValueIsTextToEveryOtherFunction(t *testing.T) {
	sealed, plain, library := sealedEvaluator(true), sealedEvaluator(false), filters.Library()
	var calls []string
	for name := range library.Filters {
		calls = append(calls, "| "+name)
	}
	for name := range library.Tests {
		calls = append(calls, "is "+name)
	}
	for _, call := range calls {
		if strings.Contains(call, "yaml") || strings.Contains(call, "vault") || strings.Contains(call, "password_hash") {
			continue
		}
		for _, form := range []string{
			"secret %s", "[secret, 'a'] %s", "{'a': secret} %s", "[[secret, 1]] %s", "[{'key': secret, 'value': secret}] %s",
			"secret %s(secret)", "[secret] %s(['s3cret'])", "['s3cret'] %s([secret])", "[d, d] %s('a')", "{'s3cret': 1} %s(secret)",
		} {
			expression := fmt.Sprintf(form, call)
			got, gotErr := sealed.eval(expression)
			want, wantErr := plain.eval(expression)
			if !want.Volatile && (!value.Equal(got.Value, want.Value) || (gotErr == nil) != (wantErr == nil)) {
				t.Errorf("%s gives %s (%v), want %s (%v)", expression, value.Repr(got.Value), gotErr, value.Repr(want.Value), wantErr)
			}
		}
	}
}

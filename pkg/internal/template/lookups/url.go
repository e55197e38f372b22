package lookups

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func fetchURL(c *jinja.Call, address string, o *options) ([]any, error) {
	if err := c.Effect("fetch a URL"); err != nil {
		return nil, err
	}
	request, err := newRequest(c.Context(), address, o)
	if err != nil {
		return nil, err
	}
	client, err := newClient(o)
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	response, err := send(client, request, o)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%q answered with status %d", request.URL.Redacted(), response.StatusCode)
	}
	body, err := readLimited(c, response.Body)
	if o.flag("split_lines", true) {
		return texts(pytext.SplitByteLines(body)), err
	}
	return []any{body}, err
}

func newRequest(ctx context.Context, address string, o *options) (*http.Request, error) {
	for _, name := range []string{"use_gssapi", "ciphers"} {
		if value.Truthy(o.get(name, nil)) {
			return nil, fmt.Errorf("the option %s is not supported", name)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("bad URL: %w", errors.Unwrap(err)) // the whole error would quote a password in it
	}
	request.Header.Set("User-Agent", o.text("http_agent", "ansible-httpget"))
	if o.flag("force", false) {
		request.Header.Set("Cache-Control", "no-cache")
	}
	for name, v := range value.Field[*value.Dict](o.given, "headers").All() {
		request.Header.Set(name, value.Str(v))
	}
	return request, nil
}

// send gives the password only to a server that asks for it, unless force_basic_auth is set.
func send(client *http.Client, request *http.Request, o *options) (*http.Response, error) {
	if o.has("username") && !o.flag("force_basic_auth", false) {
		response, err := client.Do(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		_ = response.Body.Close()
	}
	if o.has("username") {
		request.SetBasicAuth(o.text("username", ""), o.text("password", ""))
	}
	return client.Do(request)
}

func newClient(o *options) (*http.Client, error) {
	seconds, err := strconv.ParseFloat(o.text("timeout", "10"), 64)
	if err != nil {
		return nil, errors.New("timeout must be a number of seconds")
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{
		InsecureSkipVerify: !o.flag("validate_certs", true), //nolint:gosec // only at the user's request
	}}
	if o.flag("use_proxy", true) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if socket := o.text("unix_socket", ""); socket != "" {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
	}
	if o.has("ca_path") {
		bundle, err := textfile.Read(o.text("ca_path", ""))
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(bundle)
	}
	return &http.Client{Transport: transport, Timeout: time.Duration(seconds * float64(time.Second)), CheckRedirect: redirectRule(o)}, nil
}

func redirectRule(o *options) func(*http.Request, []*http.Request) error {
	const maxRedirects = 10
	follow := !slices.Contains([]string{"none", "no", "False"}, o.text("follow_redirects", "all"))
	return func(next *http.Request, earlier []*http.Request) error {
		if !follow || len(earlier) > maxRedirects {
			return http.ErrUseLastResponse
		}
		for _, name := range o.list("unredirected_headers") {
			next.Header.Del(name)
		}
		return nil
	}
}

// Package outbound makes HTTP requests to URLs that tenants supply, and keeps those from reaching
// the server's own network (server-side request forgery). It imports only fault.
package outbound

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/callboard/callboard/protocol/fault"
)

const (
	// Timeout bounds a whole request.
	Timeout = 10 * time.Second
	// maxBodyBytes is how much of a response is read.
	maxBodyBytes   = 64 << 10
	maxURLBytes    = 2048
	maxHeaderBytes = 64 << 10
)

// Client makes requests over https to public addresses, and to the hosts that the operator allows.
// It follows no redirect, and uses no proxy, which would hide the address. It is safe for
// concurrent use.
type Client struct {
	allowed []string
	http    *http.Client
}

// New returns a client. The allowed hosts, which are names or IP addresses, may be private and may
// use plain http.
func New(allowed []string) (*Client, error) {
	c := new(Client)
	for _, text := range allowed {
		host := strings.ToLower(strings.Trim(text, " []"))
		if _, err := netip.ParseAddr(host); err != nil && strings.ContainsAny(host, ":/*@ ") {
			return nil, fmt.Errorf("%q is not a host's name or IP address, such as hooks.internal or 10.0.0.7", text)
		}
		c.allowed = append(c.allowed, host)
	}
	c.http = &http.Client{
		Timeout:       Timeout,
		Transport:     &http.Transport{DialContext: c.dial, DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

func (c *Client) allows(host string) bool { return slices.Contains(c.allowed, strings.ToLower(host)) }

const askTheOperator = "The server's operator can allow its host with --allow-outbound."

var errNotPublic = fault.Invalid("The URL's host is not at a public address. %s", askTheOperator)

// Check refuses a URL that the client would never call. It does not resolve names, so a request may
// still be refused. Its error does not repeat the URL, which may be a secret.
func (c *Client) Check(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || len(address) > maxURLBytes {
		return fault.Invalid("The URL must be an https address of at most %d characters.", maxURLBytes)
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	ip, err := netip.ParseAddr(host)
	switch {
	case c.allows(u.Hostname()):
		return nil
	case err == nil && !IsPublic(ip), strings.HasSuffix("."+host, ".localhost"):
		return errNotPublic
	case u.Scheme != "https":
		return fault.Invalid("The URL must use https. %s", askTheOperator)
	}
	return nil
}

// dial connects to a host. It checks each address that the name resolves to just before it
// connects, so a name cannot change between the check and the use.
func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	if host, _, _ := net.SplitHostPort(address); !c.allows(host) {
		dialer.Control = refuseUnlessPublic
	}
	return dialer.DialContext(ctx, network, address)
}

func refuseUnlessPublic(_, resolved string, _ syscall.RawConn) error {
	if address, err := netip.ParseAddrPort(resolved); err != nil || !IsPublic(address.Addr()) {
		return errNotPublic
	}
	return nil
}

// Response is the status of an answer, and the start of its body.
type Response struct {
	Status int
	Body   []byte
}

// Do makes a request. Its error never has more of the URL than its host.
func (c *Client) Do(ctx context.Context, method, address string, header http.Header, body []byte) (Response, error) {
	if err := c.Check(address); err != nil {
		return Response{}, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return Response{}, withoutURL(err)
	}
	request.Header = header
	request.Header.Set("User-Agent", "Callboard")
	response, err := c.http.Do(request)
	if err != nil {
		return Response{}, withoutURL(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes))
	return Response{response.StatusCode, answer}, err
}

// withoutURL returns the cause of a failed request. For a refused address it does not say which
// one the name resolved to.
func withoutURL(err error) error {
	if errors.Is(err, errNotPublic) {
		return errNotPublic
	}
	failure, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return err
	case failure.Timeout():
		return fmt.Errorf("no answer within %s", Timeout)
	}
	return failure.Err
}

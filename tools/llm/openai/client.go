// Package openai is a client of OpenAI-compatible APIs. It imports only protocol.
package openai

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// defaultTimeout bounds a request whose context has no deadline.
	defaultTimeout = time.Minute
	// maxReplyBytes holds 64 vectors of 8,192 dimensions, even indented.
	maxReplyBytes = 32 << 20
	maxErrorBytes = 16 << 10
)

// Client calls one base URL and no other address: it follows no redirect and uses
// no proxy. It may be called concurrently.
type Client struct {
	purpose string
	base    *url.URL
	key     string
	http    *http.Client
}

// New returns a client of a base URL such as https://host/v1. purpose names the
// endpoint in errors, as in "the embeddings endpoint". key may be empty.
func New(purpose, baseURL, key string) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" {
		return nil, fault.Invalid("The %s URL must be an http or https base URL, such as https://host/v1.", purpose)
	}
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return nil, fault.Invalid("The %s key holds a line break or another control character.", purpose)
	}
	return &Client{purpose: purpose, base: base, key: key, http: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Post sends request as JSON to a path under the base URL, and decodes the answer
// into reply. If ctx ends first, the connection is closed and the error is ctx's.
// Any other failure of the endpoint is fault.Unavailable. No error quotes the URL,
// the request or the answer, since each may hold a secret or a trace's text.
func (c *Client) Post(ctx context.Context, path string, request, reply any) error {
	body, err := wire.Marshal(request)
	if err != nil {
		return err
	}
	bounded := ctx
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	answer, err := c.roundTrip(bounded, path, body)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	case wire.Unmarshal(answer, reply) != nil:
		return c.errUnreadable()
	}
	return nil
}

// urlOf joins a path to the base URL, unless that ends with the path already.
func (c *Client) urlOf(path string) string {
	if strings.HasSuffix(c.base.Path, "/"+path) {
		return c.base.String()
	}
	return c.base.JoinPath(path).String()
}

// roundTrip posts a body, and returns the reply if it is JSON and reports no error.
func (c *Client) roundTrip(ctx context.Context, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.urlOf(path), bytes.NewReader(body))
	if err != nil {
		return nil, c.networkError(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
		if c.base.Query().Has("api-version") {
			request.Header.Set("Api-Key", c.key) // As Azure's deployments take it.
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.networkError(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		explanation, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // The status says enough without it.
		return nil, c.httpError(response.StatusCode, response.Header, string(explanation))
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return nil, c.networkError(err)
	}
	if len(answer) > maxReplyBytes {
		return nil, c.Failure("sent a reply of over %d MiB", maxReplyBytes>>20)
	}
	if !wire.Valid(answer) {
		return nil, c.errUnreadable()
	}
	return answer, c.embeddedError(answer, response.Header)
}

func (c *Client) errUnreadable() error {
	return c.Failure("sent a reply that is not the JSON of an OpenAI-compatible API")
}

// Failure returns the fault.Unavailable that says what the endpoint did wrong.
func (c *Client) Failure(format string, args ...any) *fault.Error {
	return fault.Retry(minRetryAfter, "The %s endpoint %s.", c.purpose, fmt.Sprintf(format, args...))
}

// networkError describes a network error in fixed words, because tenants read them and the
// original names the operator's hosts.
func (c *Client) networkError(err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return c.Failure("did not answer in time")
	case errors.Is(err, syscall.ECONNREFUSED):
		return c.Failure("refused the connection")
	case errors.As(err, new(*net.DNSError)):
		return c.Failure("has a host name that did not resolve")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return c.Failure("has a TLS certificate that is not trusted")
	}
	return c.Failure("could not be reached, or broke the connection")
}

package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
)

// listen opens the main listener and any gRPC listener, with TLS if it is configured.
func (s *Server) listen(ctx context.Context) (err error) {
	var certificates []tls.Certificate
	if s.config.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		certificates = append(certificates, pair)
	}
	open := func(flag, address string, protocols ...string) (net.Listener, error) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		if certificates != nil {
			listener = tls.NewListener(listener, &tls.Config{Certificates: certificates, MinVersion: tls.VersionTLS12, NextProtos: protocols})
		}
		return listener, nil
	}
	// The order of the protocols is the server's preference. Only gRPC is served over
	// HTTP/2, so a browser or any other client that offers both must get HTTP/1.1.
	if s.listener, err = open("--listen", s.config.Listen, "http/1.1", "h2"); err == nil && s.config.GRPCListen != "" {
		s.grpcListener, err = open("--grpc-listen", s.config.GRPCListen, "h2")
	}
	return err
}

// serve runs accept on the listener in the background. When it returns, [Server.Done] is
// closed.
func (s *Server) serve(accept func(net.Listener) error, listener net.Listener) {
	s.serving.Go(func() error {
		defer s.cancelServing()
		return accept(listener)
	})
}

// GRPCAddr returns the address of --grpc-listen, which must be set.
func (s *Server) GRPCAddr() net.Addr { return s.grpcListener.Addr() }

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// URL returns the server's base URL for a client on the same machine.
func (s *Server) URL() string {
	host, _, _ := net.SplitHostPort(s.config.Listen)
	_, port, _ := net.SplitHostPort(s.Addr().String())
	if slices.Contains([]string{"", "0.0.0.0", "::"}, host) {
		host = "127.0.0.1"
	}
	if s.config.TLSCert != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}

// origin returns the address that OAuth, single sign-on and alerts give out: the public URL, or else
// the listener's if that is on loopback. It is empty if there is neither, since a request's own
// headers cannot be trusted to say.
func (s *Server) origin(publicURL string) string {
	if address, ok := s.Addr().(*net.TCPAddr); publicURL == "" && ok && address.IP.IsLoopback() {
		return s.URL()
	}
	return publicURL
}

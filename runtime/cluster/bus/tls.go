package bus

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"time"
)

const (
	peerName = "callboard-cluster"
	// Anyone who connects sees the public key, so guessing the secret must be slow.
	pbkdf2Iterations = 200_000
)

// protocolVersion names what nodes say to each other, and is negotiated in the TLS handshake
// (ALPN). Nodes of different versions never connect, so to Raft a mixed cluster is only a
// partitioned one: the side with a majority serves, and nothing acknowledged is lost.
// Version 1 negotiated none.
const protocolVersion = "callboard/4"

// errNoProtocol refuses a peer of version 1. crypto/tls itself refuses any other version.
var errNoProtocol = errors.New("the peer names no application protocol")

func verifyProtocol(connection tls.ConnectionState) error {
	if connection.NegotiatedProtocol != protocolVersion {
		return errNoProtocol
	}
	return nil
}

// tlsFrom returns the TLS configuration between nodes, with one key that is derived from the
// secret. Every node holds it, and accepts only a peer that proves that it does too, whichever
// side connects.
func tlsFrom(secret string) (*tls.Config, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(peerName), pbkdf2Iterations, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: []string{peerName},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ServerName: peerName,
		NextProtos: []string{protocolVersion}, VerifyConnection: verifyProtocol,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

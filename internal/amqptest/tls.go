package amqptest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"testing"
	"time"
)

// TLSProxy is [Server.Proxy] for clients that speak TLS and show a certificate. It also
// returns the settings of such a client.
func (s *Server) TLSProxy(t testing.TB) (*Proxy, *tls.Config) {
	t.Helper()
	certificate, err := selfSigned()
	if err != nil {
		t.Fatalf("make a certificate: %v", err)
	}
	own, trusted := []tls.Certificate{certificate}, x509.NewCertPool()
	trusted.AddCert(certificate.Leaf)
	proxy := s.proxy(t, &tls.Config{Certificates: own, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert})
	return proxy, &tls.Config{Certificates: own, RootCAs: trusted}
}

// selfSigned returns a certificate for either end of a connection on loopback.
func selfSigned() (tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	raw, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(raw)
	return tls.Certificate{Certificate: [][]byte{raw}, PrivateKey: private, Leaf: leaf}, err
}

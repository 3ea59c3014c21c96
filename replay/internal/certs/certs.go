// Package certs makes the throw-away certificates of one run.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Authority signs the certificates of one etcd or one cluster. They are good for loopback only.
type Authority struct {
	own   *tls.Certificate
	roots *x509.CertPool
}

// NewAuthority makes one whose key never reaches a disk.
func NewAuthority() (*Authority, error) {
	own, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "replay-ca"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	a := &Authority{own, x509.NewCertPool()}
	a.roots.AddCert(own.Leaf)
	return a, nil
}

// Config returns either side of a mutual TLS connection, for a party of the given name.
func (a *Authority) Config(name string) (*tls.Config, error) {
	party, err := issue(leaf(name), a.own)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{*party}, RootCAs: a.roots, ClientCAs: a.roots,
		ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12,
	}, nil
}

// Files are a party's side of mutual TLS, as etcd's flags take it.
type Files struct{ CA, Cert, Key string }

// Write puts the files for a party of the given name into dir.
func (a *Authority) Write(dir, name string) (Files, error) {
	party, err := issue(leaf(name), a.own)
	if err != nil {
		return Files{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(party.PrivateKey)
	if err != nil {
		return Files{}, err
	}
	files := Files{filepath.Join(dir, "ca.crt"), filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key")}
	return files, errors.Join(
		write(files.CA, "CERTIFICATE", a.own.Leaf.Raw), write(files.Cert, "CERTIFICATE", party.Leaf.Raw), write(files.Key, "PRIVATE KEY", key))
}

// leaf is for both ends, since etcd dials its peers and its own gateway with its server's certificate.
func leaf(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{"localhost"},
	}
}

// issue signs template with a new key. Without a signer it signs itself.
func issue(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().AddDate(1, 0, 0)
	template.BasicConstraintsValid = true
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: parsed}, err
}

func write(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}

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

// Set is an authority, a server that it signed and a client that it signed.
type Set struct {
	// CAFile, CertFile and KeyFile are for etcd. The other two keys never reach a disk.
	CAFile, CertFile, KeyFile string
	Client                    *tls.Config
}

// Generate writes etcd's files into dir. The certificates are good for loopback only.
func Generate(dir string) (*Set, error) {
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "replay-ca"}, IsCA: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, err
	}
	// etcd's gateway dials etcd with the server's certificate, so that one is a client's too.
	server, err := issue(leaf("replay-etcd", x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth), ca)
	if err != nil {
		return nil, err
	}
	client, err := issue(leaf("kube-apiserver-etcd-client", x509.ExtKeyUsageClientAuth), ca)
	if err != nil {
		return nil, err
	}
	serverKey, err := x509.MarshalPKCS8PrivateKey(server.PrivateKey)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	set := &Set{
		CAFile:   filepath.Join(dir, "ca.crt"),
		CertFile: filepath.Join(dir, "server.crt"),
		KeyFile:  filepath.Join(dir, "server.key"),
		Client:   &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{*client}, MinVersion: tls.VersionTLS12},
	}
	return set, errors.Join(
		write(set.CAFile, "CERTIFICATE", ca.Leaf.Raw),
		write(set.CertFile, "CERTIFICATE", server.Leaf.Raw),
		write(set.KeyFile, "PRIVATE KEY", serverKey))
}

func leaf(name string, uses ...x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: uses,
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

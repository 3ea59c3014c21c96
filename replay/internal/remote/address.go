package remote

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.uber.org/zap"
)

// Config is replay.Remote.
type Config struct {
	Endpoints                              []string
	CACert, Cert, Key                      string
	SecureTransport, InsecureSkipTLSVerify bool
	User, Password                         string
	DialTimeout                            time.Duration
	AllowInUse                             bool
	Program                                string
}

// URLs checks the settings that need no file and no network, and spells each endpoint SCHEME://HOST:PORT.
// Its errors quote no endpoint that could hold a secret.
func (c *Config) URLs() (urls []string, err error) {
	switch {
	case len(c.Endpoints) == 0:
		return nil, errors.New("--endpoints names no member")
	case (c.Cert == "") != (c.Key == ""):
		return nil, errors.New("--cert and --key go together")
	case (c.User == "") != (c.Password == ""):
		return nil, errors.New("a user and a password go together")
	case c.DialTimeout < 0:
		return nil, errors.New("--dial-timeout cannot be negative")
	}
	scheme := "http://"
	if c.CACert != "" || c.Cert != "" || c.SecureTransport || c.InsecureSkipTLSVerify {
		scheme = "https://"
	}
	for i, endpoint := range c.Endpoints {
		if strings.Contains(endpoint, "@") {
			return nil, errors.New("an endpoint cannot hold a user or a password: give --user, and set ETCDCTL_PASSWORD")
		}
		if endpoint = strings.TrimSpace(endpoint); !strings.Contains(endpoint, "://") {
			endpoint = scheme + endpoint
		}
		u, err := url.Parse(endpoint)
		if err != nil || !bare(u) {
			return nil, fmt.Errorf("endpoint %d is none of https://HOST:PORT, http://HOST:PORT and HOST:PORT", i+1)
		}
		switch endpoint = u.Scheme + "://" + u.Host; {
		case slices.Contains(urls, endpoint):
			return nil, fmt.Errorf("%s is given twice", endpoint)
		case i > 0 && !strings.HasPrefix(urls[0], u.Scheme+"://"):
			return nil, fmt.Errorf("the endpoints are all https or all http, and %s and %s differ", urls[0], endpoint)
		}
		urls = append(urls, endpoint)
	}
	return urls, nil
}

func bare(u *url.URL) bool {
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	// gRPC would take the host "unix" for the path of a socket.
	return err == nil && port > 0 && u.Hostname() != "" && !strings.HasPrefix(u.Host, "unix:") && !strings.HasPrefix(u.Host, "unixs:") &&
		(u.Scheme == "http" || u.Scheme == "https") && cmp.Or(u.Path, "/") == "/" && u.RawQuery == "" && u.Fragment == ""
}

// tlsConfig reads the certificates as etcdctl does.
func (c *Config) tlsConfig() (*tls.Config, error) {
	config, err := transport.TLSInfo{TrustedCAFile: c.CACert, CertFile: c.Cert, KeyFile: c.Key, Logger: zap.NewNop()}.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the certificates: %w", err)
	}
	config.InsecureSkipVerify = c.InsecureSkipTLSVerify
	return config, nil
}

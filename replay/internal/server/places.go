package server

import (
	"path/filepath"

	"github.com/etcdreplay/etcd-replay/replay/internal/certs"
	"github.com/etcdreplay/etcd-replay/replay/internal/host"
	"github.com/etcdreplay/etcd-replay/replay/internal/owned"
)

// The least room for a start. etcd sets aside 64 MB for a WAL segment before it starts, and panics if it cannot.
const (
	WALSpace = 64 << 20
	DBSpace  = 16 << 20
)

// makePlaces makes etcd's folders, certificates and ports, and returns the flags that name them.
func (s *Server) makePlaces(cfg Config, minor int) ([]string, error) {
	dataSpace := int64(DBSpace)
	if cfg.WALDir == "" {
		dataSpace += WALSpace
	}
	home, err := s.makeFolder(cfg.Dir, "data", dataSpace)
	if err != nil {
		return nil, err
	}
	seat, err := s.seat(cfg.Seat)
	if err != nil {
		return nil, err
	}
	files, err := seat.Authority.Write(home, seat.Name)
	if err != nil {
		return nil, host.Unusable(filepath.Dir(home), err)
	}
	if s.TLS, err = seat.Authority.Config("kube-apiserver-etcd-client"); err != nil {
		return nil, err
	}
	if s.Endpoint, err = s.reservePort(); err != nil {
		return nil, err
	}
	s.Name, s.dataDir = seat.Name, filepath.Join(home, "etcd")
	own := []string{
		"name=" + s.Name, "data-dir=" + s.dataDir,
		"listen-client-urls=" + s.Endpoint, "advertise-client-urls=" + s.Endpoint,
		"listen-peer-urls=" + seat.Listen, "initial-advertise-peer-urls=" + seat.Advertise, "initial-cluster=" + seat.Cluster,
		"log-outputs=stderr", "enable-pprof=true",
	}
	for _, side := range []string{"", "peer-"} {
		own = append(own, side+"client-cert-auth=true", side+"trusted-ca-file="+files.CA,
			side+"cert-file="+files.Cert, side+"key-file="+files.Key)
	}
	if seat.Follows {
		own = append(own, "initial-election-tick-advance=false")
	}
	if minor == 4 {
		own = append(own, "logger=zap")
	}
	if cfg.WALDir != "" {
		folder, err := s.makeFolder(cfg.WALDir, "wal", WALSpace)
		if err != nil {
			return nil, err
		}
		// The injector knows the WAL by this name.
		s.walDir = filepath.Join(folder, "wal")
		own = append(own, "wal-dir="+s.walDir)
	}
	return own, nil
}

func (s *Server) makeFolder(parent, purpose string, space int64) (string, error) {
	folder, err := owned.Make(parent, purpose)
	if err != nil {
		return "", err
	}
	s.folders = append(s.folders, folder)
	s.guard.Watch(0, s.folders...)
	return folder.Path, host.NeedSpace(parent, space, "etcd")
}

func (s *Server) reservePort() (string, error) {
	port, err := ReservePort()
	if err != nil {
		return "", err
	}
	s.ports = append(s.ports, port)
	return port.URL(), nil
}

// seat is the given one or, without, that of a lone member.
func (s *Server) seat(given Seat) (Seat, error) {
	if given.Name != "" {
		return given, nil
	}
	peer, err := s.reservePort()
	if err != nil {
		return given, err
	}
	authority, err := certs.NewAuthority()
	return Seat{Name: "replay", Listen: peer, Advertise: peer, Cluster: "replay=" + peer, Authority: authority}, err
}

package remote

import (
	"net/url"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// startWithPassword returns the endpoint of a cluster of one, which has taken so many writes and asks for root's password.
func startWithPassword(t *testing.T, writes int) string {
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	config, anyPort := embed.NewConfig(), []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.Dir, config.UnsafeNoFsync, config.TickMs, config.ElectionMs, config.BcryptCost = t.TempDir(), true, 10, 100, 4
	config.ZapLoggerBuilder, config.EnableGRPCGateway = embed.NewZapLoggerBuilder(zap.NewNop()), false
	config.ListenClientUrls, config.ListenPeerUrls, config.AdvertiseClientUrls, config.AdvertisePeerUrls = anyPort, anyPort, anyPort, anyPort
	config.InitialCluster, config.InitialClusterToken = "default="+anyPort[0].String(), config.Dir
	etcd, err := embed.StartEtcd(config)
	must(nil, err)
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Clients[0].Addr().String()}, Logger: zap.NewNop()})
	must(nil, err)
	defer client.Close()
	for range writes {
		must(client.Put(t.Context(), "key", ""))
	}
	must(client.UserAdd(t.Context(), "root", "secret"))
	must(client.UserGrantRole(t.Context(), "root", "root"))
	must(client.AuthEnable(t.Context()))
	return client.Endpoints()[0]
}

// The younger cluster would hold a call that bore the older one's token until the caller gave up.
func TestTwoClustersAreToldApartWhicheverLogsInFirst(t *testing.T) {
	t.Parallel()
	endpoints := []string{startWithPassword(t, 20), startWithPassword(t, 0)}
	for first := range endpoints {
		c, err := Open(Config{Endpoints: endpoints, User: "root", Password: "secret", DialTimeout: 30 * time.Second})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(c.Close)
		if _, err := c.Members[first].status(t.Context()); err != nil {
			t.Fatal(err)
		}
		if _, err := c.meet(t.Context()); err == nil || !strings.Contains(err.Error(), "different clusters") {
			t.Errorf("with endpoint %d first: %v", first+1, err)
		}
	}
}

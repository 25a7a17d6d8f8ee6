package edge

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"

	"seckill/worker/internal/storage/redisstore"
)

// Redis holds the edge's Redis connection settings.
type Redis struct {
	// Servers are sentinels if MasterSet is set. Otherwise they are one server, or nodes of a cluster.
	Servers   []Server `json:"servers"`
	MasterSet string   `json:"master_set"`
	credentials
	Sentinel credentials `json:"sentinel"`

	// topologyClient queries the sentinels or the cluster for their nodes. It is nil for a single server.
	topologyClient *redisstore.Store
}

type credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Database int    `json:"database"`
}

// ParseRedis parses url with redisstore.ParseURL, and rejects the transports that the Lua client lacks.
func ParseRedis(url string) (config Redis, err error) {
	options, err := redisstore.ParseURL(url)
	if err != nil {
		return config, err
	}
	if options.TLSConfig != nil || options.DialCtxFn != nil {
		return config, errors.New("the edge reaches Redis over plain TCP only; use a private network or a local tunnel")
	}
	config.MasterSet = options.Sentinel.MasterSet
	config.credentials = credentials{cmp.Or(options.Username, "default"), options.Password, options.SelectDB}
	config.Sentinel = credentials{cmp.Or(options.Sentinel.Username, "default"), options.Sentinel.Password, 0}
	for _, address := range options.InitAddress {
		server, err := ParseServer(address)
		if err != nil {
			return config, err
		}
		config.Servers = append(config.Servers, server)
	}
	if len(config.Servers) > 1 || config.MasterSet != "" {
		config.topologyClient, err = redisstore.Open(url)
	}
	return config, err
}

// listAnnouncedServers returns the nodes that the sentinels or the cluster announce. Their host names may differ from
// those in the URL.
func (r Redis) listAnnouncedServers(ctx context.Context) (servers []Server) {
	if r.topologyClient == nil {
		return nil
	}
	for _, address := range r.topologyClient.ListAddresses(ctx) {
		if server, err := ParseServer(address); err == nil && server.Host != "" {
			servers = append(servers, server)
		}
	}
	return servers
}

// ParseServer parses HOST:PORT. An IPv6 host keeps its brackets.
func ParseServer(address string) (Server, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return Server{}, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if ip := net.ParseIP(host); ip != nil && ip.To4() == nil {
		host = "[" + host + "]"
	}
	return Server{host, int(port)}, err
}

package edge

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"
)

const resolveInterval = 2 * time.Second

func listHostNames(servers []Server) (names []string) {
	for _, server := range servers {
		if _, err := netip.ParseAddr(server.Host); err != nil && server.Host[0] != '[' {
			names = append(names, server.Host)
		}
	}
	return names
}

// resolveHosts resolves the host names in the settings, and those that the Redis nodes announce.
func (c Config) resolveHosts(ctx context.Context, previousHosts map[string]string) map[string]string {
	servers := slices.Concat(c.Redis.Servers, c.Redis.listAnnouncedServers(ctx), c.Intakes)
	return resolveNames(ctx, listHostNames(servers), previousHosts)
}

// resolveNames maps each name to one IP address, because nginx's resolver ignores the hosts file and search domains.
// A name keeps its address from previous while the lookup includes that address or fails. Otherwise IPv4 is preferred.
func resolveNames(ctx context.Context, names []string, previousHosts map[string]string) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, resolveInterval)
	defer cancel()
	hosts := map[string]string{}
	maps.Copy(hosts, previousHosts)
	for _, name := range names {
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		selectedAddress := ""
		for _, address := range addresses {
			text := address.Unmap().String()
			if !address.Unmap().Is4() {
				text = "[" + text + "]"
			}
			if selectedAddress == "" || text == previousHosts[name] ||
				(selectedAddress != previousHosts[name] && selectedAddress[0] == '[' && text[0] != '[') {
				selectedAddress = text
			}
		}
		if selectedAddress != "" {
			hosts[name] = selectedAddress
		}
	}
	return hosts
}

// watchHosts reloads nginx when a server's host name resolves to a new address.
func watchHosts(ctx context.Context, config Config, hosts map[string]string, nginx *os.Process) {
	for tick := time.Tick(resolveInterval); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		if resolvedHosts := config.resolveHosts(ctx, hosts); !maps.Equal(resolvedHosts, hosts) {
			hosts = resolvedHosts
			if err := errors.Join(writeLuaConfig(config, hosts), nginx.Signal(syscall.SIGHUP)); err != nil {
				slog.Error("failed to reload nginx with a new server address", "error", err)
			}
		}
	}
}

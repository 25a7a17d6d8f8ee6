package redisstore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"
)

const (
	// rueidis detects a failover from events. Polling covers a missed event and a node that stops responding.
	topologyRefreshInterval = time.Second
	maxRedirections         = 8
)

var allowedParameters = []string{"addr", "master_set", "sentinel_username", "sentinel_password", "db", "skip_verify"}

var errMalformedURL = errors.New("expected a URL such as redis://:PASSWORD@HOST:6379/0, " +
	"with further nodes as ?addr=HOST:PORT&addr=HOST:PORT and any punctuation in the password percent-encoded")

// ParseURL parses the URL of one server, of a cluster's nodes, or of sentinels if master_set is present.
// Its errors never quote rawURL, because an unescaped password can be parsed as any component.
func ParseURL(rawURL string) (rueidis.ClientOption, error) {
	rawURL = strings.TrimSpace(rawURL)
	options, err := rueidis.ParseURL(rawURL)
	if err != nil {
		return options, errMalformedURL
	}
	parsedURL, _ := url.Parse(rawURL) // rueidis.ParseURL has validated it
	query, err := url.ParseQuery(parsedURL.RawQuery)
	hasMalformedAddress := parsedURL.Scheme != "unix" && slices.ContainsFunc(options.InitAddress, isMalformedAddress)
	if err != nil || parsedURL.Fragment != "" || hasMalformedAddress {
		return options, errMalformedURL
	}
	for name := range query {
		if !slices.Contains(allowedParameters, name) {
			return options, fmt.Errorf("the URL has a parameter other than %s", strings.Join(allowedParameters, ", "))
		}
	}
	if options.Sentinel.MasterSet == "" {
		if query.Has("master_set") || query.Has("sentinel_username") || query.Has("sentinel_password") {
			return options, errors.New("sentinels require master_set=NAME, the name of the monitored master")
		}
		if len(options.InitAddress) > 1 && options.SelectDB != 0 {
			return options, errors.New("a cluster has only database 0; for sentinels, add master_set=NAME")
		}
	}

	options.DisableCache, options.PipelineMultiplex = true, -1
	options.Dialer.Timeout, options.ConnWriteTimeout = callTimeout, callTimeout
	options.RetryDelay = getRetryDelay
	options.ClusterOption.ShardsRefreshInterval = topologyRefreshInterval
	options.ClusterOption.MaxMovedRedirections = maxRedirections
	options.Sentinel.TopologyRefreshInterval = topologyRefreshInterval
	options.Sentinel.Dialer, options.Sentinel.TLSConfig = options.Dialer, options.TLSConfig
	// A sentinel that has no password accepts any for its default user.
	options.Sentinel.Username = query.Get("sentinel_username")
	options.Sentinel.Password = cmp.Or(query.Get("sentinel_password"), options.Password)
	return options, nil
}

func isMalformedAddress(address string) bool {
	host, port, err := net.SplitHostPort(address)
	portNumber, _ := strconv.ParseUint(port, 10, 64)
	return err != nil || strings.ContainsAny(host, ", /@") || portNumber == 0 || portNumber > 65535
}

// getRetryDelay allows one immediate retry, so that a read survives a stale idle connection but fails fast on an
// unreachable node.
func getRetryDelay(attemptCount int, _ rueidis.Completed, _ error) time.Duration {
	if attemptCount > 1 {
		return -1
	}
	return 0
}

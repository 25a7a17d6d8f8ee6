package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"seckill/worker/internal/protocol/adminapi"
)

const (
	// An edge samples one request per second, and a role reports a change within two more seconds.
	edgeProbeCount, edgeProbeInterval = 7, 500 * time.Millisecond
	// maxSkew equals the minimum hold duration. A smaller clock offset is not visible in a countdown.
	maxSkew = time.Second
	// Any role fails below minOpenFiles. An edge needs one descriptor per connection, and gets a warning below
	// recommendedOpenFiles.
	minOpenFiles, recommendedOpenFiles = 4096, 16384
)

// roleReports holds the processes' heartbeats, read after edgeProbeCount requests to the edge's public URL.
type roleReports struct {
	processes []adminapi.Process
	// edgeErr is set if every probe of the edge failed. proxySkipReason is set if the probes could not detect a proxy.
	edgeErr         error
	proxySkipReason string
}

func (d Deployment) collectRoleReports(ctx context.Context) (reports roleReports, err error) {
	sales, err := d.Admin.ListSales(ctx)
	if err != nil {
		return reports, err
	}
	// The random query parameter bypasses a CDN cache.
	buildPath := func() string { return "/v1/sales/" + sales[0].ID + "?doctor=" + rand.Text() }
	switch {
	case d.EdgeURL == "":
		reports.proxySkipReason = "SECKILL_EDGE_URL is not set"
	case len(sales) == 0:
		reports.proxySkipReason, buildPath = "no sale exists to request", func() string { return "/v1/time" }
	}
	// A third of checkTimeout leaves time for ListProcesses if the edge does not respond.
	probeCtx, cancel := context.WithTimeout(ctx, checkTimeout/3)
	defer cancel()
	isReachable := d.EdgeURL == ""
	for range edgeProbeCount {
		if d.EdgeURL != "" {
			err := probeEdge(probeCtx, strings.TrimRight(d.EdgeURL, "/")+buildPath())
			reports.edgeErr, isReachable = cmp.Or(reports.edgeErr, err), isReachable || err == nil
		}
		select {
		case <-time.After(edgeProbeInterval):
		case <-probeCtx.Done():
		}
	}
	if isReachable {
		reports.edgeErr = nil
	}
	reports.processes, err = d.Admin.ListProcesses(ctx)
	return reports, err
}

func probeEdge(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return err
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return adminapi.ReadProblem(response)
	}
	return nil
}

func describeProcess(process *adminapi.Process) string { return process.Role + " on " + process.Host }

// checkWithRoles skips check if no process has reported, which checkRolePresence already reports as a failure.
func (p *probeResults) checkWithRoles(runCheck func(roleReports) findingList) (findings findingList) {
	if len(p.roles.value.processes) == 0 {
		findings.addFinding(Skipped, "", "requires the roles' heartbeats from the admin API")
		return findings
	}
	return runCheck(p.roles.value)
}

func (p *probeResults) checkRolePresence() findingList {
	findings, reports := p.roles.checkAvailable("SECKILL_ADMIN_URL"), p.roles.value
	if adminapi.HasStatus(p.roles.err, http.StatusUnauthorized) {
		findings[0].Remediation = "set SECKILL_ADMIN_TOKEN to the admin role's value"
	}
	if findings != nil {
		return findings
	}
	counts := map[string]int{}
	for _, process := range reports.processes {
		counts[process.Role]++
		if process.ReadinessError != "" {
			findings.addFinding(Fail, "check its log, and its connections to the servers",
				"%s is not ready: %s", describeProcess(&process), process.ReadinessError)
		}
	}
	var runningRoles []string
	for _, role := range []string{"edge", "intake", "consumer", "admin"} {
		runningRoles = append(runningRoles, fmt.Sprint(counts[role], " ", role))
		if counts[role] == 0 {
			findings.addFinding(Fail, "start `seckill "+role+"`; if it is running, its log names the unreachable server",
				"no %s has reported in the last seconds", role)
		}
	}
	if reports.edgeErr != nil {
		findings.addFinding(Fail, "check SECKILL_EDGE_URL, and any proxy or firewall in front of the edge",
			"the edge cannot be reached: %v", reports.edgeErr)
	}
	return findings.addOKIfEmpty("%s, all ready", strings.Join(runningRoles, ", "))
}

func checkRoleVersions(reports roleReports) (findings findingList) {
	processesByVersion := map[string][]string{}
	for _, process := range reports.processes {
		processesByVersion[process.Version] = append(processesByVersion[process.Version], describeProcess(&process))
	}
	var groups []string
	for _, version := range slices.Sorted(maps.Keys(processesByVersion)) {
		groups = append(groups, version+" ("+strings.Join(slices.Compact(processesByVersion[version]), ", ")+")")
	}
	if len(groups) > 1 {
		findings.addFinding(Fail, "finish the upgrade before the sale: edges and workers share Redis's records and scripts",
			"the roles run different builds: %s", strings.Join(groups, "; "))
	}
	return findings.addOKIfEmpty("every role runs %s", reports.processes[0].Version)
}

// computeClockOffset returns the smallest offset from the local clock that is consistent with clock having been read
// between requestedAt and respondedAt.
func computeClockOffset(clock, requestedAt, respondedAt time.Time) time.Duration {
	return min(max(0, clock.Sub(respondedAt)), clock.Sub(requestedAt))
}

func (p *probeResults) checkClocks() (findings findingList) {
	comparisonCount, maxOffset := 0, time.Duration(0)
	compareClocks := func(subject, reference string, offset time.Duration) {
		comparisonCount++
		maxOffset = max(maxOffset, offset.Abs())
		direction := "behind"
		if offset > 0 {
			direction = "ahead of"
		}
		if offset.Abs() >= maxSkew {
			findings.addFinding(Fail, "run chrony or another NTP client on every machine: "+
				"sales open by Redis's clock, holds expire by MySQL's, and tokens expire by the edge's",
				"%s is %s %s %s", subject, offset.Abs().Round(time.Millisecond), direction, reference)
		}
	}
	if mysql := p.mysql.value; p.mysql.isConfigured && p.mysql.err == nil {
		mysqlOffset := computeClockOffset(mysql.Clock, mysql.RequestedAt, mysql.RespondedAt)
		for _, server := range p.redis.value {
			redisOffset := computeClockOffset(server.Clock, server.RequestedAt, server.RespondedAt)
			compareClocks("Redis at "+server.Address, "MySQL", redisOffset-mysqlOffset)
		}
	}
	for _, process := range p.roles.value.processes {
		compareClocks(describeProcess(&process), "MySQL", time.Duration(process.ClockOffsetMillis)*time.Millisecond)
		if process.Edge != nil {
			compareClocks(describeProcess(&process), "Redis",
				time.Duration(process.Edge.RedisClockOffsetMillis)*time.Millisecond)
		}
	}
	if comparisonCount == 0 {
		findings.addFinding(Skipped, "", "requires the admin API, or both MySQL and Redis")
	}
	return findings.addOKIfEmpty("the maximum clock offset is %s", maxOffset.Round(time.Millisecond))
}

func checkOpenFiles(reports roleReports) (findings findingList) {
	const remediation = "raise the hard limit to 65536 and restart the role: " +
		"LimitNOFILE= under systemd, ulimits in Compose, or ulimit -n"
	minLimit := reports.processes[0].OpenFiles
	for _, process := range reports.processes {
		minLimit = min(minLimit, process.OpenFiles)
		if process.OpenFiles < minOpenFiles {
			findings.addFinding(Fail, remediation,
				"%s may open only %d files, and each connection takes one", describeProcess(&process), process.OpenFiles)
		} else if process.Edge != nil && process.OpenFiles < recommendedOpenFiles {
			findings.addFinding(Warn, remediation,
				"each worker of the %s can hold fewer than %d connections", describeProcess(&process), process.OpenFiles)
		}
	}
	return findings.addOKIfEmpty("the lowest limit is %d", minLimit)
}

func checkTrustedProxy(reports roleReports) (findings findingList) {
	for _, process := range reports.processes {
		if process.Edge != nil && process.Edge.UntrustedProxy != "" {
			findings.addFinding(Fail, "if "+process.Edge.UntrustedProxy+" is your proxy, add it to SECKILL_TRUSTED_PROXIES "+
				"and restart the edge; never add an address that is not yours",
				"%s gets X-Forwarded-For from %s, which it does not trust: "+
					"all buyers behind it count as one address, for limits and blocks",
				describeProcess(&process), process.Edge.UntrustedProxy)
		}
	}
	if reports.edgeErr != nil {
		reports.proxySkipReason = "the edge cannot be reached"
	}
	if findings == nil && reports.proxySkipReason != "" {
		findings.addFinding(Skipped, "",
			"no edge has reported an untrusted proxy, but the public URL was not probed: %s", reports.proxySkipReason)
	}
	return findings.addOKIfEmpty("no edge has reported an untrusted proxy")
}

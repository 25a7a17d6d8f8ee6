// Package doctor checks a deployment for configuration and health problems, and reports a remediation for each.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/service/webhook"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/rabbitmq"
	"seckill/worker/internal/storage/redisstore"
)

// checkTimeout is the time after which a server that has not responded fails its check.
const checkTimeout = 15 * time.Second

// Deployment holds the clients to probe. The checks of a nil or empty field are skipped.
type Deployment struct {
	Database   *mysqlstore.Database
	RedisStore *redisstore.Store
	Broker     *rabbitmq.Broker
	Admin      *adminapi.Client
	EdgeURL    string
	Webhook    *webhook.Endpoint
}

// Status is the severity of a finding.
type Status string

// The statuses. Only Fail sets Report.OK to false.
const (
	OK      Status = "ok"
	Skipped Status = "skipped"
	Warn    Status = "warn"
	Fail    Status = "fail"
)

// Finding is one result of a check. A check has either one OK finding or any number of other findings.
type Finding struct {
	Check       string `json:"check"`
	Status      Status `json:"status"`
	Detail      string `json:"detail"`
	Remediation string `json:"mend,omitempty"`
}

// Report lists the findings of every check.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// findingList collects the findings of one check.
type findingList []Finding

func (findings *findingList) addFinding(status Status, remediation, format string, args ...any) {
	*findings = append(*findings, Finding{Status: status, Detail: fmt.Sprintf(format, args...), Remediation: remediation})
}

func (findings findingList) addOKIfEmpty(format string, args ...any) findingList {
	if len(findings) == 0 {
		findings.addFinding(OK, "", format, args...)
	}
	return findings
}

// probeResult is the response of one server, or the error of its probe.
type probeResult[T any] struct {
	value        T
	err          error
	isConfigured bool
}

func startProbe[T any](group *sync.WaitGroup, isConfigured bool, result *probeResult[T], runProbe func() (T, error)) {
	result.isConfigured = isConfigured
	if isConfigured {
		group.Go(func() { result.value, result.err = runProbe() })
	}
}

// checkAvailable returns a Skipped finding if setting is unset, a Fail finding if the probe failed, and otherwise nil.
func (p probeResult[T]) checkAvailable(setting string) (findings findingList) {
	switch {
	case !p.isConfigured:
		findings.addFinding(Skipped, "", "%s is not set", setting)
	case p.err != nil:
		findings.addFinding(Fail, "start the server, and check "+setting+" and the network connection to it", "%v", p.err)
	}
	return findings
}

type probeResults struct {
	mysql           probeResult[mysqlstore.ServerInfo]
	redis           probeResult[[]redisstore.ServerInfo]
	deadLetterCount probeResult[int]
	roles           probeResult[roleReports]
	delivery        probeResult[adminapi.WebhookStatus]
	webhookProbe    probeResult[struct{}]
	restores        probeResult[adminapi.RestoreList]
}

// RunChecks probes all servers concurrently and evaluates every check. It takes a few seconds.
func (d Deployment) RunChecks(ctx context.Context) Report {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var f probeResults
	var probes sync.WaitGroup
	startProbe(&probes, d.Database != nil, &f.mysql, func() (mysqlstore.ServerInfo, error) {
		return d.Database.Monitoring.GetServerInfo(ctx)
	})
	startProbe(&probes, d.RedisStore != nil, &f.redis, func() ([]redisstore.ServerInfo, error) {
		return d.RedisStore.ListServers(ctx)
	})
	startProbe(&probes, d.Broker != nil, &f.deadLetterCount, func() (int, error) { return d.Broker.ProbeHealth(ctx) })
	startProbe(&probes, d.Admin != nil, &f.roles, func() (roleReports, error) { return d.collectRoleReports(ctx) })
	startProbe(&probes, d.Admin != nil, &f.delivery, func() (adminapi.WebhookStatus, error) {
		return d.Admin.GetWebhookStatus(ctx)
	})
	startProbe(&probes, d.Webhook != nil, &f.webhookProbe, func() (struct{}, error) {
		return struct{}{}, d.Webhook.SendTestEvent(ctx)
	})
	startProbe(&probes, d.Admin != nil, &f.restores, func() (adminapi.RestoreList, error) {
		return d.Admin.ListRestores(ctx)
	})
	probes.Wait()

	var report Report
	for _, check := range []struct {
		name     string
		findings findingList
	}{
		{"mysql_durability", f.checkDurability()},
		{"redis_eviction", f.checkEviction()},
		{"redis_persistence", f.checkPersistence()},
		{"broker_alarms", f.checkBrokerAlarms()},
		{"roles", f.checkRolePresence()},
		{"versions", f.checkWithRoles(checkRoleVersions)},
		{"clocks", f.checkClocks()},
		{"open_files", f.checkWithRoles(checkOpenFiles)},
		{"proxy", f.checkWithRoles(checkTrustedProxy)},
		{"webhook", f.checkWebhook()},
		{"server_versions", f.checkServerVersions()},
		{"restores", f.checkRestores()},
	} {
		for _, finding := range check.findings {
			finding.Check = check.name
			report.Findings = append(report.Findings, finding)
		}
	}
	report.OK = !slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Status == Fail })
	return report
}

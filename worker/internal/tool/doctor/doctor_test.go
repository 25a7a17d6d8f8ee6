package doctor

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/mysqlstore"
	"seckill/worker/internal/storage/redisstore"
)

func assertFindings(t *testing.T, findings findingList, expectedDetail string, expectedStatuses ...Status) {
	t.Helper()
	var statuses []Status
	for _, finding := range findings {
		statuses = append(statuses, finding.Status)
		if isProblem := finding.Status == Fail || finding.Status == Warn; isProblem != (finding.Remediation != "") {
			t.Errorf("only a problem has a remediation, got %+v", finding)
		}
	}
	if !slices.Equal(statuses, expectedStatuses) || !strings.Contains(findings[0].Detail, expectedDetail) {
		t.Errorf("got %+v, expected %v and the detail %q", findings, expectedStatuses, expectedDetail)
	}
}

func TestAnEmptyDeploymentSkipsEveryCheck(t *testing.T) {
	report := Deployment{}.RunChecks(t.Context())
	isNotSkipped := func(finding Finding) bool { return finding.Status != Skipped }
	if !report.OK || len(report.Findings) != 12 || slices.ContainsFunc(report.Findings, isNotSkipped) {
		t.Errorf("expected 12 skipped checks, got %+v", report)
	}
}

func TestDurabilityFailsForEachUnsafeMySQLSetting(t *testing.T) {
	runCheck := func(server mysqlstore.ServerInfo, err error) findingList {
		results := probeResults{mysql: probeResult[mysqlstore.ServerInfo]{server, err, true}}
		return results.checkDurability()
	}
	assertFindings(t, runCheck(mysqlstore.ServerInfo{FlushAtCommit: 1}, nil), "flushed", OK)
	assertFindings(t, runCheck(mysqlstore.ServerInfo{FlushAtCommit: 2}, nil), "trx_commit is 2", Fail)
	unsafeBinlog := mysqlstore.ServerInfo{FlushAtCommit: 1, Binlog: true, BinlogFormat: "STATEMENT"}
	assertFindings(t, runCheck(unsafeBinlog, nil), "sync_binlog is 0", Fail, Fail)
	assertFindings(t, runCheck(mysqlstore.ServerInfo{}, errors.New("connection refused")), "connection refused", Fail)
}

func TestEvictionFailsFrom80PercentOfMaxMemory(t *testing.T) {
	runCheck := func(policy, usedMemory, maxMemory string) findingList {
		info := map[string]string{"maxmemory_policy": policy, "used_memory": usedMemory, "maxmemory": maxMemory}
		var results probeResults
		results.redis.isConfigured, results.redis.value = true, []redisstore.ServerInfo{{Info: info}}
		return results.checkEviction()
	}
	assertFindings(t, runCheck("noeviction", "799", "1000"), "no key is evicted", OK)
	assertFindings(t, runCheck("noeviction", "800", "1000"), "80%", Fail)
	assertFindings(t, runCheck("noeviction", "800", "0"), "no key is evicted", OK)
	assertFindings(t, runCheck("allkeys-lru", "1", "0"), `"allkeys-lru"`, Fail)
}

func TestClockOffsetExcludesTheRoundTripTime(t *testing.T) {
	requestedAt := time.Unix(1_800_000_000, 0)
	respondedAt := requestedAt.Add(4 * time.Second)
	for clockSeconds, expectedSeconds := range map[int]int{-3: -3, 0: 0, 2: 0, 4: 0, 9: 5} {
		actual := computeClockOffset(requestedAt.Add(time.Duration(clockSeconds)*time.Second), requestedAt, respondedAt)
		if actual != time.Duration(expectedSeconds)*time.Second {
			t.Errorf("a clock at %+d s has the offset %s, expected %d s", clockSeconds, actual, expectedSeconds)
		}
	}
}

func TestRoleChecksReportMissingRolesMixedVersionsAndLowFileLimits(t *testing.T) {
	var results probeResults
	results.roles.isConfigured = true
	results.roles.value.processes = []adminapi.Process{
		{Role: "admin", Version: "1.0", OpenFiles: minOpenFiles},
		{Role: "intake", Version: "1.1", OpenFiles: minOpenFiles - 1},
	}
	assertFindings(t, results.checkRolePresence(), "no edge has reported", Fail, Fail)
	assertFindings(t, results.checkWithRoles(checkRoleVersions), "different builds", Fail)
	assertFindings(t, results.checkWithRoles(checkOpenFiles), "only 4095 files", Fail)
}

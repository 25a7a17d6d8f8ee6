package doctor

import (
	"errors"
	"strings"

	"seckill/worker/internal/protocol/wire"
)

func (p *probeResults) checkServerVersions() (findings findingList) {
	var checkedServers []string
	var problems []error
	if p.mysql.isConfigured && p.mysql.err == nil {
		checkedServers = append(checkedServers, "MySQL "+p.mysql.value.Version)
		problems = append(problems, p.mysql.value.CheckVersion())
	}
	for _, server := range p.redis.value {
		checkedServers = append(checkedServers, "Redis "+server.Info["redis_version"])
		problems = append(problems, server.CheckVersion())
	}
	// The client rejects the connection to an unsupported RabbitMQ version, so the probe's error carries the version.
	if versionErr, ok := errors.AsType[*wire.ServerVersionError](p.deadLetterCount.err); ok {
		problems = append(problems, versionErr)
	} else if p.deadLetterCount.isConfigured && p.deadLetterCount.err == nil {
		checkedServers = append(checkedServers, "RabbitMQ")
	}
	for _, problem := range problems {
		if problem != nil {
			findings.addFinding(Fail, "upgrade the server", "%v", problem)
		}
	}
	if len(findings)+len(checkedServers) == 0 {
		findings.addFinding(Skipped, "", "no server was reachable")
	}
	return findings.addOKIfEmpty("supported versions: %s", strings.Join(checkedServers, ", "))
}

func (p *probeResults) checkRestores() (findings findingList) {
	if !p.restores.isConfigured || p.restores.err != nil {
		findings.addFinding(Skipped, "", "requires the admin API")
	}
	for _, restore := range p.restores.value.Restores {
		remediation := "repeat the lost payments, lower the stock by the paid units that remain, and resume the sale"
		if restore.SaleMissing {
			remediation = "apply the sale's file again, or add --discard"
		}
		if restore.Open {
			findings.addFinding(Fail, "`seckill restores "+restore.Sale+"` lists the lost orders; "+remediation,
				"%s", restore.FormatSummary())
		}
	}
	return findings.addOKIfEmpty("no sale is paused by a database restore")
}

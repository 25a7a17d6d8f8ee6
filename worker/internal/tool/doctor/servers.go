package doctor

import (
	"errors"

	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/storage/rabbitmq"
)

func (p *probeResults) checkDurability() findingList {
	findings, s := p.mysql.checkAvailable("SECKILL_MYSQL_DSN"), p.mysql.value
	if findings != nil {
		return findings
	}
	if s.FlushAtCommit != 1 {
		findings.addFinding(Fail, "SET GLOBAL innodb_flush_log_at_trx_commit = 1, and the same in the server's configuration",
			"innodb_flush_log_at_trx_commit is %d: a crash can lose holds and payments that were confirmed", s.FlushAtCommit)
	}
	if s.Binlog && s.SyncBinlog != 1 {
		findings.addFinding(Fail, "SET GLOBAL sync_binlog = 1, and the same in the server's configuration",
			"sync_binlog is %d: after a crash, the binary log and its replicas can lack confirmed orders", s.SyncBinlog)
	}
	if s.Binlog && s.BinlogFormat == "STATEMENT" {
		findings.addFinding(Fail, "set binlog_format to ROW, and restart the roles",
			"binlog_format is STATEMENT, with which MySQL rejects Seckill's transactions")
	}
	if s.ReadOnlySetting != "" {
		findings.addFinding(Fail, "point SECKILL_MYSQL_DSN at the primary, or turn "+s.ReadOnlySetting+" off",
			"MySQL is read-only: %s is on", s.ReadOnlySetting)
	}
	return findings.addOKIfEmpty("every commit is flushed to disk")
}

// maxMemoryPercent is the usage of maxmemory above which the records of a large sale may not fit.
const maxMemoryPercent = 80

func (p *probeResults) checkEviction() findingList {
	findings := p.redis.checkAvailable("SECKILL_REDIS_URL")
	for _, server := range p.redis.value {
		if policy := server.Info["maxmemory_policy"]; policy != "noeviction" {
			findings.addFinding(Fail, "CONFIG SET maxmemory-policy noeviction, and the same in redis.conf",
				"%s has maxmemory-policy %q: eviction can delete claims and buyer records during a sale",
				server.Address, policy)
		}
		usedMemory, maxMemory := server.GetNumber("used_memory"), server.GetNumber("maxmemory")
		if maxMemory > 0 && usedMemory*100 >= maxMemory*maxMemoryPercent {
			findings.addFinding(Fail, "raise maxmemory, or use a dedicated Redis server",
				"%s uses %d%% of its maxmemory, and rejects every reservation when it is full",
				server.Address, usedMemory*100/maxMemory)
		}
	}
	return findings.addOKIfEmpty("no key is evicted, and memory is not near its limit")
}

func (p *probeResults) checkPersistence() findingList {
	findings := p.redis.checkAvailable("SECKILL_REDIS_URL")
	for _, server := range p.redis.value {
		if server.Info["aof_enabled"] != "1" {
			findings.addFinding(Fail, "CONFIG SET appendonly yes, and the same in redis.conf",
				"%s has no append-only file: a restart loses queued claims, and stalls each sale while it is rebuilt",
				server.Address)
		}
		if server.Info["aof_last_write_status"] == "err" || server.Info["rdb_last_bgsave_status"] == "err" {
			findings.addFinding(Fail, "give Redis's data directory free space and write permission; its log has the cause",
				"%s failed to write to its disk, after which it rejects reservations", server.Address)
		}
	}
	return findings.addOKIfEmpty("the append-only file is on")
}

func (p *probeResults) checkBrokerAlarms() (findings findingList) {
	if errors.Is(p.deadLetterCount.err, rabbitmq.ErrBlocked) {
		findings.addFinding(Fail,
			"free memory or disk on the broker, or adjust vm_memory_high_watermark or disk_free_limit; "+
				"`rabbitmq-diagnostics alarms` names the node",
			"%v; until the alarm clears, every claim is delayed by seconds for the sweeper", p.deadLetterCount.err)
		return findings
	}
	findings = p.deadLetterCount.checkAvailable("SECKILL_AMQP_URL")
	if p.deadLetterCount.value > 0 {
		findings.addFinding(Warn,
			"search the consumers' logs for \"dead-letter\", then purge the queue whose name ends in .dead",
			"messages in the dead-letter queue: %d", p.deadLetterCount.value)
	}
	return findings.addOKIfEmpty("RabbitMQ accepts messages")
}

func (p *probeResults) checkWebhook() (findings findingList) {
	delivery := p.delivery.value
	if p.webhookProbe.err != nil {
		findings.addFinding(Fail, "check SECKILL_WEBHOOK_URL, and that the shop has the same SECKILL_WEBHOOK_SECRET "+
			"and responds with 2xx to test events",
			"a signed test message was not accepted: %v", p.webhookProbe.err)
	}
	switch {
	case delivery.State == adminapi.WebhooksFailing:
		findings.addFinding(Fail,
			"repair the shop's endpoint; `seckill webhooks` lists the failed deliveries, which are retried",
			"messages that the consumer cannot deliver: %d; the last error is: %s", delivery.Retrying, delivery.LastError)
	case delivery.State == adminapi.WebhooksOff && p.webhookProbe.isConfigured:
		findings.addFinding(Fail, "set SECKILL_WEBHOOK_URL and SECKILL_WEBHOOK_SECRET on the consumers",
			"SECKILL_WEBHOOK_URL is set here, but on no consumer")
	case p.webhookProbe.isConfigured:
	case delivery.State == adminapi.WebhooksOff:
		return findings.addOKIfEmpty("none is configured")
	default:
		findings.addFinding(Skipped, "", "SECKILL_WEBHOOK_URL is not set here, so no test message was sent")
	}
	return findings.addOKIfEmpty("the shop accepted a signed test message")
}

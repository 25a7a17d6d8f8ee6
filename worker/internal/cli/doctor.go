package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"seckill/worker/internal/tool/doctor"
)

func init() {
	registerCommand("doctor", groupSales, "Check the deployment's configuration and health.", &doctorCommand{})
}

type doctorCommand struct {
	MySQLDSN        string `name:"mysql-dsn" env:"SECKILL_MYSQL_DSN" placeholder:"DSN"`
	RedisURL        string `name:"redis-url" env:"SECKILL_REDIS_URL" placeholder:"URL"`
	AMQPURL         string `name:"amqp-url" env:"SECKILL_AMQP_URL" placeholder:"URL"`
	Queue           string `env:"SECKILL_QUEUE"`
	EdgeURL         string `name:"edge-url" env:"SECKILL_EDGE_URL" placeholder:"URL"`
	webhookSettings `embed:""`
	apiCommand      `embed:""`
}

func (*doctorCommand) Help() string {
	return `Run it with the roles' settings. A check whose setting is missing is reported as skipped. Safe to run
during a sale. Sends one message, marked as a test, to SECKILL_WEBHOOK_URL.
Exits with 1 if a check fails, and with 2 if there is nothing to check.

Examples:

    seckill doctor
    set -a; . /etc/seckill/consumer.env; seckill doctor --edge-url https://drop.example
    seckill doctor --json | jq '.findings[] | select(.status != "ok")'`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	c.applyLocalSettings(map[string]*string{
		"SECKILL_MYSQL_DSN":               &c.MySQLDSN,
		"SECKILL_REDIS_URL":               &c.RedisURL,
		"SECKILL_AMQP_URL":                &c.AMQPURL,
		"SECKILL_QUEUE":                   &c.Queue,
		"SECKILL_EDGE_URL":                &c.EdgeURL,
		"SECKILL_ADMIN_URL":               &c.AdminURL,
		"SECKILL_WEBHOOK_URL":             &c.WebhookURL,
		"SECKILL_WEBHOOK_SECRET":          &c.WebhookSecret,
		"SECKILL_WEBHOOK_SECRET_PREVIOUS": &c.WebhookSecretPrevious,
	})
	deployment, err := c.newDeployment()
	if deployment.RedisStore != nil {
		defer deployment.RedisStore.Close()
	}
	if err != nil {
		return err
	}
	progress := newProgress(-1, "Running checks")
	report := deployment.RunChecks(ctx)
	progress.Close()
	if ctx.Err() != nil {
		return errInterrupted
	}
	err = c.printResult(report, func(writer *tabwriter.Writer) {
		for _, finding := range report.Findings {
			detail := terminalSanitizer.String(strings.Join(strings.Fields(finding.Detail), " "))
			writeRow(writer, strings.ToUpper(string(finding.Status)), finding.Check, detail)
			if finding.Remediation != "" {
				writeRow(writer, "", "", "To fix it: "+finding.Remediation)
			}
		}
	})
	if err == nil && !report.OK {
		return errors.New("the deployment is not ready for a sale")
	}
	return err
}

func (c *doctorCommand) newDeployment() (deployment doctor.Deployment, err error) {
	var errs []error
	if c.MySQLDSN != "" {
		deployment.Database, err = mysqlSettings{c.MySQLDSN}.openDatabase()
		errs = append(errs, err)
	}
	if c.RedisURL != "" {
		deployment.RedisStore, err = redisSettings{c.RedisURL}.openRedisStore()
		errs = append(errs, err)
	}
	if c.AMQPURL != "" {
		broker, err := brokerSettings{c.AMQPURL, cmp.Or(c.Queue, defaultQueue)}.newBroker()
		deployment.Broker, errs = &broker, append(errs, err)
	}
	if c.AdminURL != "" {
		deployment.Admin, err = c.newAdminClient()
		errs = append(errs, err)
	}
	deployment.Webhook, err = c.newEndpoint()
	errs = append(errs, err)
	if deployment == (doctor.Deployment{}) && errors.Join(errs...) == nil {
		err := fmt.Errorf("no SECKILL_ setting names a server, and no `seckill up` runs in %s", c.Directory)
		return deployment, inconclusiveError{err}
	}
	if c.EdgeURL != "" {
		deployment.EdgeURL, err = c.resolveURL("SECKILL_EDGE_URL", c.EdgeURL)
		errs = append(errs, err)
	}
	return deployment, errors.Join(errs...)
}

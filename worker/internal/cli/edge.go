package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"seckill/worker/internal/domain/accesslist"
	"seckill/worker/internal/role/edge"
)

func init() {
	registerCommand("edge", groupRun, "Run nginx, which serves the sale pages and the buyer API.", &edgeCommand{})
}

type edgeCommand struct {
	Listen              string        `env:"SECKILL_EDGE_LISTEN" default:":8080"`
	BuyerSecret         string        `env:"SECKILL_BUYER_SECRET" required:"" placeholder:"SECRET"`
	BuyerSecretPrevious string        `env:"SECKILL_BUYER_SECRET_PREVIOUS" placeholder:"SECRET"`
	IntakeURL           []string      `name:"intake-url" env:"SECKILL_INTAKE_URL" required:"" placeholder:"URL"`
	IntakeSecret        string        `env:"SECKILL_INTAKE_SECRET" required:"" placeholder:"SECRET"`
	TrustedProxies      []string      `env:"SECKILL_TRUSTED_PROXIES" placeholder:"RANGE"`
	CORSOrigins         []string      `name:"cors-origins" env:"SECKILL_CORS_ORIGINS" placeholder:"ORIGIN"`
	Workers             uint16        `env:"SECKILL_EDGE_WORKERS"`
	Directory           string        `name:"dir" env:"SECKILL_EDGE_DIR" type:"path"`
	NginxPath           string        `name:"nginx" env:"SECKILL_NGINX" placeholder:"PROGRAM"`
	MetricsListen       string        `env:"SECKILL_EDGE_METRICS_LISTEN" placeholder:"HOST:PORT"`
	ClientTimeout       time.Duration `env:"SECKILL_CLIENT_TIMEOUT" default:"10s"`
	tlsSettings         `embed:""`
	limitSettings       `embed:""`
	redisSettings       `embed:""`
}

func (c *edgeCommand) Run(ctx context.Context) error {
	config := edge.Config{
		Listen:        c.Listen,
		Directory:     c.Directory,
		NginxPath:     c.NginxPath,
		Workers:       int(c.Workers),
		MetricsListen: c.MetricsListen,
		ClientTimeout: c.ClientTimeout,
		BuyerSecrets:  []string{c.BuyerSecret},
		IntakeSecret:  c.IntakeSecret,
	}
	errs := []error{
		checkListen("SECKILL_EDGE_LISTEN", c.Listen),
		checkSecret("SECKILL_BUYER_SECRET", c.BuyerSecret), checkSecret("SECKILL_INTAKE_SECRET", c.IntakeSecret),
	}
	if c.BuyerSecretPrevious != "" {
		config.BuyerSecrets = append(config.BuyerSecrets, c.BuyerSecretPrevious)
		errs = append(errs, checkSecret("SECKILL_BUYER_SECRET_PREVIOUS", c.BuyerSecretPrevious))
	}
	if c.MetricsListen != "" {
		errs = append(errs, checkListen("SECKILL_EDGE_METRICS_LISTEN", c.MetricsListen))
	}
	if c.ClientTimeout < time.Millisecond {
		errs = append(errs, errors.New("SECKILL_CLIENT_TIMEOUT must be 1ms or more"))
	}
	var err error
	config.TLS, err = c.loadTLSConfig()
	errs = append(errs, err)
	config.Limits, err = c.buildLimits()
	errs = append(errs, err)
	config.Redis, err = edge.ParseRedis(c.RedisURL)
	if err != nil {
		errs = append(errs, fmt.Errorf("SECKILL_REDIS_URL: %w", err))
	}
	config.Intakes = parseEach(c.IntakeURL, parseIntake, &errs)
	if len(config.Intakes) == 0 {
		errs = append(errs, errors.New("SECKILL_INTAKE_URL names no intake"))
	}
	config.TrustedProxies = parseEach(c.TrustedProxies, parseProxy, &errs)
	config.CORSOrigins = slices.Compact(slices.Sorted(slices.Values(parseEach(c.CORSOrigins, parseOrigin, &errs))))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return edge.Run(ctx, config)
}

func parseEach[T any](texts []string, parseValue func(string) (T, error), errs *[]error) (values []T) {
	for _, text := range texts {
		if trimmedText := strings.TrimSpace(text); trimmedText != "" {
			value, err := parseValue(trimmedText)
			values, *errs = append(values, value), append(*errs, err)
		}
	}
	return values
}

func parseIntake(text string) (edge.Server, error) {
	parsedURL, err := parseURL("SECKILL_INTAKE_URL", text, "http")
	if err != nil {
		return edge.Server{}, err
	}
	return edge.ParseServer(net.JoinHostPort(parsedURL.Hostname(), cmp.Or(parsedURL.Port(), "80")))
}

func parseProxy(text string) (netip.Prefix, error) {
	prefix, err := accesslist.ParseRange(text)
	if err != nil {
		return prefix, fmt.Errorf("SECKILL_TRUSTED_PROXIES: %q %w", text, err)
	}
	return prefix, nil
}

var originPattern = regexp.MustCompile(`^(https?://(?:[a-z0-9_.-]{1,253}|\[[0-9a-f:]{2,39}\]))(:[0-9]{1,5})?/?$`)

// parseOrigin normalizes text to the form of an Origin header: lower case, without a default port or a slash.
func parseOrigin(text string) (string, error) {
	submatches := originPattern.FindStringSubmatch(strings.ToLower(text))
	if submatches == nil {
		return "", fmt.Errorf("SECKILL_CORS_ORIGINS: %q is not an origin such as https://shop.example", text)
	}
	isHTTPS := strings.HasPrefix(submatches[1], "https")
	if (isHTTPS && submatches[2] == ":443") || (!isHTTPS && submatches[2] == ":80") {
		return submatches[1], nil
	}
	return submatches[1] + submatches[2], nil
}

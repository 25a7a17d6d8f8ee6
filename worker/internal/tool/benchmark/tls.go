package benchmark

import (
	"context"
	"crypto/tls"
	"path/filepath"

	"seckill/worker/internal/tool/loadgen"
	"seckill/worker/internal/tool/localstack"
)

func init() {
	registerWorkload(workload{
		name: "tls", sortOrder: 231, isLong: true, description: "a stampede over TLS 1.3, against one without",
		run: benchmarkTLS,
	})
}

func benchmarkTLS(ctx context.Context, bench *bench) error {
	certificate, key := filepath.Join(bench.dir, "certificate.pem"), filepath.Join(bench.dir, "key.pem")
	rootCAs, err := loadgen.WriteCertificate(certificate, key)
	if err != nil {
		return err
	}
	port, err := localstack.ReserveFreePort()
	if err != nil {
		return err
	}
	edge, plainTarget, err := bench.startSecondEdge(ctx, localstack.Settings{
		"SECKILL_TLS_CERTIFICATE": certificate, "SECKILL_TLS_KEY": key, "SECKILL_TLS_LISTEN": localstack.FormatAddress(port),
	})
	if err != nil {
		return err
	}
	defer edge.Stop()
	tlsTarget, err := loadgen.ParseTarget("https://" + localstack.FormatAddress(port))
	if err != nil {
		return err
	}
	defer func(firstEdge loadgen.Target) { bench.edge = firstEdge }(bench.edge)
	measureStampede := func(name string, target loadgen.Target) (sample, error) {
		bench.edge = plainTarget
		run, err := bench.newPurchaseRun(ctx, bench.Buyers, stampedeStock, longHoldDuration)
		if err != nil {
			return sample{}, err
		}
		bench.edge, run.load.TLS = target, &tls.Config{RootCAs: rootCAs, MinVersion: tls.VersionTLS13}
		result, err := run.runAndAudit(ctx)
		if err != nil {
			return sample{}, err
		}
		return newResponseSample(name, result.Result, nil), nil
	}
	return bench.runRounds(func() ([]sample, error) {
		plainSample, err := measureStampede("the same without TLS", plainTarget)
		if err != nil {
			return nil, err
		}
		tlsSample, err := measureStampede("stampede over TLS", tlsTarget)
		return []sample{tlsSample.compareWith(plainSample, target{}), plainSample}, err
	})
}

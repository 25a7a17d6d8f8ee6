package cli

import (
	"errors"
	"fmt"
	"strings"

	"seckill/worker/internal/role/edge"
)

type tlsSettings struct {
	TLSCertificate string `name:"tls-certificate" env:"SECKILL_TLS_CERTIFICATE" type:"path" placeholder:"FILE"`
	TLSKey         string `name:"tls-key" env:"SECKILL_TLS_KEY" type:"path" placeholder:"FILE"`
	TLSListen      string `name:"tls-listen" env:"SECKILL_TLS_LISTEN" default:":8443"`
}

func (s tlsSettings) loadTLSConfig() (edge.TLS, error) {
	config := edge.TLS{Listen: s.TLSListen, Certificate: s.TLSCertificate, Key: s.TLSKey}
	switch {
	case s.TLSCertificate == "" && s.TLSKey == "":
		return edge.TLS{}, nil
	case s.TLSCertificate == "" || s.TLSKey == "":
		return config, errors.New("set both SECKILL_TLS_CERTIFICATE and SECKILL_TLS_KEY, or neither")
	case strings.ContainsAny(s.TLSCertificate+s.TLSKey, "\"$\\\n"):
		return config, errors.New(`nginx cannot take a SECKILL_TLS_CERTIFICATE or SECKILL_TLS_KEY whose path has ", $ or \`)
	}
	if _, err := config.LoadChain(); err != nil {
		return config, fmt.Errorf("SECKILL_TLS_CERTIFICATE and SECKILL_TLS_KEY: %w", err)
	}
	return config, checkListen("SECKILL_TLS_LISTEN", s.TLSListen)
}

package cli

import (
	"errors"
	"fmt"
	"time"

	"seckill/worker/internal/role/edge"
)

// limitSettings holds the edge's protection limits, which docs/reference/limits.md explains.
type limitSettings struct {
	Capacity    uint32        `env:"SECKILL_EDGE_CAPACITY" placeholder:"N"`
	WarmUp      time.Duration `env:"SECKILL_WARM_UP" default:"10s"`
	MaxBacklog  uint32        `env:"SECKILL_MAX_BACKLOG" default:"200000"`
	BuyerRate   uint32        `env:"SECKILL_BUYER_RATE" default:"50"`
	BuyerBlock  time.Duration `env:"SECKILL_BUYER_BLOCK" default:"1m"`
	AddressRate uint32        `env:"SECKILL_ADDRESS_RATE" default:"5000"`
}

func (s limitSettings) buildLimits() (edge.Limits, error) {
	var errs []error
	for name, value := range map[string]time.Duration{"SECKILL_WARM_UP": s.WarmUp, "SECKILL_BUYER_BLOCK": s.BuyerBlock} {
		if value < 0 {
			errs = append(errs, fmt.Errorf("%s cannot be negative", name))
		}
	}
	if s.MaxBacklog == 0 {
		errs = append(errs, errors.New("SECKILL_MAX_BACKLOG must be 1 or more"))
	}
	return edge.Limits{
		Capacity: int(s.Capacity), WarmUpSeconds: s.WarmUp.Seconds(), MaxBacklog: int(s.MaxBacklog),
		BuyerRate: int(s.BuyerRate), BlockSeconds: s.BuyerBlock.Seconds(), AddressRate: int(s.AddressRate),
	}, errors.Join(errs...)
}

package loadgen

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"seckill/worker/internal/protocol/buyertoken"
)

const (
	// MaxBuyers is the maximum count for one call of GenerateBuyers.
	MaxBuyers = 5_000_000
	// tokenTTL is longer than any run.
	tokenTTL = 6 * time.Hour

	// Addresses come from the reserved range 240.0.0.0/5, so that a rate limit or block
	// on a simulated buyer never affects a real one.
	firstAddress = 240 << 24
	addressCount = 1 << 27
	idCount      = 10_000_000_000
	// permutationMultiplier is coprime with both ranges, so multiplying by it permutes them.
	// Sequential ids would have better index locality than real ids.
	permutationMultiplier = 6_180_339_887
)

// Buyer is one simulated, signed-in buyer.
type Buyer struct {
	ID    string
	Token string
	// Address is only sent in X-Forwarded-For. It is never dialed.
	Address string
}

// Population generates buyers with unique ids and addresses.
type Population struct {
	Secret string
	// Prefix starts every id, and ten digits follow.
	Prefix string
	// Claims are added to every token.
	Claims map[string]any

	generatedCount int
}

// GenerateBuyers returns count new buyers.
func (p *Population) GenerateBuyers(count int) ([]Buyer, error) {
	if maxCount := min(MaxBuyers, addressCount-p.generatedCount); count < 1 || count > maxCount {
		return nil, fmt.Errorf("the buyer count must be 1 to %d, got %d", maxCount, count)
	}
	buyers, firstNumber := make([]Buyer, count), p.generatedCount
	p.generatedCount += count
	expiresAt, cores := time.Now().Add(tokenTTL), runtime.GOMAXPROCS(0)
	var signers errgroup.Group
	for core := range cores {
		signers.Go(func() (err error) {
			for i := core; i < count && err == nil; i += cores {
				buyers[i], err = p.generateBuyer(uint64(firstNumber+i), expiresAt)
			}
			return err
		})
	}
	if err := signers.Wait(); err != nil {
		return nil, err
	}
	return buyers, nil
}

func (p *Population) generateBuyer(number uint64, expiresAt time.Time) (Buyer, error) {
	var address [4]byte
	binary.BigEndian.PutUint32(address[:], uint32(firstAddress+number*permutationMultiplier%addressCount))
	id := fmt.Sprintf("%s%010d", p.Prefix, number*permutationMultiplier%idCount)
	token, err := buyertoken.SignToken(p.Secret, id, expiresAt, p.Claims)
	return Buyer{ID: id, Token: token, Address: netip.AddrFrom4(address).String()}, err
}

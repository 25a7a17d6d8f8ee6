package demo

import "sync"

// paymentProvider is a mock payment provider that approves every charge. As with a
// real one, repeating a call with the same reference changes nothing.
type paymentProvider struct {
	mutex   sync.Mutex
	charges map[string]charge
}

type charge struct{ Amount, State string }

const (
	chargeAuthorised = "authorised"
	chargeCaptured   = "captured"
	chargeVoided     = "voided"
)

func (p *paymentProvider) authorizeCharge(reference, amount string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.charges == nil {
		p.charges = map[string]charge{}
	}
	if _, isFound := p.charges[reference]; !isFound {
		p.charges[reference] = charge{amount, chargeAuthorised}
	}
}

// finalizeCharge ends an authorisation as captured or voided.
func (p *paymentProvider) finalizeCharge(reference, state string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if existingCharge := p.charges[reference]; existingCharge.State == chargeAuthorised {
		p.charges[reference] = charge{existingCharge.Amount, state}
	}
}

func (p *paymentProvider) getCharge(reference string) charge {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.charges[reference]
}
